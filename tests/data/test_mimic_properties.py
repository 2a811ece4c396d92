from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data.made_up_mimic import HEART_RATE, Stay, at, build, by_stay, chart, tables

few = settings(max_examples=6)
versions = st.sampled_from([3, 4])
VALUES = {HEART_RATE: st.floats(40, 180), 220739: st.integers(1, 4), 807: st.integers(0, 400)}


def hours(count):
    return pd.Timedelta(hours=count)


@st.composite
def wards(draw):
    stays, charts = [], []
    for patient in range(1, draw(st.integers(1, 4)) + 1):
        start, admission = at(10), patient * 100
        for _ in range(draw(st.integers(1, 3))):
            length = draw(st.integers(1, 80))
            admission += draw(st.booleans())
            stay = Stay(len(stays) + 1, start, start + hours(length), patient, admission)
            stays.append(stay)
            for item in draw(st.lists(st.sampled_from(list(VALUES)), max_size=8)):
                time = stay.outtime - hours(draw(st.integers(0, 8)) / 4)
                named = stay.id if draw(st.booleans()) else None
                charts.append(chart(item, time, draw(VALUES[item]), stay=named, patient=patient))
            start = stay.outtime + hours(draw(st.sampled_from([3, 30, 720, 721])))
    return stays, charts


def fingerprint(frames, version):
    with TemporaryDirectory() as folder:
        return build(Path(folder), frames, version).manifest.fingerprint


@few
@given(wards(), versions, st.integers(0, 99))
def test_row_order_and_duplicate_rows_change_nothing(ward, version, seed):
    frames = tables(*ward, version=version)
    jumbled = {
        name: pd.concat([table, table.sample(frac=0.5, random_state=seed)]).sample(
            frac=1, random_state=seed
        )
        for name, table in frames.items()
    }
    assert fingerprint(jumbled, version) == fingerprint(frames, version)


@few
@given(wards(), st.integers(-20_000, 20_000), st.integers(0, 1439))
def test_shifting_one_patients_dates_changes_nothing(ward, days, minutes):
    def shifted(shift):
        # The birth moves too. Far from a birthday, leap days cannot change the completed years.
        stays = [
            replace(
                stay,
                intime=stay.intime + shift,
                outtime=stay.outtime + shift,
                facts={"dob": at(10 - 22_100) + shift},
            )
            if stay.patient == 1
            else stay
            for stay in ward[0]
        ]
        charts = [
            row | {"charttime": row["charttime"] + shift * int(row["subject_id"] == 1)}
            for row in ward[1]
        ]
        return fingerprint(tables(stays, charts), 3)

    assert shifted(pd.Timedelta(days=days, minutes=minutes)) == shifted(hours(0))


@few
@given(wards(), st.integers(1, 3 * 3600 - 1))
def test_no_measurement_after_the_window_changes_any_input(ward, seconds):
    stays, charts = ward
    late = [
        chart(item, stay.outtime + pd.Timedelta(seconds=seconds), 99, patient=stay.patient)
        | {"stay_id": named}
        for stay in stays
        for item, named in ((HEART_RATE, stay.id), (HEART_RATE, None), (50931, None))
    ]
    assert fingerprint(tables(stays, charts + late, late), 3) == fingerprint(tables(*ward), 3)


@few
@given(wards())
def test_labels_match_a_search_over_all_pairs(ward):
    stays, _ = ward
    expected = {
        stay.id: any(
            other.patient == stay.patient and hours(0) <= other.intime - stay.outtime <= hours(720)
            for other in stays
        )
        for stay in stays
    }
    with TemporaryDirectory() as folder:
        assert by_stay(build(Path(folder), tables(stays)), "label") == expected


def test_no_patient_is_in_both_splits_or_moves_with_the_cohort(tmp_path):
    stays = [
        Stay(n + 1, at(n % 3 * 50), at(n % 3 * 50 + 1 + n % 2), patient=n // 3) for n in range(600)
    ]
    splits = pd.concat(
        build(tmp_path, tables(stays), cohort=cohort, hours=window).read().to_pandas()
        for cohort, window in (("all", 48), ("rra", 12))
    ).groupby("patient_id")["split"]
    assert splits.nunique().max() == 1
    assert 0.04 < (splits.first() == "test").mean() < 0.17
