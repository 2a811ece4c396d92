"""What a search costs beyond training, through the command line, on simulated stays.

python -m benchmarks.search_costs demo | overhead | many | million | scaling | refusal
"""

import statistics
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from itertools import pairwise

import psutil

from benchmarks.harness import RRA_RAY, scratch, side_by_side, simulate
from rra_ray import Study
from tests.search.command import NANO, Command, titled


def watch(space, *options, settings=(), every=1.0, prefix=()):
    """Runs a search; returns it, its wall time, and samples of memory in GB."""
    out = scratch() / "study"
    options += tuple(word for setting in settings for word in ("--set", setting))
    started, samples = time.perf_counter(), []
    command = Command("tune", space, "--out", out, "--address", "local", *options, prefix=prefix)
    while command.running:
        with suppress(psutil.Error):
            processes = command.processes()
            # Proportional set size counts a shared page once.
            memory = {process: process.memory_full_info().pss / 1e9 for process in processes}
            sample = {"at": time.time(), "all": sum(memory.values())}
            for title in ("search.driver", "RayTrainWorker"):
                sample[title] = max((memory[own] for own in titled(processes, title)), default=0)
            samples.append(sample)
        with suppress(Exception):
            command.process.wait(every)
    command.finish()
    return Study(out), time.perf_counter() - started, samples


def in_order(study):
    return sorted(study.runs.values(), key=lambda run: run.epochs[-1].ended_at)


def training(runs):
    return sum(epoch.training_seconds for run in runs for epoch in run.epochs)


def demo():
    study, seconds, samples = watch("fusion", every=2)
    print(f"{seconds:.0f} s, peak {max(sample['all'] for sample in samples):.1f} GB")
    print(study.trials.status.value_counts().to_dict(), f"best AUC {study.winner.auc:.3f}")


def overhead():
    """At the published model's size, as checkpoints grow with it; after Ray's start-up."""
    settings = ["trials=2", "asha=null", "train.max_epochs=2", "demo.stays=200"]
    for workers, slots in ((1, 2), (2, 1)):
        study, _, _ = watch("fusion", "--workers-per-trial", workers, settings=settings, every=30)
        runs = in_order(study)
        # Until the queue empties every slot is taken, by training or by overhead.
        start, end = runs[slots - 1].epochs[-1].ended_at, runs[-slots].epochs[-1].ended_at
        trained = sum(
            max(0, min(end, e.ended_at) - max(start, e.ended_at - e.training_seconds))
            for run in runs
            for e in run.epochs
        )
        each = (slots * (end - start) - trained) / (len(runs) - 2 * slots + 1)
        print(f"{workers} worker(s): {each:.2f} s beyond training for each 2-epoch, 5-fold trial")


def many():
    settings = ["trials=500", "train.max_epochs=1", "folds=2", "train.batch_size=128"]
    data = simulate(120, hours=4).path
    study, seconds, samples = watch(NANO, "--data", data, settings=settings, every=2)
    ends = [run.epochs[-1].ended_at for run in in_order(study)]
    print(f"{len(ends)} trials in {seconds:.0f} s")
    for first, last in pairwise([10, 200, 400, 600, 800, 999]):
        memory = max(s["search.driver"] for s in samples if s["at"] <= ends[last])
        pace = 1000 * (ends[last] - ends[first]) / (last - first)
        print(f"trials {first}-{last}: {pace:.0f} ms each, driver {memory:.2f} GB")


def million():
    settings = ["trials=1", "variants.dsaf=null", "train.max_epochs=1", "folds=2"]
    settings += ["train.batch_size=1024", "train.lr=1e-2", "model.temporal=cnn"]
    data = simulate(1_000_000, hours=24)
    options = ["--data", data.path, "--workers-per-trial", 2]
    study, seconds, samples = watch(NANO, *options, settings=settings, every=2)
    print(f"{seconds:.0f} s in all, {training(study.runs.values()):.0f} s for the trial's epoch")
    print(f"{len(study.predictions):,} stays scored, AUC {study.winner.auc:.3f}")
    print(
        {title: round(max(s[title] for s in samples), 2) for title in samples[0] if title != "at"}
    )


def scaling():
    settings = ["search={}", "asha=null", "train.max_epochs=6", "folds=3", "demo.stays=800"]
    settings += [f"variants.{name}=null" for name in ("concat", "cgrn", "cgrn_sa")]

    def epoch_seconds(*more, workers=1, prefix=()):
        options, own = ("--workers-per-trial", workers), [*settings, *more]
        study, _, _ = watch("fusion", *options, settings=own, every=30, prefix=prefix)
        return statistics.median(e.seconds for run in study.runs.values() for e in run.epochs[1:])

    # On one core, or a lone trial would take the other for its folds.
    alone = epoch_seconds("variants.saf=null", prefix=("taskset", "-c", "0"))
    print(f"Two trials at once: {2 * alone / epoch_seconds():.2f}x one")
    print(f"Two DDP workers: {alone / epoch_seconds('variants.saf=null', workers=2):.2f}x one")


def refusal():
    (bad := scratch() / "bad.yaml").write_text("unknown: 1")
    commands = {
        "--help": (0, "--help"),
        "a bad search space": (1, "tune", bad),
        "a bad cohort": (1, "prepare", "mimic3", bad.parent, "--cohort", bad, "--out", scratch()),
    }

    def run(expected, *words):
        assert subprocess.run([RRA_RAY, *words], capture_output=True).returncode == expected

    seconds = side_by_side({name: partial(run, *own) for name, own in commands.items()}, 5)
    print(", ".join(f"{name} {own:.2f} s" for name, own in seconds.items()))


if __name__ == "__main__":
    {own.__name__: own for own in (demo, overhead, many, million, scaling, refusal)}[sys.argv[1]]()
