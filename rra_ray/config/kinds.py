"""The registry of model kinds. It names each class by its path, so that it imports no torch."""

from typing import NamedTuple


class Kind(NamedTuple):
    path: str
    """`module:Class` of an `nn.Module`, or of a `Classifier` if the kind is classical."""
    reads: str
    """Its own `model.*` settings, beside those that its whole family reads."""
    classical: bool = False


_SEQUENCE = "rra_ray.models.sequence:SequenceNetwork"
_SCALED = "rra_ray.models.classical.scaled:Scaled"
_FILTERS = "filters kernels filter_dropout"
_TREES = "trees min_leaf feature_share"

KINDS = {
    "smtaformer": Kind(
        "rra_ray.models.smtaformer:SMTAFormer",
        "static temporal continuous discrete fusion width heads layers feed_forward head_width "
        "per_channel hours_per_token kernels",
    ),
    "tandem": Kind("rra_ray.models.tandem:Tandem", "ramps width hours_per_token"),
    "lstm": Kind(_SEQUENCE, "units"),
    "bilstm": Kind(_SEQUENCE, "units"),
    "cnn": Kind(_SEQUENCE, _FILTERS),
    "cnn_lstm": Kind(_SEQUENCE, f"units {_FILTERS}"),
    "lstm_cnn": Kind(_SEQUENCE, f"units {_FILTERS}"),
    "logistic": Kind(_SCALED, "penalty c", classical=True),
    "naive_bayes": Kind(_SCALED, "smoothing", classical=True),
    "random_forest": Kind("rra_ray.models.classical.forest:Forest", _TREES, classical=True),
    "svm": Kind(_SCALED, "penalty c", classical=True),
    "lightgbm": Kind(
        "rra_ray.models.classical.boosting:Boosting",
        f"{_TREES} leaves shrinkage random_splits",
        classical=True,
    ),
    "catboost": Kind(
        "rra_ray.models.classical.symmetric:SymmetricTrees",
        "trees feature_share leaves shrinkage",
        classical=True,
    ),
}
IMPORTED = Kind("rra_ray.models.classical.imported:Imported", "", classical=True)
"""Any scikit-learn classifier."""
_CLASSIFIER_LIBRARIES = ("sklearn", "xgboost", "catboost", "lightgbm", "imblearn")


def known_kind(name: str) -> Kind | None:
    """None where only importing the class would tell a network from a classifier."""
    library = name.replace(":", ".").partition(".")[0]
    return KINDS.get(name, IMPORTED if library in _CLASSIFIER_LIBRARIES else None)
