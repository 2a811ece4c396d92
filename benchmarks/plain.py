"""The peer: SMTAFormer's equations in ordinary fp32 PyTorch, with channels batched."""

import torch
from torch import nn
from torch.nn import functional


class Attention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, heads * width, bias=False)
        self.key = nn.Linear(width, heads * width, bias=False)
        self.value = nn.Linear(width, heads * width, bias=False)
        self.output = nn.Linear(heads * width, width, bias=False)

    def forward(self, queries, tokens):
        projected = self.query(queries), self.key(tokens), self.value(tokens)
        by_head = [part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in projected]
        mixed = functional.scaled_dot_product_attention(*by_head)
        return self.output(mixed.transpose(1, 2).flatten(2))


class EncoderLayer(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.attention = Attention(width, heads)
        self.expand, self.contract = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x):
        y = self.norm1(x + self.attention(x, x))
        return self.norm2(y + self.contract(self.expand(y).relu()))


class GatedResidual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.token, self.context = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.hidden, self.gate = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens, context):
        hidden = self.hidden(functional.elu(self.token(tokens) + self.context(context)))
        return self.norm(tokens + functional.glu(self.gate(hidden)))


class PlainSMTAFormer(nn.Module):
    """Takes inputs that were scaled and one-hot encoded beforehand."""

    def __init__(self, settings, layout):
        super().__init__()
        width, heads, fusion = settings.width, settings.heads, settings.fusion
        channels = len(layout.channels)
        widths = [layout.channel_of_column.count(channel) for channel in range(channels)]
        self.continuous = layout.discrete.count(False)
        assert widths[: self.continuous] == [1] * self.continuous, "continuous channels come first"
        self.widths = widths[self.continuous :]
        self.static = nn.Linear(layout.static_width, width)
        self.scale = nn.Parameter(torch.empty(self.continuous, 1, width).uniform_(-1, 1))
        self.bias = nn.Parameter(torch.empty(self.continuous, 1, width).uniform_(-1, 1))
        self.discrete = nn.ModuleList(nn.Linear(own, width) for own in self.widths)
        angle = torch.arange(layout.hours)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
        self.register_buffer("position", torch.stack([angle.sin(), angle.cos()], 2).flatten(1))
        self.layers = nn.Sequential(*(EncoderLayer(width, heads) for _ in range(settings.layers)))
        self.gated = GatedResidual(width) if "cgrn" in fusion else None
        self.intra = Attention(width, heads) if fusion in ("dsaf", "cgrn_sa") else None
        self.inter = Attention(width, heads) if "saf" in fusion else None
        fused = width if self.inter else width * (channels + (fusion == "concat"))
        self.head = nn.Sequential(nn.Linear(fused, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))

    def forward(self, static, series):
        continuous, *discrete = series.split([self.continuous, *self.widths], dim=2)
        return self.logits(static, continuous.mT.contiguous(), [x.contiguous() for x in discrete])

    def logits(self, static, continuous, discrete):
        s = self.static(static).relu()[:, None]
        embedded = [continuous[..., None] * self.scale + self.bias]
        embedded += [embed(x)[:, None] for embed, x in zip(self.discrete, discrete, strict=True)]
        x = torch.cat(embedded, dim=1).relu() + self.position
        tokens = self.layers(x.flatten(0, 1)).mean(1).unflatten(0, x.shape[:2])
        if self.gated:
            tokens = self.gated(tokens, s)
        if self.intra:
            tokens = self.intra(tokens, tokens)
        if not self.gated:
            tokens = torch.cat([s, tokens], dim=1)
        fused = self.inter(s, tokens) if self.inter else tokens
        return self.head(fused.flatten(1)).squeeze(1)


def train_epoch(model, optimizer, batches, device="cpu"):
    model.train()
    for batch in batches:
        static, series, labels = (part.to(device, non_blocking=True) for part in batch)
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(model(static, series), labels).backward()
        optimizer.step()
