"""The files that go into a paper."""

import io
import re
import shutil
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile

import docx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg

import rra_ray
from rra_ray.analysis.attributes import named_by_age
from rra_ray.reporting import canvas, cohort_charts, variant_charts
from rra_ray.reporting.blocks import Gap, Table
from rra_ray.reporting.material import MERGING
from rra_ray.reporting.word import as_word
from rra_ray.stats.comparison import Comparison
from rra_ray.stats.curves import GRID
from rra_ray.stats.intervals import Interval
from rra_ray.storage import write_atomically
from tests.commands.building import LOGISTIC, build_study

TABLES = (
    "characteristics-development",
    "characteristics-test",
    "variants-test",
    "differences-test",
    "final-model",
    "subgroups-test",
)
FIGURES = ("cohort-flow", "differences", "roc", "calibration-test", "permutation")


def held(study):
    folder = study.path / "report"
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*.*")}


def test_only_the_manuscript_gets_latex_and_figures_and_the_page_links_to_all(finished):
    expected = {"methods.txt", "captions.txt", "tables.docx"}
    expected |= {f"tables/{name}.tex" for name in TABLES}
    expected |= {f"figures/{name}.{suffix}" for name in FIGURES for suffix in ("pdf", "svg")}
    assert {name for name in held(finished) if not name.endswith(".csv")} == expected
    page = finished.files.report_page.read_text()
    assert set(map(unquote, re.findall(r'href="report/([^"]+)"', page))) == held(finished)
    leading = re.sub(r"(?s)<details>.*?</details>", "", page)
    assert re.findall(r'id="table-([^"]+)"', leading) == list(TABLES)
    assert re.findall(r'id="chart-([^"]+)"', leading) == list(FIGURES)
    for name in TABLES:
        assert rf"\label{{tab:{name}}}" in (finished.path / f"report/tables/{name}.tex").read_text()


def test_a_plain_report_removes_the_other_formats_and_no_file_of_the_users(
    oddly_named, tmp_path, undrawn
):
    study = rra_ray.Study(shutil.copytree(oddly_named.path, tmp_path / "study"))
    extra = {"tables/compute.tex", "tables/compute.md", "figures/precision-recall.pdf"}
    assert extra <= held(study)
    write_atomically(study.path / "report/tables/final-model.md", "edited")
    rra_ray.report(study)
    assert not extra & held(study)
    assert {name for name in held(study) if name.endswith(".md")} == {"tables/final-model.md"}


def test_figures_fit_a_column_legibly_and_leave_their_titles_to_the_captions(finished):
    captions = (finished.path / "report/captions.txt").read_text()
    for number, name in enumerate(FIGURES, start=1):
        title = re.search(rf"figures/{name}\.pdf\nFigure {number}\. (.+?)\. Outcome", captions)[1]
        svg = ElementTree.parse(finished.path / f"report/figures/{name}.svg").getroot()
        assert float(svg.get("width").removesuffix("pt")) == pytest.approx(85 / 25.4 * 72)
        texts = svg.findall(".//{*}text")
        assert min(float(re.search(r"([\d.]+)px", own.get("style"))[1]) for own in texts) >= 7
        words = [own.text for own in texts]
        assert "SIMULATED data" in words
        assert title not in " ".join(words)


def test_the_flow_diagram_counts_the_stays_of_each_step():
    rows = [
        {"Step": "All", "Stays": 1500, "Excluded": None},
        {"Step": MERGING, "Stays": 1400, "Excluded": 100},
        {"Step": "Adults", "Stays": 1200, "Excluded": 200},
        {"Step": "Development", "Stays": 1080},
        {"Step": "Test", "Stays": 120},
    ]
    with canvas.drawing():
        (axes,) = cohort_charts.flow(rows).axes
    assert [text.get_text() for text in axes.texts] == [
        "All\n1,500 stays",
        f"{MERGING}\n1,400 stays",
        "100 merged",
        "Adults\n1,200 stays",
        "200 excluded",
        "Development\n1,080 stays",
        "Test\n120 stays",
    ]
    assert axes.patches[3].get_y() == axes.patches[4].get_y()


@settings(max_examples=4)
@given(st.lists(st.text("Wi m", min_size=1, max_size=70), min_size=2, max_size=8, unique=True))
def test_no_name_runs_off_a_figure(names):
    names = [*names[1:], "Transformer with static and dynamic attention fusion"]
    interval = Interval(0.7, 0.6, 0.8)
    pairs = [Comparison(names[-1], name, interval, 1, 1, frozenset()) for name in names[:-1]]
    with canvas.drawing():
        for figure in (
            variant_charts.forest(dict.fromkeys(names, interval), pairs),
            variant_charts.roc({name: [np.sqrt(GRID)] for name in names}),
            canvas.panels(names, shared=True)[0],
        ):
            ink = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
            assert min(ink.min) >= -0.01
            assert all(ink.max <= figure.get_size_inches() + 0.01)


def test_word_gets_every_table_with_the_manuscripts_first(finished):
    document = docx.Document(finished.path / "report/tables.docx")
    captions = [own.text for own in document.paragraphs if own.style.name == "Caption"]
    assert len(document.tables) == len(captions) == sum(n.endswith(".csv") for n in held(finished))
    numbers = [caption.partition(".")[0] for caption in captions]
    assert numbers[:7] == [*(f"Table {number}" for number in range(1, 7)), "Table S1"]


def test_word_keeps_text_as_text_and_is_the_same_file_each_time():
    name = "</w:t>&amp; 模型\x01\uffff"
    tables = {"Table 1": Table("t", name, [{name: name, "Gap": Gap(-0.1, -0.2, 0.3)}], name)}
    file = as_word(tables, "death")
    (table,) = docx.Document(io.BytesIO(file)).tables
    gap = "-0.100 (-0.200 to +0.300)".replace("-", "\N{MINUS SIGN}")
    assert [cell.text for cell in table.rows[1].cells] == ["</w:t>&amp; 模型 ", gap]
    assert {part.date_time[0] for part in ZipFile(io.BytesIO(file)).infolist()} == {1980}
    assert as_word(tables, "death") == file


@pytest.mark.parametrize(
    ("groups", "names"),
    [
        ([[3], [2], [0, 1]], ["Under 65", "65 to 79", "80 and over"]),
        ([[1, 2], [0, 3, 4]], ["Under 45 or 80 and over or not recorded", "45 to 79"]),
        ([[0], [1], [2, 3], [4]], ["Under 45", "45 to 64", "65 and over", "Not recorded"]),
    ],
)
def test_joined_age_bands_are_named_by_their_ages(groups, names):
    stays = pd.DataFrame({"age": [44.9, 45, 65, 80, None]})
    assert list(named_by_age(stays, map(np.array, groups))) == names


def test_a_table_of_another_outcome_says_so(tmp_path, undrawn):
    def stays(seed, outcome):
        rng = np.random.default_rng(seed)
        static = pd.DataFrame({"age": rng.uniform(43, 90, 300), "x": rng.normal(size=300)})
        labels = static["x"] > rng.normal(size=300)
        given = {"static": static, "label_meaning": outcome, "simulated": True}
        return rra_ray.from_arrays(None, labels, **given, out=tmp_path / outcome)

    study = build_study(tmp_path / "study", stays(0, "death"), variants={"a": LOGISTIC})
    rra_ray.evaluate(study, stays(1, "sepsis"), headline=True)
    tables = {file.stem: file.read_text() for file in study.files.report.glob("tables/*.tex")}
    own = tables.pop("characteristics-development")
    assert "sepsis" not in own and "Age band & Under 65 &" in own
    assert len(tables) == 4 and all("this dataset records sepsis" in t for t in tables.values())
    assert (study.files.report / "captions.txt").read_text().count("records sepsis") == 2
