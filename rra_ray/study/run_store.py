"""The one writer of a study's run records. A record is written before anything acts on it."""

from rra_ray.storage import remove_folder, write_atomically
from rra_ray.study.events import events_folder, write_events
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

    def reopen_retries(self) -> None:
        for run in self.runs.values():
            if run.retry:
                run.status, run.error, run.retry = "running", None, False
