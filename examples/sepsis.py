from open_tasks import sepsis
from torch import cat, nn

import rra_ray


class Recurrent(nn.Module):
    def __init__(self, settings, layout):
        super().__init__()
        self.gru = nn.GRU(layout.series_width, 32, batch_first=True)
        self.out = nn.Linear(32 + layout.static_width, 1)

    def forward(self, inputs):
        return self.out(cat([self.gru(inputs.series_BTF)[0].mean(1), inputs.static_BS], 1))[:, 0]


data = rra_ray.from_arrays(**sepsis("training_setA.tar.gz"), out="sepsis")
variants = {"mine": {"model.kind": Recurrent}, "lightgbm": {"model.kind": "lightgbm"}}
space = {"name": "sepsis", "inputs.masks": True, "train.batch_size": 128, "variants": variants}
study = rra_ray.tune(space, data)
print(rra_ray.evaluate(study))
