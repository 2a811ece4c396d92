"""A network together with its scaling: clinical units in, logits out."""

import torch
from torch import Tensor, nn

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features
from rra_ray.data.schema import Schema
from rra_ray.models.inputs import Scaler
from rra_ray.models.smtaformer import SMTAFormer

_SCORING_STAYS = {"cpu": 128, "cuda": 2048}


class RiskModel(nn.Module):
    def __init__(self, settings: TrialSettings, schema: Schema) -> None:
        super().__init__()
        self.scaler = Scaler(schema, settings.inputs)
        self.network = SMTAFormer(settings.model, self.scaler.layout)

    def forward(self, features: Features[Tensor]) -> Tensor:
        logits_B: Tensor = self.network(self.scaler(features))
        return logits_B

    @torch.no_grad()
    def risks(self, features: Features[Tensor], rows: Tensor) -> Array:
        """Scores in fp32 whatever training uses: bf16 would tie thousands of stays."""
        self.eval()
        logits = torch.empty(len(rows), dtype=torch.float64, device=rows.device)
        size = _SCORING_STAYS[rows.device.type]
        for start in range(0, len(rows), size):
            logits[start : start + size] = self(features.take(rows[start : start + size]))
        return logits.sigmoid().cpu().numpy()
