"""Outages, refusals and takeovers, with a stand-in for Arrow's S3 client and for the clock."""

import io
import pickle
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pyarrow as pa
import pytest

from rra_ray import bucket, outage
from rra_ray.bucket import BucketPath, LostLock
from rra_ray.commands.tune import _shown
from rra_ray.data.dataset import Dataset
from rra_ray.errors import UserError
from rra_ray.outage import Outage, StorageError
from rra_ray.parquet import parquet_bytes, read_parquet
from rra_ray.search.messages import TrainToEpoch
from rra_ray.storage import remove_folder, write_together
from rra_ray.study import lock
from rra_ray.study.progress import Status
from rra_ray.training import watchdog

STUDY = BucketPath("s3", "icu/study")
FILE, TABLE = STUDY / "file", pa.table({"risk": [0.5]})
# The errors are in Arrow's own words.
BUSY = "UNKNOWN (HTTP status 503) during HeadObject operation: No response body."
CUT_OFF = "NETWORK_CONNECTION during HeadObject operation: curlCode: 7, Could not connect"


class S3:
    def __init__(self):
        self.files, self.now, self.until, self.error = {}, 0.0, 0.0, BUSY

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def fail(self, seconds, error=BUSY):
        self.until, self.error = self.now + seconds, error

    def _request(self):
        if self.now < self.until:
            raise OSError(f"When reading key 'k' in bucket 'icu': AWS Error {self.error}")

    def get_file_info(self, key):
        self._request()
        name = "File" if key in ("icu", *self.files) else "NotFound"
        return SimpleNamespace(type=SimpleNamespace(name=name))

    def open_input_file(self, key):
        self._request()
        if key not in self.files:
            raise FileNotFoundError(key)
        return pa.BufferReader(self.files[key])

    @contextmanager
    def open_output_stream(self, key, compression):
        yield (file := io.BytesIO())
        self._request()
        self.files[key] = file.getvalue()

    def delete_file(self, key):
        self._request()
        del self.files[key]


@pytest.fixture
def s3(monkeypatch):
    s3 = S3()
    for module in (bucket, outage, lock, watchdog):
        monkeypatch.setattr(module, "time", s3)
    monkeypatch.setattr(bucket, "_filesystem", lambda url: s3)
    monkeypatch.setattr(lock._Lease, "_keep_beating", lambda self: None)
    yield s3
    outage.LOCKED.clear()
    bucket._check_bucket.cache_clear()


@pytest.fixture
def check(s3):
    with lock.study_lock(STUDY) as check:
        FILE.write_bytes(parquet_bytes(TABLE))
        yield check


@pytest.mark.parametrize("error", [BUSY, CUT_OFF, "SLOW_DOWN during PutObject operation"])
def test_every_request_rides_out_five_minutes(s3, check, error):
    for request, answer in [
        (FILE.exists, True),
        (lambda: read_parquet(FILE), TABLE),
        (lambda: FILE.write_bytes(b"new"), None),
        (FILE.read_bytes, b"new"),
        (FILE.unlink, None),
    ]:
        s3.fail(300, error)
        assert request() == answer and 0 <= s3.now - s3.until < 5
    assert not FILE.exists()


def test_the_lock_is_renewed_after_an_outage_and_released_at_the_end(s3):
    with lock.study_lock(STUDY) as check:
        before = dict(s3.files)
        s3.fail(300)
        s3.sleep(10)
        check()
        assert s3.now >= s3.until and s3.files.keys() == before.keys() and s3.files != before
    assert not s3.files and not outage.LOCKED


def test_it_gives_up_once_and_calls_no_file_damaged(s3, check):
    s3.fail(3600)
    with pytest.raises(Outage, match="Gave up after 10 minutes"):
        try:
            read_parquet(FILE)
        finally:
            with pytest.raises(Outage):
                FILE.exists()
    assert 600 < s3.now < 610


def test_nothing_waits_after_ctrl_c(s3, check):
    s3.fail(300)
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        with pytest.raises(Outage):
            FILE.write_bytes(b"")


@pytest.mark.parametrize("theirs", [b"another token", b""])
def test_nothing_is_written_after_a_takeover(s3, theirs):
    with lock.study_lock(STUDY) as check:
        s3.fail(300)
        s3.sleep(15)
        s3.files = dict(files := {"icu/study/.lock": theirs, FILE.key: b"theirs"})
        for write in (lambda: FILE.write_bytes(b""), FILE.unlink, lambda: remove_folder(STUDY)):
            with pytest.raises(LostLock, match="took the study over"):
                write()
        with pytest.raises(LostLock):
            check()
    assert s3.files == files


def test_a_takeover_outlasts_the_last_holders_writes(s3):
    s3.files["icu/study/.lock"] = b"abandoned"
    with lock.study_lock(STUDY):
        taken_at = float(s3.files["icu/study/.lock"].split()[1])
        assert taken_at >= 15 and s3.now - taken_at > bucket.TRUST_SECONDS + 6


def test_a_worker_waits_and_writes_under_the_commands_lock(s3):
    with lock.study_lock(STUDY):
        (STUDY / "study.yaml").write_bytes(b"")
        sent, files = pickle.dumps(TrainToEpoch(STUDY, None, 1)), dict(s3.files)
    s3.files, command = files, pickle.loads(sent)
    worker = SimpleNamespace(reach=lambda *_: FILE.write_bytes(b"%d" % s3.now))
    s3.fail(300)
    assert command.run_on(worker) is None and (written := FILE.read_bytes())
    s3.files["icu/study/.lock"] = b"another token"
    s3.sleep(bucket.TRUST_SECONDS)
    outcome = command.run_on(worker)
    assert isinstance(outcome, UserError) and "took the study over" in str(outcome)
    assert FILE.read_bytes() == written


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("ACCESS_DENIED during HeadObject operation", "Access to S3 is denied"),
        ("NO_SUCH_BUCKET during PutObject operation", "bucket does not exist"),
        ("INVALID_ACCESS_KEY_ID during PutObject operation", "rejects the credentials"),
        ("UNKNOWN (HTTP status 400): Unable to parse ExceptionName: ExpiredToken", "expired"),
        ("UNKNOWN (HTTP status 407) during HeadObject operation", "A proxy answers"),
        ("NETWORK_CONNECTION during HeadObject operation: curlCode: 60, SSL", "proxy inspects"),
        ("UNKNOWN (HTTP status 501) during PutObject operation", "S3 refuses"),
    ],
)
def test_a_refusal_is_named_at_once(s3, locked, error, cause):
    with lock.study_lock(STUDY) if locked else nullcontext():
        s3.fail(300, error)
        for request in (lambda: Dataset(STUDY), lambda: read_parquet(FILE), FILE.unlink):
            with pytest.raises(StorageError, match=cause):
                request()
    assert s3.now < 2


def test_a_missing_bucket_is_told_from_a_missing_file(s3):
    assert not FILE.exists()
    with pytest.raises(StorageError, match="bucket s3://icv does not exist"):
        BucketPath("s3", "icv/study").exists()


def test_a_command_does_not_wait_at_its_start(s3, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://user:secret@127.0.0.1:1")
    s3.fail(300, CUT_OFF)
    for request in (FILE.exists, lock.study_lock(STUDY).__enter__):
        with pytest.raises(Outage, match="ignores the proxy in HTTPS_PROXY") as raised:
            request()
    assert s3.now == 0 and "secret" not in str(raised.value)


@pytest.mark.parametrize("names", ["a", "ab"])
def test_waiting_puts_the_watchdog_off(s3, check, monkeypatch, names):
    armed = []
    monkeypatch.setattr(watchdog, "_arm", lambda seconds: armed.append(s3.now))
    s3.fail(300)
    with watchdog.watchdog(60):
        write_together({STUDY / name: b"" for name in names})
    assert max(b - a for a, b in zip(armed, [*armed[1:], s3.now], strict=True)) < 10


def test_the_progress_line_says_that_it_waits(s3, check):
    stages = []
    with _shown({"progress": lambda status: stages.append(status.stage)}) as progress:
        progress(Status("Searching"))
        s3.fail(3)
        FILE.exists()
    assert stages == ["Searching", "Waiting for storage", "Waiting for storage", "Searching"]
