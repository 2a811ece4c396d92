"""The hand-batched parts against PyTorch's own layers."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from rra_ray.config.model import TEMPORAL_ENCODERS, ModelSettings
from rra_ray.models.convolution import Convolution
from rra_ray.models.inputs import Layout
from rra_ray.models.recurrent import ChannelGRU
from rra_ray.models.sequence import PooledFilters
from rra_ray.models.temporal import MeanOfSelfAttention, build_temporal
from tests.models import literal


def layout(*discrete):
    channels = range(len(discrete))
    return Layout(7, 0, tuple(map(str, channels)), discrete, tuple(channels), ())


def conv1d(convolution, sequence_BTD, group=0):
    weight = convolution.weight.chunk(convolution.groups)[group].squeeze(1).mT
    bias = convolution.bias.chunk(convolution.groups)[group]
    padding = "same" if convolution.padded else "valid"
    return functional.conv1d(sequence_BTD.mT, weight, bias, padding=padding)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("kernel", [1, 2, 3, 4])
def test_convolution_equals_conv1d(kernel, padded):
    ours, hidden_CBTD = Convolution(5, 6, kernel, padded=padded, groups=3), torch.randn(3, 2, 7, 5)
    expected = [conv1d(ours, own, group).mT for group, own in enumerate(hidden_CBTD)]
    torch.testing.assert_close(ours(hidden_CBTD), torch.stack(expected))


def test_pooling_takes_the_larger_of_each_pair_of_hours_and_keeps_the_latest():
    ours, sequence = PooledFilters(ModelSettings(filters=4), 5, hours=8), torch.randn(2, 8, 5)
    maps = [conv1d(branch, sequence).relu().flip(2) for branch in ours.branches]
    expected = torch.cat([functional.max_pool1d(own, 2).flip(2) for own in maps], dim=2)
    torch.testing.assert_close(ours(sequence), expected.mT.flatten(1))


def test_channel_gru_equals_a_gru_for_each_channel():
    ours, hidden_CBTD = ChannelGRU(5, channels=3), torch.randn(3, 2, 7, 5)
    gru = nn.GRU(5, 5, batch_first=True)
    for channel, actual in enumerate(ours(hidden_CBTD)):
        weights = {
            "weight_ih_l0": ours.input_weight[channel],
            "weight_hh_l0": ours.state_weight[channel],
            "bias_ih_l0": ours.input_bias[channel, :, 0],
            "bias_hh_l0": ours.state_bias[channel, :, 0],
        }
        gru.load_state_dict(weights)
        torch.testing.assert_close(actual, gru(hidden_CBTD[channel])[0])


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("name", TEMPORAL_ENCODERS)
def test_channels_stay_apart_and_share_weights_unless_told_not_to(name, per_channel):
    settings = ModelSettings(temporal=name, per_channel=per_channel, width=8, heads=2)
    encoder = build_temporal(settings, layout(False, True, False))
    hidden_CBTD = torch.randn(1, 2, 7, 8).repeat(3, 1, 1, 1).requires_grad_()
    tokens_CBD = encoder(hidden_CBTD)
    assert torch.allclose(tokens_CBD[0], tokens_CBD[1], atol=1e-6) != per_channel
    (tokens_CBD[1] * torch.randn(8)).sum().backward()
    assert hidden_CBTD.grad.flatten(1).any(1).tolist() == [False, True, False]


def test_each_channel_meets_the_encoder_of_its_type_and_keeps_its_place():
    settings = ModelSettings(continuous="lstm", discrete="cnn", width=8)
    encoder = build_temporal(settings, layout(True, False, True, False, False))
    hidden_CBTD = torch.randn(5, 2, 7, 8)
    for own, channels in zip(encoder.encoders, ([1, 3, 4], [0, 2]), strict=True):
        torch.testing.assert_close(encoder(hidden_CBTD)[channels], own(hidden_CBTD[channels]))
    has_lstm = [any(isinstance(m, nn.LSTM) for m in own.modules()) for own in encoder.encoders]
    assert has_lstm == [True, False]


@pytest.mark.parametrize("groups", [1, 3])
def test_pooled_self_attention_equals_the_equations(groups):
    ours = MeanOfSelfAttention(ModelSettings(width=5, heads=2), groups)
    hidden_CBTD = torch.randn(3, 2, 7, 5)
    for channel, tokens_BD in enumerate(ours(hidden_CBTD)):
        for token, hours in zip(tokens_BD, hidden_CBTD[channel], strict=True):
            expected = literal.attention(ours.attention, hours, hours, channel % groups)
            torch.testing.assert_close(token, expected.mean(0))
