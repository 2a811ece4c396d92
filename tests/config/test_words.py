from typing import Literal, get_args, get_origin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rra_ray import UserError
from rra_ray.config import model, words
from rra_ray.config.bundled import bundled_spaces
from rra_ray.config.kinds import KINDS
from rra_ray.config.space import SETTING_KEYS
from rra_ray.config.space_file import load_space
from rra_ray.config.train import TrialSettings
from rra_ray.data.channels import VARIABLES
from rra_ray.data.history import FEATURES
from rra_ray.data.scores import SCORES

PARTS = {
    "model.kind": KINDS,
    "model.static": model.STATIC_ENCODERS,
    "model.fusion": model.FUSIONS,
    **{f"model.{key}": model.TEMPORAL_ENCODERS for key in ("temporal", "continuous", "discrete")},
}


def literals(annotation):
    if get_origin(annotation) is Literal:
        return [value for value in get_args(annotation) if isinstance(value, str)]
    return [value for inner in get_args(annotation) for value in literals(inner)]


def test_every_setting_and_each_of_its_named_values_has_words():
    assert set(SETTING_KEYS) - set(words.WORDS["settings"]) == set(), "add it to words.yaml"
    for key in SETTING_KEYS:
        section, name = key.split(".")
        field = TrialSettings.model_fields[section].annotation.model_fields[name]
        values = {*literals(field.annotation), *PARTS.get(key, ())}
        assert values - set(words.WORDS["values"].get(key, ())) == set(), f"{key} in words.yaml"


def test_built_in_columns_read_as_words_and_none_like_another():
    shown = words.told_apart([*VARIABLES, *FEATURES, *SCORES])
    unchanged = {name for name, own in shown.items() if own == name}
    assert {name for name in unchanged if len(name) < 5 or not name.isalpha()} == set()
    assert (shown["gcs_total"], shown["fio2"], shown["news2"]) == ("GCS total", "FiO2", "NEWS2")


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("model.fusion", "cgrn_sa", "fusion, CGRN+SA"),
        ("model.kind", "my_package.nets:WideNet", "model, WideNet"),
        ("model.kind", "new_kind", "model, new kind"),
        ("model.options.max_depth", 3, "max depth, 3"),
        ("model.kernels", [2, 3], "kernel sizes, 2 and 3"),
        ("inputs.drop", ["labs", "apache_ii"], "inputs left out, laboratory results and APACHE II"),
        ("inputs.masks", True, "indicators of measurement, yes"),
        ("model.code_embeddings", "/home/me/codes.txt", "pretrained code embeddings, yes"),
    ],
)
def test_a_setting_in_words(key, value, expected):
    assert words.settings_words({key: value}) == expected


@given(st.sets(st.text("ab_ AB", max_size=3) | st.sampled_from(["bun", "blood urea nitrogen"])))
def test_distinct_names_stay_distinct(names):
    assert len(set(words.told_apart(names).values())) == len(names)


@pytest.mark.parametrize("name", bundled_spaces())
def test_bundled_variants_are_shown_in_words(name):
    shown = load_space(name).space.display_names.values()
    assert [
        own for own in shown if "_" in own or own in {*KINDS, *model.FUSIONS} - {"tandem"}
    ] == []


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"reference": "dsfa"}, "'dsfa', which is not a variant.*'dsaf'"),
        ({"variants.saf.display_name": "DSAF"}, "'saf' and 'dsaf' would both be shown as 'DSAF'"),
        ({"variants.saf.display_name": " "}, "display_name"),
    ],
)
def test_a_wrong_reference_or_display_name_is_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        load_space("fusion", overrides)


def test_removing_the_reference_variant_removes_the_reference():
    assert load_space("fusion", {"variants.saf": None}).space.reference == "dsaf"
    assert load_space("fusion", {"variants.dsaf": None}).space.reference is None
