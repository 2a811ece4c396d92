"""Scoring held-out stays with the models that the search chose."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.analysis.attributes import described_columns
from rra_ray.analysis.findings import FINAL_MODEL
from rra_ray.analysis.outside_scores import read_scores
from rra_ray.analysis.overlap import find_overlap, why_not_external
from rra_ray.config.space import slug
from rra_ray.data.dataset import Dataset
from rra_ray.data.folds import INDEX_COLUMNS
from rra_ray.data.tables.file import TableLike, locate_table
from rra_ray.errors import UserError
from rra_ray.parquet import parquet_bytes
from rra_ray.stats.evidence import Stays
from rra_ray.stats.intervals import MIN_PATIENTS
from rra_ray.storage import write_atomically
from rra_ray.study.compatibility import check_compatible
from rra_ray.study.headline import name_headline
from rra_ray.study.held_out import TEST, HeldOut, Record
from rra_ray.study.identity import has_moved_to, point_to
from rra_ray.study.lock import CheckLock
from rra_ray.study.scoring import score, score_final
from rra_ray.study.selection import evaluation_stamp, ranked_trials, require_card
from rra_ray.study.study import Study
from rra_ray.study.uses import log_use, split_name, whole_name


@dataclass(frozen=True)
class _Target:
    files: HeldOut
    record: Record
    dataset: Dataset
    stays: pa.Table
    reveals_test: bool


def score_held_out(
    study: Study,
    dataset: Dataset | None,
    scores: TableLike | None,
    headline: bool,
    check_lock: CheckLock,
) -> HeldOut:
    """Score the test split, or else `dataset`, and store the risks in the study."""
    require_card(study)
    if dataset and has_moved_to(study, dataset):
        study, dataset = point_to(study, dataset), None
    target = _test_split(study) if dataset is None else _other_data(study, dataset)
    _check_classes(target)
    if headline:
        _check_verdict(target)
    outside = None if scores is None else _outside_scores(target, scores)
    _score(target, outside, headline, check_lock)
    return target.files


def _test_split(study: Study) -> _Target:
    dataset = study.dataset()
    stays = dataset.read("test").filter(pc.field("label").is_valid())
    record = Record(
        selection=evaluation_stamp(study), title="test split", scores=dataset.manifest.scores
    )
    return _Target(HeldOut(study, TEST), record, dataset, stays, True)


def _other_data(study: Study, dataset: Dataset) -> _Target:
    if dataset.manifest.fingerprint == study.manifest.fingerprint:
        raise UserError(f"{dataset.path} is the study's own dataset; leave out --data to score it.")
    inputs = [study.settings(trial.first).inputs for trial in ranked_trials(study).values()]
    inputs += [member.settings.inputs for member in require_card(study).members]
    caveats = check_compatible(study.manifest, dataset, inputs)
    # A patient may be recognised by a stay that has no label.
    overlap = find_overlap(study, dataset, stays := dataset.read())
    if reason := why_not_external(study.manifest, dataset.manifest, overlap):
        caveats.insert(0, reason)
    labelled = np.asarray(pc.is_valid(stays["label"]))
    if (trained := overlap.trained[labelled]).any():
        if trained.all():
            raise UserError(f"Every patient of {dataset.path} is among the training patients.")
        caveats.append(
            f"Overlap: about {max(trained.mean(), 0.01):.0%} of its stays are of training "
            "patients, and are left out."
        )
    record = Record(
        selection=evaluation_stamp(study),
        title=f"{'other' if reason else 'external'} dataset {dataset.path.name}",
        external=not reason,
        scores=dataset.manifest.scores,
        stays_compared=True,
        caveats=tuple(caveats),
        uses=whole_name(dataset.manifest),
    )
    files = HeldOut(study, f"{slug(dataset.path.name)}-{dataset.manifest.fingerprint[:8]}")
    scored = labelled & ~overlap.trained
    return _Target(files, record, dataset, stays.filter(scored), any(overlap.tested[scored]))


def _check_classes(target: _Target) -> None:
    if len(pc.unique(target.stays["label"])) < 2:
        raise UserError(
            f"The {target.record.title} has {len(target.stays):,} labelled stays to score, and "
            "not both a positive and a negative one among them. Prepare a wider cohort; "
            "`rra-ray predict` needs no labels."
        )


def _check_verdict(target: _Target) -> None:
    stays = Stays(target.stays.select(INDEX_COLUMNS).to_pandas())
    if stays.rarer_patients(stays.rows) < MIN_PATIENTS:
        raise UserError(
            f"The {target.record.title} has fewer than {MIN_PATIENTS} patients in one class, which "
            "is too few for a verdict; leave out --headline."
        )


def _outside_scores(target: _Target, table: TableLike) -> pd.DataFrame:
    """They take the place of all that were given earlier."""
    if isinstance(table, str | Path) and str(table).lower() == "none":
        return pd.DataFrame()
    known = target.dataset.read(columns=["stay_id"])["stay_id"].to_pandas()
    needed = target.stays["stay_id"].to_pandas()
    taken = {*target.files.study.space.variants, FINAL_MODEL}
    return read_scores(locate_table(table, "scores"), known, needed, taken)


def _score(
    target: _Target, outside: pd.DataFrame | None, headline: bool, check_lock: CheckLock
) -> None:
    """Nothing is written until all is scored, and no risk before the use is logged."""
    files, stays, study = target.files, target.stays, target.files.study
    runs = [run for trial in ranked_trials(study).values() for run in trial.runs]
    folds = range(study.space.folds)
    risks = [
        score(study, study.settings(run), list(map(study.folder(run).weights, folds)), stays)
        for run in runs
    ]
    final = score_final(study, require_card(study), stays)

    check_lock()
    if headline:
        name_headline(files, target.record)
    names = [split_name(study.manifest) * target.reveals_test, target.record.uses]
    log_use(study, "evaluate", *filter(None, names))
    files.record_file.unlink(missing_ok=True)
    for run in study.runs.values():
        files.fold_risks(run).unlink(missing_ok=True)
    stay_index = pa.concat_tables([stays.select(INDEX_COLUMNS)] * len(folds))
    stay_index = stay_index.append_column("fold", pa.array(np.repeat(folds, len(stays))))
    for run, own in zip(runs, risks, strict=True):
        table = stay_index.append_column("risk", pa.array(own.ravel()))
        write_atomically(files.fold_risks(run), parquet_bytes(table))
    described = stays.select(described_columns(target.dataset.manifest)).to_pandas()
    files.write("stays", described)
    files.write("final", described[list(INDEX_COLUMNS)].assign(risk=final))
    if outside is not None:
        files.write("scores", outside)
    write_atomically(files.record_file, target.record.model_dump_json(indent=2))
