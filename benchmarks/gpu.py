"""Five folds' epoch on one GPU with 10,000 simulated stays, beside plain PyTorch.

python -m benchmarks.gpu
"""

import itertools
import os

import torch
from torch import distributed

from benchmarks.harness import Setup, side_by_side, simulate
from benchmarks.plain import PlainSMTAFormer, train_epoch
from rra_ray.training.graphed import GraphedLearner
from rra_ray.training.lockstep import Lockstep


def plain(setup, compiled):
    folds = []
    for fold in setup.folds:
        model = PlainSMTAFormer(setup.settings.model, setup.layout).cuda()
        optimizer = torch.optim.Adam(model.parameters(), fused=compiled or None)
        if compiled:
            # Given the strided series, Inductor in torch 2.11 builds a kernel that crashes.
            model.logits = torch.compile(model.logits, mode="reduce-overhead", dynamic=False)
        folds.append((model, optimizer, setup.loader(fold)))
    return lambda: [train_epoch(*fold, "cuda") for fold in folds]


def graphed_ddp(setup):
    """One NCCL rank, which pads, sums and updates as each of several would."""
    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_RAS_ENABLE="0")
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    learner = GraphedLearner(setup.job, setup.folds, setup.shard, setup.dist)
    epochs = itertools.count(1)
    return lambda: learner.train_epoch(next(epochs), range(5))


def main():
    setup = Setup(simulate(10_000), device="cuda", train={"patience": 100})
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")

    def measure(name, work, warm_up, ours=None):
        seconds = side_by_side({name: work}, warm_up=warm_up)[name]
        print(f"{name:28} {seconds:7.3f} s {seconds / (ours or seconds):6.1f}x", flush=True)
        return seconds

    # One after another: torch.compile frees cuBLAS workspaces that other CUDA graphs still use.
    learner, epochs = setup.learner(), itertools.count(1)
    ours = measure("rra-ray", lambda: learner.train_epoch(next(epochs), range(5)), 2)
    whole_epoch = Lockstep(setup.job, setup.shard, setup.dist).step
    measure("with scoring and checkpoint", whole_epoch, 2, ours)
    ddp_epoch = graphed_ddp(setup)
    measure("DDP with graphs, one rank", ddp_epoch, 2, ours)
    distributed.destroy_process_group()
    measure("eager PyTorch", plain(setup, compiled=False), 1, ours)
    measure("torch.compile", plain(setup, compiled=True), 2, ours)


if __name__ == "__main__":
    main()
