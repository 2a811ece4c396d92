"""What `manifest.json` says about a dataset."""

from typing import Any

from rra_ray.config.base import Settings
from rra_ray.data.schema import Channel, Schema, StaticFeature

FORMAT_VERSION = 1


class FlowStep(Settings):
    rule: str
    stays: int
    """Stays left after the rule."""


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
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
    flow: tuple[FlowStep, ...]
    stays: int
    positives: int
    fingerprint: str
    """A hash of the stays' content."""

    @property
    def columns(self) -> Schema:
        return Schema(
            hours=self.hours, static=self.static, channels=self.channels, codes=self.codes
        )
