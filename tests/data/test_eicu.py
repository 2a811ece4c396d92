import pandas as pd
import pytest

from rra_ray import UserError, prepare
from tests.data.made_up_events import unit
from tests.data.made_up_mimic import by_stay, write


@pytest.fixture
def build(tmp_path):
    def build(*units, charted=(), labels="", diagnoses=(), **options):
        nursing = ["nursingchartoffset", "nursingchartcelltypevalname", "nursingchartvalue"]
        stay = "patientunitstayid"
        frames = {
            "patient": pd.DataFrame(units),
            "nurseCharting": pd.DataFrame(charted, columns=[stay, *nursing]).assign(
                nursingchartcelltypevallabel=labels
            ),
            "lab": pd.DataFrame(columns=[stay, "labresultoffset", "labname", "labresult"]),
            "diagnosis": pd.DataFrame(diagnoses, columns=[stay, "icd9code"]),
        }
        return prepare("eicu", write(tmp_path / "raw", frames), out=tmp_path / "out", **options)

    return build


def test_a_return_counts_within_the_hospital_stay_however_late(build):
    dataset = build(unit(5, 0, 600), unit(2, 80_000, 81_000, kind="readmit"), unit(3, 700, 900, 2))
    assert by_stay(dataset, "label") == {5: 1, 2: 0, 3: 0}
    assert dataset.manifest.label == "ICU return or death within the hospital stay"
    assert set(by_stay(dataset, "age").values()) == {90}


def test_a_move_to_step_down_is_no_return_but_coming_back_from_it_is(build):
    units = [unit(1, 0, 600), unit(2, 600, 900, kind="stepdown/other")]
    assert by_stay(build(*units), "label") == {1: 0}
    assert by_stay(build(*units, unit(3, 900, 2000, kind="readmit")), "label") == {1: 1, 3: 0}


def test_minutes_of_bookkeeping_are_no_stay_unless_a_stay_or_a_death_follows(build):
    first, brief = unit(1, 0, 600), unit(2, 2000, 2012, kind="readmit")
    assert by_stay(build(first, brief), "label") == {1: 0}
    assert by_stay(build(first, unit(2, 2000, 2045, kind="readmit")), "label") == {1: 1, 2: 0}
    assert by_stay(build(first, brief, unit(3, 2012, 3000, kind="transfer")), "label") == {
        1: 1,
        2: 0,
    }
    assert by_stay(build(first, brief | {"unitdischargestatus": "Expired"}), "outcome") == {
        1: "return"
    }


def test_a_gap_of_up_to_an_hour_is_a_move(build):
    assert by_stay(build(unit(1, 0, 600), unit(2, 660, 900, kind="readmit")), "label") == {1: 0}
    assert by_stay(build(unit(1, 0, 600), unit(2, 661, 900, kind="readmit")), "label") == {
        1: 1,
        2: 0,
    }


def test_a_death_counts_from_any_one_field(build):
    blank = {"hospitaldischargestatus": ""}
    dataset = build(
        unit(1, 0, 600, 1, hospitaldischargelocation="Death", **blank),
        unit(2, 0, 600, 2, unitdischargelocation="Death"),
        unit(3, 0, 600, 3, **blank),
        unit(4, 600, 900, 3, "stepdown/other", unitdischargestatus="Expired", **blank),
    )
    assert by_stay(dataset, "outcome") == {1: "death", 3: "death"}


def test_a_transfer_between_icus_is_one_stay_with_both_clocks(build):
    charted = [(1, 590, "Heart Rate", 70), (2, 110, "Heart Rate", 90), (2, 5, "GCS Total", "3,5")]
    dataset = build(unit(1, 0, 600), unit(2, 603, 720, kind="transfer"), charted=charted)
    assert by_stay(dataset, "label") == {1: 0}
    assert by_stay(dataset, "heart_rate")[1][-3:] == [70, None, 90]
    assert dataset.manifest.coverage["gcs_total"].implausible == 1


def test_a_reading_named_value_is_known_by_its_label(build):
    readings = {
        "Best Eye Response": "3-->(E3) to speech",
        "Motor Response": 6,
        "Best Verbal Response": "Trached or intubated",
        "MAP (mmHg)": 71,
        "CVP (mmHg)": 9,
    }
    charted = [(1, 590, "Value", value) for value in readings.values()]
    dataset = build(unit(1, 0, 600), charted=charted, labels=list(readings))
    assert [by_stay(dataset, name)[1][-1] for name in ("gcs_total", "mean_bp")] == [10, 71]


def test_a_ward_death_is_positive_and_unit_deaths_and_unknown_ends_are_excluded(build):
    dead = {"hospitaldischargestatus": "Expired"}
    dataset = build(
        unit(1, 0, 600, **dead),
        unit(2, 0, 600, 2, unitdischargestatus="Expired", **dead),
        unit(3, 0, 600, 3, hospitaldischargestatus=""),
    )
    assert by_stay(dataset, "outcome") == {1: "death"}


def test_one_cell_lists_codes_of_both_versions(build):
    dataset = build(
        unit(1, 0, 2000), diagnoses=[(1, "401.9, E980.2, E87.2"), (1, "")], cohort="rra"
    )
    assert by_stay(dataset, "codes") == {1: ["ICD10:E872", "ICD9:4019", "ICD9:E9802"]}


def test_a_horizon_from_hospital_discharge_is_refused(build, tmp_path):
    (tmp_path / "cohort.yaml").write_text("{base: lin2019, horizon_days: 30}")
    with pytest.raises(UserError, match="follow-up ends at hospital discharge"):
        build(unit(1, 0, 600), cohort=tmp_path / "cohort.yaml")


def test_a_horizon_in_days_ends_at_hospital_discharge_at_the_latest(build, tmp_path):
    (tmp_path / "cohort.yaml").write_text("horizon_days: 2")
    unknown = {"hospitaldischargestatus": ""}
    dataset = build(
        *(unit(1, 0, 600), unit(2, 3480, 4000), unit(3, 6881, 8000)),
        unit(4, 0, 600, 4, hospitaldischargeoffset=700),
        unit(5, 0, 600, 5, hospitaldischargeoffset=700, hospitaldischargestatus="Expired"),
        unit(6, 0, 600, 6, hospitaldischargestatus="Expired"),
        unit(7, 0, 600, 7, **unknown),
        unit(8, 0, 600, 8, hospitaldischargeoffset=700, **unknown),
        cohort=tmp_path / "cohort.yaml",
    )
    assert by_stay(dataset, "label") == {1: 1, 2: 0, 3: 0, 4: 0, 5: 1, 6: 0, 7: 0}
    assert dataset.manifest.label.endswith("2 days of ICU discharge, in the same hospital stay")


def test_a_return_from_the_operating_room_can_be_left_out(build, tmp_path):
    (tmp_path / "cohort.yaml").write_text("exclude_procedure_returns: true")
    sources = ["Floor", "Floor", "Operating Room"]
    units = [unit(n, n * 900, n * 900 + 600, unitadmitsource=s) for n, s in enumerate(sources, 1)]
    assert by_stay(build(*units), "label") == {1: 1, 2: 1, 3: 0}
    assert by_stay(build(*units, cohort=tmp_path / "cohort.yaml"), "label") == {1: 1, 2: 0, 3: 0}
