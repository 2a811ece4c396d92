"""SMTAFormer: a static encoder, a temporal encoder over each channel, a fusion and a head."""

from torch import Tensor, nn

from rra_ray.config.model import ModelSettings
from rra_ray.models.embedding import ChannelEmbedding
from rra_ray.models.fusion import build_fusion
from rra_ray.models.inputs import Inputs, Layout
from rra_ray.models.precision import no_autocast
from rra_ray.models.transformer import Transformer


class SMTAFormer(nn.Module):
    def __init__(self, settings: ModelSettings, layout: Layout) -> None:
        super().__init__()
        channels, hidden = len(layout.channels), settings.head_width or 2 * settings.width
        self.static = nn.Sequential(nn.Linear(layout.static_width, settings.width), nn.ReLU())
        self.embedding = ChannelEmbedding(layout, settings.width)
        self.temporal = Transformer(settings, channels, layout.hours)
        self.fusion, fused_width = build_fusion(settings, channels)
        self.head = nn.Sequential(
            nn.Linear(fused_width, hidden),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(hidden, 1),
        )

    def encode(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The static vector and the channel tokens, as the fusion takes them."""
        tokens_CBD = self.temporal(self.embedding(inputs.series_BTF))
        with no_autocast(tokens_CBD):
            return self.static(inputs.static_BS), tokens_CBD.transpose(0, 1).contiguous()

    def forward(self, inputs: Inputs) -> Tensor:
        static_BD, tokens_BCD = self.encode(inputs)
        with no_autocast(static_BD):
            logits_B1: Tensor = self.head(self.fusion(static_BD, tokens_BCD))
        return logits_B1.squeeze(1)
