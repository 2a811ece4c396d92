import subprocess
import sys

import numpy as np
import pytest
import sklearn
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray.config.model import ModelSettings
from rra_ray.config.own_files import is_installed
from rra_ray.config.space import SearchSpace
from rra_ray.errors import UserError
from rra_ray.models.classical import stored
from rra_ray.models.classical.classifier import Sample
from rra_ray.models.classical.imported import Imported, build_estimator
from rra_ray.search.preflight import check_models
from tests.commands.building import build_study

TREES = "sklearn.ensemble:ExtraTreesClassifier"
NEIGHBOURS = "sklearn.neighbors:KNeighborsClassifier"
OWN = f"{__name__}:Own"


class Own(LogisticRegression):
    pass


def stays(seed):
    generator = np.random.default_rng(seed)
    labels = (generator.random(300) < 0.3).astype(np.int8)
    # The signal is on a far smaller scale than the noise, and some of each is unknown.
    summaries = (generator.normal(size=(300, 3)) + labels[:, None] * [2, 0, 0]) * [0.01, 100, 1]
    summaries[generator.random((300, 3)) < 0.05] = np.nan
    return summaries.astype("f"), labels


def fit(kind, weights=None, seed=0, **options):
    return Imported.fit(ModelSettings(kind=kind, options=options), Sample(*stays(0), weights), seed)


@pytest.mark.parametrize(
    "kind",
    [
        NEIGHBOURS,
        OWN,
        "sklearn.svm:SVC",
        "sklearn.naive_bayes:MultinomialNB",
        "lightgbm:LGBMClassifier",
    ],
)
def test_it_learns_from_unscaled_summaries_with_gaps_and_is_stored(kind):
    model, (summaries, labels) = fit(kind), stays(1)
    logits = model.logits(summaries)
    assert roc_auc_score(labels, logits) > 0.75 and np.abs(logits).max() < 20
    loaded, _ = stored.loads(kind, stored.dumps(model, None))
    np.testing.assert_array_equal(loaded.logits(summaries), logits)


def test_options_seed_and_weights_reach_the_classifier():
    weights = np.where(stays(0)[1], 5.0, 1.0)
    options = {"n_estimators": 5, "min_samples_leaf": 9}
    plain = ExtraTreesClassifier(random_state=7, **options).fit(*stays(0), weights)
    risks = expit(fit(TREES, weights, 7, **options).logits(stays(1)[0]))
    np.testing.assert_allclose(risks, plain.predict_proba(stays(1)[0])[:, 1], atol=0.002)
    settings = ModelSettings(kind="lightgbm:LGBMClassifier", options={"random_state": 3})
    estimator = build_estimator(settings, 7, weighted=True)
    assert (estimator.random_state, estimator.n_jobs) == (3, 1)


def test_class_weights_by_label_reach_the_classifier():
    settings = ModelSettings(kind=OWN, options={"class_weight": {0: 1, 1: 5}})
    assert build_estimator(settings, 0, weighted=False).class_weight == {0: 1, 1: 5}


def test_a_changed_library_is_named(monkeypatch):
    model, then = fit(NEIGHBOURS), sklearn.__version__
    monkeypatch.setattr(sklearn, "__version__", "9.9")
    with pytest.warns(UserWarning, match=rf"sklearn {then} \(now 9.9\)"):
        stored.loads(NEIGHBOURS, stored.dumps(model, None))
    with pytest.raises(UserError, match=rf"sklearn {then} \(now 9.9\) and fails"):
        Imported(model.pickled[:50], model.versions)


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        (TREES, {"model.options.max_dept": 3}, "not an argument.*max_depth"),
        ("lightgbm:LGBMClassifier", {"model.options.num_leafes": 3}, "num_leaves"),
        (TREES, {"model.options.max_depth": -1}, "'max_depth' parameter"),
        (TREES, {"train.lr": 1}, "sets train.lr, which its model.kind ignores"),
        (OWN, {"train.lr": 1}, "classifier ignores train.lr"),
        (NEIGHBOURS, {"train.class_weight": 2}, "takes no sample weights"),
        ("sklearn.linear_model:Ridge", {}, "gives no risks"),
        ("sklearn.svm:Nothing", {}, "Cannot import"),
    ],
)
def test_a_mistake_is_refused_before_training(kind, changes, words, simulated):
    values = {"name": "a", "variants": {"a": {"model.kind": kind} | changes}}
    with pytest.raises(UserError, match=words):
        check_models(SearchSpace.parse(values, "a.yaml"), simulated)


def test_a_space_knows_what_a_librarys_classifier_reads_without_importing_it():
    code = """
import sys
from rra_ray.config.space import SearchSpace
search = dict.fromkeys(["train.lr", "model.trees", "model.options.depth"], {"integer": [1, 2]})
space = SearchSpace(name="a", model={"kind": "sklearn.svm:SVC"}, search=search)
print(*space.searched_in("base"), space.model.classical, "sklearn" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "model.options.depth True False\n"


def test_a_library_installed_into_a_plain_folder_is_not_sent_as_own_code(tmp_path):
    (tmp_path / "boost-1.dist-info").mkdir()
    (tmp_path / "boost-1.dist-info/RECORD").write_text("boost/__init__.py,,\nsix.py,,\n")
    assert is_installed(tmp_path / "boost/core.py") and is_installed(tmp_path / "six.py")
    assert not is_installed(tmp_path / "mine.py")


def test_a_study_of_one_loads_only_when_trusted(simulated, tmp_path):
    study = build_study(tmp_path / "study", simulated, model={"kind": OWN})
    assert study.winner.first.classical and len(study.winner.first.epochs) == 1
    with pytest.raises(UserError, match=r"pickle.*--trust-code"):
        rra_ray.predict(study.path, simulated)
    risks = rra_ray.predict(study.path, simulated, trust_code=True)["risk"]
    assert risks.between(0, 1, "neither").all() and risks.nunique() > 100
