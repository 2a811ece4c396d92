import json
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from rra_ray.cli import main
from rra_ray.config.yaml_file import parse_yaml, read_yaml

ROOT = Path(__file__).parents[2]
SHIPPED = {
    "space": ("search_spaces/*.yaml", "examples/*.yaml"),
    "cohort": ("rra_ray/data/cohort/presets/*.yaml", "examples/cohorts/*.yaml"),
    "table": ("examples/table/*.yaml",),
}


@cache
def validator(kind):
    schema = json.loads(CliRunner().invoke(main, ["schema", kind]).stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize(
    ("kind", "pattern"), [(kind, pattern) for kind in SHIPPED for pattern in SHIPPED[kind]]
)
def test_shipped_files_validate(kind, pattern):
    files = sorted(ROOT.glob(pattern))
    assert files
    for file in files:
        assert [error.message for error in validator(kind).iter_errors(read_yaml(file))] == [], file


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        ("space", "folds: 2", "folds: 1"),
        ("space", "train:", "trian:"),
        ("space", "model: {fusion: dsaf}", "model: {fusion: dsfa}"),
        ("space", "model: {kind: mine:Net}", "model: {kind: mine}"),
        ("space", "inputs: {drop: age}", "inputs: {drop: {age: 1}}"),
        ("space", "variants: {a: , b: {train.lr: 1e-3}}", "variants: {b: {train.lr: 0}}"),
        ("space", "variants: {a: {model: {layers: 1}}}", "variants: {a: {layers: 1}}"),
        ("space", "search: {model.options.n: {choice: [1]}}", "search: {model.n: {choice: [1]}}"),
        ("space", "search: {train.lr: {uniform: [1, 2]}}", "search: {train.lr: [1, 2]}"),
        ("cohort", "diagnoses: {icd9: 401}", "diagnoses: {icd8: 401}"),
        ("cohort", "horizon_days: hospital_stay", "horizon_days: 0"),
    ],
)
def test_a_mistake_is_flagged(kind, right, wrong):
    assert validator(kind).is_valid(parse_yaml(right, "right"))
    assert not validator(kind).is_valid(parse_yaml(wrong, "wrong"))


def test_a_mapping_without_its_ids_is_flagged():
    mapping = read_yaml(ROOT / "examples/table/mapping.yaml")
    del mapping["stays"]["stay_id"]
    assert not validator("table").is_valid(mapping)
