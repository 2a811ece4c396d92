"""The four static features, with the same categories whatever the source."""

from rra_ray.data.schema import StaticFeature

MAX_AGE = 90
"""The databases hide older ages, each in its own way."""

AGE = StaticFeature(name="age")
SEX = StaticFeature(name="sex", categories=("F", "M"))
INSURANCE = StaticFeature(
    name="insurance",
    categories=("Government", "Medicaid", "Medicare", "Other", "Private", "Self Pay"),
)
ETHNICITY = StaticFeature(
    name="ethnicity", categories=("Asian", "Black", "Hispanic", "Other", "Unknown", "White")
)
