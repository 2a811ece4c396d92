import os
import time

import pytest

from rra_ray.reporting import folder as module
from rra_ray.reporting.folder import write_folder
from rra_ray.storage import files_under, write_atomically
from rra_ray.study.layout import Layout


def write(study, files):
    content = {name: text.encode() for name, text in files.items()}
    return write_folder(Layout(study), content)


def put(study, files):
    for name, text in files.items():
        write_atomically(study / "report" / name, text)


def held(study):
    folder = study / "report"
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files_under(folder)}


def test_stale_files_go_and_the_users_stay(tmp_path):
    write(tmp_path, {"tables/a.csv": "1", "tables/stale.csv": "1", "tables/edited.md": "1"})
    mine = {"tables/mine.csv": "x", "figures/old/roc.svg": "x", "tables/edited.md": "x"}
    put(tmp_path, mine)
    assert write(tmp_path, {"tables/a.csv": "2"}) == []
    assert held(tmp_path) == mine | {"tables/a.csv": "2"}


def test_ours_goes_beside_a_file_of_the_users_until_that_is_gone(tmp_path):
    write(tmp_path, {"methods.txt": "1"})
    put(tmp_path, mine := {"methods.txt": "edited", "tables/a.csv": "x", "tables/a.new.csv": "y"})
    for text in "23":
        files = {"methods.txt": text, "tables/a.csv": text}
        assert write(tmp_path, files) == list(files)
        assert held(tmp_path) == mine | {"methods.new.txt": text, "tables/a.new.new.csv": text}
    for name in mine:
        (tmp_path / "report" / name).unlink()
    write(tmp_path, files)
    assert held(tmp_path) == files


def test_without_checksums_the_last_page_tells_which_files_are_ours(tmp_path):
    names = ["methods.txt", "tables/a.csv", "tables/a.md", "figures/roc.pdf", "figures/roc.png"]
    put(tmp_path, dict.fromkeys([*names, "tables/mine.csv"], "1"))
    (tmp_path / "report.html").write_text('<figure id="table-a" ><figure id="chart-roc" >')
    os.utime(tmp_path / "report/tables/a.md", (time.time() + 60,) * 2)
    assert write(tmp_path, {"methods.txt": "2"}) == []
    kept = dict.fromkeys(["tables/a.md", "figures/roc.png", "tables/mine.csv"], "1")
    assert held(tmp_path) == kept | {"methods.txt": "2"}


def test_an_interrupted_report_disowns_nothing(tmp_path, monkeypatch):
    def interrupted(path, content):
        if path.name == "b.txt":
            raise KeyboardInterrupt
        write_atomically(path, content)

    write(tmp_path, {"a.txt": "1", "b.txt": "1"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, "write_atomically", interrupted)
        write(tmp_path, {"a.txt": "2", "b.txt": "2"})
    write(tmp_path, files := {"a.txt": "3", "b.txt": "3"})
    assert held(tmp_path) == files
