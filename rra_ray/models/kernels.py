"""An encoder layer as one Triton kernel forward and one backward, a sequence to a program.

A sequence of 48 x 32 fits in registers, so nothing between a layer's input and output need reach
memory. A group's weights arrive as one vector, in the order of `transformer.LayerWeights`.
T is padded to TP, and the width W to D, with zero weights; E is the padded width of the
feed-forward step. `keeps1` and `keeps2` hold dropout's factors for the two updates, or are None.
"""

import triton
import triton.language as tl


@triton.jit
def _dot(a, b, like):
    # Three TF32 products keep fp32's accuracy on the tensor cores.
    return tl.dot(a.to(like.dtype), b.to(like.dtype), input_precision="tf32x3")


@triton.jit
def _grid(rows: tl.constexpr, columns: tl.constexpr, stride: tl.constexpr):
    return tl.arange(0, rows)[:, None] * stride + tl.arange(0, columns)[None, :]


@triton.jit
def _head_places(head, D: tl.constexpr, H: tl.constexpr):
    return head * D + _grid(D, D, H * D), (H + head) * D * D + _grid(D, D, D)


@triton.jit
def _tail_places(D: tl.constexpr, H: tl.constexpr, E: tl.constexpr):
    """gain1, shift1, expand, expand_bias, contract, contract_bias, gain2, shift2."""
    first = 2 * H * D * D + tl.arange(0, D)[None, :]
    expand = 2 * H * D * D + 2 * D
    last = first + 2 * D + 2 * D * E + E
    return (
        first,
        first + D,
        expand + _grid(D, E, E),
        expand + D * E + tl.arange(0, E)[None, :],
        expand + D * E + E + _grid(E, D, D),
        last,
        last + D,
        last + 2 * D,
    )


@triton.jit
def _dropped(update, keeps, rows, real):
    if keeps is not None:
        update *= tl.load(keeps + rows, real, 0)
    return update


@triton.jit
def _normalise(x, W: tl.constexpr, D: tl.constexpr):
    centred = x - tl.sum(x, 1, keep_dims=True) / W
    if W < D:
        centred = tl.where(tl.arange(0, D)[None, :] < W, centred, 0)
    scale = tl.rsqrt(tl.sum(centred * centred, 1, keep_dims=True) / W + 1e-5)
    return centred * scale, scale


@triton.jit
def _normalise_backward(grad, normal, scale, W: tl.constexpr):
    """What it leaves in the padding meets only zero weights."""
    shared = tl.sum(grad, 1, keep_dims=True) + normal * tl.sum(grad * normal, 1, keep_dims=True)
    return (grad - shared / W) * scale


@triton.jit
def _attend(x, score, T, TP: tl.constexpr):
    query = _dot(x, score, x).to(x.dtype)
    logits = tl.where(tl.arange(0, TP)[None, :] < T, _dot(query, tl.trans(x), x), -float("inf"))
    weights = tl.exp(logits - tl.max(logits, 1, keep_dims=True))
    weights *= 1 / tl.sum(weights, 1, keep_dims=True)
    return query, weights, _dot(weights, x, x).to(x.dtype)


@triton.jit
def _feed_forward(
    x,
    summed,
    w,
    keeps2,
    rows,
    real,
    W: tl.constexpr,
    D: tl.constexpr,
    H: tl.constexpr,
    E: tl.constexpr,
):
    gain1, shift1, expand, expand_bias, contract, contract_bias, _, _ = _tail_places(D, H, E)
    normal1, scale1 = _normalise(summed, W, D)
    y = normal1 * tl.load(w + gain1) + tl.load(w + shift1)
    inner = tl.maximum(_dot(y, tl.load(w + expand), x) + tl.load(w + expand_bias), 0)
    outer = _dot(inner, tl.load(w + contract), x) + tl.load(w + contract_bias)
    normal2, scale2 = _normalise(y + _dropped(outer, keeps2, rows, real), W, D)
    return normal1, scale1, y.to(x.dtype), inner.to(x.dtype), normal2, scale2


@triton.jit(do_not_specialize=["per_group", "T"])
def forward(
    inputs,
    weights,
    outputs,
    sums,
    keeps1,
    keeps2,
    per_group,
    T,
    P: tl.constexpr,
    TP: tl.constexpr,
    W: tl.constexpr,
    D: tl.constexpr,
    H: tl.constexpr,
    E: tl.constexpr,
):
    sequence = tl.program_id(0).to(tl.int64)
    w = weights + sequence // per_group * P
    rows, real = sequence * T * D + _grid(TP, D, D), tl.arange(0, TP)[:, None] < T
    x = tl.load(inputs + rows, real, 0)
    summed = x.to(tl.float32)
    for head in range(H):
        score, output = _head_places(head, D, H)
        _, _, mixed = _attend(x, tl.load(w + score), T, TP)
        summed += _dropped(_dot(mixed, tl.load(w + output), x), keeps1, rows, real)
    tl.store(sums + rows, summed, real)
    normal2 = _feed_forward(x, summed, w, keeps2, rows, real, W, D, H, E)[4]
    places = _tail_places(D, H, E)
    tl.store(outputs + rows, normal2 * tl.load(w + places[6]) + tl.load(w + places[7]), real)


@triton.jit(do_not_specialize=["per_group", "T"])
def backward(
    inputs,
    weights,
    sums,
    output_grads,
    input_grads,
    weight_grads,
    keeps1,
    keeps2,
    per_group,
    T,
    P: tl.constexpr,
    TP: tl.constexpr,
    W: tl.constexpr,
    D: tl.constexpr,
    H: tl.constexpr,
    E: tl.constexpr,
):
    """Each sequence writes its own weight gradients: atomic adds would not be reproducible."""
    sequence = tl.program_id(0).to(tl.int64)
    w, dw = weights + sequence // per_group * P, weight_grads + sequence * P
    rows, real = sequence * T * D + _grid(TP, D, D), tl.arange(0, TP)[:, None] < T
    x = tl.load(inputs + rows, real, 0)
    summed = tl.load(sums + rows, real, 0)
    normal1, scale1, y, inner, normal2, scale2 = _feed_forward(
        x, summed, w, keeps2, rows, real, W, D, H, E
    )
    gain1, shift1, expand, expand_bias, contract, contract_bias, gain2, shift2 = _tail_places(
        D, H, E
    )

    grad = tl.load(output_grads + rows, real, 0).to(tl.float32)
    tl.store(dw + gain2, tl.sum(grad * normal2, 0, keep_dims=True))
    tl.store(dw + shift2, tl.sum(grad, 0, keep_dims=True))
    grad = _normalise_backward(grad * tl.load(w + gain2), normal2, scale2, W)
    outer_grad = _dropped(grad, keeps2, rows, real)
    tl.store(dw + contract, _dot(tl.trans(inner), outer_grad, x))
    tl.store(dw + contract_bias, tl.sum(outer_grad, 0, keep_dims=True))
    inner_grad = tl.where(inner > 0, _dot(outer_grad, tl.trans(tl.load(w + contract)), x), 0)
    tl.store(dw + expand, _dot(tl.trans(y), inner_grad, x))
    tl.store(dw + expand_bias, tl.sum(inner_grad, 0, keep_dims=True))
    grad += _dot(inner_grad, tl.trans(tl.load(w + expand)), x)
    tl.store(dw + gain1, tl.sum(grad * normal1, 0, keep_dims=True))
    tl.store(dw + shift1, tl.sum(grad, 0, keep_dims=True))
    grad = _normalise_backward(grad * tl.load(w + gain1), normal1, scale1, W)

    sum_grad = _dropped(grad, keeps1, rows, real).to(x.dtype)
    for head in range(H):
        score, output = _head_places(head, D, H)
        score_weights = tl.load(w + score).to(x.dtype)
        query, attention, mixed = _attend(x, score_weights, T, TP)
        tl.store(dw + output, _dot(tl.trans(mixed), sum_grad, x))
        mixed_grad = _dot(sum_grad, tl.trans(tl.load(w + output)), x).to(x.dtype)
        weighted = attention * _dot(mixed_grad, tl.trans(x), x)
        logit_grad = (weighted - attention * tl.sum(weighted, 1, keep_dims=True)).to(x.dtype)
        query_grad = _dot(logit_grad, x, x).to(x.dtype)
        tl.store(dw + score, _dot(tl.trans(x), query_grad, x))
        grad += _dot(tl.trans(attention.to(x.dtype)), mixed_grad, x)
        grad += _dot(tl.trans(logit_grad), query, x) + _dot(query_grad, tl.trans(score_weights), x)
    tl.store(input_grads + rows, grad, real)
