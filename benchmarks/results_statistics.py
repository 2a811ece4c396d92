"""Coverage of the intervals, and how often identical arms are called different.

python benchmarks/results_statistics.py [--repeats 1000]

A patient has one or more stays that share a label and much of their score. A fit's score is
normal with unit variance, shifted for positive stays, so its true AUC is known exactly.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from rra_ray.stats.comparison import compare
from rra_ray.stats.evidence import Evidence, Fit, Stays

SHIFT = 0.8
PATIENT_SHARE, STAY_SHARE, FIT_SHARE = 0.6, 0.3, 0.1


@dataclass(frozen=True)
class Design:
    patients: int = 850
    blocks: int = 1
    fits: int = 5
    """For each block and seed."""
    seeds: int = 1
    arms: int = 2
    fit_sd: float = 0.0
    """Of the shift; 0.04 moves the AUC by about 0.01."""
    seed_sd: float = 0.0
    block_sd: float = 0.0

    @property
    def true_auc(self):
        return ndtr(SHIFT / np.sqrt(2 + self.fit_sd**2 + self.seed_sd**2 + self.block_sd**2))


DESIGNS = {
    "test, one model": Design(fits=1),
    "test, 5 folds, no training noise": Design(),
    "test, 5 folds": Design(fit_sd=0.04),
    "test, 5 folds, strong training noise": Design(fit_sd=0.12),
    "test, 5 folds, 5 arms": Design(fit_sd=0.04, arms=5),
    "test, 5 folds, 200 stays": Design(patients=170, fit_sd=0.04),
    "test, 2 seeds": Design(seeds=2, fit_sd=0.04),
    "test, 3 seeds": Design(seeds=3, fit_sd=0.04),
    "test, 3 seeds, noise shared by a seed's folds": Design(seeds=3, seed_sd=0.04),
    "validation, 5 folds": Design(patients=1700, blocks=5, fits=1, fit_sd=0.04),
    "nested, 5 x 3 folds": Design(patients=1700, blocks=5, fits=3, fit_sd=0.04),
    "nested, noise shared within an outer fold": Design(
        patients=1700, blocks=5, fits=3, fit_sd=0.04, block_sd=0.04
    ),
}


def simulate(design, rng):
    """Evidence in which all arms are equally good."""
    patient = np.repeat(np.arange(design.patients), rng.geometric(0.85, design.patients))
    labels = (rng.random(design.patients) < 0.11)[patient]
    shared = PATIENT_SHARE**0.5 * rng.standard_normal(design.patients)[patient]
    shared += STAY_SHARE**0.5 * rng.standard_normal(len(patient))
    fits = [
        Fit(np.flatnonzero(patient % design.blocks == block), block, seed)
        for block in range(design.blocks)
        for seed in range(design.seeds)
        for _ in range(design.fits)
    ]

    def arm():
        by_seed = rng.normal(0, design.seed_sd, design.seeds)
        by_block = rng.normal(0, design.block_sd, design.blocks)
        shifts = [
            rng.normal(SHIFT + by_seed[f.seed] + by_block[f.block], design.fit_sd) for f in fits
        ]
        return [
            rng.normal(shared[fit.rows] + shift * labels[fit.rows], FIT_SHARE**0.5)
            for fit, shift in zip(fits, shifts, strict=True)
        ]

    stays = Stays(pd.DataFrame({"patient_id": patient, "label": labels}))
    return Evidence(stays, fits, {f"arm {number}": arm() for number in range(design.arms)})


def rates(design, repeats):
    """The share of intervals that cover the true AUC, and of studies with any false verdict."""
    rng = np.random.default_rng(0)
    covered = different = 0
    for _ in range(repeats):
        evidence = simulate(design, rng)
        _, low, high = evidence.auc("arm 0").share_interval()
        covered += low <= design.true_auc <= high
        different += any(pair.better for pair in compare(evidence))
    return covered / repeats, different / repeats


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    print("| Design | Coverage | Called different |\n|---|---|---|")
    for name, design in DESIGNS.items():
        coverage, false_verdicts = rates(design, repeats)
        print(f"| {name} | {coverage:.1%} | {false_verdicts:.1%} |", flush=True)
