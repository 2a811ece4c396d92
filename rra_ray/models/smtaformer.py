"""SMTAFormer: a static encoder, a temporal encoder over each channel, a fusion and a head."""

from dataclasses import replace

from torch import Tensor, nn

from rra_ray.config.model import ModelSettings
from rra_ray.models.codes import StaticColumns
from rra_ray.models.dropout import Dropout
from rra_ray.models.fusion import build_fusion
from rra_ray.models.inputs import Inputs, Layout
from rra_ray.models.precision import no_autocast
from rra_ray.models.repeats import Repeats, may_merge
from rra_ray.models.static import build_static
from rra_ray.models.temporal import ChannelEmbedding, build_temporal
from rra_ray.models.tokens import pool_hours, token_count
from rra_ray.models.transformer import Transformer


class SMTAFormer(nn.Module):
    def __init__(self, settings: ModelSettings, layout: Layout) -> None:
        super().__init__()
        channels, hidden = len(layout.channels), settings.head_width or 2 * settings.width
        self.hours_per_token = settings.hours_per_token
        layout = replace(layout, hours=token_count(layout.hours, self.hours_per_token))
        self.static_columns = StaticColumns(settings, layout)
        self.static = build_static(settings, self.static_columns.width)
        self.embedding = ChannelEmbedding(layout, settings.width) if channels else None
        self.temporal = build_temporal(settings, layout) if channels else None
        alike = isinstance(self.temporal, Transformer) and not settings.per_channel
        self.repeats = Repeats(layout) if alike else None
        self.fusion, fused_width = build_fusion(settings, channels)
        self.head = nn.Sequential(
            nn.Linear(fused_width, hidden),
            nn.ReLU(),
            Dropout(settings.dropout),
            nn.Linear(hidden, 1),
        )

    def encode(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The static vector and the channel tokens, as the fusion takes them."""
        with no_autocast(inputs.static_BS):
            static_BD = self.static(self.static_columns(inputs))
        if self.embedding is None or self.temporal is None:
            return static_BD, static_BD[:, None][:, :0]
        series_BTF = pool_hours(inputs.series_BTF, self.hours_per_token)
        if self.repeats and may_merge(series_BTF):
            assert isinstance(self.temporal, Transformer)
            dropping = self.training and self.temporal.dropout > 0
            distinct = self.repeats(series_BTF, merge_sequences=not dropping)
            with no_autocast(series_BTF):
                embedded_CKD = self.embedding(distinct.series_KF[None]).squeeze(1)
            tokens_ND = self.temporal.encode_distinct(embedded_CKD, distinct)
            places_CB = distinct.places_CB
            tokens_CBD = tokens_ND.index_select(0, places_CB.flatten()).view(*places_CB.shape, -1)
        else:
            tokens_CBD = self.temporal(self.embedding(series_BTF))
        return static_BD, tokens_CBD.transpose(0, 1).to(static_BD.dtype).contiguous()

    def forward(self, inputs: Inputs) -> Tensor:
        static_BD, tokens_BCD = self.encode(inputs)
        with no_autocast(static_BD):
            logits_B1: Tensor = self.head(self.fusion(static_BD, tokens_BCD))
        return logits_B1.squeeze(1)
