"""Building a study's model, with a calibration and a threshold that hold for new stays."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.features import Array
from rra_ray.errors import UserError
from rra_ray.stats.calibration import Calibration, Scores, as_if_unseen, safe_logit
from rra_ray.stats.metrics import Ranking
from rra_ray.storage import Location, remove_folder, write_atomically
from rra_ray.study import stack
from rra_ray.study.final_model import Member, ModelCard, read_card
from rra_ray.study.run import Trial
from rra_ray.study.scoring import FoldModels, load_models, score, score_each
from rra_ray.study.study import Study
from rra_ray.training.job import Job, RunFolder

Retrain = Callable[[str, Job], int]
"""Carries out the named trial's job, and returns on how many workers."""
_STAYS_PER_CLASS = 1500
_LEAST_PER_CLASS = 400


@dataclass(frozen=True)
class _Fitted:
    """A member, with logits for a sample of development stays. Axes: F fold models, N stays."""

    member: Member
    weights: list[bytes]
    folds_FN: Array
    final_N: Array


def build_model(study: Study, retrain: Retrain) -> None:
    selection = stack.select(study)
    trials = [selection.trials[name] for name in selection.weights]
    shares = np.array(list(selection.weights.values()))
    stays = _sample(study, len(trials))
    labels, validation = np.asarray(stays["label"]), stack.validation_stays(study, trials[0].trial)
    fold_N = validation["fold"].take(pc.index_in(stays["stay_id"], validation["stay_id"]))
    # A retrained model compares with a fold's outside that fold, where both saw the same stays:
    # all, or those that `train.fraction` drew. The fold models' average compares with them on all.
    fits = np.arange(len(trials[0].risks))
    alike_FN = (np.asarray(fold_N) != fits[:, None] % study.space.folds) | (not study.space.refit)
    risks = score_each(study.manifest, [_fold_models(study, own.trial) for own in trials], stays)
    fitted = [
        _fit_member(study, own, stays, safe_logit(risks_FN), alike_FN, retrain)
        for own, risks_FN in zip(trials, risks, strict=True)
    ]
    folds_FN = np.tensordot(shares, [own.folds_FN for own in fitted], 1)
    expected = as_if_unseen(
        Scores(labels, shares @ [own.final_N for own in fitted]),
        Scores(np.broadcast_to(labels, alike_FN.shape)[alike_FN], folds_FN[alike_FN]),
        selection.scores,
    )
    calibration = Calibration.fit(*expected)
    ranking = Ranking(expected.labels, calibration.risks(expected.logits))
    first, *others = (
        own.member.model_copy(update={"weight": float(share)})
        for own, share in zip(fitted, shares, strict=True)
    )
    names = (trial.first.trial for trial in stack.candidates(study))
    card = ModelCard(
        **dict(first),
        label=study.label,
        simulated=study.manifest.simulated,
        refit=study.space.refit,
        stacked=tuple(others),
        left_out=tuple(name for name in names if name not in selection.weights),
        fold_weights=selection.fold_weights,
        calibration=calibration,
        threshold=ranking.threshold_flagging(_share_flagged(study, trials[0])),
    )
    _write(study, card, [own.weights for own in fitted])


def _sample(study: Study, members: int) -> pa.Table:
    """Models are compared on the same stays, so a few thousand are enough.

    A stack averages its members' noise away, so it needs fewer.
    """
    count = max(_LEAST_PER_CLASS, _STAYS_PER_CLASS * 2 // max(2, members))
    dataset, rng = study.dataset(), np.random.default_rng(0)
    labels = np.asarray(dataset.read("development", ["label"])["label"])
    chosen = np.zeros(len(labels), bool)
    for label in (0, 1):
        chosen[rng.permutation(np.flatnonzero(labels == label))[:count]] = True
    parts = []
    for file in dataset.files:
        part = dataset.read_part(file, "development", None)
        own, chosen = np.split(chosen, [len(part)])
        parts.append(part.filter(own))
    return pa.concat_tables(parts)


def _fold_models(study: Study, trial: Trial) -> FoldModels:
    return load_models(study, study.settings(trial.first), stack.fold_files(study, trial))


def _fit_member(
    study: Study,
    own: stack.OutOfFold,
    stays: pa.Table,
    raw_FN: Array,
    alike_FN: Array,
    retrain: Retrain,
) -> _Fitted:
    first, files = own.trial.first, stack.fold_files(study, own.trial)
    settings = study.settings(first)
    folds_FN = np.array(list(map(Calibration.logits, own.calibrations, raw_FN)))
    member = Member(
        trial=first.trial, variant=first.variant, settings=settings, fits=tuple(own.calibrations)
    )
    final_N = folds_FN.mean(0)
    if study.space.refit:
        job = _retraining_job(study, own.trial)
        file, workers = _retrained_before(study, job, stays) or (
            job.folder.weights(0),
            retrain(first.trial, job),
        )
        raw_N = safe_logit(score(study, job.settings, [file], stays)[0])
        fit = Calibration.matching(raw_N, folds_FN[alike_FN])
        done = {"settings": job.settings, "epochs": job.settings.train.max_epochs}
        member = member.model_copy(update=done | {"workers": workers, "fits": (fit,)})
        files, final_N = [file], fit.logits(raw_N)
    return _Fitted(member, [file.read_bytes() for file in files], folds_FN, final_N)


def _retraining_job(study: Study, trial: Trial) -> Job:
    epochs = median(epoch for run in trial.runs for epoch in run.epochs[-1].best_epochs)
    settings = study.settings(trial.first)
    train = settings.train.model_copy(update={"max_epochs": int(epochs + 0.5)})
    return Job(
        settings=settings.model_copy(update={"train": train}),
        schema=study.manifest.columns,
        seed=study.space.seed,
        folds=None,
        folder=RunFolder(study.files.retraining / trial.first.trial),
        # The folds' best epochs lay partway along their schedule, so it is cut and not squeezed.
        schedule_epochs=settings.train.max_epochs,
    )


def _retrained_before(study: Study, job: Job, stays: pa.Table) -> tuple[Location, int] | None:
    """The weights and workers of this job in the model that is being replaced, if they load."""
    with suppress(UserError, FileNotFoundError):
        card = read_card(study)
        for place, member in enumerate(card.members):
            if member.workers and member.settings == job.settings:
                score(study, job.settings, files := card.weights(study, place), stays[:1])
                return files[0], member.workers
    return None


def _share_flagged(study: Study, own: stack.OutOfFold) -> float:
    """By the fold models, each at its own threshold."""
    rule = study.settings(own.trial.first).train.threshold
    folds = zip(own.by_fold(own.scores.labels), own.risks, strict=True)
    return fmean(
        np.mean(risks >= Ranking(labels, risks).threshold(rule)) for labels, risks in folds
    )


def _write(study: Study, card: ModelCard, weights: list[list[bytes]]) -> None:
    # The card goes first and comes last, so it never describes another model's weights.
    study.files.model_card.unlink(missing_ok=True)
    for file in study.files.all_model_weights():
        file.unlink()
    for place, contents in enumerate(weights):
        for file, content in zip(card.weights(study, place), contents, strict=True):
            write_atomically(file, content)
    write_atomically(study.files.model_card, card.model_dump_json(indent=2))
    remove_folder(study.files.retraining)
