"""False verdicts and power under each objective, on the studies of results_statistics.py.

python -m benchmarks.results_objectives

Scores become calibrated risks, and then each fit's logits move by a draw with an sd of 0.3.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, ndtri

from benchmarks.results_statistics import AUC, DESIGNS, simulate
from rra_ray.config.objective import Objective
from rra_ray.stats.comparison import compare

NAMES = (
    "test, 5 folds",
    "test, 3 folds, strong training noise",
    "test, 2 folds",
    "validation, 3 folds",
)
SHIFT = ndtri(AUC) * np.sqrt(2)


def winners(design, gap, repeats):
    """For each study and objective, the arm that is called better, if any."""
    rng = np.random.default_rng(0)
    for _ in range(repeats):
        evidence = simulate(design, rng, gap)
        risks = {
            arm: [expit(SHIFT * (own - SHIFT / 2) + rng.normal(logit(0.11), 0.3)) for own in fits]
            for arm, fits in evidence.risks.items()
        }
        yield [compare(replace(evidence, risks=risks, objective=o))[0].better for o in Objective]


if __name__ == "__main__":
    print(f"| Design (simulated) | {' | '.join(own.heading for own in Objective)} |")
    print("|---|---:|---:|---:|")
    for name in NAMES:
        false = np.array([*winners(DESIGNS[name], 0, 1000)], bool).mean(0)
        found = (np.array([*winners(DESIGNS[name], 0.05, 250)]) == "arm 0").mean(0)
        cells = (f"{own:.1%}, {power:.1%}" for own, power in zip(false, found, strict=True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
