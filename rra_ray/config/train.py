"""How a model is fitted, and all the settings of one trial together."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from rra_ray.config.base import Settings
from rra_ray.config.inputs import InputSettings
from rra_ray.config.model import ModelSettings

ThresholdRule = Literal["macro_f1", "f1", "youden"] | Annotated[float, Field(gt=0, lt=1)]


class TrainSettings(Settings):
    lr: PositiveFloat = 1e-3
    batch_size: PositiveInt = 32
    max_epochs: PositiveInt = Field(150, le=10_000)
    patience: PositiveInt = 10
    weight_decay: NonNegativeFloat = 0.0
    class_weight: Literal["balanced"] | PositiveFloat = 1.0
    """The weight of a positive stay in the loss."""
    undersample: PositiveFloat | None = None
    """Negative stays kept per positive one, drawn anew each epoch."""
    threshold: ThresholdRule = "macro_f1"
    precision: Literal["auto", "fp32"] = "auto"
    cuda_graphs: bool = True

    @property
    def typical_epochs(self) -> int:
        """A guess at where early stopping ends a trial, for estimates of time."""
        return min(self.max_epochs, 2 * self.patience)


class TrialSettings(Settings):
    inputs: InputSettings = Field(default_factory=InputSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
