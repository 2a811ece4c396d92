"""A user's own network around one layer of `torch.nn`, for each of its families."""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrizations, prune
from torch.utils.checkpoint import checkpoint

D = 4


class Around(nn.Module):
    def __init__(self, settings, layout, *, layer):
        super().__init__()
        self.first, self.last = nn.Linear(layout.series_width, D), nn.LazyLinear(1)
        built = (WORKING | RANDOM | REFUSED)[layer]()
        self.layer, self.call = built if isinstance(built, tuple) else (built, plainly)

    def forward(self, inputs):
        reads_codes = isinstance(self.layer, nn.Embedding | nn.EmbeddingBag)
        hidden_BTD = self.first(inputs.series_BTF[:, -4:])
        result = self.call(self.layer, inputs.codes_BK if reads_codes else hidden_BTD)
        columns = torch.cat([hidden_BTD.mean(1), result.flatten(1).float().tanh()], 1)
        return self.last(columns).squeeze()


def plainly(layer, x):
    return layer(x)


def on_last(layer):
    return layer, lambda layer, x: layer(x[:, -1])


def on_image(layer):
    return layer, lambda layer, x: layer(x[:, None])


def recurrent(layer):
    return layer, lambda layer, x: layer(x)[0]


def linear(bias=True):
    return nn.Linear(D, D, bias)


def holding(**attributes):
    module = linear()
    for name, value in attributes.items():
        setattr(module, name, value)
    return module


def shared():
    one, other = linear(), linear()
    other.weight = one.weight
    return nn.Sequential(one, other, one)


class Counter(nn.Module):
    """Keeps a mean of what it has seen, and state that is no tensor."""

    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(D))
        self.calls = 0

    def forward(self, x):
        if self.training:
            self.mean.lerp_(x.detach().float().mean((0, 1)), 0.5)
            self.calls += 1
        return x - self.mean * min(1, self.calls / 9)

    def get_extra_state(self):
        return {"calls": self.calls}

    def set_extra_state(self, state):
        self.calls = state["calls"]


def codes(kind, **options):
    return kind(500, D, padding_idx=0, **options)


def transformer():
    return nn.Transformer(D, 2, 1, 1, D, dropout=0, batch_first=True)


WORKING = {
    "batch norm": lambda: on_last(nn.BatchNorm1d(D)),
    "batch norm 2d": lambda: on_image(nn.BatchNorm2d(1, momentum=None)),
    "lazy batch norm": lambda: on_last(nn.LazyBatchNorm1d()),
    "sync batch norm": lambda: on_last(nn.SyncBatchNorm(D)),
    "instance norm": lambda: nn.InstanceNorm1d(4, affine=True, track_running_stats=True),
    "own statistics": Counter,
    "other norms": lambda: nn.Sequential(
        nn.InstanceNorm1d(4), nn.GroupNorm(2, 4), nn.LayerNorm(D), nn.RMSNorm(D)
    ),
    "convolution, padding, pooling": lambda: nn.Sequential(
        nn.ReflectionPad1d(1),
        nn.LazyConv1d(4, 2, padding_mode="circular", padding=1),
        nn.LocalResponseNorm(2),
        nn.ConvTranspose1d(4, 4, 2),
        nn.Upsample(scale_factor=2, mode="linear"),
        nn.AvgPool1d(2),
        nn.AdaptiveMaxPool1d(4),
        nn.PReLU(),
        nn.GLU(),
    ),
    "images": lambda: on_image(
        nn.Sequential(nn.PixelUnshuffle(2), nn.ChannelShuffle(2), nn.Unfold(2))
    ),
    "sparse embedding": lambda: (codes(nn.Embedding, sparse=True), lambda f, x: f(x).sum(1)),
    "sparse bag": lambda: codes(nn.EmbeddingBag, sparse=True),
    "bounded bag": lambda: codes(nn.EmbeddingBag, max_norm=1),
    "rnn": lambda: recurrent(nn.RNN(D, D, batch_first=True)),
    "gru": lambda: recurrent(nn.GRU(D, D, 2, batch_first=True, bidirectional=True)),
    "lstm": lambda: recurrent(nn.LSTM(D, D, batch_first=True)),
    "cell": lambda: (nn.LSTMCell(D, D), lambda f, x: f(x[:, 1], f(x[:, 0]))[0]),
    "transformer": lambda: (transformer(), lambda f, x: f(x, x)),
    "bilinear": lambda: (nn.Bilinear(D, D, D), lambda f, x: f(x.float(), x.float())),
    "weight norm": lambda: parametrizations.weight_norm(linear()),
    "spectral norm": lambda: parametrizations.spectral_norm(linear()),
    "spectral norm hook": lambda: nn.utils.spectral_norm(linear()),
    "orthogonal": lambda: parametrizations.orthogonal(linear()),
    "pruned": lambda: prune.random_unstructured(linear(), "weight", 0.5),
    "frozen": lambda: linear().requires_grad_(False),
    "shared": shared,
    "unused": lambda: holding(spare=linear()),
    "transposed": lambda: holding(weight=nn.Parameter(torch.randn(D, D).T)),
    "double": lambda: (linear().double(), lambda f, x: f(x.double())),
    "complex": lambda: (nn.Linear(D, D, dtype=torch.cfloat), lambda f, x: f(x.cfloat()).abs()),
    "checkpointed": lambda: (linear(), lambda f, x: checkpoint(f, x, use_reentrant=False)),
    "reentrant": lambda: (linear(), lambda f, x: checkpoint(f, x, use_reentrant=True)),
}
RANDOM = {
    "dropouts": lambda: nn.Sequential(
        nn.Dropout(), nn.Dropout1d(), nn.AlphaDropout(), nn.FeatureAlphaDropout()
    ),
    "rrelu": nn.RReLU,
}
REFUSED = {
    "untracked batch norm": lambda: on_last(nn.BatchNorm1d(D, track_running_stats=False)),
    "batch second": lambda: recurrent(nn.GRU(D, D)),
    "fractional pooling": lambda: on_image(
        nn.Sequential(nn.Upsample(scale_factor=4, mode="bilinear"), nn.FractionalMaxPool2d(2, 6))
    ),
    "endless dropout": lambda: (None, lambda _, x: functional.dropout(x)),
    "counted padding": lambda: (nn.Embedding(500, D), lambda f, x: f(x).mean(1)),
    "plain tensor": lambda: (holding(noise=torch.randn(D)), lambda f, x: x + f.noise),
    "plain list": lambda: (holding(layers=[linear()]), lambda f, x: f.layers[0](x)),
    "unused lazy": lambda: holding(spare=nn.LazyLinear(1)),
    "half": lambda: (linear().half(), lambda f, x: f(x.half())),
    "in place": lambda: (None, lambda _, x: x.sigmoid().mul_(2)),
    "no bf16": lambda: (nn.Bilinear(D, D, D), lambda f, x: f(x, x)),
    "not a number": lambda: (None, lambda _, x: (x * 0).sqrt()),
}
