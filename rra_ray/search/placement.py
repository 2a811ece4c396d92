"""Where trials run, given the machines there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rra_ray.errors import UserError


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float


@dataclass(frozen=True)
class Placement:
    workers: int
    """For each trial."""
    gpu_share: float
    """Of one GPU, for each worker; 0 on CPUs. A worker also takes one CPU."""
    stacked: int = 0
    """How many trials a worker trains with stacked weights. With 1, just that one's folds."""

    @property
    def in_trial_actor(self) -> bool:
        return self.workers == 1 and self.stacked <= 1

    @property
    def resources(self) -> dict[str, float]:
        return {"CPU": 1, "GPU": self.gpu_share} if self.gpu_share else {"CPU": 1}

    def slots(self, nodes: Sequence[Node]) -> int:
        """How many trials fit at once, counting those that share a worker as one."""
        per_gpu = round(1 / self.gpu_share) if self.gpu_share else None
        room = (min(n.cpus, n.gpus * per_gpu) if per_gpu else n.cpus for n in nodes)
        return sum(map(math.floor, room)) // self.workers

    def describe(self, nodes: Sequence[Node]) -> str:
        unit = "one CPU" if not self.gpu_share else "one GPU"
        if 0 < self.gpu_share < 1:
            unit = f"1/{round(1 / self.gpu_share)} of a GPU"
        each = unit if self.workers == 1 else f"{self.workers} DDP workers with {unit} each"
        if self.stacked > 1:
            return f"{self.slots(nodes) * self.stacked} at a time, {self.stacked} stacked on {each}"
        return f"{self.slots(nodes)} at a time, on {each}"


CLASSICAL = Placement(workers=1, gpu_share=0)


def place_trials(
    nodes: Sequence[Node], workers: int, trials_per_gpu: int, stacked: int = 0
) -> Placement:
    """GPUs are used if any node has one. NCCL refuses two ranks on one GPU, so DDP shares none."""
    on_gpus = any(node.gpus for node in nodes)
    share = 1 if workers > 1 or stacked > 1 else _share(trials_per_gpu)
    placement = Placement(workers, share if on_gpus else 0, stacked)
    if not placement.slots(nodes):
        room = Placement(1, placement.gpu_share).slots(nodes)
        raise UserError(
            f"--workers-per-trial is {workers}, but there is room for {room}: each worker needs "
            f"a CPU{' and a GPU' if on_gpus else ''} of its own. Lower it or add machines. "
            "An autoscaling cluster must announce its node groups (cluster/announce.py)."
        )
    return placement


def spread(placement: Placement, nodes: Sequence[Node], runs: int) -> Placement:
    """Ray fills one GPU before it uses the next, so `runs` at once share only if they fill all."""
    gpu_nodes = [node for node in nodes if node.gpus and node.cpus]
    if not 0 < placement.gpu_share < 1 or not gpu_nodes:
        return placement
    per_gpu = min(
        round(1 / placement.gpu_share),
        runs // sum(node.gpus for node in gpu_nodes),
        *(node.cpus // node.gpus for node in gpu_nodes),
    )
    return replace(placement, gpu_share=_share(max(1, per_gpu)))


def trials_at_once(placement: Placement, live: Sequence[Node], possible: Sequence[Node]) -> int:
    """An autoscaler meets a demand for CPUs with GPU nodes if it has no others.

    Work on CPUs therefore asks for no more than it can have without those, but for at least one.
    """
    if not placement.gpu_share:
        possible = [node for node in possible if not node.gpus]
    return max(1, placement.slots(live), placement.slots(possible))


def place_retraining(live: Sequence[Node], trials: Placement) -> Placement:
    """As many workers as a trial had, and at least two, but none that must be waited for."""
    alone = Placement(1, math.ceil(trials.gpu_share))
    return Placement(max(1, min(max(2, trials.workers), alone.slots(live))), alone.gpu_share)


def _share(trials_per_gpu: float) -> float:
    # Ray counts in ten-thousandths, and three rounded-up thirds would not fit.
    return math.floor(10_000 / trials_per_gpu) / 10_000
