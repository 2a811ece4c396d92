from open_tasks import diabetes
from torch import nn

import rra_ray


class Perceptron(nn.Module):
    def __init__(self, settings, layout):
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(layout.static_width, 64), nn.ReLU(), nn.Dropout(0.3))
        self.out = nn.Linear(64, 1)

    def forward(self, inputs):
        return self.out(self.hidden(inputs.static_BS))[:, 0]


data = rra_ray.from_arrays(**diabetes("diabetic_data.csv.gz"), out="diabetes")
variants = {"mine": {"model.kind": Perceptron}, "lightgbm": {"model.kind": "lightgbm"}}
space = {"name": "diabetes", "train.batch_size": 256, "variants": variants}
study = rra_ray.tune(space, data)
print(rra_ray.evaluate(study))
