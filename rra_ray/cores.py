"""How many cores this process may use. Libraries count the machine's, whatever a job is allowed."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def allowed_cores(root: Path = Path("/")) -> int:
    """The least of the CPU affinity and the quotas of this cgroup and of those above it."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    limits = [len(os.sched_getaffinity(0))]
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / group
            # Without a limit the files are absent, or hold "max" or -1.
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / f).read_text() for f in files).split())
                limits += [max(1, quota // period)] * (quota > 0)
    return min(limits)


def allowed_threads() -> int:
    """On macOS, torch and LightGBM each load their own OpenMP, and crash if it starts threads."""
    return 1 if sys.platform == "darwin" else allowed_cores()


def limit_threads() -> None:
    """Torch, Arrow, BLAS and LightGBM size their thread pools by this when they are imported."""
    if (threads := allowed_threads()) != os.cpu_count():
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))
