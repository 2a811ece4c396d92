"""The clinical scores, against cases worked out from their definitions. All stays are made up."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from rra_ray import UserError, prepare
from rra_ray.data.scores import SCORES
from tests.data import made_up_events
from tests.data.made_up_events import row
from tests.data.made_up_mimic import by_stay
from tests.data.test_physionet2012 import write_set

chart, lab = partial(row, "chartevents"), partial(row, "labevents")
GAP = np.nan


def total(score, hours=48, **given):
    """A list ends at the window's end; a lone value is that of its last hour."""
    values = {"icu_hours": np.array([[float(given.pop("icu_hours", 30))]])}
    for name, own in given.items():
        if isinstance(own, str):
            values[name] = np.array([[own]], object)
        else:
            series = np.atleast_1d(own).astype(np.float32).astype(float)
            values[name] = np.pad(series, (hours - len(series), 0), constant_values=GAP)[None]
    return SCORES[score].points(values).sum(axis="columns").item()


@pytest.mark.parametrize(
    ("score", "name", "others", "points"),
    [
        ("swift", "admission_source", {}, {"emergency department": 0, "same hospital": 8}),
        ("swift", "admission_source", {}, {"other hospital": 8, "direct": 8}),
        ("swift", "icu_hours", {}, {47.9: 0, 48: 1, 240: 1, 240.1: 14}),
        ("swift", "pao2", {"fio2": 1}, {400: 0, 399: 5, 150: 5, 149: 10, 100: 10, 99: 13}),
        ("swift", "pao2", {"fio2": 0.4}, {160: 0, 60: 5, 40: 10}),
        ("swift", "gcs_total", {}, {15: 0, 14: 6, 11: 6, 10: 14, 8: 14, 7: 24, 3: 24}),
        ("swift", "paco2", {}, {45: 0, 45.1: 5}),
        ("sofa", "pao2", {"fio2": 1}, {400: 0, 399: 1, 300: 1, 299: 2, 199: 2, 99: 2}),
        ("sofa", "pao2", {"fio2": 1, "ventilated": 0}, {199: 2, 99: 2}),
        ("sofa", "pao2", {"fio2": 1, "ventilated": 1}, {200: 2, 199: 3, 100: 3, 99: 4}),
        ("sofa", "platelets", {}, {150: 0, 149: 1, 100: 1, 99: 2, 50: 2, 49: 3, 20: 3, 19: 4}),
        ("sofa", "bilirubin", {}, {1.1: 0, 1.2: 1, 1.9: 1, 2: 2, 5.9: 2, 6: 3, 11.9: 3, 12: 4}),
        ("sofa", "mean_bp", {}, {70: 0, 69.9: 1}),
        ("sofa", "dobutamine", {"mean_bp": 60}, {0: 1, 0.1: 2, 20: 2}),
        ("sofa", "dopamine", {}, {0: 0, 0.1: 2, 5: 2, 5.1: 3, 15: 3, 15.1: 4}),
        ("sofa", "epinephrine", {}, {0: 0, 0.01: 3, 0.1: 3, 0.11: 4}),
        ("sofa", "norepinephrine", {}, {0: 0, 0.01: 3, 0.1: 3, 0.11: 4}),
        ("sofa", "gcs_total", {}, {15: 0, 14: 1, 13: 1, 12: 2, 10: 2, 9: 3, 6: 3, 5: 4}),
        ("sofa", "creatinine", {}, {1.1: 0, 1.2: 1, 1.9: 1, 2: 2, 3.4: 2, 3.5: 3, 4.9: 3, 5: 4}),
        ("sofa", "urine", {"creatinine": 1.5}, {500: 1, 499: 3, 200: 3, 199: 4, GAP: 1}),
        ("news2", "respiratory_rate", {}, {8: 3, 9: 1, 11: 1, 12: 0, 20: 0, 21: 2, 24: 2, 25: 3}),
        ("news2", "respiratory_rate", {}, {8.4: 3, 8.5: 1, 20.4: 0, 20.5: 2}),
        ("news2", "oxygen_saturation", {}, {91: 3, 92: 2, 93: 2, 94: 1, 95: 1, 96: 0}),
        ("news2", "supplemental_oxygen", {}, {0: 0, 1: 2}),
        ("news2", "supplemental_oxygen", {"fio2": [0.5, GAP]}, {0: 0, GAP: 2}),
        ("news2", "fio2", {}, {0.21: 0, 0.24: 2}),
        ("news2", "ventilated", {"fio2": 0.21}, {0: 0, 1: 2}),
        ("news2", "systolic_bp", {}, {90: 3, 91: 2, 100: 2, 101: 1, 110: 1, 111: 0}),
        ("news2", "systolic_bp", {}, {219: 0, 220: 3}),
        ("news2", "heart_rate", {}, {40: 3, 41: 1, 50: 1, 51: 0, 90: 0, 91: 1, 110: 1, 111: 2}),
        ("news2", "heart_rate", {}, {130: 2, 131: 3}),
        ("news2", "gcs_total", {}, {15: 0, 14: 3}),
        ("news2", "temperature", {}, {35: 3, 35.1: 1, 36: 1, 36.1: 0, 38: 0, 38.1: 1, 39: 1}),
        ("news2", "temperature", {}, {39.1: 2, 38.04: 0, 38.05: 1}),
    ],
)
def test_every_boundary(score, name, others, points):
    assert {value: total(score, **{name: value}, **others) for value in points} == points


def test_the_sickest_patient_has_each_scores_maximum():
    worst = {"admission_source": "same hospital", "icu_hours": 300, "gcs_total": 3, "paco2": 70}
    worst |= {"pao2": 50, "fio2": 1, "ventilated": 1, "platelets": 5, "bilirubin": 20}
    worst |= {"mean_bp": 40, "norepinephrine": 1, "dopamine": 20, "creatinine": 6, "urine": 10}
    worst |= {"respiratory_rate": 5, "oxygen_saturation": 80, "systolic_bp": 60, "heart_rate": 30}
    assert [total(score, temperature=34, **worst) for score in SCORES] == [64, 24, 20]


def test_sofa_takes_the_worst_of_a_day_and_the_others_the_last_value():
    coma = [3, *[GAP] * 10, 12, *[GAP] * 11, 15, GAP]
    assert [total(score, gcs_total=coma) for score in SCORES] == [0, 2, 0]
    assert total("sofa", gcs_total=coma[:-1]) == 4
    assert total("swift", gcs_total=[3, *[GAP] * 47]) == 24


def test_a_blood_gas_takes_the_fio2_of_the_four_hours_before_it_or_else_air():
    assert total("swift", pao2=90, fio2=[1, *[GAP] * 4]) == 13
    assert total("swift", pao2=90, fio2=[1, *[GAP] * 5]) == 0
    assert total("swift", pao2=[80, GAP], fio2=1) == 5


def test_urine_counts_only_over_a_whole_day():
    assert total("sofa", urine=[400, *[15] * 24]) == 3
    assert total("sofa", urine=100, icu_hours=23.9) == 0
    assert total("sofa", urine=100, hours=12) == 0


@pytest.fixture
def build(tmp_path):
    return partial(made_up_events.build, tmp_path)


def test_scores_read_channels_that_were_not_chosen_and_are_no_inputs(build):
    rows = [chart(220045, 3, 120), lab(51265, 5, 90), lab(50912, 6, 2.5), lab(50912, 13, 9)]
    plain = build("mimic4", rows, channels="heart_rate")
    before, stays = plain.manifest, plain.read()
    dataset = build("mimic4", rows, channels="heart_rate", scores="SOFA, news2")
    assert (by_stay(dataset, "sofa"), by_stay(dataset, "news2")) == ({1: 4}, {1: 2})
    assert dataset.read().drop_columns(["sofa", "news2"]) == stays
    assert dataset.manifest.columns == before.columns
    assert "respiration 100.0%, liver 100.0%, coma scale 100.0%." in " ".join(
        dataset.manifest.notes
    )
    assert (before.format_version, dataset.manifest.format_version) == (1, 2)
    assert "scores" not in before.model_dump()

    manifest = build("mimic4", rows, channels="heart_rate", static="sofa").manifest
    assert (manifest.static[-1].name, list(manifest.scores)) == ("sofa", ["sofa"])


def test_a_stay_shorter_than_its_first_hours_is_scored_at_its_own_end(build):
    rows = [lab(51265, 5.5, 10), lab(51265, 6.5, 120), row("outputevents", 226559, 20, 300)]
    assert by_stay(build("mimic4", rows, window_hours=48, scores="sofa"), "sofa") == {1: 1 + 3}


def test_an_unknown_dose_scores_as_the_lowest(build):
    drip = partial(row, "infusionDrug")
    rows = [drip("Norepinephrine (ml/hr)", 2, 30), drip("Dopamine (ml/hr)", 2, 30, stay=2)]
    dataset = build("eicu", rows, hospitals=[1, 1, 1, 2], scores="sofa")
    assert by_stay(dataset, "sofa") == {1: 3, 2: 2, 3: 0, 4: 0}


def test_a_users_channel_in_another_unit_is_not_scored(build):
    own = {"unit": "umol/L", "normal": 10, "low": 0, "high": 900, "mimic": {"labevents": 50885}}
    with pytest.raises(UserError, match=r"liver \(bilirubin in mg/dL\)"):
        build("mimic4", [lab(50885, 1, 15)], scores="sofa", new_channels={"bilirubin": own})


def test_physionet_gives_the_scores_that_its_channels_allow(tmp_path):
    raw = write_set(tmp_path / "raw", "a")
    record = raw / "set-a/10.txt"
    record.write_text(record.read_text() + "40:00,Platelets,45\n46:00,FiO2,0.5\n")
    build = partial(prepare, "physionet2012", raw, out=tmp_path / "out")
    dataset = build(scores="sofa,news2", static="history")
    assert (by_stay(dataset, "sofa"), by_stay(dataset, "news2")) == ({10: 3, 11: 0}, {10: 3, 11: 0})
    assert "without dobutamine, dopamine" in dataset.manifest.scores["sofa"]
    assert by_stay(dataset, "unit_type") == {10: "medical", 11: None}
    with pytest.raises(UserError, match=r"nothing for: source \(admission_source\)\."):
        build(scores="swift")


def test_an_export_keeps_its_own_score_and_is_told_what_the_others_lack(export):
    dataset = export.prepare(scores="sofa")
    assert dataset.manifest.scores == {"sofa": "SOFA was supplied with the data."}
    assert dataset.read()["sofa"][0].as_py() == 6
    with pytest.raises(UserError, match=r"respiration \(respiratory_rate in /min\); saturation"):
        export.prepare(scores="news2")
    with pytest.raises(UserError, match=r"no clinical score 'news'.*news2"):
        export.prepare(scores="news")


def test_sofa_agrees_with_physionets_own_for_the_first_day(real_data, tmp_path):
    folder = real_data / "physionet2012"
    dataset = prepare("physionet2012", folder, out=tmp_path / "out", hours=24, scores="sofa")
    theirs = pd.read_csv(folder / "Outcomes-a.txt", index_col="RecordID")["SOFA"]
    assert theirs[theirs >= 0].corr(pd.Series(by_stay(dataset, "sofa"))) > 0.9


def test_swift_reads_an_exports_own_admission_source(export):
    export.edit("stays.csv", r"\A.*", r"\g<0>,Admission source")
    export.edit("stays.csv", r"(?m)^E\d\d.*", r"\g<0>,Same Hospital")
    export.edit("vitals.csv", r"\A.*", r"\g<0>,o2,co2,fraction,gcs")
    export.edit("vitals.csv", r"(?m)^E\d\d.*", r"\g<0>,90,40,0.3,14")
    export.edit("mapping.yaml", r"\[ward\]", "[ward, Admission source]")
    channels = ["pao2: o2", "paco2: co2", "fio2: fraction", "gcs_total: gcs", "temperature: temp"]
    export.edit("mapping.yaml", channels[-1], "\n      ".join(channels))
    assert export.stays(scores="swift")["E01"]["swift"] == 8 + 1 + 5 + 6
    with pytest.raises(UserError, match="Recode 'ed' to one of: direct, emergency department"):
        export.edit("stays.csv", "Same Hospital", "ED").prepare(scores="swift")
