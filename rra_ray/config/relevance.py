"""Which settings each kind of model reads. Searching any other would repeat one trial."""

from rra_ray.config.model import CLASSICAL_MODELS, SEQUENCE_NETWORKS

_COMPOSED = ("smtaformer",)
_NETWORKS = (*_COMPOSED, *SEQUENCE_NETWORKS)
_READ_BY = {
    "model.static model.temporal model.continuous model.discrete model.fusion": _COMPOSED,
    "model.width model.heads model.layers model.feed_forward model.head_width": _COMPOSED,
    "model.per_channel": _COMPOSED,
    "model.units": ("lstm", "bilstm", "cnn_lstm", "lstm_cnn"),
    "model.filters model.filter_dropout": ("cnn", "cnn_lstm", "lstm_cnn"),
    "model.kernels": (*_COMPOSED, "cnn", "cnn_lstm", "lstm_cnn"),
    "model.dropout model.code_width": _NETWORKS,
    "train.lr train.batch_size train.patience train.weight_decay": _NETWORKS,
    "train.precision train.cuda_graphs": _NETWORKS,
    "model.summary": CLASSICAL_MODELS,
    "model.penalty model.c": ("logistic", "svm"),
    "model.smoothing": ("naive_bayes",),
    "model.trees model.min_leaf model.feature_share": ("random_forest", "lightgbm"),
    "model.leaves model.shrinkage": ("lightgbm",),
}
_READERS = {key: kinds for keys, kinds in _READ_BY.items() for key in keys.split()}


def reads(kind: object, key: str) -> bool:
    """A user's own class may read anything."""
    return kind not in (*_NETWORKS, *CLASSICAL_MODELS) or kind in _READERS.get(key, (kind,))
