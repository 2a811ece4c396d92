"""The one writer of a study's run records."""

from collections.abc import Callable
from functools import partial

from rra_ray.storage import Location, remove_folder, write_atomically
from rra_ray.study.events import events_folder, write_events
from rra_ray.study.lanes import Lanes
from rra_ray.study.records import read_stored
from rra_ray.study.run import Epoch, Run
from rra_ray.study.study import Study

_CURVE_SECONDS = 5
"""TensorBoard looks no more often, so quicker epochs share a file."""


class RunStore:
    """With `lanes`, files change a little after `runs` does, in order for each run's key.

    A run's worker must then wait for that lane before it writes the run's next epoch.
    """

    def __init__(self, study: Study, lanes: Lanes | None = None) -> None:
        self.study, self._lanes = study, lanes
        self.runs = study.runs
        self._shown: dict[str, Epoch | None] = {}

    def save(self, run: Run) -> None:
        self.runs[run.key] = run
        self._queue(run, partial(self._write, run.model_copy(update={"epochs": [*run.epochs]})))

    def begin(self, run: Run) -> None:
        """Record a run that is about to train. A pruned one with a second chance starts anew."""
        earlier = self.runs.get(run.key)
        if earlier and earlier.status == "pruned":
            # At once, since a worker reads the checkpoint without waiting.
            self.flush()
            remove_folder(events_folder(self.study, earlier))
            self.study.folder(earlier).checkpoint.unlink(missing_ok=True)
        self.save(run)

    def keep_risks(self, run: Run) -> None:
        """Call it before the run trains on, which overwrites them."""
        folder = self.study.folder(run)
        risks, kept = folder.predictions("validation"), folder.risks_at(len(run.epochs))
        self._queue(run, partial(_copy, risks, kept))

    def forget_risks(self, run: Run, rungs: list[int]) -> None:
        self._remove(run, *map(self.study.folder(run).risks_at, rungs))

    def go_back(self, run: Run, rung: int) -> None:
        """Leaves the files that the run had at its rung. Doing it twice does no harm."""
        folder = self.study.folder(run)
        self._queue(run, partial(_copy, folder.risks_at(rung), folder.predictions("validation")))
        weights = map(folder.weights, range(self.study.space.folds))
        self._remove(run, folder.predictions("outer"), *weights)

    def reopen_retries(self) -> None:
        for run in self.runs.values():
            if run.retry:
                run.status, run.error, run.retry = "running", None, False

    def flush(self) -> None:
        """Returns once the files are as `runs` says."""
        if self._lanes:
            self._lanes.wait()

    def _queue(self, run: Run, work: Callable[[], None]) -> None:
        if self._lanes:
            self._lanes.add(run.key, work)
        else:
            work()

    def _remove(self, run: Run, *files: Location) -> None:
        for file in files:
            self._queue(run, partial(file.unlink, missing_ok=True))

    def _write(self, run: Run) -> None:
        self._write_curves(run)
        write_atomically(self.study.files.run_record(run.key), run.model_dump_json())
        if run.status not in ("running", "stopped") and not run.retry:
            self.study.folder(run).checkpoint.unlink(missing_ok=True)

    def _write_curves(self, run: Run) -> None:
        shown = self._shown.get(run.key)
        if run.status != "running" or not run.epochs or not shown:
            write_events(self.study, run)
        elif run.epochs[-1].ended_at - shown.ended_at >= _CURVE_SECONDS:
            write_events(self.study, run, len(run.epochs) - shown.epoch)
        else:
            return
        self._shown[run.key] = run.epochs[-1] if run.epochs else None


def _copy(source: Location, target: Location) -> None:
    write_atomically(target, read_stored(source))
