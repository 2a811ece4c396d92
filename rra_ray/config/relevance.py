"""Which settings each kind of model reads. Searching any other would repeat one trial."""

from rra_ray.config.model import CLASSICAL_MODELS, NETWORKS

_COMPOSED = ("smtaformer",)
_READ_BY = {
    "model.static model.temporal model.continuous model.discrete model.fusion": _COMPOSED,
    "model.width model.hours_per_token": (*_COMPOSED, "tandem"),
    "model.ramps": ("tandem",),
    "model.heads model.layers model.feed_forward model.head_width": _COMPOSED,
    "model.per_channel": _COMPOSED,
    "model.units": ("lstm", "bilstm", "cnn_lstm", "lstm_cnn"),
    "model.filters model.filter_dropout": ("cnn", "cnn_lstm", "lstm_cnn"),
    "model.kernels": (*_COMPOSED, "cnn", "cnn_lstm", "lstm_cnn"),
    "model.dropout model.code_width": NETWORKS,
    "train.lr train.batch_size train.patience train.weight_decay": NETWORKS,
    "train.precision train.cuda_graphs": NETWORKS,
    "model.summary": CLASSICAL_MODELS,
    "model.penalty model.c": ("logistic", "svm"),
    "model.smoothing": ("naive_bayes",),
    "model.trees model.min_leaf model.feature_share": ("random_forest", "lightgbm"),
    "model.leaves model.shrinkage model.random_splits": ("lightgbm",),
}
_READERS = {key: kinds for keys, kinds in _READ_BY.items() for key in keys.split()}


def reads(kind: object, key: str) -> bool:
    """A user's own class may read anything."""
    return kind not in (*NETWORKS, *CLASSICAL_MODELS) or kind in _READERS.get(key, (kind,))
