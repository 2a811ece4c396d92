"""TensorBoard for studies that are still running. Usage: watch.py RUNS [TENSORBOARD_OPTION...]

A trial's event files merge when it ends, and TensorBoard's own S3 reader stops for good once a file
that it was reading is gone. Its default local reader does not, so a bucket's curves are copied.
"""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rra_ray.bucket import BucketPath
from rra_ray.errors import UserError
from rra_ray.storage import locate, write_atomically

PAUSE_SECONDS = 5


def copy_curves(runs: BucketPath, copy: Path) -> None:
    """Event files never grow, so each is fetched once. Nothing about single stays is copied."""
    wanted = {
        copy / file.key.removeprefix(f"{runs.key}/"): file
        for file in sorted(runs.sizes())
        if file.name.startswith("events.out.tfevents.") and ".." not in file.key.split("/")
    }
    for local, remote in wanted.items():
        if not local.exists():
            with suppress(FileNotFoundError):  # merged since the listing
                write_atomically(local, remote.read_bytes())
    for local in set(copy.rglob("events.out.tfevents.*")) - set(wanted):
        local.unlink()


def serve(runs: BucketPath, command: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="rra-ray-curves-") as copy:
        copy_curves(runs, Path(copy))
        board = subprocess.Popen([*command, "--logdir", copy])
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return board.wait(PAUSE_SECONDS)
                try:
                    copy_curves(runs, Path(copy))
                except OSError as error:
                    print(f"Cannot copy the curves; trying again: {error}", file=sys.stderr)
        finally:
            board.terminate()
            board.wait()


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    command = [sys.executable, "-m", "tensorboard.main", *sys.argv[2:]]
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        runs = locate(sys.argv[1])
        if isinstance(runs, Path):
            os.execv(sys.executable, [*command, "--logdir", str(runs)])
        sys.exit(serve(runs, command))
    except (OSError, UserError) as error:
        sys.exit(f"Cannot read the studies: {error}")


if __name__ == "__main__":
    main()
