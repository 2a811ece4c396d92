"""Records that are written off the driver's loop, and epochs that train while files travel."""

import threading
import time
from queue import SimpleQueue
from random import Random
from types import SimpleNamespace

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rra_ray import Study
from rra_ray.bucket import BucketPath
from rra_ray.storage import files_under
from rra_ray.study.identity import describe_study, write_study
from rra_ray.study.lanes import Lanes
from rra_ray.study.run import Run
from rra_ray.study.run_store import RunStore
from rra_ray.training import overlap
from rra_ray.training.job import RunFolder, TrialFailed
from tests.search.test_planning import epoch, space
from tests.search.test_schedule import result, schedule_of, turns
from tests.search.test_verdicts import untimed

METRICS = dict.fromkeys(["auc", "auprc", "accuracy", "precision", "recall", "loss"], 0.5)
ONE_FOLD = {"folds": {0: METRICS}, "best_epochs": (1,)}


def test_a_lane_keeps_its_order_and_holds_up_no_other():
    lanes, done, stuck, other = Lanes(), [], threading.Event(), threading.Event()
    lanes.add("a", stuck.wait)
    for number in range(100):
        lanes.add("a", lambda number=number: done.append(number))
    lanes.then("a", done.append)
    lanes.add("b", other.set)
    assert other.wait(10) and done == []
    stuck.set()
    lanes.wait()
    assert done == [*range(100), True]


def test_after_an_error_nothing_is_written_and_all_who_wait_are_told():
    lanes, done, go = Lanes(), [], threading.Event()
    lanes.add("a", lambda: go.wait() / 0)
    lanes.add("a", lambda: done.append("written"))
    lanes.then("a", done.append)
    go.set()
    for call in (lanes.wait, lanes.check, lambda: lanes.add("b", done.clear)):
        with pytest.raises(ZeroDivisionError):
            call()
    assert done == [False]


@pytest.mark.parametrize("seed", range(3))
def test_slow_lanes_leave_the_files_that_writing_at_once_leaves(seed, simulated, tmp_path):
    record = describe_study(space(trials=4), simulated, {}, demo=False)

    def search(name, lanes):
        path = write_study(tmp_path / name / "study", record, simulated).path
        store = RunStore(Study(path), lanes)
        for _, run in turns(schedule := schedule_of(store), Random(seed), slots=5):
            if lanes:
                lanes.then(run.key, (receipts := SimpleQueue()).put)
                assert receipts.get(timeout=10)
                lanes.add(run.key, lambda: time.sleep(0.01))
            assert Study(path).runs[run.key].epochs == run.epochs
            folder, new = store.study.folder(run), result(run).model_copy(update=ONE_FOLD)
            for file in (folder.predictions("validation"), folder.checkpoint):
                file.write_text(str(new.epoch))
            schedule.record(run, new, 1)
        store.flush()
        runs = Study(path).runs
        for run in runs.values():
            risks = store.study.folder(run).predictions("validation")
            assert risks.read_text() == str(len(run.epochs))
        return untimed(runs), [file.relative_to(path) for file in files_under(path)]

    assert search("lanes", Lanes()) == search("at-once", None)


class TestOverlap:
    @pytest.fixture(autouse=True)
    def seen(self, monkeypatch):
        self.seen, self.run, self.faults = [], Run(variant="a", index=0, seed=0), {}
        self.worker = overlap.OverlappingWorker(self, lambda: self.seen.append("waits"), {2})
        monkeypatch.setattr(overlap, "store_epoch", self.seen.append)

    def reach(self, job, epoch, cores, store):
        self.seen.append(epoch)
        if isinstance(fault := self.faults.get(epoch), SystemExit):
            raise fault
        store(f"files {epoch}")
        own = {"epoch": epoch, "finished": epoch == 4, "training_seconds": self.seconds}
        return fault or result(self.run).model_copy(update=own)

    def ask(self, epoch, path=None, seconds=1):
        job = SimpleNamespace(folder=RunFolder(path or BucketPath("s3", "b")))
        self.seconds = seconds
        self.seen.clear()
        outcome = self.worker.reach(job, epoch)
        trained = [own for own in self.seen if isinstance(own, int)]
        return outcome, trained, [own for own in self.seen if own not in trained]

    def test_only_training_runs_ahead_and_not_past_a_rung_or_the_end(self):
        for number, expected in {1: [1, 2], 2: [], 3: [3, 4], 4: []}.items():
            outcome, trained, stored = self.ask(number)
            assert (outcome.epoch, trained) == (number, expected)
            assert stored == ["waits", f"files {number}"]

    def test_nothing_runs_ahead_on_a_disk_or_of_a_long_epoch(self, tmp_path):
        assert self.ask(1, path=tmp_path)[1] == self.ask(1, seconds=60)[1] == [1]

    def test_a_fault_is_reported_for_its_own_epoch(self):
        self.faults = {2: TrialFailed("Diverged"), 4: SystemExit()}
        assert self.ask(1)[0].epoch == 1 and self.ask(2)[0] is self.faults[2]
        assert self.ask(3)[0].epoch == 3
        with pytest.raises(SystemExit):
            self.ask(4)

    def test_an_epoch_whose_files_are_not_stored_is_not_reported(self, monkeypatch):
        monkeypatch.setattr(overlap, "store_epoch", lambda files: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            self.ask(1)


def test_quick_epochs_share_a_file_of_curves_and_none_is_left_out(simulated, tmp_path):
    record = describe_study(space(), simulated, {}, demo=False)
    store = RunStore(study := write_study(tmp_path / "study", record, simulated))
    store.begin(run := Run(variant="dsaf", index=0, seed=0))
    for number in range(1, 8):
        run.epochs.append(epoch(number, 0.5, ended_at=2 * number).model_copy(update=ONE_FOLD))
        store.save(run)
    (folder,) = study.files.curves.iterdir()
    points = EventAccumulator(str(folder)).Reload().Scalars("best/auc")
    assert [point.step for point in points] == list(range(1, 8)) and len(files_under(folder)) == 3
