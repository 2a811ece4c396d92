import shutil
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from scipy.special import logit

import rra_ray
from rra_ray import UserError
from rra_ray.analysis.explain.reasons import score_with_reasons, strongest
from rra_ray.analysis.explain.typical import typical_stay
from rra_ray.cli import main
from rra_ray.data.sources.simulated import SIGNAL_CODE, simulate
from rra_ray.study.final_model import read_card
from rra_ray.study.scoring import score_final
from rra_ray.study.spreadsheet import csv_text
from tests.commands.building import LOGISTIC, build_study

CAUSE_OF = {"gcs_total": "gcs_verbal", f"code {SIGNAL_CODE}": "code"}
SIGNS = ["heart_rate", "respiratory_rate"]


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    out = tmp_path_factory.mktemp("new") / "data"
    return rra_ray.prepare("simulated", out=out, stays=1000, hours=6, seed=2)


@pytest.fixture(scope="module")
def stacked(tmp_path_factory, cohort):
    """Its members read different inputs."""
    variants = {
        "signs": LOGISTIC | {"inputs.channels": SIGNS},
        "others": LOGISTIC | {"inputs.drop": [*SIGNS, "sex"], "inputs.codes": True},
        "tandem": {"model.kind": "tandem", "inputs.masks": True},
    }
    path, train = tmp_path_factory.mktemp("stacked") / "study", {"max_epochs": 4, "batch_size": 64}
    with patch("rra_ray.study.stack.greedy_weights", return_value=np.full(3, 1 / 3)):
        return build_study(path, cohort, final="stack", variants=variants, train=train)


def long_form(frame):
    return pd.wide_to_long(frame, ["reason", "direction", "effect"], "stay_id", "rank", sep="_")


@pytest.mark.parametrize("model", ["searched", "stacked"])
def test_reasons_agree_with_the_known_causes(model, new, request):
    stays = simulate(0, 1000, 6, 2).stays.set_index("stay_id")
    causes = stays.filter(like="cause_").rename(columns=lambda name: name.removeprefix("cause_"))
    given = long_form(rra_ray.predict(request.getfixturevalue(model), new, reasons=3)).reset_index()
    given["cause"] = given["reason"].str.removesuffix(" (not measured)").replace(CAUSE_OF)
    given["true"] = causes.stack().reindex(given[["stay_id", "cause"]]).to_numpy()
    given["main"] = given["cause"] == given["stay_id"].map(causes.abs().idxmax(axis=1))
    first = given[given["rank"] == 1]
    planted = first.dropna(subset="true")
    agreement = {
        "the strongest cause comes first": (first["main"].mean(), 0.6),
        "the strongest cause is named": (given.groupby("stay_id")["main"].any().mean(), 0.8),
        "the first reason is a cause": (len(planted) / len(first), 0.95),
        "its direction is right": (
            ((planted["true"] > 0) == (planted["direction"] == "raises")).mean(),
            0.95,
        ),
    }
    print(model, {words: f"{share:.1%}" for words, (share, _) in agreement.items()})
    assert all(share > least for share, least in agreement.values())


def test_an_effect_is_the_change_in_the_whole_stacks_log_odds(stacked, cohort, new, monkeypatch):
    monkeypatch.setattr("rra_ray.analysis.explain.reasons._STAYS_AT_ONCE", 8)
    card, stays = read_card(stacked), new.read()[:20]
    assert len(card.members) == 3
    risks, frame = score_with_reasons(stacked, card, stays, 1000)
    assert risks == pytest.approx(score_final(stacked, card, stays), abs=1e-6)
    given = long_form(frame.assign(stay_id=range(20))).dropna().reset_index()
    given["reason"] = given["reason"].str.replace(r" \(.*", "", regex=True)
    effects = given.pivot(index="stay_id", columns="reason", values="effect").fillna(0)
    typical = typical_stay(cohort.read("development"), cohort.manifest.columns).take([0] * 20)
    changes = {name: (name, typical[name]) for name in ("heart_rate", "glucose", "age", "sex")}
    others = [[own for own in codes if own != SIGNAL_CODE] for codes in stays["codes"].to_pylist()]
    changes[f"code {SIGNAL_CODE}"] = "codes", pa.array(others)
    for reason, (name, column) in changes.items():
        changed = stays.set_column(stays.column_names.index(name), name, column)
        expected = logit(risks) - logit(score_final(stacked, card, changed))
        assert effects[reason].to_numpy() == pytest.approx(expected, abs=6e-4)


def test_the_typical_stay_is_central_and_has_no_reasons(stacked, cohort):
    stays = cohort.read("development")
    typical = typical_stay(stays, cohort.manifest.columns)
    (row,) = typical.to_pylist()
    assert row["age"] == pytest.approx(65, abs=1.5) and row["insurance"] == "Medicare"
    assert np.nanmean(np.array(row["heart_rate"], float)) == pytest.approx(86, abs=2)
    assert score_with_reasons(stacked, read_card(stacked), typical, 3)[1].isna().all(axis=None)


def test_what_is_missing_is_named_as_missing(stacked, new):
    stays = new.read()[:1].drop_columns(["sex", "heart_rate"])
    stays = stays.append_column("heart_rate", pa.array([[None] * 6], pa.list_(pa.float32())))
    reasons = set(score_with_reasons(stacked, read_card(stacked), stays, 99)[1].iloc[0])
    assert {"heart_rate (not measured)", "sex (unknown)"} <= reasons


def test_names_stay_text_in_a_spreadsheet_and_effects_numbers():
    frame = strongest(np.array([["=1+1"], ["@a"], ["idle"]]), np.array([[0.5], [-2.0], [1e-6]]), 3)
    assert csv_text(frame).splitlines()[1] == "'@a,lowers,-2.0,'=1+1,raises,0.5,,,"


def test_the_command_writes_reasons_beside_the_same_risks(searched, new, tmp_path):
    out = tmp_path / "risks.csv"
    arguments = ["predict", str(searched.path), str(new.path), "--out", str(out), "--reasons", "2"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    written = pd.read_csv(out)
    assert list(written)[4:] == [
        f"{w}_{n}" for n in "12" for w in ("reason", "direction", "effect")
    ]
    pd.testing.assert_frame_equal(written.iloc[:, :4], rra_ray.predict(searched, new))


@pytest.mark.parametrize("count", [-1, 2.5, True, "3"])
def test_a_count_that_is_no_count_is_refused(searched, new, count):
    with pytest.raises(UserError, match="reasons is"):
        rra_ray.predict(searched, new, reasons=count)


def test_only_reasons_need_the_studys_dataset(new, tmp_path):
    own = rra_ray.prepare("simulated", out=tmp_path / "data", stays=300, hours=6)
    study = build_study(tmp_path / "study", own, model={"kind": "logistic"}, folds=2)
    shutil.rmtree(own.path)
    assert len(rra_ray.predict(study, new)) == 1000
    with pytest.raises(UserError, match="Reasons compare a stay with the development stays"):
        rra_ray.predict(study, new, reasons=1)


@pytest.mark.parametrize(
    "kind", ["tandem", "smtaformer", "sklearn.discriminant_analysis:LinearDiscriminantAnalysis"]
)
def test_stays_without_series_have_reasons_and_explanations(kind, tmp_path, undrawn):
    rng = np.random.default_rng(0)
    static = pd.DataFrame({"dose": rng.normal(size=600), "ward": rng.choice(["a", "b"], 600)})
    labels = (static["dose"] + rng.normal(0, 0.5, 600) > 0.8).astype(int)
    data = rra_ray.from_arrays(None, labels, static=static, label_meaning="x", out=tmp_path / "d")
    settings = {"model": {"kind": kind}, "train": {"max_epochs": 3, "lr": 0.01}, "folds": 2}
    path = build_study(tmp_path / "study", data, **settings).path
    flagged = rra_ray.predict(path, data, reasons=1, trust_code=True).query("flagged == 1")
    assert set(flagged["reason_1"] + " " + flagged["direction_1"]) == {"dose raises"}
    assert next(iter(rra_ray.explain(path, trust_code=True).models[0].permutation)) == "dose"
