"""A search from start to end: check, connect, shard, run the rounds, retrain the winner."""

import os
from collections.abc import Callable
from functools import partial

import ray

from rra_ray.data.dataset import Dataset
from rra_ray.data.folds import ROSTER_COLUMNS, Roster
from rra_ray.errors import UserError
from rra_ray.results import final_model
from rra_ray.results.ledger import Ledger
from rra_ray.results.run import Run, Trial
from rra_ray.results.study import Study
from rra_ray.search import cluster
from rra_ray.search.environment import use_real_home
from rra_ray.search.fleet import Fleet
from rra_ray.search.placement import CLASSICAL, Placement, place_retraining, place_trials
from rra_ray.search.plan import next_runs
from rra_ray.search.preflight import check_models
from rra_ray.search.request import Request
from rra_ray.search.round import RETRIES, Round, last_line
from rra_ray.search.shards import Shards
from rra_ray.search.status import Status, search_status
from rra_ray.training.job import Diverged

Show = Callable[[Status], None]


def conduct(request: Request, show: Show) -> None:
    stand_in_home = os.environ.get("HOME", "")
    use_real_home()
    dataset = Dataset(str(request.dataset))
    modules = check_models(request.space, dataset)
    place = partial(
        place_trials, workers=request.workers_per_trial, trials_per_gpu=request.trials_per_gpu
    )
    if request.address is None:
        place([cluster.this_machine()])
    show(Status("Starting Ray" if request.address is None else f"Joining {request.address}"))
    os.environ["HOME"] = stand_in_home
    cluster.connect(request.address, modules)
    use_real_home()
    placement = place(cluster.nodes())
    show(Status("Reading stays"))
    shards = Shards(dataset, Roster(dataset.read("development", ROSTER_COLUMNS)))
    fleet = Fleet(shards, embedded=request.address is None)
    study = Study(request.study, trust_code=True)
    _search(study, fleet, placement, show)
    if (winner := study.winner) and not final_model.is_current(study, winner):
        _retrain(study, winner, fleet, placement, show)
    fleet.make_room(None)


def _search(study: Study, fleet: Fleet, placement: Placement, show: Show) -> None:
    ledger, space = Ledger(study), study.space
    ledger.reopen_retries()

    def is_classical(run: Run) -> bool:
        searched = run.searched or space.sample(run.variant, run.index)
        return space.settings(run.variant, searched).model.classical

    def report(stage: str, later: int, waiting: int) -> None:
        show(search_status(stage, space, list(ledger.runs.values()), later + waiting))

    while runs := next_runs(space, ledger.runs):
        # A Tuner gives all its trials the same resources, and classical models need just a CPU.
        classical = [run for run in runs if is_classical(run)] if placement != CLASSICAL else []
        now, where = (classical, CLASSICAL) if classical else (runs, placement)
        fleet.make_room(where)
        stage = f"Searching, {where.describe(cluster.nodes())}"
        Round(ledger, now, fleet, where, partial(report, stage, len(runs) - len(now))).run()


def _retrain(study: Study, winner: Trial, fleet: Fleet, trials: Placement, show: Show) -> None:
    job = final_model.retraining_job(study, winner)
    classical = job.settings.model.classical
    placement = CLASSICAL if classical else place_retraining(cluster.nodes(), trials)
    crew = fleet.lease("retraining", placement)
    stage = f"Retraining {winner.first.trial} on all development stays"
    epoch = failures = 0
    finished = False
    while not finished:
        show(Status(stage, epochs=epoch, expected_epochs=job.settings.train.max_epochs))
        try:
            outcome = ray.get(crew.mailbox.reach.remote(job, epoch + 1))
        except RuntimeError as error:
            if (failures := failures + 1) > RETRIES:
                raise UserError(f"{stage} failed: {last_line(error)}") from None
            continue
        if isinstance(outcome, Diverged):
            raise UserError(f"{stage} diverged. {outcome}")
        epoch, finished = outcome.epoch, outcome.finished
    fleet.release("retraining", keep=False)
    final_model.save_model(study, winner, job, placement.workers)
