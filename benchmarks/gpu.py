"""Five folds' epoch on one GPU with 10,000 simulated stays, beside plain PyTorch.

python -m benchmarks.gpu
"""

import itertools

import torch

from benchmarks.harness import Setup, side_by_side, simulate
from benchmarks.plain import PlainSMTAFormer, train_epoch
from rra_ray.training.lockstep import Lockstep


def plain(setup, compiled):
    folds = []
    for fold in setup.folds:
        model = PlainSMTAFormer(setup.settings.model, setup.layout).cuda()
        optimizer = torch.optim.Adam(model.parameters(), fused=compiled or None)
        if compiled:
            model = torch.compile(model, mode="reduce-overhead", dynamic=False)
        folds.append((model, optimizer, setup.loader(fold)))
    return lambda: [train_epoch(*fold, "cuda") for fold in folds]


def main():
    setup = Setup(simulate(10_000), device="cuda", train={"patience": 100})
    learner, epochs = setup.learner(), itertools.count(1)
    seconds = side_by_side(
        {
            "eager PyTorch": plain(setup, compiled=False),
            "torch.compile": plain(setup, compiled=True),
            "rra-ray": lambda: learner.train_epoch(next(epochs), range(5)),
            "with scoring and checkpoint": Lockstep(setup.job, setup.shard, setup.team).step,
        }
    )
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for name, own in seconds.items():
        print(f"{name:28} {own:7.3f} s {own / seconds['rra-ray']:6.1f}x")


if __name__ == "__main__":
    main()
