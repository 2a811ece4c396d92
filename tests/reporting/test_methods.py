"""What the methods say, and that a report quotes no raw name."""

import base64
import html
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import rra_ray
from rra_ray.config.space import SETTING_KEYS, SearchSpace
from rra_ray.reporting.material import gather
from rra_ray.reporting.methods import data, statements
from rra_ray.study import identity
from tests.commands.building import LOGISTIC, build_study
from tests.commands.test_arrays_studies import made_up
from tests.data.test_sources import build  # noqa: F401


def everything_read(study):
    """The page's text, that of its figures, and the methods."""
    page = (study.path / "report.html").read_text()
    images = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", page)
    drawn = [" ".join(ElementTree.fromstring(base64.b64decode(own)).itertext()) for own in images]
    text = html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page))
    return [text, *drawn, (study.path / "report/methods.txt").read_text()]


def test_a_whole_report_quotes_no_raw_name(simulated, tmp_path):
    network = {"model.fusion": "cgrn_sa", "model.temporal": "lstm_sa", "model.layers": 1}
    search = {"model.kind": {"choice": ["naive_bayes", "logistic"]}}
    variants = {
        "cgrn_sa": network | {"model.width": 4, "train.loss": "focal", "train.fraction": 0.9},
        "no_gcs_total": {"inputs.drop": ["gcs_total"], "search": search},
    }
    train = {"max_epochs": 2, "batch_size": 256}
    study = build_study(
        tmp_path / "study", simulated, variants=variants, train=train, objective="log_loss", folds=2
    )
    rra_ray.explain(study, variant="no_gcs_total", against="cgrn_sa", stays=100)
    texts = everything_read(study)
    assert sum("Heart rate" in text for text in texts) >= 2, "in a table and in a figure"
    unspelt = {"lstm", "cgrn", "smtaformer", "lightgbm", "gcs", "auc", "torch"}
    for text in texts:
        assert re.findall(r"\w*[a-z]_[a-z]\w*", text) == []
        assert [key for key in SETTING_KEYS if key in text] == []
        assert unspelt.isdisjoint(re.findall(r"\w+", text))


def test_the_methods_have_a_paragraph_for_each_topic(finished):
    paragraphs = (finished.path / "report/methods.txt").read_text().strip().split("\n\n")
    said = dict(paragraph.split(". ", 1) for paragraph in paragraphs)
    expected = {
        "Data and cohort": "We studied 2,000 ICU stays from a simulation.",
        "Time of prediction and outcome": "window of 6 hours. The outcome was simulated return",
        "Inputs": "The model blind read mean arterial pressure.",
        "Missing values": "took a fixed normal value",
        "Division of the data": "The test split has been scored once.",
        "Models": "The variant network used SMTAFormer (static encoder, dense layer;",
        "Search and selection": "learning rate (0.01 or 0.02)",
        "Training": "weights that balanced the classes",
        "Final model": "The final model was logistic, averaged over 3 fold models.",
        "Statistical analysis": "Bonferroni-adjusted for all 3 pairs",
        "Software": f"rra-ray {finished.record.versions['rra-ray']}",
    }
    assert list(said) == list(expected)
    assert "without improvement" not in said["Training"], "its patience outlasts its epochs"
    for heading, words in expected.items():
        assert words in said[heading]


def test_the_methods_claim_nothing_that_was_not_done(simulated, tmp_path):
    inputs = {"last_hours": 4, "demographics": False}
    model = {"kind": "random_forest", "trees": 3}
    study = build_study(tmp_path, simulated, model=model, inputs=inputs, asha={"grace_epochs": 1})
    text = " ".join(statements(gather(study)).values())
    assert "the hourly variables in the window's last 4 hours" in text
    assert "(summaries, linear fits; trees, 3; minimum stays per leaf, 20)" in text
    for untrue in ("static", "standardised", "halving", "Bonferroni", "compared", "epoch", "tuned"):
        assert untrue not in text


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        (
            "mimic3",
            {},
            "at discharge from the ICU, and the observation window was the stay's last 48",
        ),
        ("mimic4", {"cohort": "mortality"}, "made 24 hours after admission to the ICU, and the"),
        ("physionet2012", {"hours": 12}, "made 12 hours after admission to the ICU, and the"),
        ("eicu", {"hours": 6}, "the stay's last 6 hours"),
    ],
)
def test_the_time_of_prediction_follows_the_source(build, source, options, expected):  # noqa: F811
    material = SimpleNamespace(study=SimpleNamespace(manifest=build(source, **options).manifest))
    assert expected in " ".join(data.prediction_time(material))


def test_arrays_leave_the_time_of_prediction_to_the_author(tmp_path):
    material = SimpleNamespace(study=SimpleNamespace(manifest=made_up(tmp_path).manifest))
    assert next(data.prediction_time(material)).startswith("[State the time of prediction.")


def test_new_names_and_a_reference_need_no_training(simulated, tmp_path, undrawn, monkeypatch):
    variants = {"plain": LOGISTIC, "bayes": {"model.kind": "naive_bayes"}}
    study = build_study(tmp_path / "study", simulated, variants=variants)
    rra_ray.evaluate(study)
    monkeypatch.setattr("rra_ray.commands.tune.run_driver", None)
    monkeypatch.setattr(identity, "version", lambda name: "99.0")
    overrides = {"reference": "bayes", "variants.bayes.display_name": "Our Model"}
    renamed = rra_ray.tune(study, overrides=overrides)
    page = renamed.files.report_page.read_text()
    assert "Our Model, the reference," in page
    assert "changed since" not in page
    assert renamed.record.versions == study.record.versions
    assert identity.default_location(renamed.record) == identity.default_location(study.record)


def test_a_display_name_for_the_only_variant_keeps_the_studys_folder(simulated):
    def place(**settings):
        space = SearchSpace.parse({"name": "one"} | settings, "the test")
        return identity.default_location(identity.describe_study(space, simulated, {}, demo=False))

    assert place() == place(variants={"base": {"display_name": "ours"}}, reference="base")


@pytest.mark.parametrize(("trials", "upgraded"), [(1, False), (2, True)])
def test_the_versions_change_only_if_trials_are_left(
    simulated, tmp_path, monkeypatch, trials, upgraded
):
    search = {"model.c": {"choice": [1, 2]}}
    study = build_study(tmp_path, simulated, model={"kind": "logistic"}, search=search, trials=1)
    monkeypatch.setattr(identity, "version", lambda name: "99.0")
    space = study.space.model_copy(update={"trials": trials})
    record = identity.describe_study(space, simulated, {}, demo=False)
    written = identity.write_study(tmp_path, record, simulated).record
    assert written.versions == (record if upgraded else study.record).versions
