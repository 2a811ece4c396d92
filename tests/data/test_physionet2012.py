import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from rra_ray import UserError, prepare
from tests.data.made_up_mimic import by_stay

MADE_UP_RECORD = """Time,Parameter,Value
00:00,RecordID,{id}
00:00,Age,54
00:00,Gender,-1
00:00,ICUType,3
00:07,HR,70
00:37,HR,80
00:50,HR,-1
01:00,,5
01:00,Temp,-17.8
02:00,SysABP,120
02:10,NISysABP,130
48:00,HR,99
"""


def write_set(folder, letter, form="folder"):
    first = {"a": 10, "b": 20, "c": 30}[letter]
    records = folder / f"set-{letter}"
    records.mkdir(parents=True)
    (records / f"{first}.txt").write_text(MADE_UP_RECORD.format(id=first))
    (records / f"{first + 1}.txt").write_text("Time,Parameter,Value\n00:00,Gender,0\n")
    (folder / f"Outcomes-{letter}.txt").write_text(
        "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n"
        f"{first},6,1,5,-1,0\n{first + 1},16,8,8,7,1\n"
    )
    if form != "folder":
        shutil.make_archive(records, form, folder, records.name)
        shutil.rmtree(records)
    return folder


@pytest.fixture
def run(tmp_path):
    return partial(prepare, "physionet2012", out=tmp_path / "out")


@pytest.mark.parametrize("form", ["folder", "gztar", "zip"])
def test_a_set_is_read_in_every_form(tmp_path, run, form):
    dataset = run(write_set(tmp_path / "raw", "b", form))
    first, second = dataset.read().to_pylist()
    assert (first["age"], first["sex"], first["label"], second["label"]) == (54, None, 0, 1)
    assert first["heart_rate"] == [75, *[None] * 46, 99]
    assert first["systolic_bp"][2] == 125
    manifest = dataset.manifest
    assert (manifest.label, manifest.unmeasured) == ("in-hospital death", 1)
    assert len(manifest.channels) == 9
    dropped = {name for name, coverage in manifest.coverage.items() if coverage.implausible}
    assert dropped == {"temperature"}


def test_outcomes_other_than_the_label_change_nothing(tmp_path, run):
    raw = write_set(tmp_path / "raw", "a")
    before = run(raw, channels="all").manifest
    (raw / "Outcomes-a.txt").write_text("RecordID,In-hospital_death\n10,0\n11,1\n")
    assert run(raw, channels="all").manifest == before


def test_a_shorter_window_keeps_the_first_hours(tmp_path, run):
    dataset = run(write_set(tmp_path / "raw", "a") / "set-a", hours=2)
    assert by_stay(dataset, "heart_rate")[10] == [75, None]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Outcomes-a.txt", None, "no Outcomes-a.txt beside it"),
        ("set-a/11.txt", None, "set-a lacks record 11"),
        ("set-a/11.txt", b"Time,Parameter,Value\n1 pm,HR,80", "record 11, line 2: '1 pm,HR,80'"),
        ("set-a.tar.gz", b"\x1f\x8b\x08", "set-a.tar.gz is damaged or cut short"),
    ],
)
def test_a_damaged_release_is_refused(tmp_path, run, name, content, message):
    file = write_set(tmp_path / "raw", "a") / name
    file.write_bytes(content) if content else file.unlink()
    with pytest.raises(UserError, match=message):
        run(tmp_path / "raw")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    folder = tmp_path / "mirror"
    for letter in "abc":
        write_set(folder, letter, "gztar")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("rra_ray.data.sources.physionet_release.RELEASE_URL", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder
        server.shutdown()


def test_without_a_path_the_release_is_downloaded(mirror, run):
    downloaded = run().manifest
    assert downloaded.stays == 6
    assert downloaded == run(mirror).manifest


def test_a_failed_download_names_its_address(mirror, run):
    (mirror / "set-b.tar.gz").unlink()
    with pytest.raises(UserError, match=r"Could not download http://127.*/set-b.tar.gz .*404"):
        run()
