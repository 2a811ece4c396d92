"""The features of a stay's history, in made-up MIMIC, eICU and exported tables."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from rra_ray import UserError, prepare
from rra_ray.cli import main
from rra_ray.data.history import FEATURES
from rra_ray.data.scores import SCORES
from tests.data import made_up_events, made_up_mimic
from tests.data.made_up_events import STAY_HOURS, TABLES, unit
from tests.data.made_up_mimic import Stay, at, by_stay, write
from tests.data.test_concepts import random_rows

FIRST_DAY = {"window": "first", "window_hours": 24}


def mimic_tables(stays, version=4, transfers=(), services=(), location="EMERGENCY ROOM"):
    frames = made_up_mimic.tables(stays, version=version)
    frames["icustays"]["first_careunit"] = "CSRU" if version == 3 else "Coronary Care Unit (CCU)"
    frames["admissions"]["admission_location"] = location
    place = "curr_careunit" if version == 3 else "careunit"
    frames["transfers"] = pd.DataFrame(transfers, columns=["hadm_id", place, "intime", "outtime"])
    frames["transfers"]["icustay_id"] = None
    frames["services"] = pd.DataFrame(services, columns=["hadm_id", "transfertime", "curr_service"])
    return frames


def features(dataset, stay):
    (found,) = [own for own in dataset.read().to_pylist() if own["stay_id"] == str(stay)]
    return {name: found[name] for name in FEATURES if name in found}


def course(version):
    """An old admission, then one with two ICU stays, then a later one. Day 24 is a Saturday."""
    current = {"admittime": at(10), "dischtime": at(30)}
    stays = [
        Stay(1, at(1), at(3), codes=("4280", "25000", ("E112", 10) if version == 4 else "2504")),
        Stay(2, at(10, "06:00"), at(12, "17:59"), admission=2, codes=("042",), facts=current),
        Stay(3, at(20), at(24, "18:00"), admission=2, codes=("042",), facts=current),
        Stay(4, at(50), at(52), codes=("1970",)),
    ]
    transfers = [(2, "Medicine", at(10, "05:50"), at(10, "06:00")), (2, "", at(13), at(20))]
    services = [(2, at(10), "MED"), (2, at(22), "CSURG"), (2, at(25), "MED")]
    return mimic_tables(stays, version, transfers, services)


@pytest.mark.parametrize("version", [3, 4])
def test_mimic_history(tmp_path, version):
    dataset = made_up_mimic.build(tmp_path, course(version), version, static="history")
    expected = {"icu_hours": 114, "hospital_hours": 354, "earlier_icu_stays_this_admission": 1}
    expected |= {"earlier_icu_stays": 2, "earlier_admissions": 1, "unit_type": "cardiac"}
    expected |= {"admission_source": "same hospital", "admission_type": "unplanned"}
    expected |= {"surgical_service": 1, "night_discharge": 1, "charlson": 1 + 2}
    expected |= {"heart_failure": 1, "uncomplicated_diabetes": 1, "complicated_diabetes": 1}
    expected |= {"weekend_discharge": 1} if version == 3 else {}
    assert {name: own for name, own in features(dataset, 3).items() if own} == expected
    first = features(dataset, 2)
    assert first["admission_source"] == "emergency department"
    assert (first["surgical_service"], first["night_discharge"]) == (0, 0)
    assert first.get("weekend_discharge") == (0 if version == 3 else None)
    assert by_stay(dataset, "charlson") == {1: 0, 2: 3, 3: 3, 4: 9}
    assert dataset.manifest.cohort == "all"


def test_a_first_day_sees_neither_the_discharge_nor_a_later_service(tmp_path):
    build = partial(made_up_mimic.build, tmp_path, course(3), 3, FIRST_DAY)
    seen = features(build(static="history"), 3)
    assert (seen["icu_hours"], seen["hospital_hours"], seen["surgical_service"]) == (24, 264, 0)
    assert not {"night_discharge", "weekend_discharge"} & set(seen)
    with pytest.raises(UserError, match="first hours cannot know night_discharge"):
        build(static="night_discharge")


def test_an_admission_without_an_icu_stay_gives_its_codes(tmp_path):
    frames = course(4)
    frames["icustays"] = frames["icustays"].query("stay_id != 1")
    seen = features(made_up_mimic.build(tmp_path, frames, 4, static="history"), 2)
    assert (seen["earlier_icu_stays"], seen["earlier_admissions"], seen["charlson"]) == (0, 1, 3)


def test_faults_are_named_and_nothing_is_written(tmp_path):
    frames = course(4)
    del frames["services"]
    for static, message in {
        "history": "no table services.*needed for surgical_service",
        "weekend_discharge": "This source cannot know weekend_discharge",
        "icu_hour": "no static feature 'icu_hour'.*icu_hours",
    }.items():
        with pytest.raises(UserError, match=message):
            made_up_mimic.build(tmp_path, frames, 4, static=static)
    assert not (tmp_path / "dataset").exists()


def test_a_column_of_extra_wins(tmp_path):
    (tmp_path / "own.csv").write_text("stay_id,ICU hours,weekend_discharge,sofa\n3,7,1,12\n")
    own = {"extra": tmp_path / "own.csv", "covariates": ["ICU hours", "weekend_discharge"]}
    static = "icu_hours,weekend_discharge,hospital_hours"
    dataset = made_up_mimic.build(tmp_path, course(4), 4, static=static, scores="sofa", **own)
    assert features(dataset, 3) == {"icu_hours": 7, "hospital_hours": 354, "weekend_discharge": 1}
    assert (by_stay(dataset, "sofa")[3], dataset.manifest.scores) == ("12", {})


def eicu_dataset(folder, units, planned=(), **options):
    frames = {
        "patient": pd.DataFrame(units),
        "hospital": pd.DataFrame({"hospitalid": [1, 2], "region": ["West", None]}),
        "apachePredVar": pd.DataFrame({"patientunitstayid": planned, "electivesurgery": 1}),
        "nurseCharting": pd.DataFrame(
            columns=[
                *("patientunitstayid", "nursingchartoffset"),
                *("nursingchartcelltypevalname", "nursingchartvalue"),
            ]
        ),
    }
    raw = write(folder / "raw", frames)
    return prepare("eicu", raw, out=folder / "out", channels="heart_rate", **options)


def test_eicu_history(tmp_path):
    def visit(id_, start, end, source, kind, clock):
        facts = {"unitadmitsource": source, "unittype": kind, "unitadmittime24": clock}
        return unit(id_, start, end, hospitalid=1, **facts)

    # In the West, these discharges at 13:30 and 13:29 UTC are at 06:00 and 05:59.
    units = [
        visit(1, 120, 720, "Operating Room", "CTICU", "15:30:00"),
        visit(2, 720, 1440, "Other ICU", "MICU", "01:30:00"),
        visit(3, 3000, 4200, "Floor", "Med-Surg ICU", "17:29:00"),
    ]
    dataset = eicu_dataset(tmp_path, units, planned=[1], static="history")
    assert list(features(dataset, 1).values()) == [
        *(22, 24, 0, "same hospital", "elective", "cardiac", 1, 0)
    ]
    assert list(features(dataset, 3).values()) == [
        *(20, 70, 1, "same hospital", "elective", "medical-surgical", 1, 1)
    ]
    with pytest.raises(UserError, match="cannot know comorbidities"):
        eicu_dataset(tmp_path, units, static="comorbidities")


def test_an_export_gives_what_its_stays_allow(export):
    arguments = ["prepare", "table", str(export.folder), "--static", "history", "--scores", "sofa"]
    output = CliRunner().invoke(main, [*arguments, "--out", str(export.folder / "out")]).output
    assert "sofa, icu_hours, earlier_icu_stays, night_discharge, weekend_discharge\n" in output
    assert "Clinical scores, as baselines: sofa" in output
    export.map_column("admission_id", "B", E01="A").edit("diagnoses.csv", r"\Z", "E01,C78.0\n")
    first, second = map(export.stays(static="history").get, ["E01", "E02"])
    assert (first["icu_hours"], first["metastatic_cancer"]) == (53.5, 0)
    assert (second["earlier_admissions"], second["metastatic_cancer"]) == (1, 1)


def random_course(rng, patient):
    """Admissions of one or two ICU stays, each with its wards, services and codes."""
    stays, transfers, services, day = [], [], [], at(1)
    for admission in range(patient * 100, patient * 100 + 30, 10):
        admitted, own = day, []
        for number in range(rng.integers(1, 3)):
            entered = day + pd.Timedelta(minutes=int(rng.integers(90, 2000)))
            transfers.append((admission, rng.choice(["Emergency", "Medicine"]), day, entered))
            day = entered + pd.Timedelta(minutes=int(rng.integers(600, 4000)))
            services += [(admission, t, rng.choice(["MED", "SURG"])) for t in (entered, day)]
            codes = tuple(rng.choice(["4280", "042", "5859", "1970", "290"], 2))
            own.append(Stay(admission + number, entered, day, patient, admission, codes))
        for stay in own:
            stay.facts = {"admittime": admitted, "dischtime": day}
        stays += own
        day += pd.Timedelta(days=int(rng.integers(1, 40)))
    return stays, transfers, services


@pytest.mark.parametrize("cohort", [FIRST_DAY, {"window": "last"}])
@pytest.mark.parametrize("version", [3, 4])
def test_deleting_all_that_followed_the_window_changes_no_feature(tmp_path, version, cohort):
    rng = np.random.default_rng(version)
    whole, cut, judged = ([], [], []), ([], [], []), []
    for patient in range(1, 30):
        stays, transfers, services = own = random_course(rng, patient)
        stay = stays[rng.integers(len(stays))]
        end = stay.outtime
        if cohort is FIRST_DAY:
            end = min(end, stay.intime + pd.Timedelta(hours=24))
        # The admission is still under way: it has no codes, and its stays no later end.
        known = [
            s
            if s.admission != stay.admission
            else Stay(s.id, s.intime, min(s.outtime, end), patient, s.admission, (), s.facts)
            for s in stays
            if s.intime <= end
        ]
        moves = [(*move[:3], move[3] if move[3] <= end else None) for move in transfers]
        past = known, [m for m in moves if m[2] <= end], [s for s in services if s[1] <= end]
        for rows, more in zip([*whole, *cut], [*own, *past], strict=True):
            rows += more
        judged.append(stay.id)

    def history(stays, *moves):
        frames = mimic_tables(stays, version, *moves)
        dataset = made_up_mimic.build(tmp_path, frames, version, cohort, static="history")
        frame = dataset.read().to_pandas().set_index("stay_id").filter(FEATURES)
        return frame.loc[list(map(str, judged))]

    assert len(cut[0]) < 0.8 * len(whole[0])
    pd.testing.assert_frame_equal(seen := history(*whole), history(*cut))
    assert (seen.nunique() > 1).sum() >= 12


def test_deleting_eicus_later_units_changes_no_feature(tmp_path):
    rng, units = np.random.default_rng(0), []
    for admission in range(1, 40):
        end = 0
        for number in range(4):
            start = end + int(rng.choice([0, 40, 600]))
            end = start + int(rng.integers(200, 1500))
            source = rng.choice(["Floor", "Emergency Department", "PACU"])
            facts = {"unitadmitsource": source, "unittype": rng.choice(["MICU", "SICU"])}
            units.append(unit(admission * 10 + number, start, end, admission, **facts))
    whole = pd.DataFrame(units)
    planned = rng.choice(whole["patientunitstayid"], 50)
    # Each admission is cut a day after its first unit was entered.
    entered = -whole["hospitaladmitoffset"]
    left = entered.groupby(whole["patienthealthsystemstayid"]).transform("min") + 1440 - entered
    cut = whole.assign(unitdischargeoffset=whole["unitdischargeoffset"].clip(upper=left))[left > 0]
    (tmp_path / "cohort.yaml").write_text("window: first\nwindow_hours: 24\nstatic: history")
    seen = [
        eicu_dataset(tmp_path, rows, planned, cohort=tmp_path / "cohort.yaml")
        .read()
        .to_pandas()
        .query("stay_id.str.endswith('0')")
        .set_index("stay_id")
        .filter(FEATURES)
        for rows in (whole, cut)
    ]
    pd.testing.assert_frame_equal(*seen)
    assert len(seen[0]) == 39
    assert (seen[0].nunique() > 1).sum() == 6


@pytest.mark.parametrize(("window", "end"), [("first", 12), ("last", STAY_HOURS)])
@pytest.mark.parametrize("source", TABLES)
def test_deleting_all_that_was_recorded_after_the_window_changes_no_score(
    tmp_path, source, window, end
):
    rng = np.random.default_rng(end)
    # Far from normal, so that any reading that leaked would move a score.
    rows = [
        cells | dict.fromkeys(["value", "number"], cells["number"] * rng.uniform(0.2, 2))
        if cells["number"]
        else cells
        for cells in random_rows(source, rng)
    ]
    known = [
        cells | {"end": min(cells["end"], end + 0.5)}
        for cells in rows
        if made_up_events.known_from(cells) <= end
    ]
    options = {"window": window, "channels": "heart_rate", "scores": list(SCORES)}
    whole, cut = (
        made_up_events.build(tmp_path, source, kept, [1, 1, 2], **options).read(None, list(SCORES))
        for kept in (rows, known)
    )
    assert whole == cut
    assert len(whole.to_pandas().drop_duplicates()) == 3
