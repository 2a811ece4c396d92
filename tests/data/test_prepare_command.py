import shlex

import pytest
from click.testing import CliRunner

from rra_ray.cli import main
from rra_ray.data.cohort.load import load_cohort
from tests.data.made_up_export import EXAMPLES
from tests.data.made_up_mimic import HEART_RATE, Stay, at, chart, tables, write


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, ["prepare", *shlex.split(line)])


def test_the_flow_coverage_and_the_papers_counts_are_shown(run, tmp_path):
    stays = [Stay(1), Stay(2, at(9), at(20))]
    write(tmp_path / "raw", tables(stays, [chart(HEART_RATE, at(2), rate) for rate in (80, 999)]))
    shown = " ".join(run("mimic3 raw --out 'my [red]data'").stdout.split())
    assert "Shorter than 72 hours 1 1" in shown
    assert "heart_rate 100.0% 2.1% 1" in shown
    assert "Positive: 1 (100.0%; return 1)" in shown
    assert "10,008 stays, 1,110 positive" in shown
    assert "--data 'my [red]data'" in shown
    assert "10,008" not in run("mimic3 raw --out other --cohort all").stdout


def test_made_up_data_say_so(run):
    for source in ("simulated --stays 20", f"table {shlex.quote(str(EXAMPLES / 'table'))}"):
        assert "These data are simulated" in run(f"{source} --out out").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mimic", "nearest valid one is 'mimic"),
        ("mimic4", "needs a PATH"),
        ("eicu nowhere", "no file or folder"),
        ("simulated --stays 0", "stays is 0"),
        ("simulated --hours 9000", "hours is 9000"),
        ("simulated --cohort rra", "cohort applies to"),
        ("simulated --channels heart_rate,glucos", "nearest valid one is 'glucose'"),
        ("simulated --covariate sofa", "--extra"),
    ],
)
def test_a_wrong_option_is_refused_and_nothing_is_written(run, tmp_path, line, message):
    result = run(f"{line} --out out")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not any(tmp_path.iterdir())


def test_the_example_cohorts_load():
    cohorts = {file.stem: load_cohort(str(file), {}) for file in (EXAMPLES / "cohorts").iterdir()}
    assert cohorts["heart-failure"].diagnoses.icd9 == ("428",)
    assert cohorts["unplanned-returns"].max_stay_hours == 72
