import pytest

from rra_ray import UserError
from rra_ray.data.cohort.load import load_cohort
from tests.data.made_up_mimic import Stay, at, build, by_stay, removed, tables

BYSTANDER = Stay(99, patient=99)


@pytest.fixture
def cohort_of(tmp_path):
    def cohort_of(*stays, version=3, cohort="all"):
        return build(tmp_path, tables(stays, version=version), version, cohort)

    return cohort_of


@pytest.fixture
def labels(cohort_of):
    return lambda *stays, **options: by_stay(cohort_of(*stays, **options), "label")


def test_an_age_shifted_to_300_is_capped_and_kept(cohort_of):
    dataset = cohort_of(Stay(1, facts={"dob": "1850-01-01 00:00:00"}), cohort="rra")
    assert by_stay(dataset, "age") == {1: 90}


def test_age_counts_completed_years(cohort_of):
    births = {1: "2132-01-01", 2: "2132-01-02"}
    stays = [Stay(id_, patient=id_, facts={"dob": dob}) for id_, dob in births.items()]
    assert by_stay(cohort_of(*stays, cohort="rra"), "age") == {1: 18}


def test_mimic4_age_moves_on_from_the_anchor_year(cohort_of):
    later, oldest = Stay(1, at(2300), at(2302)), Stay(2, patient=2, facts={"anchor_age": 91})
    assert by_stay(cohort_of(later, oldest, version=4), "age") == {1: 66, 2: 90}


def test_stays_are_ordered_by_time_not_id(labels):
    assert labels(Stay(9, at(1), at(3)), Stay(2, at(10), at(12))) == {9: 1, 2: 0}


def test_the_clock_starts_at_discharge(labels):
    assert labels(Stay(1, at(1), at(41)), Stay(2, at(51), at(53))) == {1: 1, 2: 0}


@pytest.mark.parametrize(("back", "label"), [(at(3), 1), (at(33), 1), (at(33, "00:01"), 0)])
def test_a_return_starts_within_0_to_720_hours_inclusive(labels, back, label):
    assert labels(Stay(1, at(1), at(3)), Stay(2, back, at(40)))[1] == label


def test_a_duplicated_row_is_one_stay(cohort_of):
    assert cohort_of(Stay(1), Stay(1)).read()["label"].to_pylist() == [0]


def test_an_icu_death_and_its_organ_donation_are_both_excluded(labels):
    death = Stay(1, at(1), at(3, "10:00"), facts={"deathtime": at(3, "10:00")})
    assert labels(death, Stay(2, at(3, "10:01"), at(4)), BYSTANDER) == {99: 0}


def test_a_donation_after_a_ward_death_is_no_return(cohort_of):
    dataset = cohort_of(Stay(1, facts={"deathtime": at(8)}), Stay(2, at(8, "00:01"), at(9)))
    assert by_stay(dataset, "outcome") == {1: "death"}


@pytest.mark.parametrize(("day", "label"), [(3, 1), (33, 1), (34, 0)])
def test_a_date_of_death_is_compared_by_calendar_day(labels, day, label):
    assert labels(Stay(1, facts={"dod": at(day)})) == {1: label}


def test_a_date_of_death_years_earlier_is_excluded_and_counted(cohort_of):
    dataset = cohort_of(Stay(1, facts={"dod": at(-900)}), BYSTANDER)
    assert by_stay(dataset, "label") == {99: 0}
    assert removed(dataset, "No date of death") == 1


def test_a_time_of_death_overrules_the_date(labels):
    assert labels(Stay(1, facts={"dod": at(33), "deathtime": at(33, "18:00")})) == {1: 0}


def test_a_death_in_an_admission_without_an_icu_stay_counts(tmp_path):
    frames = tables([Stay(1), Stay(2, at(9), at(12), facts={"deathtime": at(12)})])
    frames["icustays"] = frames["icustays"][:1]
    assert by_stay(build(tmp_path, frames), "outcome") == {1: "death"}


SPLIT = (Stay(1, admission=7), Stay(2, at(3, "15:00"), at(5), admission=7))


@pytest.mark.parametrize(
    ("back", "cohort", "joined"),
    [
        (at(3, "11:00"), {}, True),
        (at(3, "11:01"), {}, False),
        (at(4, "10:00"), {"merge_stays": True}, True),
        (at(4, "10:01"), {"merge_stays": True}, False),
        (at(3, "10:01"), {"merge_stays": False}, False),
    ],
)
def test_the_gap_that_is_a_move_in_mimic4(labels, back, cohort, joined):
    stays = (SPLIT[0], Stay(2, back, at(5), admission=7))
    expected = {1: 0} if joined else {1: 1, 2: 0}
    assert labels(*stays, version=4, cohort={"base": "all"} | cohort) == expected


def test_the_merge_stays_within_one_admission(labels):
    assert labels(Stay(1), Stay(2, at(3, "10:30"), at(5)), version=4) == {1: 1, 2: 0}


def test_the_merge_precedes_the_length_filter(labels):
    assert labels(*SPLIT, BYSTANDER, version=4, cohort="rra") == {99: 0}


def test_an_excluded_stay_still_counts_as_a_return(labels):
    no_diagnosis, no_end = Stay(2, at(9), at(11), codes=()), Stay(4, at(9), None, patient=3)
    assert labels(Stay(1), no_diagnosis, Stay(3, patient=3), no_end, cohort="rra") == {1: 1, 3: 1}


def test_the_limits_of_length_are_exclusive(labels):
    ends = [at(2), at(2, "00:01"), at(3, "23:59"), at(4)]
    stays = [Stay(id_, at(1), end, patient=id_) for id_, end in enumerate(ends, 1)]
    assert set(labels(*stays, cohort="rra")) == {2, 3}


def test_codes_keep_their_leading_zeros(cohort_of):
    assert by_stay(cohort_of(Stay(1, codes=("0042", "042"))), "codes") == {
        1: ["ICD9:0042", "ICD9:042"]
    }


def test_a_cohort_without_any_code_has_empty_lists(cohort_of):
    assert by_stay(cohort_of(Stay(1, codes=()), Stay(2, codes=("",))), "codes") == {1: [], 2: []}


def test_codes_are_read_with_their_version(labels):
    others = [("V270", 9), ("V270", 10), ("O9A21", 10), ("6790", 9), ("6800", 9), ("Z3A38", 10)]
    stays = [Stay(i, patient=i, codes=(("I10", 10), code)) for i, code in enumerate(others, 1)]
    assert set(labels(*stays, version=4, cohort="rra")) == {2, 5}


def test_lin2019_counts_from_hospital_discharge_to_the_next_admission(labels):
    first = Stay(1, facts={"dischtime": at(40)})
    second = Stay(2, at(80), at(82), facts={"admittime": at(65)})
    assert labels(first, second, cohort={"clock": "hospital_discharge"})[1] == 1
    assert labels(first, second)[1] == 0


def test_the_horizon_can_be_the_hospital_stay(labels):
    stays = Stay(1, admission=7), Stay(2, at(50), at(52), admission=7), Stay(3, at(55), at(57))
    assert labels(*stays, cohort={"horizon_days": "hospital_stay"}) == {1: 1, 2: 0, 3: 0}


@pytest.mark.parametrize(
    ("facts", "label"),
    [
        ({"dod": at(5)}, 0),
        ({"deathtime": at(5, "22:00")}, 1),
        ({"deathtime": at(6, "01:00")}, 1),
    ],
)
def test_a_hospital_death_is_one_that_the_admission_records(labels, facts, label):
    stay = Stay(1, facts={"dischtime": at(5, "09:00")} | facts)
    assert labels(stay, cohort={"horizon_days": "hospital_stay"}) == {1: label}


def test_a_death_in_a_new_admission_on_the_day_of_discharge_is_not_in_the_hospital_stay(labels):
    first = Stay(1, facts={"dischtime": at(5, "09:00")})
    second = Stay(2, at(5, "18:00"), at(5, "22:00"), facts={"deathtime": at(5, "22:00")})
    assert labels(first, second, cohort={"horizon_days": "hospital_stay"}) == {1: 0}


DEATH_FIELDS = [
    ("admissions", "deathtime", at(9, "09:00")),
    ("admissions", "hospital_expire_flag", 1),
    ("admissions", "discharge_location", "DEAD/EXPIRED"),
    ("admissions", "discharge_location", "DIED"),
    *(("patients", column, at(8)) for column in ("dod", "dod_hosp", "dod_ssn")),
]


@pytest.mark.parametrize("horizon", [30, "hospital_stay"])
@pytest.mark.parametrize(("table", "column", "cell"), DEATH_FIELDS)
def test_a_death_counts_from_any_one_field(tmp_path, horizon, table, column, cell):
    frames = tables([Stay(1, facts={"dischtime": at(9, "09:00")}), BYSTANDER])
    frames[table] = frames[table].assign(**{column: [cell, None]})
    dataset = build(tmp_path, frames, cohort={"horizon_days": horizon})
    assert by_stay(dataset, "outcome") == {1: "death", 99: None}


def test_an_untimed_death_as_the_icu_stay_ends_excludes_it(labels):
    assert labels(Stay(1, facts={"discharge_location": "DIED"}), BYSTANDER) == {99: 0}


def test_a_mark_of_death_is_void_if_the_patient_comes_back(labels):
    stays = [Stay(1, facts={"discharge_location": "DIED"}), Stay(2, at(100), at(102))]
    assert labels(*stays) == {1: 0, 2: 0}


def test_a_death_without_any_date_is_no_negative(tmp_path):
    frames = tables([Stay(1), BYSTANDER])
    frames["patients"] = frames["patients"].assign(expire_flag=[1, 0])
    assert by_stay(build(tmp_path, frames), "label") == {99: 0}


def test_newborns_are_left_out_and_counted(tmp_path):
    dataset = build(tmp_path, tables([Stay(1, facts={"admission_type": "NEWBORN"}), BYSTANDER]))
    assert by_stay(dataset, "label") == {99: 0}
    assert removed(dataset, "Not a newborn") == 1


@pytest.mark.parametrize(
    ("version", "era", "days"), [(3, {}, 90), (3, {"dbsource": "carevue"}, 1460), (4, {}, 365)]
)
def test_no_horizon_outruns_the_record_of_deaths(labels, version, era, days):
    stay = Stay(1, facts=era | {"dod": at(days)})
    assert labels(stay, version=version, cohort=era | {"horizon_days": days}) == {1: 1}
    with pytest.raises(UserError, match=f"deaths for only {days} days"):
        labels(stay, version=version, cohort=era | {"horizon_days": days + 1})


def test_an_overlooked_icd_version_is_noted(cohort_of):
    stays = Stay(1), Stay(2, patient=2, codes=(("I10", 10),))
    (note,) = cohort_of(*stays, version=4, cohort={"diagnoses": {"icd9": [401]}}).manifest.notes
    assert "lists no icd10 codes" in note


def test_a_blank_insurance_is_missing(cohort_of):
    assert by_stay(cohort_of(Stay(1, facts={"insurance": ""})), "insurance") == {1: None}


def test_death_can_be_left_out_of_the_label(cohort_of):
    dataset = cohort_of(Stay(1, facts={"dod": at(5)}), cohort={"count_death": False})
    assert by_stay(dataset, "label") == {1: 0}
    assert dataset.manifest.label == "ICU return within 30 days of ICU discharge"


def test_an_elective_return_does_not_count_but_a_bounce_back_within_it_does(labels):
    planned = {"admission": 7, "facts": {"admission_type": "ELECTIVE"}}
    stays = Stay(1), Stay(2, at(30), at(32), **planned), Stay(3, at(40), at(42), **planned)
    assert labels(*stays, cohort={"exclude_elective_returns": True}) == {1: 0, 2: 1, 3: 0}


def test_the_first_stay_is_the_first_of_all_not_of_those_kept(labels):
    stays = Stay(1, codes=()), Stay(2, at(90), at(92)), BYSTANDER
    assert labels(*stays, cohort={"base": "rra", "first_stay_only": True}) == {99: 0}


@pytest.mark.parametrize(
    ("version", "facts", "cohort"),
    [
        (3, {"discharge_location": "HOSPICE-HOME"}, {"exclude_hospice": True}),
        (3, {"dbsource": "carevue"}, {"dbsource": "MetaVision"}),
        (4, {"anchor_year_group": "2008 - 2010"}, {"anchor_year_group": ["2014-2016"]}),
        (4, {"anchor_age": 81}, {"max_age": 80}),
    ],
)
def test_a_filter_drops_its_stay(labels, version, facts, cohort):
    assert labels(Stay(1, facts=facts), BYSTANDER, version=version, cohort=cohort) == {99: 0}


def test_demographics_fall_into_fixed_groups(cohort_of):
    groups = {"BLACK/CAPE VERDEAN": "Black", "PORTUGUESE": "Other", "": "Unknown"}
    stays = [
        Stay(id_, patient=id_, facts={"ethnicity": text, "insurance": "No charge"})
        for id_, text in enumerate(groups, 1)
    ]
    table = cohort_of(*stays).read()
    assert table["ethnicity"].to_pylist() == list(groups.values())
    assert set(table["insurance"].to_pylist()) == {"Other"}


def test_mimic4_v1_refuses_a_label_of_death_after_discharge(tmp_path):
    frames = tables([Stay(1)], version=4)
    frames["admissions"] = frames["admissions"].rename(columns={"race": "ethnicity"})
    with pytest.raises(UserError, match="v1, which lacks deaths outside hospital"):
        build(tmp_path, frames, 4)
    assert build(tmp_path, frames, 4, {"count_death": False}).manifest.stays == 1


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        ("rar", "nearest valid one is 'rra'"),
        ({"min_agee": 18}, "nearest valid one is 'min_age'"),
        ({"min_age": 70, "max_age": 60}, "above max_age"),
        ({"diagnoses": {"icd9": ["679-630"]}}, "runs backwards"),
        ({"anchor_year_group": "2014 - 2016"}, "needs anchor_year_group"),
        ({"dbsource": "metavison"}, "nearest valid one is 'metavision'"),
        ({"merge_stays": False}, "already joined"),
        ({"horizon_days": "hospital_stay", "clock": "hospital_discharge"}, "clock cannot apply"),
        ({"min_age": 80}, r"No stay is left(.|\n)* 0  Aged 80 or over"),
    ],
)
def test_a_wrong_cohort_is_refused(cohort_of, cohort, message):
    with pytest.raises(UserError, match=message):
        cohort_of(Stay(1), cohort=cohort)


def test_only_an_unchanged_preset_is_named(cohort_of):
    assert cohort_of(Stay(1), cohort={"base": "rra"}).manifest.cohort == "rra"
    assert cohort_of(Stay(1), cohort={"base": "rra", "horizon_days": 7}).manifest.cohort is None


def test_a_code_in_a_file_needs_no_quotes_to_keep_its_zeros(tmp_path):
    file = tmp_path / "cohort.yaml"
    file.write_text("exclude_diagnoses: {icd9: [428.10, 250.00, 038.9]}")
    assert load_cohort(str(file), {}).exclude_diagnoses.icd9 == ("42810", "25000", "0389")
