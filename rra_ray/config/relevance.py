"""Which settings a model reads. Searching any other would repeat one trial."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from rra_ray.config.kinds import IMPORTED, KINDS, Kind, known_kind

_NETWORKS_READ = (
    "model.dropout model.code_width train.lr train.batch_size train.patience train.weight_decay "
    "train.precision train.cuda_graphs train.optimizer train.schedule train.warmup_epochs "
    "train.grad_clip train.loss train.focal_gamma"
)


def reads(kind: object, key: str) -> bool:
    """A user's own class may read anything, and a setting that no kind lists is for all."""
    return not (known := known_kind(str(kind))) or key not in ignored_by(known)


@cache
def ignored_by(kind: Kind) -> set[str]:
    return set().union(*map(_settings_of, KINDS.values())) - _settings_of(kind)


def distinct(points: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of searched values that differ only where their `model.kind` reads nothing, the first."""
    first: dict[str, dict[str, Any]] = {}
    is_read = cache(reads)
    for point in points:
        kind = str(point.get("model.kind"))
        read = sorted(key for key in point if is_read(kind, key))
        first.setdefault(repr([point[key] for key in read]), point)
    return list(first.values())


def idle_settings(values: Callable[[str], Sequence[Any]]) -> set[str]:
    """Those that change no trial of a variant, in which a setting can take these `values`."""
    needs = {
        "train.optimizer": any(values("train.weight_decay")),
        "train.focal_gamma": "focal" in values("train.loss"),
    }
    idle = set.intersection(*(_idle(str(kind), values) for kind in values("model.kind")))
    return idle | {key for key, met in needs.items() if not met}


def _idle(kind: str, values: Callable[[str], Sequence[Any]]) -> set[str]:
    def named(key: str) -> set[str]:
        return {str(name) for name in values(f"model.{key}")}

    by_type = named("continuous") | named("discrete")
    encoders = by_type | named("temporal") if "None" in by_type else by_type
    fusions, statics = named("fusion"), named("static")
    parts = encoders | fusions | statics if kind == "smtaformer" else set()
    if not (known := known_kind(kind)) or any(":" in name for name in parts):
        return set()
    channels = any((*values("inputs.chart"), *values("inputs.masks")))
    codes = any(values("inputs.codes"))
    static = codes or any(values("inputs.demographics"))
    needs: dict[str, object] = {
        "model.options": known is IMPORTED,
        "model.code_width model.code_embeddings": codes,
        "model.dropout": kind != "cnn",
        "inputs.channels model.summary model.hours_per_token": channels,
    }
    if kind == "smtaformer":
        attends = encoders & {"transformer", "lstm_sa"} or fusions & {"saf", "dsaf", "cgrn_sa"}
        needs |= {
            "model.continuous model.discrete model.fusion model.layers model.per_channel": channels,
            "model.temporal": channels and "None" in by_type,
            "model.heads": channels and attends,
            "model.feed_forward": channels and "transformer" in encoders,
            "model.static": static,
            "model.kernels": static and statics & {"mcn", "mcnl"},
        }
    unmet = {key for keys, met in needs.items() if not met for key in keys.split()}
    return ignored_by(known) | unmet


@cache
def _settings_of(kind: Kind) -> set[str]:
    family = "model.summary" if kind.classical else _NETWORKS_READ
    return {*family.split(), *(f"model.{name}" for name in kind.reads.split())}
