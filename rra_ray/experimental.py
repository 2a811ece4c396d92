"""The switch for CUDA paths that have not yet run on a GPU.

They change how fast a study trains and not which study it is, so they are no part of its settings.
"""

import os
from typing import Literal, get_args

from rra_ray.errors import UserError, nearest

_VARIABLE = "RRA_EXPERIMENTAL"
Experiment = Literal["ddp_graphs", "forks", "kernels"]


def turned_on(experiment: Experiment) -> bool:
    return experiment in experiments()


def experiments() -> list[str]:
    names = os.environ.get(_VARIABLE, "").replace(",", " ").split()
    for name in names:
        if name not in (known := get_args(Experiment)):
            raise UserError(f"{_VARIABLE} names {name!r}, which is unknown. {nearest(name, known)}")
    return names


def experiments_environment() -> dict[str, str]:
    """For a cluster's workers, which must all take the same paths, whatever their nodes set."""
    return {_VARIABLE: ",".join(experiments())}
