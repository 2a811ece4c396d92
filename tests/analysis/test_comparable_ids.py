"""Which ids can show that two datasets share a patient."""

from types import SimpleNamespace

import pytest

from rra_ray.analysis.overlap import comparable_ids


@pytest.mark.parametrize(
    ("other", "recipe", "expected"),
    [
        ("eicu", {}, []),  # Its stay ids run through the same numbers as MIMIC-III's.
        ("table", {}, ["patient_id", "stay_id"]),
        ("arrays", {"row_numbers": ["stay_id"]}, ["patient_id"]),
    ],
)
def test_ids_that_coincide_by_design_are_not_compared(other, recipe, expected):
    own = SimpleNamespace(database="mimic3", recipe={})
    assert comparable_ids(own, SimpleNamespace(database=other, recipe=recipe)) == expected
