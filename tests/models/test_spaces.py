from pathlib import Path

import pytest

from rra_ray.config.space_file import load_space
from rra_ray.data.features import encode
from rra_ray.training.rehearsal import check_model

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("source", "variants", "published"),
    [
        ("table2", 3, 3),
        ("table3", 5, 5),
        ("table4", 7, 7),
        ("table5", 3, 3),
        ("lin2019", 16, 1),
        ("baselines", 8, 0),
        ("best", 5, 0),
        (EXAMPLES / "own_model.yaml", 3, 0),
    ],
)
def test_every_variant_is_a_different_model_that_runs(
    simulated, monkeypatch, source, variants, published
):
    monkeypatch.syspath_prepend(EXAMPLES)
    space, schema = load_space(source, demo=True).space, simulated.manifest.columns
    stays = simulated.read("development")[:4]
    settings = dict(space.extremes())
    for own in settings.values():
        check_model(own, schema, encode(stays, schema, own.inputs))
    assert len(set(settings.values())) == variants
    assert sum(bool(variant.published) for variant in space.variants.values()) == published
