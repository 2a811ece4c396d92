import re

import pandas as pd
import pytest

from rra_ray import UserError
from tests.data.made_up_export import FILES


def test_the_example_gives_what_its_rows_say(export):
    stays = export.stays()
    outcomes = {id_: stay["outcome"] for id_, stay in stays.items()}
    # E06 died in the ICU, and the export ends ten days after E08.
    assert outcomes == dict.fromkeys(["E02", "E03", "E05", "E07"]) | {
        "E01": "return",
        "E04": "death",
    }
    first = stays["E01"]
    assert (first["patient_id"], first["age"], first["sofa"]) == ("0017", 72, 6)
    assert first["heart_rate"][-1] == 98
    assert first["glucose"][15] == pytest.approx(9.4 * 18.016)
    assert first["crp"][15] == 142
    assert first["codes"] == ["ICD10:A419", "ICD10:I10"]


RESAVED = {
    "excel": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: re.sub(r"(;\d+)\.", r"\1,", text.replace(",", ";")),
    "tabs": lambda text: text.replace(",", "\t"),
    "title": lambda text: 'ICU export, "draft\n\n' + text,
    "shouting header": lambda text: re.sub(r"^.*", lambda m: m[0].upper().replace("_", " "), text),
    "padding": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: text.replace("\n", "\n\n  \n,\n"),
    "dotted dates": lambda text: re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", text),
    "zones": lambda text: re.sub(r" (\d\d:\d\d)", r"T\1:00+01:00", text),
    "words for sex": lambda text: text.replace(",F,", ",female,").replace(",M,", ",Male,"),
}


@pytest.mark.parametrize("style", RESAVED)
def test_files_as_people_save_them_give_the_clean_result(export, clean, style):
    for name in FILES:
        file = export.folder / name
        file.write_bytes(RESAVED[style](file.read_text()).encode())
    assert export.prepare().manifest == clean


def test_parquet_gives_the_clean_result(export, clean):
    for name in FILES:
        table = pd.read_csv(export.folder / name, dtype={"mrn": str})
        table[table.columns[0]] = table[table.columns[0]].astype("category")
        for column in table.filter(["icu_in", "icu_out", "born", "died", "charted", "taken"]):
            table[column] = pd.to_datetime(table[column])
        table.to_parquet((export.folder / name).with_suffix(".parquet"))
    export.edit("mapping.yaml", r"\.csv", ".parquet")
    assert export.prepare().manifest.fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("labs.csv", r"\n00", r"\n", "row 2, column mrn: '17' differs .* leading zeros"),
        ("stays.csv", "E02,0017", "E02,17", "row 3, column mrn: '17' differs from an earlier id"),
        ("stays.csv", "E02,", "e01,", "row 3, column encounter: 'e01' differs from an earlier id"),
        ("stays.csv", "0042", "NULL", "column mrn: 'NULL' is blank"),
        ("stays.csv", "0042", "1.23E+11", "a spreadsheet has rounded"),
        ("stays.csv", ",F,", ",2,", "column sex: '2' is not F, M"),
        ("stays.csv", "3,Surgical", '3,"Surgical', "row 4, column ward: .* opens a quote"),
        ("stays.csv", ",,8,", ",,high,", "row 3, column sofa: 'high' is not a number"),
        ("stays.csv", "2024-01-17 14", "2023-01-17 14", "row 2, .* before the stay's start"),
        ("stays.csv", "ward", "ward,SEX", "more than one column 'sex'"),
        ("vitals.csv", r"\nE02(.*),92", r"\n \nE02\1,<5", "row 6, column pulse: '<5' is not a"),
        ("vitals.csv", r",36\.7", ",36,7", "row 7: the header has 5 cells and this row 6"),
        ("vitals.csv", r"\nE", r"\nX", "No row of .*vitals.csv has"),
        ("vitals.csv", r"(:\d\d),", r"\1Z,", "vitals.csv has times with a time zone"),
        ("vitals.csv", r" \d\d:\d\d", "", "has no time of day"),
        ("mapping.yaml", ", unit: mmol/L", "", "Most readings of glucose are not numbers from 10"),
        ("mapping.yaml", "mmol/L", "mol", "'mol' is not a known unit of glucose"),
        ("mapping.yaml", "heart_rate", "heartrate", "nearest valid one is 'heart_rate'"),
        ("mapping.yaml", "heart_rate: pulse", "heart_rate: []", "the list is empty"),
        ("mapping.yaml", "name: GLU", "name: GLUC", "no test 'GLUC' for glucose"),
        ("mapping.yaml", "follow_up_ends.*", "", "derived labels need follow_up_ends"),
        ("mapping.yaml", "  death_date.*", "", "count_death needs death_time or death_date"),
        ("mapping.yaml", r"\[sofa\]", "[Died]", "would give the label away"),
        ("mapping.yaml", "version: 10", "version: 9", "'A41.9' is not one code of its ICD version"),
    ],
)
def test_a_fault_is_refused_with_its_cause(export, name, pattern, replacement, message):
    with pytest.raises(UserError, match=message):
        export.edit(name, pattern, replacement).prepare()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused(export, encoding):
    file = export.folder / "stays.csv"
    file.write_text(file.read_text().replace("Medical", "Médical"), encoding)
    with pytest.raises(UserError, match=r"stays\.csv.* is not UTF-8"):
        export.prepare()


def test_supplied_labels_are_taken_as_they_are(export):
    export.edit("stays.csv", "ward\n", "ward,bad\n").edit("stays.csv", "Medical", "Medical,yes")
    export.edit("stays.csv", "3,Surgical", "3,Surgical,").edit("stays.csv", "ical\n", "ical,0\n")
    export.edit("mapping.yaml", "labels: derived", "labels: supplied\nlabel_meaning: delirium")
    export.edit("mapping.yaml", "  sex: sex", "  label: bad")
    labels = [stay["label"] for stay in export.stays().values()]
    assert labels == [1, 1, None, 1, 0, 0, 1]
    manifest = export.prepare().manifest
    assert (manifest.label, manifest.unlabelled) == ("delirium", 1)


def test_stays_without_labels_can_be_prepared(export):
    stays = export.edit("mapping.yaml", "labels: derived", "labels: none").stays()
    assert "E08" in stays
    assert {stay["label"] for stay in stays.values()} == {None}


def test_a_death_on_the_day_of_discharge_is_not_taken_for_a_later_one(export):
    assert "E06" not in export.edit("stays.csv", "2024-04-23", "2024-04-24").stays()


def test_back_to_back_rows_are_a_transfer(export):
    stays = export.edit("stays.csv", "2024-01-28 22:10", "2024-01-17 14:00").stays()
    assert "E02" not in stays
    assert (stays["E01"]["label"], stays["E01"]["heart_rate"][-1]) == (0, 81)
    assert "ICD10:J189" in stays["E01"]["codes"]


def supplied(export, **labels):
    export.edit("stays.csv", "2024-01-28 22:10", "2024-01-17 14:05")
    settings = "labels: supplied\nlabel_meaning: delirium\ntransfer_minutes: 5"
    return export.map_column("label", 0, **labels).edit("mapping.yaml", "labels: derived", settings)


@pytest.mark.parametrize("first", ["", 1])
def test_a_transfer_is_one_stay_under_supplied_labels(export, first):
    stays = supplied(export, E01=first, E02=1).stays()
    assert (stays["E01"]["label"], stays["E01"]["heart_rate"][-1], "E02" in stays) == (1, 81, False)


def test_rival_labels_of_one_stay_are_refused_unless_rows_are_kept_apart(export):
    with pytest.raises(UserError, match="rows E01, E02 are one ICU stay"):
        supplied(export, E01=1).prepare()
    stays = export.edit("mapping.yaml", "minutes: 5", "minutes: never").stays()
    assert (stays["E01"]["label"], stays["E02"]["label"]) == (1, 0)


def test_stays_to_score_are_cut_as_those_to_train_on(export):
    trained = export.edit("stays.csv", "2024-01-28 22:10", "2024-01-17 14:00").stays()
    scored = export.edit("mapping.yaml", "labels: derived", "labels: none").stays()
    assert scored["E01"] == trained["E01"] | {"label": None}


def test_supplied_labels_refuse_the_users_own_clock_but_not_a_presets(export):
    assert supplied(export).prepare(cohort="lin2019").manifest.label == "delirium"
    with pytest.raises(UserError, match="clock cannot apply"):
        export.prepare(cohort=export.cohort("clock: hospital_discharge"))


@pytest.mark.parametrize(
    ("discharge", "death", "flag", "label"),
    [
        ("10:00", "10:00", None, 1),
        ("10:00", "21:00", None, 0),
        ("00:00", "21:00", None, 1),
        ("10:00", "10:20", "yes", 1),
        ("10:00", None, None, 1),
        ("10:00", None, "no", 0),
    ],
)
def test_a_death_on_the_day_of_hospital_discharge(export, discharge, death, flag, label):
    export.map_column("admission_id", 1)
    export.map_column("hospital_discharge", f"2024-03-08 {discharge}")
    if death:
        export.map_column("death_time", E04=f"2024-03-08 {death}")
    if flag:
        export.map_column("died_in_hospital", "no", E04=flag)
    stays = export.stays(cohort=export.cohort("horizon_days: Hospital_Stay"))
    assert stays["E04"]["label"] == label


def test_a_break_of_up_to_an_hour_is_a_move_and_is_counted(export):
    dataset = export.edit("stays.csv", "2024-01-28 22:10", "2024-01-17 15:00").prepare()
    assert dataset.read().select(["stay_id", "label"]).to_pylist()[:2] == [
        {"stay_id": "E01", "label": 0},
        {"stay_id": "E03", "label": 0},
    ]
    assert dataset.manifest.notes[0].endswith("moves between ICUs, not as returns: 1.")
    assert export.edit("stays.csv", "17 15:00", "17 15:01").stays()["E01"]["outcome"] == "return"
    assert "E02" not in export.edit("mapping.yaml", r"\Z", "transfer_minutes: 61").stays()


@pytest.mark.parametrize(("died", "outcome"), [("2024-01-20", "excluded"), ("2024-01-25", "death")])
def test_a_death_in_the_last_row_of_a_transfer_counts(export, died, outcome):
    row = f"E02,0017,2024-01-17 14:00,2024-01-20 09:00,1951-04-23,F,{died},8,Medical"
    stays = export.edit("stays.csv", "E02.*", row).stays()
    assert stays.get("E01", {"outcome": "excluded"})["outcome"] == outcome


def test_a_hospice_in_the_last_row_of_a_transfer_counts(export):
    export.edit("stays.csv", "2024-01-28 22:10", "2024-01-17 14:00")
    cohort = export.map_column("hospice", "no", E02="yes").cohort("exclude_hospice: true")
    assert set(export.stays(cohort=cohort)) == {"E03", "E04", "E05", "E07"}


@pytest.mark.parametrize(
    ("zone", "clock"),
    [
        *[("Australia/Sydney", "00:30"), ("+11:00", "00:30")],
        *[("America/Los_Angeles", "23:30"), ("-08:00", "23:30")],
    ],
)
def test_dates_are_days_of_the_hospitals_own_calendar(export, zone, clock):
    rows = [
        f"E90,90,2024-01-01 {clock},2024-01-03 {clock},1960-01-01,F,2024-01-03,1,Medical",
        f"E91,91,2024-01-01 {clock},2024-01-03 {clock},1960-01-01,F,2024-01-04,1,Medical",
        f"E92,92,2024-05-29 {clock},2024-05-31 {clock},1960-05-30,F,,1,Medical",
        f"E93,93,2024-05-29 {clock},2024-06-01 {clock},1960-01-01,F,,1,Medical",
    ]
    export.edit("stays.csv", r"\Z", "\n".join(rows))
    if "/" in zone:
        export.edit("mapping.yaml", "\nstays:", f"\ntimezone: {zone}\nstays:")
    else:
        for name in FILES[:3]:
            export.edit(name, r" \d\d:\d\d", rf"\g<0>{zone}")
    added = {id_: (s["outcome"], s["age"]) for id_, s in export.stays().items() if id_ >= "E90"}
    assert added == {"E91": ("death", 64), "E92": (None, 63)}


@pytest.mark.parametrize("blank", ["NA", "NULL", r"\\N"])
def test_a_spelt_out_blank_is_no_id_unit_or_code(export, clean, blank):
    export.edit("labs.csv", r"\n", f",{blank},{blank}\n")
    export.edit("labs.csv", "result,.*", "result,unit,stay")
    export.edit("mapping.yaml", "value: result", "value: result\n    unit: unit\n    stay_id: stay")
    export.edit("diagnoses.csv", r"\Z", f"E01,{blank}\n")
    assert export.prepare().manifest.fingerprint == clean.fingerprint


@pytest.mark.parametrize("day", ["1900-01-01", "0001-01-01", "9999-12-31"])
def test_a_placeholder_date_is_a_blank(export, day):
    export.edit("stays.csv", ",,", f",{day},").edit("stays.csv", "2024-01-17 14:00", f"{day} 23:59")
    stays = export.edit("mapping.yaml", "\nstays:", "\ntimezone: America/New_York\nstays:").stays()
    labels = {id_: stay["label"] for id_, stay in stays.items()}
    assert labels == {"E02": 0, "E03": 0, "E04": 1, "E05": 0, "E07": 0}


@pytest.mark.parametrize(("version", "code"), [("icd9", "I10"), ("icd10", "4019")])
def test_a_code_under_the_wrong_version_is_refused(export, version, code):
    cohort = export.cohort(f"exclude_diagnoses: {{{version}: [{code}]}}")
    with pytest.raises(UserError, match=f"{code} is not an {version} code"):
        export.prepare(cohort=cohort)


def test_the_number_given_to_a_text_is_in_the_unit_of_its_file(export):
    export.edit("labs.csv", r"9\.4", "HI")
    stays = export.edit("mapping.yaml", "mmol/L", "mmol/L, values: {HI: 33.3}").stays()
    assert stays["E01"]["glucose"][15] == pytest.approx(33.3 * 18.016)


def test_a_unit_column_converts_each_row(export):
    export.edit("labs.csv", r"\n", ",\n").edit("labs.csv", "result,", "result,unit")
    export.edit("labs.csv", "7.8,", "140,MG/DL")
    stays = export.edit("mapping.yaml", "value: result", "value: result\n    unit: unit").stays()
    assert [value for value in stays["E02"]["glucose"] if value] == [140]
    assert stays["E01"]["glucose"][15] == pytest.approx(9.4 * 18.016)
    with pytest.raises(UserError, match="row 5, column unit: 'cups' is not a unit of glucose"):
        export.edit("labs.csv", "MG/DL", "cups").prepare()


def test_texts_can_be_recoded_given_values_or_dropped(export):
    export.edit("stays.csv", ",F,", ",2,").edit("labs.csv", "142", "<5")
    export.edit("labs.csv", ",18", ",haemolysed")
    export.edit("mapping.yaml", "  sex: sex", "  sex: sex\n  recode: {sex: {2: F}}")
    crp = "crp: {name: CRP, values: {'<5': 2.5, 210.5: 200}}\n    drop_text_values: true"
    stays = export.edit("mapping.yaml", "crp: CRP", crp).stays()
    assert (stays["E01"]["sex"], stays["E01"]["crp"][15]) == ("F", 2.5)
    assert 200 in stays["E04"]["crp"]
    assert set(stays["E07"]["crp"]) == {None}


def test_rows_of_unknown_stays_are_counted(export):
    notes = export.edit("vitals.csv", "E05", "E55").prepare().manifest.notes
    assert notes == ("Rows of vitals.csv left out for want of a time or a known id: 2.",)


def test_a_cohort_applies_to_an_export(export):
    assert set(export.stays(cohort="rra")) == {"E01", "E04"}
