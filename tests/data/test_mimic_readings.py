import pytest
import torch

from tests.data.made_up_mimic import HEART_RATE, Stay, at, build, by_stay, chart, removed, tables

LAST_HOUR = at(3, "09:30")
EYE, MOTOR, VERBAL = 220739, 223901, 223900


@pytest.fixture
def last_hour(tmp_path):
    def last_hour(channel, *charts, labs=()):
        dataset = build(tmp_path, tables([Stay(1)], charts, labs), channels=channel)
        return by_stay(dataset, channel)[1][-1]

    return last_hour


def test_rows_marked_as_errors_are_dropped_and_blank_marks_are_not(last_hour):
    marks = {80: None, 90: 0, 200: 1}
    rows = [chart(HEART_RATE, LAST_HOUR, rate, error=mark) for rate, mark in marks.items()]
    assert last_hour("heart_rate", *rows) == 85


@pytest.mark.parametrize("flush_denormal", [True, False])
def test_implausible_values_are_dropped_and_counted(tmp_path, flush_denormal):
    torch.set_flush_denormal(flush_denormal)  # As training in the same process does.
    rows = [chart(HEART_RATE, LAST_HOUR, rate) for rate in (80, 10_000_000, 0, 300)]
    dataset = build(tmp_path, tables([Stay(1)], rows))
    assert by_stay(dataset, "heart_rate")[1][-1] == 80
    assert dataset.manifest.coverage["heart_rate"].implausible == 3


@pytest.mark.parametrize(
    ("channel", "item", "number", "text", "expected"),
    [
        ("temperature", 223762, 98.6, None, 37),
        ("temperature", 223761, 37.0, None, 37),
        ("fio2", 223835, 21, None, 0.21),
        ("height", 226707, 70, None, 177.8),
        ("weight", 226531, 200, None, 90.7184),
        ("gcs_eye", EYE, 1, "None", 1),
        ("gcs_eye", EYE, None, "None", 1),
        ("gcs_eye", EYE, 2.5, None, None),
        ("capillary_refill", 223951, None, "Abnormal >3 Seconds", 1),
        ("capillary_refill", 3348, None, "Brisk", 0),
    ],
)
def test_a_reading_arrives_in_clinical_units(last_hour, channel, item, number, text, expected):
    assert last_hour(channel, chart(item, LAST_HOUR, number, text=text)) == pytest.approx(expected)


def test_the_gcs_total_is_summed_only_from_all_three_parts(last_hour):
    parts = [chart(EYE, LAST_HOUR, 1), chart(MOTOR, LAST_HOUR, 1)]
    intubated = chart(VERBAL, LAST_HOUR, text="No Response-ETT")
    assert last_hour("gcs_total", *parts, intubated) == 3
    assert last_hour("gcs_total", *parts) is None
    assert last_hour("gcs_total", *parts, intubated, chart(198, LAST_HOUR, 4)) == 4


@pytest.mark.parametrize(("scores", "mode"), [((2, 2, 4), 2), ((4, 3), 3), ((3, 4, 4, 3, 1), 3)])
def test_a_discrete_hour_takes_the_mode_and_the_latest_of_a_tie(last_hour, scores, mode):
    rows = [chart(EYE, at(3, f"09:1{minute}"), score) for minute, score in enumerate(scores)]
    assert last_hour("gcs_eye", *rows) == mode


def test_one_glucose_charted_three_times_counts_once(last_hour):
    charts = [chart(811, LAST_HOUR, 100), chart(1529, LAST_HOUR, 100.001)]
    labs = [chart(50931, LAST_HOUR, 100), chart(50931, at(3, "09:45"), 200)]
    assert last_hour("glucose", *charts, labs=labs) == 150


def test_a_row_without_a_stay_id_is_matched_by_patient_and_time(last_hour):
    stranger = chart(HEART_RATE, LAST_HOUR, 50, stay=None, patient=2)
    rows = [chart(HEART_RATE, LAST_HOUR, 70, stay=None), chart(HEART_RATE, LAST_HOUR, 80), stranger]
    assert last_hour("heart_rate", *rows) == 75


def measured(hours):
    return {hour: value for hour, value in enumerate(hours) if value is not None}


@pytest.mark.parametrize(
    ("window", "expected"), [("last", {0: 63, 46: 65, 47: 66}), ("first", {0: 61, 2: 62.5})]
)
def test_hours_count_from_the_anchor_not_the_clock(tmp_path, window, expected):
    stay = Stay(1, at(1, "08:20"), at(3, "10:20"))
    clocks = [(1, "08:19"), (1, "08:20"), (1, "10:20"), (1, "10:21"), (3, "10:21")]
    clocks += [(3, "09:20"), (3, "10:20")]
    rows = [chart(HEART_RATE, at(*clock), 60 + number) for number, clock in enumerate(clocks)]
    dataset = build(tmp_path, tables([stay], rows), cohort={"window": window})
    assert measured(by_stay(dataset, "heart_rate")[1]) == expected


def test_hours_before_admission_stay_empty(tmp_path):
    labs = [chart(50931, at(1, "23:00"), 90), chart(50931, at(2, "00:30"), 120)]
    dataset = build(tmp_path, tables([Stay(1, at(2), at(3))], labs=labs))
    assert measured(by_stay(dataset, "glucose")[1]) == {24: 120}


def test_a_merged_stay_has_the_readings_of_both_parts(tmp_path):
    stays = [Stay(1, admission=7), Stay(2, at(3, "11:00"), at(4), admission=7)]
    rows = [chart(HEART_RATE, at(3, "09:30"), 70), chart(HEART_RATE, at(3, "23:30"), 90, stay=2)]
    dataset = build(tmp_path, tables(stays, rows, version=4), 4)
    assert measured(by_stay(dataset, "heart_rate")[1]) == {33: 70, 47: 90}


def test_a_stay_without_readings_is_kept_and_counted_unless_excluded(tmp_path):
    frames = tables([Stay(1, patient=5), Stay(2)], [chart(HEART_RATE, LAST_HOUR, 80, stay=2)])
    kept = build(tmp_path, frames).manifest
    assert (kept.stays, kept.unmeasured) == (2, 1)
    lin = build(tmp_path, frames, cohort="lin2019")
    assert removed(lin, "With a measurement") == 1
    assert by_stay(lin, "heart_rate")[2][-1] == 80
    assert len(lin.manifest.channels) == 17
