"""The study's model: the winner retrained, with a calibration and threshold from its folds."""

from statistics import median

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from rra_ray.config.base import Settings
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array
from rra_ray.errors import UserError
from rra_ray.parquet import read_parquet
from rra_ray.results.calibration import Calibration
from rra_ray.results.records import read_record
from rra_ray.results.run import Trial
from rra_ray.results.study import Study
from rra_ray.storage import Location, check_format, remove_folder, write_atomically
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.metrics import Ranking

FORMAT_VERSION = 1


class _Versioned(BaseModel):
    format_version: int


class ModelCard(Settings):
    """`model/model.json`."""

    format_version: int = FORMAT_VERSION
    label: str
    simulated: bool
    trial: str
    variant: str
    settings: TrialSettings
    epochs: int
    workers: int
    calibration: Calibration
    threshold: float
    """Chosen on out-of-fold risks, as in the tables, then carried to the calibrated scale."""


def weights_file(study: Study) -> Location:
    return study.path / "model" / "model.weights"


def read_card(study: Study) -> ModelCard:
    file = _card_file(study)
    if not file.exists():
        raise UserError(f"{study.path} has no final model yet; run its `rra-ray tune` again.")
    check_format(read_record(_Versioned, file).format_version, FORMAT_VERSION, file)
    return read_record(ModelCard, file)


def is_current(study: Study, winner: Trial) -> bool:
    return _card_file(study).exists() and read_card(study).trial == winner.first.trial


def retraining_job(study: Study, winner: Trial) -> Job:
    epochs = median(epoch for run in winner.runs for epoch in run.epochs[-1].best_epochs)
    settings = study.settings(winner.first)
    train = settings.train.model_copy(update={"max_epochs": int(epochs + 0.5)})
    return Job(
        settings=settings.model_copy(update={"train": train}),
        schema=study.manifest.columns,
        seed=study.space.seed,
        folds=None,
        folder=RunFolder(study.path / "retraining" / winner.first.trial),
    )


def save_model(study: Study, winner: Trial, job: Job, workers: int) -> None:
    labels, risks = out_of_fold(study, winner)
    calibration = Calibration.fit(labels, risks)
    threshold = Ranking(labels, risks).threshold(job.settings.train.threshold)
    card = ModelCard(
        label=study.label,
        simulated=study.manifest.simulated,
        trial=winner.first.trial,
        variant=winner.first.variant,
        settings=job.settings,
        epochs=job.settings.train.max_epochs,
        workers=workers,
        calibration=calibration,
        threshold=float(calibration(np.array(threshold))),
    )
    # The card goes first and comes last, so it never describes another model's weights.
    _card_file(study).unlink(missing_ok=True)
    write_atomically(weights_file(study), job.folder.weights(0).read_bytes())
    write_atomically(_card_file(study), card.model_dump_json(indent=2))
    remove_folder(job.folder.path.parent)


def out_of_fold(study: Study, trial: Trial) -> tuple[Array, Array]:
    """Labels and validation risks of all the trial's folds and seeds."""
    files = [study.folder(run).predictions("validation") for run in trial.runs]
    table = pa.concat_tables(map(read_parquet, files))
    return np.asarray(table["label"]), np.asarray(table["risk"])


def _card_file(study: Study) -> Location:
    return study.path / "model" / "model.json"
