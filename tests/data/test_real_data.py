"""The open databases, each against a plain calculation that shares no code with the product."""

import tarfile

import numpy as np
import pandas as pd
import pytest

from rra_ray import prepare
from tests.data.made_up_mimic import by_stay, removed


def test_the_mimic3_demo_gives_31_stays_and_11_positives(real_data, tmp_path):
    manifest = prepare("mimic3", real_data / "mimic3-demo", out=tmp_path).manifest
    assert (manifest.stays, manifest.positives, len(manifest.channels)) == (31, 11, 12)


def test_mimic3_heart_rates_match_a_pandas_pivot(real_data, tmp_path):
    folder = real_data / "mimic3-demo"
    stays = pd.read_csv(folder / "ICUSTAYS.csv.gz", parse_dates=["intime", "outtime"])
    columns = ["icustay_id", "itemid", "charttime", "storetime", "valuenum", "error"]
    rows = pd.read_csv(folder / "CHARTEVENTS.csv.gz", usecols=columns)
    rows = rows.query("itemid in (211, 220045) and error != 1 and 0 < valuenum < 300")
    rows = rows.merge(stays)
    rows = rows[pd.to_datetime(rows["storetime"]) <= rows["outtime"]]
    rows = rows.drop_duplicates(["icustay_id", "charttime", "valuenum"])
    rows["charttime"] = pd.to_datetime(rows["charttime"])
    rows["before"] = (rows["outtime"] - rows["charttime"]) // pd.Timedelta(hours=1)
    pivot = rows.query("charttime >= intime").pivot_table("valuenum", "icustay_id", "before")
    found = by_stay(prepare("mimic3", folder, out=tmp_path, cohort="all"), "heart_rate")
    expected = pivot.reindex(index=list(found), columns=range(47, -1, -1))
    assert expected.count().sum() > 3000
    np.testing.assert_allclose(np.array(list(found.values()), float), expected, rtol=1e-6)


def test_the_mimic4_demo_merges_four_stays(real_data, tmp_path):
    dataset = prepare("mimic4", real_data / "mimic4-demo", out=tmp_path)
    assert dataset.manifest.flow[0].stays == 140
    assert removed(dataset, "After merging") == 4
    assert dataset.manifest.coverage["gcs_total"].stays == dataset.manifest.stays


def test_eicu_returns_are_the_stays_that_the_database_calls_readmitted(real_data, tmp_path):
    dataset = prepare("eicu", real_data / "eicu-demo", out=tmp_path)
    units = pd.read_csv(real_data / "eicu-demo" / "patient.csv.gz", index_col="patientunitstayid")
    outcomes = pd.Series(by_stay(dataset, "outcome"))
    admission = units["patienthealthsystemstayid"]
    returned = set(admission[outcomes.index[outcomes == "return"]])
    readmitted = set(admission[units["unitstaytype"] == "readmit"])
    assert len(returned & readmitted) > 0.95 * len(returned)
    bookkeeping = {160310, 173545, 329249, 1717005, 2255362}
    after_bookkeeping = {158202, 281404, 1758666}
    within_an_hour = {259371, 2044304, 449292}
    no_known_start_or_end = {633168, 685640, 2074369}
    others = bookkeeping | after_bookkeeping | within_an_hour | no_known_start_or_end
    assert readmitted - returned == others
    died = units.loc[outcomes.index[outcomes == "death"], "hospitaldischargestatus"]
    assert set(died) == {"Expired"}
    assert dataset.manifest.coverage["heart_rate"].stays > 0.95 * dataset.manifest.stays


def test_physionet_matches_its_outcomes_and_a_record(real_data, tmp_path):
    archive = real_data / "physionet2012" / "set-a.tar.gz"
    dataset = prepare("physionet2012", archive, out=tmp_path, channels="all")
    manifest = dataset.manifest
    assert (manifest.stays, manifest.positives, len(manifest.channels)) == (4000, 554, 35)
    with tarfile.open(archive) as records:
        rows = pd.read_csv(records.extractfile("set-a/132539.txt")).query("Parameter == 'HR'")
    expected = rows.groupby(rows["Time"].str[:2].astype(int))["Value"].mean().reindex(range(48))
    found = np.array(by_stay(dataset, "heart_rate")[132539], float)
    assert found == pytest.approx(expected.to_numpy(), nan_ok=True)


def test_mortality_in_the_mimic3_demo_matches_a_join(real_data, tmp_path):
    folder = real_data / "mimic3-demo"
    stays = pd.read_csv(folder / "ICUSTAYS.csv.gz", parse_dates=["intime", "outtime"])
    admissions = pd.read_csv(folder / "ADMISSIONS.csv.gz", parse_dates=["deathtime"])
    stays = stays.merge(admissions, on="hadm_id").set_index("icustay_id")
    closes = stays["intime"] + pd.Timedelta(hours=24)
    expected = stays["hospital_expire_flag"][
        (stays["outtime"] > closes) & ~(stays["deathtime"] <= closes)
    ]
    on_a_ward_at_24_hours = 220671
    dataset = prepare("mimic3", folder, out=tmp_path, cohort="mortality", channels="glucose")
    assert by_stay(dataset, "label") == expected.drop(on_a_ward_at_24_hours).to_dict()
