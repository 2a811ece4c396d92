"""An input that is the label under another name is refused, whatever its source."""

import numpy as np
import pandas as pd
import pytest

from rra_ray import UserError, from_arrays, prepare

LABELS = np.arange(60) % 3 == 0
NOISE = np.random.default_rng(0).random(60)


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setattr("rra_ray.data.arrays.prepare.STAYS_PER_PART", 25)

    def make(column=NOISE, labels=LABELS, series=None, **options):
        options |= {"label_meaning": "made up", "simulated": True, "out": tmp_path / "data"}
        return from_arrays(series, labels, static={"x": column}, **options)

    return make


@pytest.mark.parametrize(
    "column",
    [
        LABELS,
        2 - LABELS,
        np.where(LABELS, "yes", "no"),
        np.where(LABELS, "expired", np.where(NOISE < 0.5, "home", "ward")),
        np.where(LABELS, NOISE, np.nan),
        np.where(LABELS, 1, np.where(NOISE < 0.5, 0, np.nan)),
    ],
)
def test_a_static_feature_that_tells_the_label(make, tmp_path, column):
    before = make().manifest
    with pytest.raises(UserError, match="static feature x would give the label away"):
        make(column, [None, *LABELS[1:]])
    assert before.fingerprint in (tmp_path / "data/manifest.json").read_text()


def test_a_channel_that_tells_the_label(make):
    series = np.zeros((60, 4, 1))
    series[LABELS, 2:] = 1
    with pytest.raises(UserError, match="channel septic would give the label away"):
        make(series=series, channels=["septic"])


def test_good_inputs_and_chance_matches_are_kept(make):
    one_miss = LABELS ^ (np.arange(60) == 59)
    for column in (one_miss, LABELS + NOISE, list(map("ward {}".format, range(60)))):
        assert make(column).manifest.stays == 60
    assert make(LABELS[:12], LABELS[:12]).manifest.stays == 12
    assert make(LABELS, patient_ids=np.arange(60) % 3).manifest.stays == 60


def test_an_extra_column_may_tell_the_label_only_as_a_subgroup(tmp_path):
    options = {"stays": 200, "hours": 2, "out": tmp_path / "data"}
    stays = prepare("simulated", **options).read()
    extra = pd.DataFrame({"stay_id": stays["stay_id"], "bounced": stays["label"]})
    assert "bounced" in prepare("simulated", extra=extra, **options).manifest.subgroups
    with pytest.raises(UserError, match="bounced would give the label away"):
        prepare("simulated", extra=extra, covariates=["bounced"], **options)
