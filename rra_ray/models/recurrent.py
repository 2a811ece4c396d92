"""Recurrent layers over each channel's hours. Both map C x B x T x D to the same shape."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from rra_ray.models.precision import no_autocast, working_dtype
from rra_ray.models.weights import linear_weights


def hidden_states(rnn: nn.RNNBase, sequence_BTD: Tensor) -> Tensor:
    # Under autocast cuDNN may pick fp16, whose gradients underflow without loss scaling.
    with nullcontext() if sequence_BTD.is_cpu else no_autocast(sequence_BTD):
        states_BTD: Tensor = rnn(sequence_BTD.to(working_dtype(next(rnn.parameters()))))[0]
    return states_BTD


class FusedRecurrence(nn.Module):
    """PyTorch's own kernel, called once for each set of weights."""

    def __init__(self, kind: type[nn.LSTM | nn.GRU], width: int, groups: int) -> None:
        super().__init__()
        self.rnns = nn.ModuleList(kind(width, width, batch_first=True) for _ in range(groups))

    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        groups = hidden_CBTD.reshape(len(self.rnns), -1, *hidden_CBTD.shape[2:])
        states = list(map(hidden_states, self.rnns, groups))  # type: ignore[arg-type]
        return (torch.stack(states) if len(states) > 1 else states[0]).view_as(hidden_CBTD)


class ChannelGRU(nn.Module):
    """`nn.GRU` with weights for each channel. The CPU has no fused GRU, so all step together."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.input_weight = linear_weights(channels, 3 * width, width, fan_in=width)
        self.input_bias = linear_weights(channels, 3 * width, 1, fan_in=width)
        self.state_weight = linear_weights(channels, 3 * width, width, fan_in=width)
        self.state_bias = linear_weights(channels, 3 * width, 1, fan_in=width)

    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        dtype, width = working_dtype(hidden_CBTD), hidden_CBTD.shape[-1]
        input_weight, input_bias, state_weight, state_bias = (
            weight.to(dtype) for weight in self.parameters()
        )
        # With stays last, each gate is one run of memory.
        hidden_TCDB = hidden_CBTD.to(dtype).permute(2, 0, 3, 1).contiguous()
        states = [hidden_TCDB.new_zeros(hidden_TCDB.shape[1:])]
        for hour_CDB in hidden_TCDB:
            gates, fresh = torch.baddbmm(input_bias, input_weight, hour_CDB).split(2 * width, 1)
            more, kept = torch.baddbmm(state_bias, state_weight, states[-1]).split(2 * width, 1)
            reset, update = (gates + more).sigmoid().chunk(2, 1)
            states.append(torch.lerp(torch.addcmul(fresh, reset, kept).tanh(), states[-1], update))
        return torch.stack(states[1:]).permute(1, 3, 0, 2)
