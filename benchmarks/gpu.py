"""One model's training step on a GPU with 10,000 simulated stays, beside plain and stacked PyTorch.

python -m benchmarks.gpu [--model YAML] [--trials 1 4] [--device cpu --stays 2000 --no-peers]

Each trial has five folds. A row is the median of three timings of a few epochs, after a warm-up,
divided by the steps that all its models took. The peers implement only SMTAFormer.
"""

import argparse
import gc
import itertools
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import torch
import yaml
from torch import distributed

from benchmarks.harness import Setup, scratch, side_by_side, simulate
from benchmarks.plain import PlainSMTAFormer, train_epoch
from benchmarks.plain_stacked import StackedPeer
from rra_ray.training.graphed import GraphedLearner
from rra_ray.training.job import RunFolder
from rra_ray.training.learner import build_learner
from rra_ray.training.lockstep import Lockstep
from rra_ray.training.stacking.trainer import StackTrainer

EPOCHS = 3
"""In each timing of rra-ray, so that scoring has a next epoch to overlap with."""


def plain(setup, backend):
    folds, device = [], setup.dist.device.type
    for fold in setup.folds:
        model = PlainSMTAFormer(setup.settings.model, setup.layout).to(device)
        optimizer = torch.optim.Adam(model.parameters(), fused=bool(backend) or None)
        if backend:
            # Given the strided series, Inductor in torch 2.11 builds a kernel that crashes.
            mode = "reduce-overhead" if device == "cuda" else None
            model.logits = torch.compile(model.logits, backend=backend, mode=mode, dynamic=False)
        folds.append((model, optimizer, setup.loader(fold)))
    return lambda: [train_epoch(*fold, device) for fold in folds]


def trial(setup, job, trainer, whole):
    """Its next epoch; if `whole`, with scoring and the checkpoint."""
    if whole:
        return Lockstep(job, setup.shard, setup.dist, trainer).step
    learner = build_learner(job, setup.folds, setup.shard, setup.dist, trainer)
    epochs = itertools.count(1)
    return lambda: learner.train_epoch(next(epochs), range(len(setup.folds)))


def ours(setup, trials, *, stacked, whole):
    """Seconds for an epoch of one trial."""
    on_gpu = setup.dist.device.type == "cuda"
    trainer = StackTrainer(ahead=on_gpu) if stacked else None
    jobs = [replace(setup.job, seed=seed, folder=RunFolder(scratch())) for seed in range(trials)]
    epochs = [trial(setup, job, trainer, whole) for job in jobs]

    def train(epoch):
        torch.set_flush_denormal(True)
        for _ in range(EPOCHS):
            epoch()

    with ThreadPoolExecutor(trials) as threads:
        # Synchronising would wait for the epoch that trains ahead, and so hide a part of the next.
        work = {"ours": lambda: list(threads.map(train, epochs))}
        seconds = side_by_side(work, synchronize=not stacked)["ours"]
    for job in jobs if trainer else ():
        trainer.leave(job)
    return seconds / EPOCHS / trials


def ddp(setup):
    """Seconds for an epoch of a single rank that is made to take DDP's graphed path."""
    os.environ |= dict.fromkeys(
        ["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"], socket.if_indextoname(1)
    )
    backend = "nccl" if setup.dist.device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, (scratch() / "ranks").as_uri(), rank=0, world_size=1)
    learner, epochs = (
        GraphedLearner(setup.job, setup.folds, setup.shard, setup.dist),
        itertools.count(1),
    )
    work = {"ddp": lambda: learner.train_epoch(next(epochs), range(len(setup.folds)))}
    seconds = side_by_side(work, warm_up=2)["ddp"]
    distributed.destroy_process_group()
    return seconds


def main(options):
    torch.set_flush_denormal(True)
    train = {"patience": 100, "batch_size": options.batch_size}
    dataset = simulate(options.stays, hours=options.hours)
    setup = Setup(dataset, device=options.device, model=options.model, train=train)
    name = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    print(f"{name}, torch {torch.__version__}\n{'':62} epoch, s   step, µs")
    steps = sum(-(-len(fold.train) // options.batch_size) for fold in setup.folds)

    def show(name, seconds):
        print(f"{name:62} {seconds:8.3f} {1e6 * seconds / steps:10.0f}", flush=True)
        # A CUDA graph freed later would take cuBLAS's workspace from the next one.
        gc.collect()

    # One after another: torch.compile frees cuBLAS workspaces that other CUDA graphs still use.
    for whole, words in ((False, ""), (True, ", with scoring and checkpoint")):
        time = partial(ours, setup, whole=whole)
        show(f"rra-ray{words}", time(1, stacked=False))
        for trials in options.trials:
            show(f"rra-ray, {5 * trials} models stacked{words}", time(trials, stacked=True))
    show("rra-ray, one rank of DDP with graphs", ddp(setup))
    if options.no_peers:
        return
    show("eager PyTorch", side_by_side({"": plain(setup, None)})[""])
    for backend, trials in itertools.product((None, options.backend), options.trials):
        peer = StackedPeer(setup, trials, backend)
        seconds = side_by_side({"": peer.train_epoch})[""] * steps / peer.model_steps
        del peer
        show(f"torch.func, {5 * trials} models stacked{', compiled' * bool(backend)}", seconds)
    show("torch.compile", side_by_side({"": plain(setup, options.backend)}, warm_up=2)[""])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--stays", type=int, default=10_000)
    parser.add_argument("--hours", type=int, default=48)
    parser.add_argument("--model", type=yaml.safe_load, default={}, help="such as '{width: 48}'")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--trials", type=int, nargs="+", default=[1, 4], help="stacked together")
    parser.add_argument("--backend", default="inductor", help="of torch.compile")
    parser.add_argument("--no-peers", action="store_true")
    main(parser.parse_args())
