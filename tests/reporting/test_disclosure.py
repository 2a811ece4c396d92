"""Solving for small cells from what a report prints, as a reader could who knows every overlap."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, milp

import rra_ray
from rra_ray.analysis.attributes import groupings, numbers, outcome_kinds
from rra_ray.data.draft import Part
from rra_ray.data.sources import simulated
from rra_ray.reporting.disclosure import audited_counts
from rra_ray.reporting.material import gather
from rra_ray.reporting.model import scored_sets
from rra_ray.stats.evidence import Stays
from tests.commands.building import LOGISTIC, build_study


def small_cell(counted):
    """The size of a set of 1 to 10 stays that is a combination of the `counted` sets, or None."""
    stays = sorted(set().union(*counted))
    members = np.array([pd.Index(stays).isin(own) for own in counted], float).T
    for first, second in combinations(members.T, 2):
        if 0 < (apart := np.sum(first != second)) < 11:
            return apart
    cells, sizes = np.unique(members, axis=0, return_counts=True)
    # The unknowns: whether each cell is in the set, then a weight for each count.
    size = np.append(sizes, np.zeros(len(counted)))
    combined = LinearConstraint(np.hstack([-np.eye(len(cells)), cells]), 0, 0)
    found = milp(
        0 * size,
        integrality=size > 0,
        bounds=(np.where(size, 0, -np.inf), np.where(size, size < 11, np.inf)),
        constraints=[combined, LinearConstraint(size, 1, 10)],
    )
    assert found.status in (0, 2), "solved, or shown to be impossible"
    return round(size @ found.x) if found.success else None


def test_the_solver_finds_a_cell_that_takes_three_counts():
    assert small_cell([range(20), range(20, 40), range(43)]) == 3
    assert small_cell([range(20), range(20, 40), range(51)]) is None


def table(study, name):
    file = study.path / "report/tables" / f"{name}.csv"
    return pd.read_csv(file, dtype={"Group": str}) if file.exists() else pd.DataFrame()


def members(values, name, named):
    return np.asarray(values == name if name in set(values) else ~values.isin(named))


def printed_counts(study):
    """The sets of stays whose size can be read, each checked against the printed figure."""
    material, counted = gather(study), []
    methods = (study.path / "report/methods.txt").read_text()
    for scored in scored_sets(material, material.card):
        frame, name = scored.findings.stays.frame, scored.findings.name
        positive, flagged = frame["label"].to_numpy() == 1, scored.risks >= material.card.threshold
        values = {by.capitalize(): groups for by, groups in groupings(frame).items()}
        everyone = np.ones(len(frame), bool)

        def read(chosen, figure, frame=frame):
            if pd.notna(figure):
                assert chosen.sum() == round(figure)
                counted.append(frozenset(frame["stay_id"][chosen]))

        assert f"({len(frame):,} stays, " in methods
        read(everyone, len(frame))
        if f"({len(frame):,} stays, {positive.sum():,} positive)" in methods:
            read(positive, positive.sum())
        rows = table(study, f"characteristics-{name.replace('validation', 'development')}")
        for row in rows.to_dict("records"):
            if (by := row["Characteristic"]) in values:
                group = members(values[by], row["Group"], rows["Group"][rows.iloc[:, 0] == by])
                for column, chosen in (("Positive", positive), ("Negative", ~positive)):
                    read(group & chosen, int(row[column].split()[0].replace(",", "")))
        rates = []
        for row in (rows := table(study, f"subgroups-{name}")).itertuples():
            group = members(values[row.By], row.Group, rows["Group"][rows["By"] == row.By])
            read(group, row.Stays)
            read(group & positive, row.Positive)
            rates += [(group, positive, row.Sensitivity), (group, ~positive, 1 - row.Specificity)]
        for row in (rows := table(study, f"outcomes-{name}")).itertuples():
            group = members(outcome_kinds(frame), row.Outcome, rows["Outcome"])
            read(group & positive, row.Positive)
            rates.append((group, positive, row.Sensitivity))
        for group, chosen, rate in rates:
            read(group & chosen & flagged, rate * np.sum(group & chosen))
            if pd.notna(rate):
                read(chosen & flagged, np.sum(chosen & flagged))
    return list(set(counted))


def ward_for_women_and_one_man(stays):
    stays["unit"] = np.where(stays["sex"] == "F", "women's", "men's")
    stays.loc[stays.query("sex == 'M' and label == 1").index[0], "unit"] = "women's"


def two_age_bands_nearly_make_a_unit(stays):
    stays["unit"] = np.where(stays["age"] >= 65, "geriatric", "general")
    stays.loc[stays.query("age < 65 and label == 0").index[:3], "unit"] = "geriatric"


def all_but_two_deaths_in_one_unit(stays):
    positive = stays["label"] == 1
    stays["outcome"] = pd.Series(np.where(stays["unit"] == "medical", "death", "return"))[positive]
    stays.loc[stays.query("outcome == 'return'").index[:2], "outcome"] = "death"


@pytest.fixture
def prepared(tmp_path, monkeypatch, undrawn):
    """The first stays of one simulated cohort, in which two have no recorded sex."""
    whole = simulated.simulate(0, 2000, 2, 0)
    whole.stays[["insurance", "ethnicity"]] = None

    def prepare(count, change=lambda stays: None):
        stays = whole.stays.copy()
        change(stays)
        stays.loc[stays.query("label == 0").index[:2], "sex"] = None
        part = Part(stays[:count], whole.grid_CNT[:, :count])
        monkeypatch.setattr(simulated, "simulate", lambda *_: part)
        return rra_ray.prepare("simulated", out=tmp_path / f"d{count}", stays=count, hours=2)

    return prepare


@pytest.mark.parametrize(
    "change",
    [ward_for_women_and_one_man, two_age_bands_nearly_make_a_unit, all_but_two_deaths_in_one_unit],
)
def test_no_small_cell_follows_from_the_tables(prepared, tmp_path, change):
    study = build_study(tmp_path / "study", prepared(2000, change), variants={"a": LOGISTIC})
    rra_ray.evaluate(study)
    assert small_cell(printed_counts(study)) is None
    groups = table(study, "subgroups-validation")
    sexes = groups[groups["By"] == "Sex"]
    assert [name[0] for name in sexes["Group"]] == ["F", "M"]
    assert groups["Sensitivity"].count() >= 2


def test_a_later_export_is_not_printed_beside_the_test_split_that_it_holds(prepared, tmp_path):
    study = build_study(tmp_path / "study", prepared(1994), variants={"a": LOGISTIC})
    rra_ray.evaluate(study)
    rra_ray.evaluate(study, prepared(2000))
    assert small_cell(printed_counts(study)) is None
    assert "d2000 is left out" in (study.path / "report.html").read_text()


def test_a_handful_of_test_stays_is_not_the_difference_of_two_sizes(prepared, tmp_path):
    dataset = prepared(83, lambda stays: stays.update({"label": np.int8(stays.index % 2)}))
    study = build_study(tmp_path / "study", dataset, variants={"a": LOGISTIC})
    assert 0 < (test := study.manifest.test_stays) < 11
    rra_ray.evaluate(study)
    assert table(study, "cohort-flow")["Stays"].tolist() == [83 - test]
    assert not re.search(rf"\b(83|{test}) (ICU )?stays", (study.path / "report.html").read_text())


@given(st.integers(0, 10_000))
def test_attributes_and_sets_that_nearly_coincide_leave_no_small_cell(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(150, 500)
    ids = np.arange(count).astype(str)
    frame = pd.DataFrame({"stay_id": ids, "patient_id": ids, "label": rng.random(count) < 0.4})
    hidden = rng.choice(5, count, p=rng.dirichlet(np.full(5, 2)))
    for name, levels in {"sex": 2, "unit": 3, "payer": 4, "outcome": 2}.items():
        codes = rng.integers(levels, size=5)[hidden]
        strays = rng.integers(count, size=rng.choice([0, 2, 12, 30]))
        codes[strays] = rng.integers(levels, size=len(strays))
        frame[name] = np.array(["return", "death", "c", "d"])[codes]
    cut = count // 3
    parts = {"a": frame[cut:], "b": frame[:cut], "c": frame[: cut + rng.integers(40)]}
    counted = []
    for counts in audited_counts({name: Stays(own) for name, own in parts.items()}).values():
        stays = counts.stays
        groups = [rows for own in (*counts.groups.values(), counts.kinds) for rows in own.values()]
        for rows in [*groups, stays.rows]:
            own = stays.frame.iloc[rows]
            counted += [
                own["stay_id"],
                *[own["stay_id"][own["label"]]] * any(counts.groups.values()),
            ]
    assert small_cell(counted) is None


def test_where_few_rates_can_be_shown_those_of_the_sexes_come_first(prepared, tmp_path):
    study = build_study(tmp_path / "study", prepared(1200), variants={"a": LOGISTIC})
    rra_ray.report(study)
    groups = table(study, "subgroups-validation")
    shown = groups["Sensitivity"].notna()
    assert shown[groups["By"] == "Sex"].tolist() == [True, True]
    assert not shown.all()


def test_a_feature_of_0_and_1_is_counted_like_a_group():
    number = np.arange(400)
    frame = pd.DataFrame({"stay_id": number, "patient_id": number, "label": number % 2})
    frame = frame.assign(cancer=1.0 * (number < 60), aids=1.0 * (number > 395), charlson=number % 5)
    groups = audited_counts({"test": Stays(frame)})["test"].groups
    assert {name: len(rows) for name, rows in groups["cancer"].items()} == {"No": 340, "Yes": 60}
    assert groups["aids"] == {}
    assert list(numbers(frame)) == ["charlson"]
