"""A network together with its scaling: clinical units in, logits out."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn

from rra_ray.config.model import ModelSettings
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features
from rra_ray.data.schema import Schema
from rra_ray.models.build import build_module, check_options
from rra_ray.models.inputs import Layout, Scaler
from rra_ray.models.precision import onednn_is_exact, onednn_products
from rra_ray.models.ramps import RampScaler
from rra_ray.models.tandem import Tandem
from rra_ray.models.tokens import token_count

_CPU_STAYS, _GPU_STAYS = 128, 2048
_GPU_TENSOR_BYTES = 2**30
"""For the largest activation in scoring. A few of that size are alive at once."""


class RiskModel(nn.Module):
    def __init__(self, settings: TrialSettings, schema: Schema) -> None:
        super().__init__()
        check_options(settings.model)
        self.own_code = bool(settings.model.import_paths)
        ramps = settings.model.kind == "tandem"
        self.scaler = RampScaler(schema, settings) if ramps else Scaler(schema, settings.inputs)
        self.network = build_module(settings.model.kind, settings.model, self.scaler.layout)
        self.gpu_stays = _gpu_stays(settings.model, self.scaler.layout)

    def forward(self, features: Features[Tensor]) -> Tensor:
        logits: Tensor = self.network(self.scaler(features))
        return logits.mean(0) if isinstance(self.network, Tandem) else logits

    @contextmanager
    def scoring(self, *, on_cpu: bool = True) -> Iterator[None]:
        """In fp32 whatever training uses: bf16 would tie thousands of stays."""
        self.eval()
        # A user's code may ask torch for its precision, which raises while ours is set.
        fast = on_cpu and not self.own_code and onednn_is_exact()
        with torch.no_grad(), onednn_products() if fast else nullcontext():
            yield

    def risks(self, features: Features[Tensor], rows: Tensor) -> Array:
        logits = torch.empty(len(rows), dtype=torch.float64, device=rows.device)
        size = _CPU_STAYS if rows.is_cpu else self.gpu_stays
        with self.scoring(on_cpu=rows.is_cpu):
            for start in range(0, len(rows), size):
                logits[start : start + size] = self(features.take(rows[start : start + size]))
        return logits.sigmoid().cpu().numpy()


def _gpu_stays(settings: ModelSettings, layout: Layout) -> int:
    """How many to score at once. By shapes, since free memory varies and the rounding with it."""
    if settings.kind == "smtaformer" or settings.import_paths:
        hours = token_count(layout.hours, settings.hours_per_token)
        # Each hour of each channel has attention weights, projections, hidden units or gates.
        attention = settings.heads * max(hours, settings.width)
        widest = max(attention, settings.feed_forward or 0, 4 * settings.width)
        numbers = len(layout.channels) * hours * widest
    else:
        widest = max(layout.series_width, settings.width, 4 * settings.units, settings.filters)
        numbers = layout.hours * widest
    return max(1, min(_GPU_STAYS, _GPU_TENSOR_BYTES // (4 * max(1, numbers))))
