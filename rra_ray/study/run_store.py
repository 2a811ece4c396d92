"""The one writer of a study's run records. A record is written before anything acts on it."""

from rra_ray.storage import remove_folder, write_atomically
from rra_ray.study.events import events_folder, write_events
from rra_ray.study.records import read_stored
from rra_ray.study.run import Run
from rra_ray.study.study import Study


class RunStore:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.runs = study.runs

    def save(self, run: Run) -> None:
        folder = self.study.folder(run)
        write_events(self.study, run)
        write_atomically(self.study.files.run_record(run.key), run.model_dump_json())
        self.runs[run.key] = run
        if run.status != "running" and not run.retry:
            folder.checkpoint.unlink(missing_ok=True)

    def begin(self, run: Run) -> None:
        """Record a run that is about to train. A pruned one with a second chance starts anew."""
        earlier = self.runs.get(run.key)
        if earlier and earlier.status == "pruned":
            remove_folder(events_folder(self.study, earlier))
            self.study.folder(earlier).checkpoint.unlink(missing_ok=True)
        self.save(run)

    def keep_risks(self, run: Run) -> None:
        """Call it before the run trains on, which overwrites them."""
        folder = self.study.folder(run)
        risks = read_stored(folder.predictions("validation"))
        write_atomically(folder.risks_at(len(run.epochs)), risks)

    def forget_risks(self, run: Run, rungs: list[int]) -> None:
        for rung in rungs:
            self.study.folder(run).risks_at(rung).unlink(missing_ok=True)

    def go_back(self, run: Run, rung: int) -> None:
        """Leaves the files that the run had at its rung. Doing it twice does no harm."""
        folder = self.study.folder(run)
        write_atomically(folder.predictions("validation"), read_stored(folder.risks_at(rung)))
        weights = map(folder.weights, range(self.study.space.folds))
        for file in (folder.predictions("outer"), *weights):
            file.unlink(missing_ok=True)

    def reopen_retries(self) -> None:
        for run in self.runs.values():
            if run.retry:
                run.status, run.error, run.retry = "running", None, False
