"""SMTAFormer's training epoch on one CPU core, beside plain PyTorch.

python -m benchmarks.step [--all-shapes]
"""

import itertools
import statistics
import sys

import torch

from benchmarks.harness import Setup, side_by_side, simulate
from benchmarks.plain import PlainSMTAFormer, train_epoch

SHAPES = [
    (16, 1, 24),
    (16, 2, 72),
    (16, 3, 48),
    (32, 1, 72),
    (32, 2, 48),
    (32, 3, 24),
    (64, 1, 48),
    (64, 2, 24),
    (64, 3, 72),
    (128, 1, 24),
    (128, 2, 72),
    (128, 3, 48),
]


def ours(setup):
    learner, epochs = setup.learner(), itertools.count(1)
    return lambda: learner.train_epoch(next(epochs), [0])


def plain(setup):
    model = PlainSMTAFormer(setup.settings.model, setup.layout)
    optimizer, loader = torch.optim.Adam(model.parameters()), setup.loader(setup.folds[0])
    return lambda: train_epoch(model, optimizer, loader)


def peak_gflops(dtype):
    square = torch.randn(1024, 1024).to(dtype)
    return 2 * 1024**3 / 1e9 / side_by_side({"product": lambda: square @ square}, 9)["product"]


def measure(width, layers, hours, stays):
    dataset, model = simulate(stays, hours=hours), {"width": width, "layers": layers}
    auto, fp32 = (Setup(dataset, model=model, train={"precision": p}) for p in ("auto", "fp32"))
    seconds = side_by_side({"plain": plain(auto), "ours": ours(auto), "fp32": ours(fp32)})
    trained, heads = len(auto.folds[0].train), auto.settings.model.heads
    # The folded form's multiply-adds for one token; a backward pass costs two forward ones.
    per_token = 2 * heads * width * (width + hours) + 4 * width**2
    gflop = 6 * per_token * layers * hours * len(auto.layout.channels) * trained / 1e9
    return {name: 32_000 * own / trained for name, own in seconds.items()}, gflop / seconds["ours"]


def main(shapes, stays):
    torch.set_num_threads(1)
    peak = peak_gflops(torch.bfloat16)
    print(f"Simulated stays; ms for 32 of them. The core's bf16 peak is {peak:.0f} GFLOP/s.")
    print("width layers hours    plain     ours  ratio  bf16 off  of peak")
    ratios = []
    for width, layers, hours in shapes:
        ms, gflops = measure(width, layers, hours, stays)
        ratios.append((ms["plain"] / ms["ours"], ms["plain"] / ms["fp32"]))
        print(
            f"{width:5} {layers:6} {hours:5} {ms['plain']:8.1f} {ms['ours']:8.1f} "
            f"{ratios[-1][0]:5.2f}x {ratios[-1][1]:8.2f}x {gflops / peak:8.0%}",
            flush=True,
        )
    with_bf16, without = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"Geometric mean {with_bf16:.2f}x, with bf16 off {without:.2f}x")


if __name__ == "__main__":
    main(*((SHAPES, 130) if "--all-shapes" in sys.argv else ([(32, 2, 48)], 450)))
