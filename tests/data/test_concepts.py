"""Laboratory results and treatments, in made-up MIMIC and eICU tables."""

from functools import partial

import numpy as np
import pytest

from rra_ray import UserError, prepare
from rra_ray.data.channels import CHANNEL_SETS, CONCEPTS
from tests.data import made_up_events
from tests.data.made_up_events import STAY_HOURS, TABLES, hours, known_from, pattern, row

URINE = "flowsheet|Flowsheet Cell Labels|I&O|Output (ml)|Urine"
chart, mimic_lab, lab = (partial(row, table) for table in ("chartevents", "labevents", "lab"))
infusion, drip = partial(row, "inputevents"), partial(row, "infusionDrug")


@pytest.fixture
def build(tmp_path):
    return partial(made_up_events.build, tmp_path)


def random_rows(source, rng):
    """Some rows of every item of every concept, before, in and after any window."""
    for concept in CONCEPTS.values():
        listed = concept.eicu if source == "eicu" else concept.mimic
        for table in filter(listed.__contains__, TABLES[source]):
            for entry in listed[table]:
                for item in entry.items * 12:
                    hour = int(rng.integers(-4, STAY_HOURS + 6))
                    number = concept.normal * (1 if concept.discrete else rng.uniform(1, 1.05))
                    number = number / entry.scale if concept.hourly != "state" else rng.integers(3)
                    yield row(
                        table,
                        item.replace("*", ""),
                        hour,
                        str(rng.choice(list(entry.values))) if entry.values else number,
                        stay=int(rng.integers(1, 4)),
                        end=hour + int(rng.integers(1, 20)),
                        recorded=rng.choice([None, hour, hour + 1, hour + 9]),
                    )


@pytest.mark.parametrize(("window", "end"), [("first", 12), ("last", STAY_HOURS)])
@pytest.mark.parametrize("source", TABLES)
def test_deleting_all_that_was_recorded_after_the_window_changes_nothing(
    build, source, window, end
):
    rng = np.random.default_rng(end)
    rows = list(random_rows(source, rng))
    known = [
        # Nobody knew then when a treatment under way would end.
        cells | {"end": min(cells["end"], end + 0.5)}
        for cells in rows
        if known_from(cells) <= end
    ]
    assert len(known) < 0.9 * len(rows)
    # Neither the order of the rows nor their repetition may matter.
    rows = [rows[number] for number in rng.permutation(2 * len(rows)) % len(rows)]
    whole, cut = (
        build(source, kept, hospitals=[1, 1, 2], channels="all", window=window).manifest
        for kept in (rows, known)
    )
    assert whole.fingerprint == cut.fingerprint
    covered = [name for name, coverage in whole.coverage.items() if coverage.stays]
    assert len(covered) > 70


def test_an_item_of_one_table_does_not_end_that_of_another(build):
    rows = [row("inputevents_cv", 30120, 2, 0.5), infusion(221906, 2.25, 0.1, end=2.5)]
    alone, both = (
        hours(build("mimic3", kept, channels="norepinephrine"), "norepinephrine")
        for kept in (rows[:1], rows)
    )
    assert alone[3] == 0.5 and both == alone


def test_labs_and_treatments_are_alike_in_every_database(build):
    sets = "labs,treatments"
    first, *others = (build(source, [], channels=sets).manifest.channels for source in TABLES)
    assert others == [first, first]
    assert [c.name for c in first] == [*CHANNEL_SETS["labs"], *CHANNEL_SETS["treatments"]]


@pytest.mark.parametrize(
    ("source", "reading", "channel"),
    [
        ("mimic4", partial(mimic_lab, 50931), "glucose"),
        ("mimic3", partial(chart, 211), "heart_rate"),
        ("mimic4", partial(row, "outputevents", 226559), "urine"),
        ("eicu", partial(lab, "glucose"), "glucose"),
        ("eicu", partial(row, "nurseCharting", "Heart Rate"), "heart_rate"),
    ],
)
def test_a_reading_counts_at_its_own_time_if_it_was_reported_by_the_end(
    build, source, reading, channel
):
    rows = [reading(1, 91, recorded=12), reading(2, 92), reading(3, 93, recorded=12.1)]
    assert hours(build(source, rows, channels=channel), channel) == {1: 91, 2: 92}


def test_a_revised_result_is_the_latest_that_was_known(build):
    rows = [
        lab("sodium", 1, value, recorded=hour) for hour, value in {2: 120, 5: 135, 13: 150}.items()
    ]
    rows += [lab("sodium", 3, 140, recorded=3), lab("sodium", 3, None, recorded=4)]
    assert hours(build("eicu", rows, channels="sodium"), "sodium") == {1: 135}


def test_a_charted_copy_of_a_result_counts_once_even_an_hour_late(build):
    rows = [mimic_lab(50931, 2.5, 100), chart(220621, 3.5, 100), chart(225664, 3.7, 160)]
    rows += [mimic_lab(50931, -0.5, 90), chart(220621, 0.5, 90), chart(811, 7, 100)]
    rows += [mimic_lab(50820, 4, 7.3), chart(223830, 5, 7.3)]
    dataset = build("mimic3", rows, channels="glucose,ph")
    assert hours(dataset, "glucose") == {2: 100, 3: 160, 7: 100}
    assert hours(dataset, "ph") == {4: 7.3}


def test_items_arrive_in_their_channels_units(build):
    rows = [chart(item, hour, 36 + hour) for hour, item in enumerate([226329, 227632, 227634, 677])]
    rows += [mimic_lab(50889, 1, 8, mark="MG/DL"), mimic_lab(50889, 2, 80, mark="mg/L")]
    dataset = build("mimic3", [*rows, mimic_lab(50816, 1, 40)], channels="temperature,fio2,crp")
    assert hours(dataset, "crp") == {1: 80, 2: 80}
    assert hours(dataset, "temperature") == {0: 36, 1: 37, 2: 38, 3: 39}
    assert hours(dataset, "fio2") == {1: 0.4}
    nurse = partial(row, "nurseCharting")
    rows = [
        *(nurse("Temperature (F)", 1, 100.4), nurse("Temperature (F)", 2, 98.1)),
        *(nurse("Temperature (C)", 2, 36.7), nurse("Bedside Glucose", 1, 140)),
        *(row("respiratoryCharting", "FiO2", 1, "40%"), lab("Base Deficit", 1, 3)),
        lab("magnesium", 1, 2, mark="meq/L"),
        *(lab("CRP", 1, 8, mark="mg/dL"), lab("CRP", 2, 800, mark="mg/L")),
        *(lab("ionized calcium", 1, 4.008), lab("ionized calcium", 2, 1.2)),
    ]
    expected = {
        "temperature": {1: 38, 2: 36.7},
        "glucose": {1: 140},
        "fio2": {1: 0.4},
        "magnesium": {1: 2.43},
        "base_excess": {1: -3},
        "crp": {1: 80, 2: 80},
        "ionized_calcium": {1: 1, 2: 1.2},
    }
    dataset = build("eicu", rows, channels=list(expected))
    assert {channel: hours(dataset, channel) for channel in expected} == expected


def test_a_venous_gas_is_no_pao2(build):
    rows = [mimic_lab(50821, hour, value) for hour, value in {1: 40, 2: 90, 3: 95}.items()]
    rows += [mimic_lab(52033, 1, "VEN."), mimic_lab(52033, 2, "ART.")]
    assert hours(build("mimic4", rows, channels="pao2"), "pao2") == {2: 90, 3: 95}


def test_urine_is_the_hours_sum_less_the_irrigant(build):
    output = partial(row, "outputevents")
    rows = [output(226564, 1, 50), output(226565, 1, 50), output(226559, 1.5, 20)]
    rows += [output(227488, 3, 3000), output(227489, 3.5, 3100), output(226559, 3.5, 4e6)]
    rows += [output(227510, 5, 30), output(40055, 6, 70, mark=1), output(40055, 7, 0)]
    assert hours(build("mimic3", rows, channels="urine"), "urine") == {1: 120, 3: 100, 7: 0}
    fluid = partial(row, "intakeOutput")
    rows = [fluid(URINE, 1, 50), fluid(f"{URINE} Catheter", 1, 50), fluid(f"{URINE} Count", 1, 1)]
    assert hours(build("eicu", rows, channels="urine"), "urine") == {1: 100}


def test_an_infusion_marks_the_hours_that_it_overlaps(build):
    rows = [infusion(221906, -5, 0.1, end=2), infusion(221906, 1.5, 0.3, end=3.5)]
    rows += [infusion(222315, 5, 2, end=9, mark="Rewritten"), infusion(221653, 5, 2, end=9)]
    rows += [infusion(221749, 11.5, 1, end=40)]
    dataset = build("mimic3", rows, channels="vasopressor,norepinephrine")
    assert pattern(dataset, "vasopressor") == "111100000001"
    assert list(hours(dataset, "norepinephrine").values())[:5] == [0.1, 0.3, 0.3, 0.3, 0]


@pytest.mark.parametrize("source", ["mimic3", "mimic4"])
def test_a_treatment_counts_though_its_row_is_stored_only_when_it_ends(build, source):
    procedure = partial(row, "procedureevents")
    rows = [procedure(225792, 2, end=20, recorded=20), procedure(225441, 8, end=11, recorded=13)]
    rows += [infusion(221906, 10, 0.1, end=14, recorded=14), infusion(221906, 13, 1, end=14)]
    dataset = build(source, rows, channels="treatments,norepinephrine")
    assert pattern(dataset, "ventilated") == "001111111111"
    assert pattern(dataset, "dialysis") == "000000001110"
    assert pattern(dataset, "vasopressor") == "000000000011"
    assert hours(dataset, "norepinephrine")[11] == 0.1


def test_a_charted_drug_runs_until_it_stops_whatever_the_others_do(build):
    carevue = partial(row, "inputevents_cv")
    rows = [carevue(30120, 1, 0.1), carevue(30051, 1.5, 0), carevue(30120, 5, None)]
    rows += [carevue(30128, 7, 1), carevue(30128, 7.5, None, mark="Stopped")]
    assert pattern(build("mimic3", rows, channels="vasopressor"), "vasopressor") == "011000010000"


def test_ventilation_lasts_eight_hours_from_a_setting_unless_something_ends_it(build):
    rows = [chart(720, -6, "Assist Control"), chart(720, 5, "CPAP+PS"), chart(467, 7, "Face Tent")]
    rows += [chart(223849, 9, "CPAP/PSV"), chart(226732, 9, "Bipap mask ")]
    rows += [row("procedureevents", 225792, 1, end=4, stay=2), chart(224684, 3, 500, stay=2)]
    rows += [row("procedureevents", 225794, 6, end=9, stay=2)]
    dataset = build("mimic3", rows, hospitals=[1, 1], channels="ventilated")
    assert pattern(dataset, "ventilated") == "110001100000"
    assert pattern(dataset, "ventilated", 2) == "011100000000"


@pytest.mark.parametrize(
    ("window", "expected"), [("first", "0" * 28 + "10.."), ("last", ".." + "0" * 28 + "10")]
)
def test_a_treatment_is_missing_outside_the_stay(build, window, expected):
    rows = [row("procedureevents", 225802, 28, end=29)]
    dataset = build("mimic4", rows, channels="dialysis", window=window, window_hours=32)
    assert pattern(dataset, "dialysis") == expected


def test_a_vasopressor_is_missing_where_a_hospital_records_no_infusions(build):
    rows = [drip("Norepinephrine (ml/hr)", 1, 9), drip("Norepinephrine (ml/hr)", 3, 0)]
    rows += [drip("Norepinephrine (mcg/kg/min)", 10, 0.2), drip("Insulin (units/hr)", 1, stay=3)]
    # Only its own later infusion would show that the fifth stay's hospital records any.
    rows += [drip("Dopamine (ml/hr)", 20, stay=5)]
    dataset = build("eicu", rows, [1, 2, 3, 3, 4], channels="vasopressor,norepinephrine")
    found = [pattern(dataset, "vasopressor", stay) for stay in range(1, 6)]
    assert found == ["011000000011", "." * 12, "0" * 12, "0" * 12, "." * 12]
    assert hours(dataset, "norepinephrine") == dict.fromkeys([0, *range(3, 10)], 0) | {
        10: 0.2,
        11: 0.2,
    }


def test_eicu_treatments_leave_out_masks_and_catheters(build):
    ventilation = "pulmonary|ventilation and oxygenation|mechanical ventilation"
    strings = {
        1: ventilation,
        3: f"{ventilation}|non-invasive ventilation",
        4: "renal|dialysis|insertion of venous catheter for hemodialysis",
        6: "renal|dialysis|hemodialysis|emergent",
    }
    rows = [row("treatment", text, hour) for hour, text in strings.items()]
    dataset = build("eicu", rows, channels="treatments")
    assert pattern(dataset, "ventilated") == "011000000000"
    assert pattern(dataset, "dialysis") == "000000111100"


def test_an_untreated_stay_is_still_unmeasured(build):
    rows = [chart(223835, 1, 40)]
    dataset = build("mimic4", rows, [1, 1], channels="treatments", exclude_unmeasured=True)
    assert dataset.manifest.stays == 1
    assert build("mimic4", rows, [1, 1], channels="treatments").manifest.unmeasured == 1


def test_a_note_names_an_absent_table_that_only_a_score_reads(build):
    notes = build("eicu", [], without=["respiratoryCharting"], scores="swift").manifest.notes
    assert "There is no respiratoryCharting table, so its readings of fio2 are left out." in notes


@pytest.mark.parametrize(
    ("source", "table", "channel"),
    [("mimic3", "inputevents_cv", "vasopressor"), ("eicu", "respiratoryCharting", "ventilated")],
)
def test_a_missing_table_is_named_and_only_all_does_without(
    build, tmp_path, source, table, channel
):
    with pytest.raises(UserError, match=f"no table {table}, needed for {channel}:"):
        build(source, [], without=[table], channels="treatments")
    assert not (tmp_path / "dataset").exists()
    manifest = build(source, [], without=[table], channels="all").manifest
    assert channel not in manifest.coverage
    assert "fio2" in manifest.coverage
    assert any(table in note and channel in note for note in manifest.notes)


FERRITIN = {"unit": "µg/L", "normal": 100, "low": 0, "high": 5000}
SOURCES = {"mimic": {"LABEVENTS": 50924}, "eicu": {"lab": ["Ferritin"]}}


@pytest.mark.parametrize("name", ["ferritin", "crp"])
@pytest.mark.parametrize("source", ["mimic4", "eicu"])
def test_a_cohort_file_declares_a_channel_even_of_a_built_in_name(build, source, name):
    rows = [mimic_lab(50924, 1, 900), lab("ferritin", 1, 900), mimic_lab(50889, 2), lab("CRP", 2)]
    dataset = build(source, rows, channels="heart_rate", new_channels={name: FERRITIN | SOURCES})
    assert hours(dataset, name) == {1: 900}
    assert dataset.manifest.channels[-1].unit == "µg/L"


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("heart_rate", {}, "'heart_rate' needs an unused name"),
        ("age", {}, "'age' needs an unused name"),
        ("ferritin", {"mimic": {}}, "lists no items of this source"),
        ("ferritin", {"mimic": {"labevent": 50924}}, "table 'labevent'.*labevents"),
        ("ferritin", {"mimic": {"labevents": 5092}}, "has no '5092' for ferritin"),
        ("ferritin", {"high": 200}, "Most readings of ferritin"),
        ("ferritin", {"mimic": {"labevents": {"items": 50924, "lasts": 4}}}, "hourly: state"),
    ],
)
def test_a_wrongly_declared_channel_is_refused(build, name, change, message):
    with pytest.raises(UserError, match=message):
        build(
            "mimic4", [mimic_lab(50924, 1, 900)], new_channels={name: FERRITIN | SOURCES | change}
        )


def test_a_users_column_replaces_the_channel_of_its_name(build, tmp_path):
    build("mimic4", [mimic_lab(50983, 1, 140)])
    (tmp_path / "own.csv").write_text("stay_id,CRP\n1,12\n")
    options = {"cohort": tmp_path / "cohort.yaml", "extra": tmp_path / "own.csv"}
    dataset = prepare(
        "mimic4",
        tmp_path / "raw",
        out=tmp_path / "own",
        channels="labs",
        covariates=["crp"],
        **options,
    )
    assert dataset.read()["crp"].to_pylist() == [12]
    assert hours(dataset, "sodium") == {1: 140}


def test_an_exports_own_channel_keeps_its_unit_under_a_built_in_name(export):
    export.edit("mapping.yaml", "crp: CRP", "creatinine: {name: CRP, unit: umol/L}")
    export.edit("mapping.yaml", "crp: {unit: mg/L", "creatinine: {unit: umol/L")
    own = export.prepare()
    assert own.manifest.channels[-1].unit == "umol/L"
    assert np.nanmax(np.array(own.read()["creatinine"].to_pylist(), float)) > 40
