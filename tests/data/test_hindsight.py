"""Made-up twins share their first 24 hours and differ in all that follows: no rule parts them."""

import random

import pandas as pd
import pytest
import yaml

from rra_ray import UserError, prepare
from rra_ray.config.cohort import READMISSION_KEYS, Cohort
from tests.data.made_up_events import unit
from tests.data.made_up_mimic import Stay, at, build, by_stay, chart, tables, write

PASTS, TWINS, GLUCOSE = 40, 5, 50931
KNOWN_IN_TIME = [
    {"outlast_window": True, "merge_stays": True, "min_age": 50, "max_age": 80},
    {"outlast_window": False, "merge_stays": True, "min_stay_hours": 12, "first_stay_only": True},
    {"outlast_window": False, "max_stay_hours": 24, "exclude_unmeasured": True},
]
KNOWN_LATER = {
    "diagnoses": {"icd9": [401]},
    "exclude_diagnoses": {"icd9": [401]},
    "min_stay_hours": 24.5,
    "max_stay_hours": 72,
    "exclude_hospice": True,
}


def story(past, twin):
    """Spells in hours from the start of the stay in question, which is the one that begins at 0."""
    before, after = random.Random(past), random.Random(past * TWINS + twin + 1000)
    spells = [(-90, -60)] * (before.random() < 0.2)
    state, hour = before.choice(["in", "moved", "left", "left", "died"]), before.choice([5, 23.5])
    spells += [(0, hour)] * (state != "in")
    if state in ("in", "moved"):
        spells.append((0 if state == "in" else hour + 0.25, after.choice([24.1, 30, 100])))
    if state != "died" and after.random() < 0.6:
        back = max(spells[-1][1], 24) + after.choice([0.2, 3, 100])
        spells.append((back, back + after.choice([2, 50])))
    discharge = spells[-1][1] if state == "died" else max(spells[-1][1], 24.1)
    discharge += after.choice([0, 40]) * (state != "died")
    return {
        "patient": past * TWINS + twin + 1,
        "spells": spells,
        "discharge": discharge,
        "died": state == "died" or after.random() < 0.4,
        "age": before.choice([30, 60, 85]),
        "labs": [*before.sample([2, 20, 23.8], before.randrange(3)), after.choice([24.05, 29])],
        "code": after.choice(["4019", "4280"]),
    }


def time(hour):
    return at(10) + pd.Timedelta(minutes=round(hour * 60))


def stay_id(told, start):
    """The stay in question has its patient's number."""
    return told["patient"] + 1000 * round(abs(start) * 20)


def mimic(stories, version):
    stays, moves, labs = [], [], []
    for told in stories:
        patient, end = told["patient"], time(told["discharge"])
        facts = {"dischtime": end, "deathtime": end if told["died"] else None}
        facts |= {"anchor_age": told["age"], "dob": f"{2149 - told['age']}-06-01 00:00:00"}
        for number, (start, stop) in enumerate(told["spells"]):
            if version == 3 and number and start - told["spells"][number - 1][1] <= 24:
                stays[-1].outtime = time(stop)
            else:
                ends = time(start), time(stop)
                stays.append(
                    Stay(stay_id(told, start), *ends, patient, patient, (told["code"],), facts)
                )
            moves.append((stays[-1].id, time(start), time(stop)))
        labs += [chart(GLUCOSE, time(hour), 100, patient=patient) for hour in told["labs"]]
    transfers = pd.DataFrame(moves, columns=["icustay_id", "intime", "outtime"])
    return tables(stays, labs=labs, version=version) | {"transfers": transfers}


def eicu(stories):
    units, labs, codes = [], [], []
    for told in stories:
        patient, status = told["patient"], "Expired" if told["died"] else "Alive"
        for start, stop in told["spells"]:
            facts = {
                "uniquepid": patient,
                "age": told["age"],
                "hospitaldischargeoffset": round((told["discharge"] - start) * 60),
                "hospitaldischargestatus": status,
                "unitdischargestatus": status if stop == told["discharge"] else "Alive",
            }
            minutes = round(start * 60) + 6000, round(stop * 60) + 6000
            units.append(unit(stay_id(told, start), *minutes, patient, **facts))
        labs += [(patient, round(hour * 60), "glucose", 100) for hour in told["labs"]]
        codes += [(patient, 60, str(400 + told["age"])), (patient, 1441, told["code"])]
    key = "patientunitstayid"
    nursing = ["nursingchartoffset", "nursingchartcelltypevalname", "nursingchartvalue"]
    return {
        "patient": pd.DataFrame(units),
        "nurseCharting": pd.DataFrame(columns=[key, *nursing]),
        "lab": pd.DataFrame(labs, columns=[key, "labresultoffset", "labname", "labresult"]),
        "diagnosis": pd.DataFrame(codes, columns=[key, "diagnosisoffset", "icd9code"]),
    }


def export(stories):
    frames = mimic(stories, 4)
    stays = frames["icustays"].merge(frames["admissions"]).merge(frames["patients"])
    return {"stays": stays, "labs": frames["labevents"]}


MAPPING = """
labels: derived
follow_up_ends: never
stays: {file: stays.csv, stay_id: stay_id, patient_id: subject_id, admission_id: hadm_id,
  intime: intime, outtime: outtime, age: anchor_age, hospital_discharge: dischtime,
  death_time: deathtime}
measurements: {file: labs.csv, patient_id: subject_id, time: charttime, channels: {glucose: value}}
"""


@pytest.mark.parametrize("source", ["mimic3", "mimic4", "eicu", "table"])
def test_nothing_after_a_first_window_chooses_a_stay_or_changes_its_inputs(tmp_path, source):
    stories = [story(past, twin) for past in range(PASTS) for twin in range(TWINS)]
    makers = {"eicu": eicu, "table": export}
    frames = makers[source](stories) if source in makers else mimic(stories, int(source[-1]))
    raw = write(tmp_path / "raw", frames)
    (raw / "mapping.yaml").write_text(MAPPING)
    own = pd.DataFrame({"stay_id": [told["patient"] for told in stories], "label": 1})
    own.to_csv(tmp_path / "own.csv", index=False)
    cohorts = [*KNOWN_IN_TIME, KNOWN_IN_TIME[1] | {"labels": "own.csv", "label_meaning": "own"}]
    if source == "eicu":
        cohorts.append({"diagnoses": {"icd9": [401, 460]}, "exclude_diagnoses": {"icd9": [428]}})
    for keys in cohorts:
        (tmp_path / "cohort.yaml").write_text(yaml.safe_dump({"base": "mortality"} | keys))
        options = {"cohort": tmp_path / "cohort.yaml", "channels": "glucose", "static": "icu_hours"}
        dataset = prepare(source, raw, out=tmp_path / "out", **options)
        hours, labels = by_stay(dataset, "icu_hours"), by_stay(dataset, "label")
        inputs = {id_: (hours[id_], series) for id_, series in by_stay(dataset, "glucose").items()}
        seen = [
            {str(inputs.get(past * TWINS + twin + 1)) for twin in range(TWINS)}
            for past in range(PASTS)
        ]
        assert max(map(len, seen)) == 1, keys
        assert 0 < seen.count({"None"}) < PASTS
        for told in (told for told in stories if told["patient"] in labels):
            assert labels[told["patient"]] == (told["died"] or "labels" in keys)


@pytest.mark.parametrize("key", KNOWN_LATER)
def test_a_key_that_needs_hindsight_is_refused(tmp_path, key):
    with pytest.raises(UserError, match=f"cohort's {key} would choose stays by what is known only"):
        build(tmp_path, tables([Stay(1)]), cohort={"base": "mortality", key: KNOWN_LATER[key]})
    assert not (tmp_path / "dataset").exists()


def test_the_papers_rules_are_refused_until_they_are_lifted(tmp_path):
    cohort = {"base": "rra", "window": "first"}
    with pytest.raises(UserError, match="`diagnoses: null`, `exclude_diagnoses: null`, `max_stay"):
        build(tmp_path, tables([Stay(1)]), cohort=cohort)
    lifted = dict.fromkeys(["diagnoses", "exclude_diagnoses", "max_stay_hours"])
    assert build(tmp_path, tables([Stay(1)]), cohort=cohort | lifted).manifest.stays == 1


def test_a_new_cohort_key_must_be_sorted_into_one_of_these_lists():
    label = {"outcome", "labels", "label_meaning", *READMISSION_KEYS}
    inputs = {"window", "window_hours", "channels", "new_channels", "static", "scores"}
    eras_and_splits = {"dbsource", "anchor_year_group", "split", "test_share"}
    tested = {key for keys in [*KNOWN_IN_TIME, KNOWN_LATER] for key in keys}
    assert set(Cohort.model_fields) <= label | inputs | eras_and_splits | tested
