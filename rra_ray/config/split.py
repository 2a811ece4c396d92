"""How a dataset's stays are to be divided into development and test stays."""

from typing import Annotated, Any, Literal, Self

from pydantic import field_validator, model_validator

from rra_ray.config.base import Settings
from rra_ray.config.frame import Frame, table_of

SplitKind = Literal["patient", "hospital", "time", "file"]
NAMED_SPLITS: dict[str, SplitKind] = {"patient": "patient", "hospital": "hospital", "time": "time"}


class SplitChoice(Settings):
    split: Annotated[str | Frame, table_of("split")] | None = None
    """patient (if unset), hospital, time, or a file of stay_id and split."""
    test_share: float | None = None

    @property
    def split_kind(self) -> SplitKind:
        return NAMED_SPLITS.get(str(self.split or "patient").strip().lower(), "file")

    @field_validator("test_share")
    @classmethod
    def _check_share(cls, share: Any) -> Any:
        if share is not None and not 0 < share < 1:
            raise ValueError(f"{share:g} is not between 0 and 1; write 0.2 for 20%.")
        return share

    @model_validator(mode="after")
    def _check_split(self) -> Self:
        if self.split_kind == "file" and self.test_share is not None:
            raise ValueError(
                f"the split {self.split!r} is not patient, hospital or time, and a file leaves "
                "no test_share to choose."
            )
        return self
