"""The shape of a model."""

import re
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue, PositiveFloat, PositiveInt
from pydantic_core import PydanticCustomError

from rra_ray.config.base import Settings
from rra_ray.config.kinds import KINDS, known_kind
from rra_ray.errors import nearest

STATIC_ENCODERS = ("dnn", "mcn", "mcnl")
TEMPORAL_ENCODERS = ("lstm", "gru", "cnn", "lstm_sa", "transformer")
FUSIONS = ("concat", "saf", "cgrn", "cgrn_sa", "dsaf")

_IMPORT_PATH = re.compile(r"(?!\d)\w+(\.(?!\d)\w+)*:(?!\d)\w+")


def _built_in_or_own(names: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name in names or _IMPORT_PATH.fullmatch(name):
            return name
        raise PydanticCustomError(
            "unknown_part",
            "Give a built-in name, or an import path such as my_module:MyClass. {hint}",
            {"hint": nearest(name, names).rstrip(".")},
        )

    return AfterValidator(check)


TemporalEncoder = Annotated[str, _built_in_or_own(TEMPORAL_ENCODERS)]
Summary = Literal["basic", "rich", "windows", "trends", "course", "measured"]
_MAX_SYMMETRIC_DEPTH = 10
_USUAL_SUMMARY: dict[str, Summary] = {"lightgbm": "windows", "catboost": "course"}


class ModelSettings(Settings):
    kind: Annotated[str, _built_in_or_own(KINDS)] = "smtaformer"
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for the classes named by import path."""

    # SMTAFormer and its parts
    static: Annotated[str, _built_in_or_own(STATIC_ENCODERS)] = "dnn"
    temporal: TemporalEncoder = "transformer"
    continuous: TemporalEncoder | None = None
    """Replaces `temporal` for continuous channels."""
    discrete: TemporalEncoder | None = None
    """Replaces `temporal` for discrete channels."""
    fusion: Annotated[str, _built_in_or_own(FUSIONS)] = "dsaf"
    width: PositiveInt = Field(32, le=4096)
    heads: PositiveInt = Field(4, le=256)
    layers: PositiveInt = Field(2, le=256)
    feed_forward: PositiveInt | None = None
    """Hidden units in an encoder layer; twice the width if unset."""
    head_width: PositiveInt | None = None
    """Hidden units in the output head; twice the width if unset."""
    dropout: float = Field(0.0, ge=0, lt=1)
    per_channel: bool = False
    """Give each channel its own temporal encoder weights."""

    hours_per_token: PositiveInt = 1

    # The tandem, which also reads `width`, `dropout` and `hours_per_token`
    ramps: PositiveInt = Field(4, le=64)

    # Single-modality networks
    units: int = Field(16, ge=2, le=4096)
    filters: PositiveInt = Field(100, le=4096)
    """For each kernel size."""
    kernels: tuple[Annotated[int, Field(ge=1, le=256)], ...] = Field((2, 3, 4), min_length=1)
    filter_dropout: float = Field(0.0, ge=0, lt=1)

    # Diagnosis codes
    code_width: PositiveInt = Field(32, le=4096)
    code_embeddings: str | None = None
    """A text file of fixed vectors; without one, networks learn their own."""

    # Classical models
    summary: Summary | None = None
    """`windows` for LightGBM, `course` for CatBoost and `basic` for the others, if unset."""
    penalty: Literal["l1", "l2"] = "l2"
    c: PositiveFloat = 1.0
    """The inverse of the penalty's strength."""
    smoothing: PositiveFloat = 0.1
    """Added to naive Bayes variances, or a category unseen in one class would decide alone."""
    trees: PositiveInt = Field(300, le=100_000)
    leaves: int = Field(15, ge=2, le=131_072)
    min_leaf: PositiveInt = 20
    shrinkage: float = Field(0.03, gt=0, le=1)
    feature_share: float | None = Field(None, gt=0, le=1)
    random_splits: bool = False
    """LightGBM tries one random threshold for each summary, which smooths its trees."""

    @property
    def classical(self) -> bool:
        """As far as its name tells. `models.build.is_classical` also knows a user's own class."""
        return bool((kind := known_kind(self.kind)) and kind.classical)

    @property
    def summaries(self) -> Summary:
        return self.summary or _USUAL_SUMMARY.get(self.kind, "basic")

    @property
    def symmetric_depth(self) -> int:
        """CatBoost's trees are full, so `leaves` is rounded up to a power of two."""
        return min(_MAX_SYMMETRIC_DEPTH, (self.leaves - 1).bit_length())

    @property
    def encoders(self) -> tuple[str, str]:
        """The temporal encoders of continuous and of discrete channels."""
        return self.continuous or self.temporal, self.discrete or self.temporal

    @property
    def import_paths(self) -> tuple[str, ...]:
        """The `module:Name` paths that building this model imports."""
        composed = self.kind == "smtaformer"
        names = (self.static, *self.encoders, self.fusion) if composed else (self.kind,)
        return tuple(dict.fromkeys(name for name in names if ":" in name))

    def __hash__(self) -> int:
        return hash(self.kind)  # The default would fail on `options`, a dict.
