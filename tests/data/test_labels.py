"""Death in hospital, returns from a procedure, and a user's own labels."""

import pandas as pd
import pytest
from click.testing import CliRunner

from rra_ray import UserError, prepare
from rra_ray.cli import main
from tests.data.made_up_mimic import Stay, at, build, by_stay, removed, tables
from tests.data.test_physionet2012 import write_set


def died(id_, end, death):
    return Stay(id_, at(1), end, id_, facts={"deathtime": death, "dischtime": death})


@pytest.mark.parametrize("version", [3, 4])
def test_mortality_is_of_the_stays_that_outlast_the_window(tmp_path, version):
    stays = [
        died(1, at(3), at(3)),
        died(2, at(3), at(9)),
        Stay(3, at(1), at(3), 3, facts={"dod": at(5)}),
        Stay(4, at(1), at(2), 4),
        died(5, at(2, "03:00"), at(1, "23:00")),
        Stay(6, at(1), at(2, "00:01"), 6),
        Stay(7, at(1), None, 7, facts={"dischtime": at(9)}),
    ]
    dataset = build(tmp_path, tables(stays, version=version), version, "mortality")
    assert by_stay(dataset, "label") == {1: 1, 2: 1, 3: 0, 6: 0, 7: 0}
    assert (dataset.manifest.label, dataset.manifest.hours) == ("in-hospital death", 24)
    longer = build(tmp_path, tables(stays, version=version), version, "mortality", hours=36)
    assert removed(longer, "In the ICU for more than 36 hours") == 3


def test_mortality_from_the_last_hours_is_of_those_who_left_the_icu(tmp_path):
    stays = [died(1, at(3), at(3)), died(2, at(3), at(9))]
    dataset = build(tmp_path, tables(stays), cohort={"outcome": "mortality"})
    assert by_stay(dataset, "label") == {2: 1}
    assert dataset.manifest.label == "in-hospital death after ICU discharge"


@pytest.mark.parametrize("keys", [{"horizon_days": 30}, {"count_death": False}])
def test_mortality_refuses_the_keys_of_a_return(tmp_path, keys):
    with pytest.raises(UserError, match=f"{next(iter(keys))} cannot apply"):
        build(tmp_path, tables([Stay(1)]), cohort={"base": "mortality"} | keys)


def test_an_export_needs_to_say_how_the_hospital_stay_ended(export):
    with pytest.raises(UserError, match="needs died_in_hospital or hospital_discharge"):
        export.prepare(cohort="mortality")
    export.map_column("died_in_hospital", "no", E06="yes", E07="")
    labels = {id_: stay["label"] for id_, stay in export.stays(cohort="mortality").items()}
    assert labels == {f"E0{n}": n == 6 for n in (1, 2, 3, 4, 5, 6, 8)}


def test_a_death_dated_the_windows_last_day_keeps_a_stay_that_outlasted_it(export):
    export.edit("stays.csv", "2024-04-23", "2024-04-22")
    export.map_column("hospital_discharge", "2024-06-29 10:00", E08="")
    stays = export.stays(cohort="mortality")
    assert stays["E06"]["label"] == 1
    assert "E08" not in stays


def test_a_stay_that_still_goes_on_has_its_first_hours_scored(export):
    export.edit("mapping.yaml", "labels: derived", "labels: none")
    assert "E08" in export.edit("stays.csv", "2024-06-22 15:10", "").stays(cohort="mortality")


def test_a_return_straight_from_the_recovery_room_is_left_out_but_a_later_one_counts(tmp_path):
    stays = [Stay(n, at(n * 5), at(n * 5 + 2), 1, 1) for n in (1, 2, 3, 4)]
    moves = [(1, "PACU" if n in (2, 4) else "Medicine", at(n * 5 - 1)) for n in (1, 2, 3, 4)]
    moves += [(1, "MICU", stay.intime) for stay in stays] + [(None, "Emergency", at(1))]
    frames = tables(stays, version=4)
    cohort = {"exclude_procedure_returns": True, "horizon_days": 9}
    with pytest.raises(UserError, match=r"no table transfers.*exclude_procedure_returns"):
        build(tmp_path, frames, 4, cohort)
    frames["transfers"] = pd.DataFrame(moves, columns=["hadm_id", "careunit", "intime"])
    frames["transfers"]["outtime"] = None
    dataset = build(tmp_path, frames, 4, cohort)
    assert by_stay(dataset, "label") == {1: 1, 2: 1, 3: 0, 4: 0}
    assert "(not straight from a procedure)" in dataset.manifest.label
    with pytest.raises(UserError, match="MIMIC-III does not name"):
        build(tmp_path, tables(stays), 3, cohort)


def test_an_export_marks_its_returns_from_a_procedure(export):
    export.map_column("from_procedure", "no", E02="yes")
    assert export.stays()["E01"]["label"] == 1
    assert (
        export.stays(cohort=export.cohort("exclude_procedure_returns: true"))["E01"]["label"] == 0
    )


@pytest.fixture
def own(tmp_path):
    def options(text):
        (tmp_path / "own.csv").write_text(text, "utf-8")
        return {"labels": tmp_path / "own.csv", "label_meaning": " kidney\ninjury "}

    return options


@pytest.fixture
def label(tmp_path, own):
    """Stays 1 and 2 are one; 3 is outside the paper's cohort; 5 ends in death."""
    stays = [
        Stay(1, at(1), at(2), admission=1),
        Stay(2, at(2, "00:30"), at(3), admission=1),
        Stay(3, at(1), at(9), 3, codes=("4280",)),
        Stay(4, patient=4),
        died(5, at(3), at(3)),
    ]
    frames = tables(stays, version=4)
    # Version 1 lacks deaths after discharge, which own labels do not need.
    frames["admissions"] = frames["admissions"].rename(columns={"race": "ethnicity"})
    return lambda text, cohort=None: build(tmp_path, frames, 4, cohort, **own(text))


@pytest.mark.parametrize(
    "text",
    [
        "stay_id,label\n2,1\n3,0\n",
        "stay_id,label\n1,\n2,1\n3,0\n3,0\n4,NA\n",
        "\ufeffMy labels\r\n\r\nLabel;Note;Stay ID\r\nYES;a;1\r\n;;\r\nyes;;2\r\nNo;b;3\r\n",
        ",stay_id,label\n0,1.0,1.0\n1,3.0,0.0\n",
    ],
)
def test_own_labels_are_read_however_saved_and_any_part_names_a_merged_stay(label, text, tmp_path):
    dataset = label(text)
    assert by_stay(dataset, "label") == {1: 1, 3: 0}
    assert removed(dataset, "With a label") == 1
    assert (dataset.manifest.label, dataset.manifest.outcomes) == ("kidney injury", {})
    assert str(tmp_path) not in dataset.manifest.model_dump_json()


def test_a_stay_that_ends_in_death_keeps_its_own_label_only_under_a_first_window(label):
    text = "stay_id,label\n3,0\n5,1\n"
    last = label(text)
    assert by_stay(last, "label") == {3: 0}
    assert "ended in death" in " ".join(last.manifest.notes)
    assert by_stay(label(text, "mortality"), "label") == {3: 0, 5: 1}


def test_own_labels_are_not_the_papers_cohort(label):
    manifest = label("stay_id,label\n3,0\n4,1\n", "rra").manifest
    assert (manifest.stays, manifest.cohort) == (1, None)


@pytest.mark.parametrize(
    ("text", "cohort", "message"),
    [
        ("stay_id,label\n3,1\n77,0\n78,\n", None, "row 3, column stay_id: '77' is not a stay"),
        ("stay_id,label\n1,0\n2,1\n", None, "1, 2 are one ICU stay"),
        ("stay_id,label\n3,0\n3,1\n", None, "'3' is in an earlier row"),
        ("stay_id,label\n3,2\n", None, "'2' is not 1, 0"),
        ("stay_id,label\n03,1\n", None, "leading zeros"),
        ("stay_id,label\n3,\n", None, "no labels"),
        ("stay_id,aki\n3,1\n", None, "label"),
        ("stay_id,label\n3,1\n", {"horizon_days": 7}, "horizon_days cannot apply"),
        ("stay_id,label\n5,1\n", None, "No stay is left"),
    ],
)
def test_faulty_labels_are_named_and_nothing_is_written(label, tmp_path, text, cohort, message):
    with pytest.raises(UserError, match=message):
        label(text, cohort)
    assert not (tmp_path / "dataset").exists()


def test_labels_and_their_meaning_come_together(own, tmp_path):
    for key, value in own("stay_id,label\nsim0-00000001,1").items():
        with pytest.raises(UserError, match="--label-meaning"):
            prepare("simulated", out=tmp_path / "out", stays=5, **{key: value})


def test_a_cohort_file_finds_its_labels_beside_it_and_they_replace_a_mappings(export):
    (export.folder / "own.csv").write_text("stay_id,label\nE01,0\nE08,1\n")
    stays = export.stays(cohort=export.cohort("{labels: own.csv, label_meaning: delirium}"))
    # E08 is too late to be followed for a return, which no longer matters.
    assert {id_: stay["label"] for id_, stay in stays.items()} == {"E01": 0, "E08": 1}


def test_physionet_takes_own_labels_beside_a_split_file(own, tmp_path):
    raw, out = write_set(write_set(tmp_path / "raw", "a"), "b"), tmp_path / "out"
    (tmp_path / "split.csv").write_text("stay_id,split\n10,test\n11,test\n21,development\n")
    options = own("stay_id,label\n10,1\n20,0\n21,0\n") | {"split": tmp_path / "split.csv"}
    dataset = prepare("physionet2012", raw, out=out, **options)
    assert by_stay(dataset, "label") == {10: 1, 21: 0}
    assert by_stay(dataset, "heart_rate")[10][0] == 75
    assert not dataset.manifest.outcomes
    with pytest.raises(UserError, match="'12' is not a stay"):
        prepare("physionet2012", raw, out=out, **own("stay_id,label\n12,1\n"))


def test_the_terminal_quotes_the_meaning_of_own_labels(own, tmp_path):
    file = own("stay_id,label\nsim0-00000001,1\nsim0-00000004,0\n")["labels"]
    line = ["prepare", "simulated", "--stays", "5", "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(main, [*line, "--labels", str(file), "--label-meaning", "delirium"])
    shown = " ".join(result.stdout.split())
    assert "With a label in the label file 2 3" in shown
    assert "Label: delirium" in shown
    assert "Positive: 1 (50.0%)" in shown
    assert "These data are simulated" in shown
