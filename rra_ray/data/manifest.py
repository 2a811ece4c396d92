"""What `manifest.json` says about a dataset."""

from typing import Annotated, Any

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from rra_ray.config.base import Settings
from rra_ray.config.split import SplitKind
from rra_ray.data.schema import Channel, Schema, StaticFeature

FORMAT_VERSION = 2
"""Only a dataset with a `split`, `scores` or a `summed` channel needs 2; format 1 has none."""
PART_NAME = r"part-\d+\.parquet"


class FlowStep(Settings):
    rule: str
    stays: int
    """Stays left after the rule."""


class Coverage(Settings):
    stays: int
    """Stays with at least one reading in their window."""
    hours: int
    """Hours with a reading, over all stays."""
    implausible: int
    """Readings in a window that were dropped as out of range."""


class SplitNote(Settings):
    kind: SplitKind
    method: str
    """In whole sentences, for the methods."""
    held_out: str
    """The share, hospitals, first period or list. With `kind`, it names a source's test stays."""
    share: float | None = None
    """Of a split by patient."""


class Manifest(Settings):
    format_version: int = 1
    source: str
    simulated: bool = False
    label: str
    """What label 1 means, such as "in-hospital death". Every output quotes it."""
    cohort: str | None = None
    """The preset's name, if the dataset is exactly that preset."""
    recipe: dict[str, Any]
    hours: int
    static: tuple[StaticFeature, ...]
    channels: tuple[Channel, ...]
    codes: tuple[str, ...] = ()
    subgroups: tuple[str, ...] = ()
    """Further columns to report results by; models never see them."""
    scores: dict[str, str] = Field(default_factory=dict)
    """The columns that every model is compared with, each with its method in a sentence."""
    flow: tuple[FlowStep, ...]
    stays: int
    positives: int
    unlabelled: int = 0
    unmeasured: int = 0
    """Stays without a single reading in their window."""
    test_stays: int = 0
    split: SplitNote | None = None
    """None for the default: a tenth of the patients."""
    outcomes: dict[str, int] = Field(default_factory=dict)
    """The positive stays by kind of outcome, where that is known."""
    coverage: dict[str, Coverage] = Field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """What a reader of the counts should know about this source."""
    parts: dict[Annotated[str, Field(pattern=f"^{PART_NAME}$")], int] = Field(default_factory=dict)
    """The size in bytes of each file in `stays/`."""
    fingerprint: str
    """A hash of the stays' content."""

    @model_serializer(mode="wrap")
    def _keep_format_1(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = serialize(self).items()
        return {key: value for key, value in fields if key not in ("split", "scores") or value}

    @property
    def database(self) -> str:
        """Whose patients and ids these are: the source's, unless it is a copy of another."""
        return str(self.recipe.get("database", self.source))

    @property
    def split_kind(self) -> SplitKind:
        return self.split.kind if self.split else "patient"

    @property
    def test_share(self) -> float | None:
        """Of a split by patient, unless it is the default."""
        return self.split.share if self.split else None

    @property
    def columns(self) -> Schema:
        return Schema(
            hours=self.hours, static=self.static, channels=self.channels, codes=self.codes
        )
