"""The peers of benchmarks/models.py: every model in ordinary PyTorch or scikit-learn."""

import numpy as np
import torch
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torch import nn
from torch.nn import functional

from benchmarks.plain import Attention, EncoderLayer, PlainSMTAFormer


class Temporal(nn.Module):
    """One encoder layer over N x T x D."""

    def __init__(self, name, settings):
        super().__init__()
        self.name, width = name, settings.width
        if name == "transformer":
            self.layer = EncoderLayer(width, settings.heads)
        elif name == "cnn":
            self.layer = nn.Conv1d(width, width, 3, padding=1)
        else:
            self.layer = (nn.GRU if name == "gru" else nn.LSTM)(width, width, batch_first=True)
        self.attention = Attention(width, settings.heads) if name == "lstm_sa" else None

    def forward(self, x):
        """Keeps the hour axis, over which PlainSMTAFormer takes the mean."""
        if self.name == "transformer":
            return self.layer(x)
        if self.name == "cnn":
            return self.layer(x.mT).relu().mT
        states = self.layer(x)[0]
        return self.attention(states, states) if self.attention else states[:, -1:]


class ChannelLoop(nn.Module):
    """A Python loop over groups of channels, each with its own encoder."""

    def __init__(self, encoders, sizes):
        super().__init__()
        self.encoders, self.sizes = nn.ModuleList(encoders), sizes

    def forward(self, x):
        groups = x.unflatten(0, (-1, sum(self.sizes))).split(self.sizes, dim=1)
        tokens = [
            encoder(group.flatten(0, 1)).mean(1).unflatten(0, group.shape[:2])
            for encoder, group in zip(self.encoders, groups, strict=True)
        ]
        return torch.cat(tokens, dim=1).flatten(0, 1)[:, None]


class MultiScale(nn.Module):
    def __init__(self, settings, columns):
        super().__init__()
        self.branches = nn.ModuleList(nn.Conv1d(1, 8, k, padding="same") for k in settings.kernels)
        count, weighted = len(self.branches), settings.static == "mcnl"
        self.shares = nn.Parameter(torch.ones(count) / count) if weighted else None
        self.output = nn.Linear(8 * columns * (1 if weighted else count), settings.width)

    def forward(self, static):
        maps = torch.stack([branch(static[:, None]).relu() for branch in self.branches], -1)
        return self.output((maps if self.shares is None else maps @ self.shares).flatten(1))


def composed(settings, layout):
    """PlainSMTAFormer with other encoders of one layer."""
    assert settings.layers == 1
    model = PlainSMTAFormer(settings, layout)
    if settings.static != "dnn":
        model.static = MultiScale(settings, layout.static_width)
    if settings.per_channel:
        encoders = [Temporal(settings.encoders[own], settings) for own in layout.discrete]
        model.layers = ChannelLoop(encoders, [1] * len(encoders))
    elif len(set(settings.encoders)) == 2:
        sizes = [layout.discrete.count(False), layout.discrete.count(True)]
        model.layers = ChannelLoop([Temporal(name, settings) for name in settings.encoders], sizes)
    else:
        model.layers = Temporal(settings.encoders[0], settings)
    return model


class SingleModality(nn.Module):
    def __init__(self, settings, layout):
        super().__init__()
        kind, units, width = (
            settings.kind,
            settings.units,
            layout.series_width + layout.static_width,
        )
        self.before, self.lstms, self.after = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        if kind == "cnn_lstm":
            self.before += [
                nn.Conv1d(width, settings.filters, k, padding="same") for k in settings.kernels
            ]
            width = settings.filters * len(settings.kernels)
        if kind in ("bilstm", "lstm_cnn"):
            self.lstms.append(nn.LSTM(width, units // 2, batch_first=True, bidirectional=True))
            width = units
        if kind != "cnn":
            self.lstms.append(nn.LSTM(width, units, batch_first=True))
            width = units
        if kind.endswith("cnn"):
            self.after += [nn.Conv1d(width, settings.filters, k) for k in settings.kernels]
            width = settings.filters * sum((layout.hours - k + 1) // 2 for k in settings.kernels)
        self.head = nn.Linear(width, 1)

    def forward(self, static, series):
        x = torch.cat([series, static[:, None].expand(-1, series.shape[1], -1)], dim=2)
        if self.before:
            x = torch.cat([convolve(x.mT).relu() for convolve in self.before], dim=1).mT
        for lstm in self.lstms:
            x = lstm(x)[0]
        if not self.after:
            return self.head(x[:, -1]).squeeze(1)
        maps = [functional.max_pool1d(convolve(x.mT).relu(), 2) for convolve in self.after]
        return self.head(torch.cat(maps, dim=2).flatten(1)).squeeze(1)


def network(settings, layout):
    return (composed if settings.kind == "smtaformer" else SingleModality)(settings, layout)


def summaries(features, schema, summary):
    """In vectorised NumPy, once for all folds."""
    columns = [
        own[:, None] == np.arange(len(feature.categories)) if feature.categories else own
        for own, feature in zip(features.static_BS.T, schema.static, strict=True)
    ]
    values, hours = features.values_BTC, schema.hours
    if summary == "windows":
        for own in (values, *np.split(values, 2, axis=1), values[:, -hours // 4 :]):
            columns += [own.mean(1), own.std(1), own.min(1), own.max(1)]
        return np.column_stack([*columns, values[:, -1], values[:, hours // 2 - 1]])
    for series, channel in zip(values.transpose(2, 1, 0), schema.channels, strict=True):
        columns += [(series == level).mean(0) for level in channel.levels]
        if not channel.levels:
            columns += list(np.polyfit(np.arange(hours), series, 1))
            if summary == "rich":
                columns += [np.polyfit(np.arange(hours), series, 2)[0], series.std(0)]
    return np.column_stack(columns)


def estimator(settings):
    match settings.kind, settings.penalty:
        case "lightgbm", _:
            return LGBMClassifier(
                n_estimators=settings.trees,
                num_leaves=settings.leaves,
                learning_rate=settings.shrinkage,
                colsample_bytree=0.3,
                max_bin=63,
                n_jobs=1,
                verbosity=-1,
            )
        case "random_forest", _:
            return RandomForestClassifier(settings.trees, min_samples_leaf=settings.min_leaf)
        case "naive_bayes", _:
            last = GaussianNB(var_smoothing=settings.smoothing)
        case "svm", _:
            last = LinearSVC(dual=False, max_iter=2000)
        case _, "l1":
            last = LogisticRegression(l1_ratio=1, solver="liblinear", max_iter=2000)
        case _:
            last = LogisticRegression(max_iter=2000)
    return make_pipeline(StandardScaler(), last)
