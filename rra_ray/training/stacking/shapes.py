"""Which networks can be stacked, and with which others."""

from collections.abc import Hashable

from rra_ray.config.model import ModelSettings
from rra_ray.training.job import Job

_PER_MODEL = (
    "lr weight_decay grad_clip schedule warmup_epochs max_epochs patience fraction class_weight "
    "undersample threshold"
)


def is_stackable(model: ModelSettings) -> bool:
    """A recurrent kernel takes one set of weights, and a user's own code may do anything."""
    if model.kind != "smtaformer":
        return model.kind in ("tandem", "cnn")
    # Each setting counts, used or not, so that trying them one at a time speaks for all mixtures.
    encoders = {model.temporal, *model.encoders}
    return not model.import_paths and encoders <= {"transformer", "cnn"}


def stack_key(job: Job) -> Hashable:
    """Equal for jobs whose models can share a stack, whatever their folds and seeds."""
    settings = job.settings
    return settings.model_dump_json(exclude={"train": set(_PER_MODEL.split())})
