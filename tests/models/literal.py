"""The paper's equations, one stay, channel and head at a time, on the shipped model's weights."""

import math

import torch


def attention(module, queries, tokens, group=0):
    width = tokens.shape[1]
    heads = []
    for wq, wk, wv in zip(module.query[group], module.key[group], module.value[group], strict=True):
        scores = (queries @ wq) @ (tokens @ wk).T / math.sqrt(width)
        heads.append(scores.softmax(1) @ (tokens @ wv))
    return torch.cat(heads, dim=1) @ module.output[group].reshape(len(heads) * width, width)


def layer_norm(x, gain, shift):
    centred = x - x.mean(-1, keepdim=True)
    return centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt() * gain + shift


def encoder_layer(layer, x, g):
    y = layer_norm(x + attention(layer.attention, x, x, g), layer.gain1[g], layer.shift1[g])
    inner = (y @ layer.expand[g] + layer.expand_bias[g]).relu()
    outer = inner @ layer.contract[g] + layer.contract_bias[g]
    return layer_norm(y + outer, layer.gain2[g], layer.shift2[g])


def positions(hours, width):
    def entry(t, j):
        angle = t / 10_000 ** (2 * (j // 2) / width)
        return math.cos(angle) if j % 2 else math.sin(angle)

    return torch.tensor([[entry(t, j) for j in range(width)] for t in range(hours)])


def linear(module, x):
    return x @ module.weight.T + (0 if module.bias is None else module.bias)


def gated_residual(grn, token, context):
    before = linear(grn.token, token) + linear(grn.context, context)
    hidden = linear(grn.hidden, torch.where(before > 0, before, before.exp() - 1))
    value, gate = linear(grn.gate, hidden).chunk(2)
    return layer_norm(token + value * gate.sigmoid(), grn.norm.weight, grn.norm.bias)


def fuse(name, fusion, s, m):
    if name == "concat":
        return torch.cat([s, *m])
    if name == "dsaf":
        m = attention(fusion.intra, m, m)
    if name in ("saf", "dsaf"):
        return attention(fusion.inter, s[None], torch.cat([s[None], m]))[0]
    m = torch.stack([gated_residual(fusion, token, s) for token in m])
    return (attention(fusion.attention, m, m) if name == "cgrn_sa" else m).flatten()


def logit(model, settings, static, series):
    network, layout = model.network, model.scaler.layout
    s = linear(network.static[0], static).relu()
    tokens = []
    for i in range(len(layout.channels)):
        own = [column for column, owner in enumerate(layout.channel_of_column) if owner == i]
        x = (series[:, own] @ network.embedding.weight[own] + network.embedding.bias[i]).relu()
        x = x + positions(*x.shape)
        for layer in network.temporal.layers:
            x = encoder_layer(layer, x, i if settings.per_channel else 0)
        tokens.append(x.mean(0))
    fused = fuse(settings.fusion, network.fusion, s, torch.stack(tokens))
    return linear(network.head[-1], linear(network.head[0], fused).relu())[0]


def logits(model, settings, features):
    inputs = model.scaler(features)
    stays = zip(inputs.static_BS, inputs.series_BTF, strict=True)
    return torch.stack([logit(model, settings, static, series) for static, series in stays])
