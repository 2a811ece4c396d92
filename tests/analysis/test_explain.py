from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ks_2samp

import rra_ray
from rra_ray import UserError
from rra_ray.analysis.explain.oscillation import group_positives, measure_oscillation
from rra_ray.analysis.explain.record import AttentionMap, read_explanation
from rra_ray.analysis.explain.sample import default_stays
from rra_ray.analysis.findings import development_stays, validation_findings
from rra_ray.config.train import TrialSettings
from rra_ray.data.schema import Channel, Schema
from rra_ray.data.sources.simulated import SIGNAL_CHANNELS
from rra_ray.reporting import explanation_charts as charts
from rra_ray.stats.intervals import Interval


def test_the_planted_signal_is_recovered(finished, cohort):
    models = {model.variant: model for model in read_explanation(finished).models}
    assert list(models) == ["logistic", "network"]
    for model in models.values():
        assert next(iter(model.permutation)) == next(iter(model.ablation)) == "heart_rate"
    losses = models["logistic"].permutation
    assert all(losses[name].low > 0 for name in ("heart_rate", "systolic_bp", "respiratory_rate"))
    idle = {channel.name for channel in cohort.manifest.channels} - set(SIGNAL_CHANNELS)
    assert all(abs(losses[name].value) < 0.015 for name in idle)


def test_attention_has_a_row_a_head_that_sums_to_one(finished):
    classical, network = read_explanation(finished).models
    assert classical.attention is None
    assert np.shape(network.attention.heads) == (2, 13)
    np.testing.assert_allclose(np.sum(network.attention.heads, 1), 1, atol=1e-5)
    assert network.attention.uniform == 1 / 13


def test_oscillation_finds_a_channel_that_fluctuates_in_one_group(searched, cohort):
    validation = validation_findings(searched, development_stays(searched))
    positives = group_positives(validation, cohort.read("development"), "logistic", None)
    flagged = positives.group_B == "Flagged by logistic"
    recall = searched.folds.query("variant == 'logistic'")["recall"].mean()
    assert flagged.mean() == pytest.approx(recall, abs=0.01)
    planted = positives.fluctuation_BC.copy()
    planted[flagged, 0] *= 3
    top, *_ = measure_oscillation(replace(positives, fluctuation_BC=planted)).channels
    test = ks_2samp(planted[flagged, 0], planted[~flagged, 0])
    assert (top.channel, top.distance) == ("diastolic_bp", pytest.approx(test.statistic))
    assert top.p_value == pytest.approx(12 * test.pvalue, abs=0)


def test_traces_go_only_to_their_own_private_file(finished):
    traces = finished.path.parent / "traces.svg"
    assert "sim0-" in traces.read_text()
    assert "PATIENT DATA" in traces.read_text()
    assert traces.stat().st_mode & 0o777 == 0o600
    assert "sim0-" not in (finished.path / "explanation.json").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variant": "netwrok"}, "nearest valid one is 'network'"),
        ({"against": "logistic"}, "set it against another"),
        ({"stays": 3}, "at least 100"),
        ({"traces": "traces.txt"}, "ends in .pdf"),
    ],
)
def test_bad_options_are_refused(unscored, options, message):
    with pytest.raises(UserError, match=message):
        rra_ray.explain(unscored, **options)


def test_charts_of_many_channels_show_those_that_stand_out():
    names = [f"c{number}" for number in range(200)]
    overall = [0.3, *[0.001] * 199, 0.5]
    losses = {name: Interval(-n / 1000, -1, 1) for n, name in enumerate(names)}
    weights = AttentionMap(channels=names, heads=[overall], overall=overall)
    figures = charts.losses(losses), charts.ablation(dict.fromkeys(names, 0.1))
    for figure in figures:
        assert [own.get_text() for own in figure.axes[0].get_yticklabels()] == names[:30]
    heat, mean, *_ = charts.attention(weights, losses).axes
    shown = [own.get_text() for own in heat.get_yticklabels()]
    assert shown == ["Static features", *names[:29], "c199"]
    assert [bar.get_width() for bar in mean.patches] == pytest.approx([*overall[:30], 0.5])


@pytest.mark.parametrize(
    ("kind", "channels", "stays"),
    [("smtaformer", 100, 3000), ("smtaformer", 200, 1500), ("tandem", 200, 3000)],
)
def test_only_a_wide_smtaformer_is_explained_on_fewer_stays(kind, channels, stays):
    wide = [Channel(name=f"c{number}", normal=0) for number in range(channels)]
    schema = Schema(hours=48, static=(), channels=wide)
    assert default_stays(TrialSettings(model={"kind": kind}), schema) == stays


def test_oscillation_is_analysed_on_request_and_names_both_models(finished, unscored, undrawn):
    assert rra_ray.explain(unscored, variant="logistic", stays=100).oscillation is None
    assert "scillation" not in unscored.files.report_page.read_text()
    assert read_explanation(finished).oscillation.groups == (
        "Flagged by logistic but not blind",
        "Flagged by logistic and blind",
    )
