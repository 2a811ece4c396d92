"""`tune`: from a search space and a dataset to a study."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from threading import Thread
from typing import Unpack

from rra_ray.analysis.damaged_results import set_aside_damaged
from rra_ray.commands.opening import DatasetLike, StudyLike
from rra_ray.commands.progress import notebook_progress
from rra_ray.commands.tune_arguments import Options, admit_records, checked_request
from rra_ray.commands.updating import updating_folder
from rra_ray.config.own_files import watch_code_vectors
from rra_ray.config.space_file import SpaceLike
from rra_ray.errors import UserError
from rra_ray.imports import load
from rra_ray.outage import on_waiting
from rra_ray.search.driver_process import run_driver
from rra_ray.search.driver_session import dismiss_early
from rra_ray.search.request import Preview, Request
from rra_ray.study import budget, final_model, identity
from rra_ray.study.events import refresh_events
from rra_ray.study.lock import CheckLock
from rra_ray.study.plan import has_runs_left
from rra_ray.study.progress import Status
from rra_ray.study.repair import reopen_damaged
from rra_ray.study.reuse import plan_reuse
from rra_ray.study.study import Study
from rra_ray.study.tables import write_tables


class Incomplete(UserError):
    """Some trials broke off. `study` holds the results of the others."""

    def __init__(self, study: Study, message: str) -> None:
        super().__init__(message)
        self.study = study


def tune(
    space: SpaceLike | StudyLike, data: DatasetLike | None = None, **options: Unpack[Options]
) -> Study:
    """Run or continue a search. Without `data` or $RRA_DATA, run its demo on simulated stays.

    `space` is a dict, a YAML file or a bundled name, or a study to continue on its own data.
    """
    with checked_request(space, data, options) as (request, record), _shown(options) as progress:
        path = request.study
        identity.claim_folder(path)
        with updating_folder(path, trust_code=True) as update:
            identity.check_same_study(path, record)
            reuse = plan_reuse(path, record, request.import_folders)
            reuse.set_aside()
            identity.write_study(path, record, request.dataset)
            reuse.borrow()
            reopen_damaged(path)
            study = Study(path)
            has_model = study.files.model_card.exists()
            members = final_model.read_card(study).members if has_model else ()
            admit_records(request, study.runs.values(), members)
            study.vouch()
            refresh_events(study)
            _search(request, progress, update.check_lock)
            set_aside_damaged(update.study)
            progress(Status("Writing the report"))
    budget.book_command(path, request.started_at, time.time())
    _check_outcome(update.study)
    return update.study


def dry_run(
    space: SpaceLike | StudyLike, data: DatasetLike | None = None, **options: Unpack[Options]
) -> Preview:
    """What `tune` would do with the same arguments. Nothing is written."""
    with checked_request(space, data, options) as (request, record), _shown(options) as progress:
        identity.check_same_study(request.study, record)
        recorded = plan_reuse(request.study, record, request.import_folders).runs()
        admit_records(request, recorded.values())
        request = replace(request, dry_run=True, recorded=recorded)
        preview: Preview = run_driver(request, progress, lambda: None)
    return preview


@contextmanager
def _shown(options: Options) -> Iterator[Callable[[Status], None]]:
    given = nullcontext(options.get("progress") or (lambda status: None))
    latest, waiting = Status("Checking the models"), Status("Waiting for storage")
    with given if "progress" in options else notebook_progress() as progress:

        def show(status: Status) -> None:
            nonlocal latest
            progress(latest := status)

        with on_waiting(lambda waits: progress(waiting if waits else latest)):
            yield show


def _search(request: Request, progress: Callable[[Status], None], check_lock: CheckLock) -> None:
    check_vectors = watch_code_vectors(request.space)

    def check() -> None:
        check_lock()
        check_vectors()

    try:
        if _is_complete(Study(request.study)):
            dismiss_early()
        else:
            # The report's libraries load while this process would only wait.
            Thread(target=load, args=["rra_ray.reporting.build", "scipy.optimize"]).start()
            run_driver(request, progress, check)
    except BaseException:
        # What has ended can still be read; a failure here must not hide the first one.
        with suppress(OSError, UserError):
            check_lock()
            write_tables(Study(request.study))
        raise


def _is_complete(study: Study) -> bool:
    if has_runs_left(study.space, study.runs, spent=budget.is_spent(study)):
        return False
    return study.winner is None or final_model.is_current(study)


def _check_outcome(study: Study) -> None:
    failed = [run for run in study.runs.values() if run.error]
    if broken := [run for run in failed if run.retry]:
        raise Incomplete(
            study,
            f"{len(broken)} of {len(study.runs)} trials broke off; {broken[0].trial} with: "
            f"{broken[0].error}\nThe others are in {study.path}, and details in its ray.log. "
            "Run the same command again to retry.",
        )
    if study.winner is None:
        raise UserError(f"No trial finished. {failed[0].trial}: {failed[0].error}")
