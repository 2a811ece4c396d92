"""Coverage and width of the intervals, false verdicts, and power.

python benchmarks/results_statistics.py [--repeats 1000]

A patient has one or more stays that share a label and much of their score. A fit's score is
normal with unit variance, shifted for positive stays, so its true AUC is known exactly.
"""

import argparse
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rra_ray.stats.bootstrap import Bootstrap
from rra_ray.stats.comparison import compare
from rra_ray.stats.evidence import Evidence, Fit, Stays

AUC = 0.71
PATIENT_SHARE, STAY_SHARE, FIT_SHARE = 0.6, 0.3, 0.1
GAPS = 0.02, 0.05
RESAMPLES = 200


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
    steady: int = 0
    """How many of the last arms have no training noise."""
    outside: bool = False
    """Whether the last arm is one fixed score a stay."""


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
    "test, 3 folds": Design(fits=3, fit_sd=0.04),
    "test, 3 folds, strong training noise": Design(fits=3, fit_sd=0.12),
    "test, 3 folds, 5 arms": Design(fits=3, fit_sd=0.04, arms=5),
    "test, 3 folds, 2 noisy arms and 2 steady": Design(fits=3, fit_sd=0.12, arms=4, steady=2),
    "test, 3 folds, against an outside score": Design(fits=3, fit_sd=0.04, outside=True),
    "test, 3 folds, 200 stays": Design(patients=170, fits=3, fit_sd=0.04),
    "test, 2 folds": Design(fits=2, fit_sd=0.04),
    "test, 2 folds, 5 arms": Design(fits=2, fit_sd=0.04, arms=5),
    "validation, 3 folds": Design(patients=1700, blocks=3, fits=1, fit_sd=0.04),
    "validation, 3 folds, strong training noise": Design(
        patients=1700, blocks=3, fits=1, fit_sd=0.12
    ),
    "validation, 3 folds, 5 arms": Design(patients=1700, blocks=3, fits=1, fit_sd=0.04, arms=5),
    "validation, 2 folds": Design(patients=1700, blocks=2, fits=1, fit_sd=0.04),
    "nested, 3 x 3 folds": Design(patients=1700, blocks=3, fits=3, fit_sd=0.04),
}


@cache
def cohort(patients):
    """Each stay's patient, and their resamples, which are too slow to draw for every study."""
    patient = np.repeat(np.arange(patients), np.random.default_rng(0).geometric(0.85, patients))
    bootstrap = Bootstrap(pd.Series(patient))
    bootstrap.counts_PR = bootstrap.counts_PR[:, :RESAMPLES].copy()
    return patient, bootstrap


def simulate(design, rng, gap=0.0):
    """Evidence in which the true AUC of "arm 0" is AUC + `gap`, and that of the others AUC."""
    patient, bootstrap = cohort(design.patients)
    labels = (rng.random(design.patients) < 0.11)[patient]
    shared = PATIENT_SHARE**0.5 * rng.standard_normal(design.patients)[patient]
    shared += STAY_SHARE**0.5 * rng.standard_normal(len(patient))
    fits = [
        Fit(np.flatnonzero(patient % design.blocks == block), block, seed)
        for block in range(design.blocks)
        for seed in range(design.seeds)
        for _ in range(design.fits)
    ]

    def scores(rows, shift):
        return rng.normal(shared[rows] + shift * labels[rows], FIT_SHARE**0.5)

    def arm(number):
        noisy = number < design.arms - design.steady
        sds = noisy * np.array([design.fit_sd, design.seed_sd, design.block_sd])
        mean = ndtri(AUC + gap * (number == 0)) * np.sqrt(2 + sds @ sds)
        by_seed, by_block = (
            rng.normal(0, sds[1], design.seeds),
            rng.normal(0, sds[2], design.blocks),
        )
        return [
            scores(f.rows, rng.normal(mean + by_seed[f.seed] + by_block[f.block], sds[0]))
            for f in fits
        ]

    stays = Stays(pd.DataFrame({"patient_id": patient, "label": labels}))
    stays.bootstrap = bootstrap
    risks = {f"arm {number}": arm(number) for number in range(design.arms - design.outside)}
    if design.outside:
        score = scores(stays.rows, ndtri(AUC) * np.sqrt(2))
        risks["score"] = [score[fit.rows] for fit in fits]
    return Evidence(stays, fits, risks, {"score"})


def studies(design, repeats, seed):
    """`repeats` without a gap, and a quarter as many with each of GAPS."""
    rng = np.random.default_rng(seed)
    for gap in [0.0] * repeats + [*GAPS] * (repeats // 4):
        yield gap, simulate(design, rng, gap)


def outcome(gap, auc, pairs):
    return {
        "gap": gap,
        "auc": auc.low <= AUC + gap <= auc.high,
        "differences": all(
            pair.difference.low <= gap * (pair.first == "arm 0") <= pair.difference.high
            for pair in pairs
        ),
        "different": any(pair.better for pair in pairs),
        "found": pairs[0].better == "arm 0",
        "width": pairs[0].difference.high - pairs[0].difference.low,
    }


def summary(outcomes):
    frame = pd.DataFrame(outcomes)
    by_gap = frame.groupby("gap").mean()
    return {
        "AUC covered": frame["auc"].mean(),
        "Differences covered": frame["differences"].mean(),
        "False verdicts": by_gap["different"][0.0],
        **{f"Power at {gap}": by_gap["found"][gap] for gap in GAPS},
        "Median width": frame["width"].median(),
        "Worst width": frame["width"].max(),
    }


def rates(design, repeats, seed=0):
    return summary(
        outcome(gap, evidence.auc("arm 0").share_interval(), compare(evidence))
        for gap, evidence in studies(design, repeats, seed)
    )


def table_row(name, figures):
    cells = (f"{own:.3f}" if "width" in key else f"{own:.1%}" for key, own in figures.items())
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    for number, (name, design) in enumerate(DESIGNS.items()):
        figures = rates(design, repeats)
        if not number:
            print(f"| Design | {' | '.join(figures)} |\n|---|{'---:|' * len(figures)}")
        print(table_row(name, figures), flush=True)
