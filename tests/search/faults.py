"""Faults to inflict on a search that runs on a Testbed, and the study that must come out."""

import signal
import time
from contextlib import suppress

import psutil

from rra_ray import Study
from tests.search.command import NANO, titled, wait_until
from tests.search.oracle import assert_complete, assert_equals_unbroken_runs, assert_went_on_from

_CLEAR_ERRORS = ("same command", "Another rra-ray command")
_COUNT_EPOCHS = """
from rra_ray.storage import files_under, locate
records = [file for file in files_under(locate("{}/trials")) if file.name == "run.json"]
print(sum(file.read_bytes().count(b"ended_at") for file in records))
"""


class Ordeal:
    """Keeps one study running, by repeating its command whenever that ends with a clear error."""

    def __init__(self, testbed, dataset, name, *settings, workers=1):
        self.testbed, self.dataset, self.workers = testbed, dataset, workers
        self.url = f"s3://icu/{name}"
        self._arguments = ["tune", NANO, "--data", dataset.path, "--out", self.url]
        self._arguments += ["--workers-per-trial", workers]
        self._arguments += [word for setting in settings for word in ("--set", setting)]
        self._earlier = {}
        self.restarts = 0
        self.command = testbed.command(*self._arguments)

    @property
    def done(self):
        return self.command.process.poll() == 0

    def _keep_running(self):
        code = self.command.process.poll()
        if code not in (None, 0):
            output = self.command.output
            assert code < 0 or any(words in output for words in _CLEAR_ERRORS), output
            assert "Traceback" not in output, output
            self.command.assert_gone()
            self._check_nothing_is_lost()
            self.restarts += 1
            print(f"  exit {code}: {output.strip().splitlines()[-1]}", flush=True)
            self.command = self.testbed.command(*self._arguments)

    def _check_nothing_is_lost(self):
        study = Study(self.testbed.fetch(self.url))
        for key, run in self._earlier.items():
            assert_went_on_from(run, study.runs[key])
        self._earlier = study.runs
        return study

    def trainers(self):
        return titled(
            self.testbed.processes(), "RayTrainWorker" if self.workers > 1 else "Trainable"
        )

    def wait_for_training(self):
        def training():
            self._keep_running()
            return self.done or ("Searching" in self.command.output and self.trainers())

        wait_until(training, 240)

    def wait_for_progress(self):
        """Until another epoch is recorded, so that each fault meets a search at work."""
        self.wait_for_training()
        before = self._epochs()
        wait_until(lambda: self._keep_running() or self.done or self._epochs() > before, 240)

    def _epochs(self):
        return int(self.testbed.python(_COUNT_EPOCHS.format(self.url)))

    def finish(self):
        wait_until(lambda: self._keep_running() or self.done, 600)
        study = self._check_nothing_is_lost()
        assert_complete(study, self.dataset)
        assert_equals_unbroken_runs(study, self.dataset, self.workers)
        return study

    def _signal(self, number):
        self.command.process.send_signal(number)
        self.command.process.wait(60)

    def ctrl_c(self):
        self._signal(signal.SIGINT)

    def sigterm(self):
        self._signal(signal.SIGTERM)

    def sigkill(self):
        self._signal(signal.SIGKILL)

    def kill_ray_driver(self):
        _kill(titled(self.command.processes(), "rra_ray.search.driver_process"))
        self.command.process.wait(60)

    def kill_trainer(self):
        """A one-worker trial, or one rank of a DDP trial."""
        _kill(self.trainers()[-1:])

    def replace_node(self):
        self.testbed.lose(self.testbed.workers[0])
        self.testbed.add_worker()

    def storage_outage(self, seconds=12):
        """The same command must ride it out."""
        self.testbed.s3.stop()
        time.sleep(seconds)
        self.testbed.s3.start()
        restarts = self.restarts
        self.wait_for_progress()
        assert self.restarts == restarts, "The outage ended the command."

    def full_storage(self, seconds=12):
        filler = self.testbed.folder / "s3" / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(2**20)):
                pass
        time.sleep(seconds)
        filler.unlink()
        # SeaweedFS closes a volume to writes after an error, until it is restarted.
        self.storage_outage(0)


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
