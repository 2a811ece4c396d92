"""What a model sees and how it is fitted, and all the settings of one trial together."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from rra_ray.config.base import Names, Settings
from rra_ray.config.model import ModelSettings

ThresholdRule = Literal["macro_f1", "f1", "youden"] | Annotated[float, Field(gt=0, lt=1)]


class InputSettings(Settings):
    chart: bool = True
    masks: bool = False
    demographics: bool = True
    codes: bool = False
    channels: Names | None = None
    drop: Names = ()
    first_hours: PositiveInt | None = None
    last_hours: PositiveInt | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.first_hours and self.last_hours:
            raise ValueError("set first_hours or last_hours, not both.")
        if not (self.chart or self.masks or self.demographics or self.codes):
            raise ValueError("chart, masks, demographics and codes are all off; turn one on.")
        return self


class TrainSettings(Settings):
    lr: PositiveFloat = 1e-3
    batch_size: PositiveInt = 32
    max_epochs: PositiveInt = Field(150, le=10_000)
    patience: PositiveInt = 10
    optimizer: Literal["adam", "adamw"] = "adam"
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["constant", "cosine"] = "constant"
    """After any warm-up, `cosine` takes the learning rate to zero at `max_epochs`."""
    warmup_epochs: NonNegativeFloat = 0.0
    grad_clip: PositiveFloat | None = None
    """The largest norm of a batch's gradient, over all parameters."""
    loss: Literal["cross_entropy", "focal"] = "cross_entropy"
    focal_gamma: NonNegativeFloat = 2.0
    fraction: float = Field(1.0, gt=0, le=1)
    """The share of patients to train on. Validation stays are all kept."""
    class_weight: Literal["balanced"] | PositiveFloat = 1.0
    """The weight of a positive stay in the loss."""
    undersample: PositiveFloat | None = None
    """Negative stays kept per positive one, drawn anew each epoch."""
    threshold: ThresholdRule = "macro_f1"
    precision: Literal["auto", "fp32"] = "auto"
    cuda_graphs: bool = True

    @property
    def scheduled(self) -> bool:
        return self.schedule != "constant" or self.warmup_epochs > 0

    @property
    def typical_epochs(self) -> int:
        """A guess at where early stopping ends a trial, for estimates of time."""
        return min(self.max_epochs, 2 * self.patience)


class TrialSettings(Settings):
    inputs: InputSettings = Field(default_factory=InputSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
