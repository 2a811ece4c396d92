"""Curves drawn through groups of stays, so that no step shows a single one."""

import numpy as np

from rra_ray.data.features import Array
from rra_ray.stats.metrics import Ranking
from rra_ray.stats.small_cells import MIN_CELL

GRID = np.linspace(0, 1, 101)
_MAX_POINTS = 100
_CALIBRATION_GROUPS = 10


def coarse_points(ranking: Ranking) -> Array:
    """Those of a ranking's thresholds, both ends included, that lie MIN_CELL stays apart."""
    flagged = ranking.hits + ranking.false_alarms
    step = max(MIN_CELL, flagged[-1] // _MAX_POINTS)
    points = [0]
    while (point := flagged.searchsorted(flagged[points[-1]] + step)) < len(flagged):
        if flagged[-1] - flagged[point] < MIN_CELL:
            break
        points.append(int(point))
    return np.array([*points, len(flagged) - 1])


def roc_curve(ranking: Ranking) -> Array:
    """Over GRID."""
    points = coarse_points(ranking)
    return np.interp(GRID, 1 - ranking.specificity[points], ranking.recall[points])


def precision_curve(ranking: Ranking) -> Array:
    points = coarse_points(ranking)[1:]
    recall, first = np.unique(ranking.recall[points], return_index=True)
    return np.interp(GRID, recall, ranking.precision[points[first]], left=np.nan)


def calibration_curve(labels: Array, risks: Array) -> tuple[Array, Array]:
    """Mean risk and observed rate in up to ten groups, cut where the other curves are."""
    ranking = Ranking(labels, risks)
    points = coarse_points(ranking)
    groups = int(np.clip((len(points) - 1) // 2, 1, _CALIBRATION_GROUPS))
    points = points[np.linspace(0, len(points) - 1, groups + 1).round().astype(int)]
    flagged = (ranking.hits + ranking.false_alarms)[points]
    sizes = np.diff(flagged)
    mean_risks = np.add.reduceat(np.sort(risks)[::-1], flagged[:-1]) / sizes
    return mean_risks, np.diff(ranking.hits[points]) / sizes


def decision_curve(labels: Array, risks: Array) -> tuple[Array, Array]:
    """Thresholds, and the net benefit of flagging at each."""
    ranking = Ranking(labels, risks)
    points = coarse_points(ranking)[1:-1]
    thresholds = (ranking.thresholds[points] + ranking.thresholds[points + 1]) / 2
    hits, false_alarms = ranking.hits[points], ranking.false_alarms[points]
    return thresholds, net_benefit(hits / len(labels), false_alarms / len(labels), thresholds)


def net_benefit(hits: Array | float, false_alarms: Array | float, thresholds: Array) -> Array:
    return np.asarray(hits - false_alarms * thresholds / (1 - thresholds))


def coarse_cdf(values: Array) -> tuple[list[float], list[float]]:
    """The mean of each group of neighbouring values, and the share of values below its middle."""
    groups = np.array_split(np.sort(values), int(np.clip(len(values) // MIN_CELL, 1, 25)))
    sizes = np.array([len(group) for group in groups])
    shares = (sizes.cumsum() - sizes / 2) / len(values)
    return [float(group.mean()) for group in groups], shares.tolist()
