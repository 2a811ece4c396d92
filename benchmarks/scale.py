"""How busy a search keeps many fast workers, when its study lies in a bucket some way off.

python -m benchmarks.scale [WORKERS...]

The driver, the schedule, Tune, the trial actors and the lock are the real ones, on fusion.yaml with
enough trials that the queue never empties. In place of training, a worker sleeps for 0.44 s, which
is an H100's five-fold epoch with its scoring and checkpoint, and hands over files of 64 kB under
the real names. The bucket is SeaweedFS (`weed`) behind a relay that holds each request for 25 ms.

A worker is busy only during an epoch that the driver then receives. That is counted once, over
30 s, which begin 5 s after every worker has reported an epoch. The default is 16 and 64 workers.
"""

import asyncio
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from unittest.mock import patch

EPOCH_SECONDS, DELAY_SECONDS, FILE_BYTES = 0.44, 0.025, 64_000
SETTLE_SECONDS, WINDOW_SECONDS = 5, 30
ROOT = Path(__file__).parents[1]


class StandIn:
    """Each trial has a score of its own, and unless pruned ends after 15 to 40 epochs."""

    def __init__(self, *_, **__):
        self._job = None

    def reach(self, job, epoch, cores, store):
        from rra_ray.training.job import EpochResult

        if job != self._job:
            self._job = job
            with suppress(FileNotFoundError):
                job.folder.checkpoint.read_bytes()
        time.sleep(EPOCH_SECONDS)
        fate, folds = Random(str(job.folder.path)), range(job.folds.folds)
        score, finished = fate.uniform(0.7, 0.8), epoch == fate.randint(15, 40)
        files = [job.folder.predictions("validation")]
        files += [*map(job.folder.weights, folds if finished else ()), job.folder.checkpoint]
        store(dict.fromkeys(files, bytes(FILE_BYTES)))
        metrics = dict.fromkeys(["auc", "auprc", "accuracy", "precision", "recall", "loss"], score)
        return EpochResult(
            epoch=epoch,
            score=score,
            folds=dict.fromkeys(folds, metrics),
            best_epochs=(epoch,) * len(folds),
            finished=finished,
            parameters=os.getpid(),  # Tells the workers apart.
            training_seconds=EPOCH_SECONDS,
        )


def drive():
    """Runs in the driver's place. Workers are its forks, and so have these changes too."""
    from rra_ray.search import cluster, driver_process, placement
    from rra_ray.study.schedule import Schedule
    from rra_ray.training import worker

    record, log = Schedule.record, Path(os.environ["SCALE_LOG"]).open("a", buffering=1)  # noqa: SIM115

    def logged(schedule, run, outcome, seconds):
        print(time.time(), getattr(outcome, "parameters", 0), time.process_time(), file=log)
        return record(schedule, run, outcome, seconds)

    Schedule.record, worker.lone_worker = logged, StandIn
    cluster.this_machine = lambda: placement.Node(int(os.environ["SCALE_WORKERS"]), 0)
    driver_process.drive(sys.argv[1], int(sys.argv[2]))


class Relay:
    """Passes connections on to a port of this machine, and holds back each request's start."""

    def __init__(self, port):
        self._target, self.requests = port, 0
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._connect, "127.0.0.1", 0))
        self.port = server.sockets[0].getsockname()[1]
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _connect(self, reader, writer):
        answers, onward = await asyncio.open_connection("127.0.0.1", self._target)
        await asyncio.gather(self._pass(reader, onward), self._pass(answers, writer))

    async def _pass(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**20):
                if data.startswith((b"GET /", b"PUT /", b"HEAD /", b"POST /", b"DELETE /")):
                    self.requests += 1
                    await asyncio.sleep(DELAY_SECONDS)
                writer.write(data)
        writer.close()


class Measured(Exception):
    pass


def measure(workers, dataset, relay, log):
    import psutil

    from rra_ray.commands.tune_arguments import checked_request
    from rra_ray.search.driver_process import run_driver
    from rra_ray.study.identity import write_study
    from rra_ray.study.lock import study_lock

    os.environ |= {"SCALE_WORKERS": str(workers), "SCALE_LOG": str(log)}
    log.touch()
    marks = []

    def epochs():
        return [list(map(float, line.split())) for line in log.read_text().split("\n")[:-1]]

    def watch(status):
        now = time.time()
        if not marks and len({pid for _, pid, _ in epochs()}) < workers:
            return
        if not marks or now > marks[-1][0] + (SETTLE_SECONDS, WINDOW_SECONDS)[len(marks) - 1]:
            marks.append((now, relay.requests, psutil.cpu_percent()))
        if len(marks) == 3:
            raise Measured

    options = {"out": f"s3://icu/{workers}", "address": "local", "overrides": {"trials": 200}}
    with (
        checked_request("fusion", dataset, options) as (request, record),
        study_lock(request.study) as check_lock,
        patch("rra_ray.search.driver_session.DRIVER_MODULE", __spec__.name),
        suppress(Measured),
    ):
        write_study(request.study, record, dataset)
        run_driver(request, watch, check_lock)
    (start, before, _), (end, after, load) = marks[1:]
    driver = [cpu for at, _, cpu in epochs() if start < at <= end]
    print(
        f"{workers} workers: {len(driver) * EPOCH_SECONDS / workers / (end - start):.1%} busy; "
        f"for each epoch {(after - before) / len(driver):.1f} requests and "
        f"{1000 * (driver[-1] - driver[0]) / len(driver):.1f} ms of the driver's CPU time; "
        f"this machine's {os.cpu_count()} cores {load:.0f}% busy",
        flush=True,
    )


def main(counts):
    from benchmarks.harness import scratch, simulate
    from tests.search.seaweed import Seaweed

    dataset, server = simulate(300, hours=12), Seaweed(scratch() / "s3")
    try:
        relay = Relay(int(server.env["AWS_ENDPOINT_URL"].rpartition(":")[2]))
        os.environ |= server.env | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{relay.port}"}
        os.environ |= {"PYTHONPATH": str(ROOT), "CUDA_VISIBLE_DEVICES": ""}
        for workers in counts:
            measure(workers, dataset, relay, scratch() / "epochs")
    finally:
        server.stop()


if __name__ == "__main__":
    if sys.argv[1:2] == ["embedded"]:
        drive()
    else:
        main(list(map(int, sys.argv[1:])) or [16, 64])
