"""Which settings a model reads. Searching any other would repeat one trial."""

from functools import cache

from rra_ray.config.kinds import KINDS, Kind

_NETWORKS_READ = (
    "model.dropout model.code_width train.lr train.batch_size train.patience train.weight_decay "
    "train.precision train.cuda_graphs"
)


def reads(kind: object, key: str) -> bool:
    """A user's own class may read anything, and a setting that no kind lists is for all."""
    readers = [name for name, entry in KINDS.items() if key in _settings_of(entry)]
    return kind in readers or not readers or str(kind) not in KINDS


@cache
def _settings_of(kind: Kind) -> set[str]:
    family = "model.summary" if kind.classical else _NETWORKS_READ
    return {*family.split(), *(f"model.{name}" for name in kind.reads.split())}
