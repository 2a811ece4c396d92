"""Each model's epoch on one CPU core, beside plain PyTorch or scikit-learn.

python -m benchmarks.models [NAME]...

A network's epoch trains one fold of 1,000 simulated stays. A classical model's summarises 10,000,
then fits and scores five folds. The peer of a per-channel encoder loops over the channels.
"""

import sys
import warnings

import torch

from benchmarks import models_plain, step
from benchmarks.harness import Setup, side_by_side, simulate
from benchmarks.plain import train_epoch
from rra_ray.config.model import TEMPORAL_ENCODERS
from rra_ray.models.sequence import STAGES

_ONE_LAYER = {"layers": 1, "fusion": "concat"}
NETWORKS = {
    **{name: {"kind": name} for name in STAGES},
    **{f"shared_{name}": _ONE_LAYER | {"temporal": name} for name in TEMPORAL_ENCODERS},
    **{
        f"per_channel_{name}": _ONE_LAYER | {"temporal": name, "per_channel": True}
        for name in TEMPORAL_ENCODERS
    },
    **{
        f"{static}_{name}_cnn": _ONE_LAYER
        | {"static": static, "continuous": name, "discrete": "cnn"}
        for static, name in [("dnn", "lstm"), ("mcn", "lstm"), ("mcnl", "lstm"), ("mcnl", "gru")]
    },
    **{
        f"lstm_{fusion}": _ONE_LAYER | {"temporal": "lstm", "fusion": fusion}
        for fusion in ("saf", "cgrn", "cgrn_sa", "dsaf")
    },
}
CLASSICAL = {
    "logistic_l2": {"kind": "logistic", "summary": "basic"},
    "logistic_l1": {"kind": "logistic", "summary": "rich", "penalty": "l1"},
    "naive_bayes": {"kind": "naive_bayes", "summary": "basic"},
    "svm": {"kind": "svm", "summary": "basic"},
    "random_forest": {"kind": "random_forest", "summary": "basic", "trees": 30},
    "lightgbm": {"kind": "lightgbm", "summary": "windows", "trees": 100},
}


def time_network(dataset, model):
    auto, fp32 = (Setup(dataset, model=model, train={"precision": p}) for p in ("auto", "fp32"))
    peer = models_plain.network(auto.settings.model, auto.layout)
    parameters = sum(parameter.numel() for parameter in peer.parameters())
    assert parameters == auto.learner().parameters, "the peer must be the same model"
    optimizer, loader = torch.optim.Adam(peer.parameters()), auto.loader(auto.folds[0])
    contenders = {"ours": step.ours(auto), "fp32": step.ours(fp32)}
    return side_by_side(contenders | {"plain": lambda: train_epoch(peer, optimizer, loader)})


def time_classical(dataset, model):
    setup = Setup(dataset, model=model)
    features, labels = setup.shard.features.map(torch.Tensor.numpy), setup.shard.stay_index.labels

    def ours():
        learner = setup.learner()
        learner.train_epoch(1, range(len(setup.folds)))
        for index, fold in enumerate(setup.folds):
            learner.risks(index, fold.validation)

    def plain():
        table = models_plain.summaries(features, setup.job.schema, model["summary"])
        for fold in setup.folds:
            peer = models_plain.estimator(setup.settings.model)
            peer.fit(table[fold.train], labels[fold.train])
            score = peer.decision_function if model["kind"] == "svm" else peer.predict_proba
            score(table[fold.validation])

    return side_by_side({"ours": ours, "plain": plain})


def main(names):
    torch.set_num_threads(1)
    # As a worker does. Without it, vanishing gradients would slow the peers' LSTMs.
    torch.set_flush_denormal(True)
    warnings.filterwarnings("ignore", "Using padding='same'")
    print(f"{'ms an epoch':24}    plain     ours  ratio  bf16 off")
    for models, stays, measure in (
        (NETWORKS, 1000, time_network),
        (CLASSICAL, 10_000, time_classical),
    ):
        dataset = simulate(stays)
        for name in (name for name in models if name in names):
            seconds = measure(dataset, models[name])
            plain, ours = seconds["plain"], seconds["ours"]
            without = f"{plain / seconds['fp32']:8.2f}x" if "fp32" in seconds else ""
            print(f"{name:24} {1e3 * plain:8.0f} {1e3 * ours:8.0f} {plain / ours:5.2f}x {without}")


if __name__ == "__main__":
    main(sys.argv[1:] or [*NETWORKS, *CLASSICAL])
