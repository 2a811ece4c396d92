"""SMTAFormer: a static encoder, a temporal encoder over each channel, a fusion and a head."""

from torch import Tensor, nn

from rra_ray.config.model import ModelSettings
from rra_ray.models.codes import StaticColumns
from rra_ray.models.embedding import ChannelEmbedding
from rra_ray.models.fusion import build_fusion
from rra_ray.models.inputs import Inputs, Layout
from rra_ray.models.precision import no_autocast
from rra_ray.models.static import build_static
from rra_ray.models.temporal import build_temporal


class SMTAFormer(nn.Module):
    def __init__(self, settings: ModelSettings, layout: Layout) -> None:
        super().__init__()
        channels, hidden = len(layout.channels), settings.head_width or 2 * settings.width
        self.static_columns = StaticColumns(settings, layout)
        self.static = build_static(settings, self.static_columns.width)
        self.embedding = ChannelEmbedding(layout, settings.width) if channels else None
        self.temporal = build_temporal(settings, layout) if channels else None
        self.fusion, fused_width = build_fusion(settings, channels)
        self.head = nn.Sequential(
            nn.Linear(fused_width, hidden),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(hidden, 1),
        )

    def encode(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The static vector and the channel tokens, as the fusion takes them."""
        with no_autocast(inputs.static_BS):
            static_BD = self.static(self.static_columns(inputs))
        if self.embedding is None or self.temporal is None:
            return static_BD, static_BD[:, None][:, :0]
        tokens_CBD = self.temporal(self.embedding(inputs.series_BTF))
        return static_BD, tokens_CBD.transpose(0, 1).to(static_BD.dtype).contiguous()

    def forward(self, inputs: Inputs) -> Tensor:
        static_BD, tokens_BCD = self.encode(inputs)
        with no_autocast(static_BD):
            logits_B1: Tensor = self.head(self.fusion(static_BD, tokens_BCD))
        return logits_B1.squeeze(1)
