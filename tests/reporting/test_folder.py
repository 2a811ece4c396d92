import os
import time

import pytest

from rra_ray.reporting import folder as module
from rra_ray.reporting.blocks import Table
from rra_ray.reporting.folder import write_folder
from rra_ray.reporting.latex import as_latex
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
    assert write(tmp_path, {"tables/a.csv": "2"}) == ({}, [])
    assert held(tmp_path) == mine | {"tables/a.csv": "2"}


def test_ours_goes_beside_a_file_of_the_users_until_that_is_gone(tmp_path):
    write(tmp_path, {"methods.txt": "1"})
    put(tmp_path, mine := {"methods.txt": "edited", "tables/a.csv": "x", "tables/a.new.csv": "y"})
    for text in "23":
        files = {"methods.txt": text, "tables/a.csv": text}
        beside = {"methods.txt": "methods.new.txt", "tables/a.csv": "tables/a.new.new.csv"}
        assert write(tmp_path, files).beside == beside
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
    assert write(tmp_path, {"methods.txt": "2"}) == ({}, [])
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


def test_without_checksums_a_page_with_links_owns_only_what_it_links_to(tmp_path):
    put(tmp_path, dict.fromkeys(["methods.txt", "tables/a b.csv", "tables/a b.md"], "1"))
    page = '<figure id="table-a b"><a href="report/tables/a%20b.csv">'
    (tmp_path / "report.html").write_text(page)
    write(tmp_path, {})
    assert set(held(tmp_path)) == {"methods.txt", "tables/a b.md"}


def latex(auc):
    return as_latex(Table("a", "Old title", [{"Model": "m", "AUC": auc}], f"Of {auc}."), "death")


def reworded(text):
    return text.replace("Old title", "Mine").replace("{tab:a}", "{tab:mine}")


@pytest.mark.parametrize("line_end", ["\n", " \r\n"])
def test_an_edited_caption_stays_while_the_numbers_are_refreshed(tmp_path, line_end):
    write(tmp_path, {"a.tex": latex(0.611)})
    put(tmp_path, {"a.tex": reworded(latex(0.611)).replace("\n", line_end)})
    for auc in (0.722, 0.833):
        assert write(tmp_path, {"a.tex": latex(auc)}) == ({}, [])
        (text,) = held(tmp_path).values()
        assert text.split() == reworded(latex(auc)).split()
    assert write(tmp_path, {}) == ({}, ["a.tex"])
    assert held(tmp_path) == {"a.tex": text}


@pytest.mark.parametrize(
    "edited",
    [
        latex(0.611).replace("& 0.611", r"& \textbf{0.611}"),
        latex(0.611).replace("% End", "%"),
        latex(0.611) + latex(0.5),
    ],
    ids=["a cell", "a marker", "two tables"],
)
def test_an_edit_among_the_refreshed_lines_is_never_undone(tmp_path, edited):
    write(tmp_path, {"a.tex": latex(0.611)})
    put(tmp_path, {"a.tex": edited})
    assert write(tmp_path, {"a.tex": latex(0.722)}) == ({"a.tex": "a.new.tex"}, [])
    assert held(tmp_path) == {"a.tex": edited, "a.new.tex": latex(0.722)}


def test_an_edited_caption_outlasts_the_checksums(tmp_path):
    put(tmp_path, {"a.tex": reworded(latex(0.611))})
    (tmp_path / "report.html").write_text('<a href="report/a.tex">')
    write(tmp_path, {"a.tex": latex(0.722)})
    assert held(tmp_path) == {"a.tex": reworded(latex(0.722))}


def test_a_name_in_other_letter_case_is_taken_since_a_mac_would_overwrite_it(tmp_path):
    put(tmp_path, {"Methods.txt": "mine"})
    write(tmp_path, {"methods.txt": "1"})
    assert held(tmp_path) == {"Methods.txt": "mine", "methods.new.txt": "1"}
