"""Takes back what a study's records claim and its files do not bear out, so `tune` redoes it."""

from functools import partial

from rra_ray.parquet import read_parquet
from rra_ray.storage import Damaged, Location, files_under, remove_folder
from rra_ray.study.budget import read_account
from rra_ray.study.events import events_folder
from rra_ray.study.final_model import read_card
from rra_ray.study.records import are_whole, read_record, read_weights
from rra_ray.study.run import Run, group_trials
from rra_ray.study.run_store import RunStore
from rra_ray.study.study import Study


def reopen_damaged(folder: Location) -> None:
    _forget_unrecorded_runs(Study(folder))
    store = RunStore(study := Study(folder))
    if not are_whole([folder], read_account):
        study.files.budget.unlink()
    # Another trial's weights may be deleted to save space; a stack then does without it.
    leading = {trial.first.trial for trial in study.leaders.values()}
    for run in list(study.runs.values()):
        if not _is_whole(study, run, with_weights=run.trial in leading):
            _reopen(store, run)
    if study.files.model_card.exists() and not _model_is_whole(study):
        study.files.model_card.unlink()


def _forget_unrecorded_runs(study: Study) -> None:
    """A trial's further seeds go with its first, since TPE may now choose other settings."""
    for record in study.files.run_records():
        if are_whole([record], partial(read_record, Run)):
            continue
        lost, trial = record.parent, record.parent.parent
        if lost.name == f"seed-{study.space.seed}":
            lost = trial
            for file in files_under(study.files.curves):
                if file.parent.name.partition(" ")[0] == trial.name:
                    remove_folder(file.parent)
        remove_folder(study.files.retraining)
        remove_folder(lost)


def _is_whole(study: Study, run: Run, *, with_weights: bool) -> bool:
    folder = study.folder(run)
    if run.status not in ("finished", "pruned"):
        return are_whole(map(folder.risks_at, run.pending_rungs), read_parquet)
    outer = run.status == "finished" and run.outer_fold is not None
    risks = map(folder.predictions, ["validation", *["outer"] * outer])
    weights = map(folder.weights, range(study.space.folds)) if with_weights else ()
    return are_whole(risks, read_parquet) and are_whole(weights, read_weights)


def _reopen(store: RunStore, run: Run) -> None:
    folder = store.study.folder(run)
    folder.checkpoint.unlink(missing_ok=True)
    folder.predictions("test").unlink(missing_ok=True)
    remove_folder(events_folder(store.study, run))
    anew = Run(variant=run.variant, index=run.index, outer_fold=run.outer_fold, seed=run.seed)
    prunable = run.prunable and run.status != "finished"
    store.save(anew.model_copy(update={"searched": run.searched, "prunable": prunable}))


def _model_is_whole(study: Study) -> bool:
    try:
        card = read_card(study)
    except Damaged:
        return False
    trials = group_trials(study.runs.values())
    return all(
        member.trial in trials
        and trials[member.trial].status == "finished"
        and are_whole(card.weights(study, place), read_weights)
        for place, member in enumerate(card.members)
    )
