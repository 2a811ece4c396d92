import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rra_ray import UserError
from rra_ray.config.bundled import bundled_spaces
from rra_ray.config.space import SearchSpace
from rra_ray.config.space_file import load_space, parse_overrides


def fusion(*assignments, demo=False):
    return load_space("fusion", parse_overrides(assignments), demo=demo).space


@pytest.mark.parametrize("demo", [False, True])
@pytest.mark.parametrize("name", bundled_spaces())
def test_bundled_spaces_load_and_survive_storage(name, demo):
    space = load_space(name, demo=demo).space
    assert space.name == name
    assert SearchSpace.parse(space.model_dump(mode="json"), "stored") == space


@given(st.integers(0, 1000))
def test_variants_share_samples_and_more_trials_keep_the_old_ones(seed):
    small, large = fusion(f"seed={seed}", "trials=3"), fusion(f"seed={seed}")
    samples = [small.sample("dsaf", index) for index in range(3)]
    assert samples == [large.sample("concat", index) for index in range(3)]
    assert {sample["model.layers"] for sample in samples} == {1, 2, 3}
    assert all(1e-4 <= sample["train.lr"] <= 3e-3 for sample in samples)


def test_no_combination_of_choices_runs_twice():
    for method in ("grid", "random"):
        space = fusion(f"method={method}", "search.train.lr={choice: [1e-3, 1e-2]}")
        assert space.trial_count("saf") == 6
        assert len({tuple(space.sample("saf", index).values()) for index in range(6)}) == 6
    assert fusion("search={}").trial_count("saf") == 1


def test_overrides_beat_the_demo_the_search_and_reach_variants():
    space = fusion(
        "trials=4",
        "model.layers=1",
        "variants.saf=null",
        "variants.dsaf.train.lr=1e-2",
        "variants.cgrn.search.model.width={choice: [8]}",
        demo=True,
    )
    assert (space.trials, space.train.max_epochs, "saf" in space.variants) == (4, 6, False)
    assert list(space.searched_in("concat")) == ["train.lr"]
    assert space.sample("cgrn", 0) == {"model.width": 8}
    settings = space.settings("dsaf", space.sample("dsaf", 0))
    assert (settings.model.layers, settings.train.lr) == (1, 0.01)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("model.widht=8", "'widht'.*'width'"),
        ("fold=3", "'fold'.*'folds'"),
        ("variants.dsaf.model.fusion=dsfa", "model.fusion is 'dsfa'.*nearest valid one is 'dsaf'"),
        ("variants.dsfa=null", "has no 'dsfa'.*'dsaf'"),
        ("variants.DSAF={}", "too alike"),
        ("search.train.lrr={choice: [1]}", "'train.lrr'.*'train.lr'"),
        ("search.train.lr={loguniform: [1, 0.1]}", "low to high"),
        ("search.train.lr={uniform: [0, 0.1]}", "train.lr is 0"),
        ("search.model.layers={uniform: [1, 3]}", "model.layers.*integer"),
        ("search.model.layers=[1, 2]", "needs a kind"),
        ("search.seed={choice: [1, 2]}", "seed must be the same"),
        ("search.train.max_epochs={choice: [9]}", "max_epochs must be the same"),
        ("train.max_epochs=2", "grace_epochs is 4 but train.max_epochs is 2"),
        ("model.fusion=saf", "Every variant sets model.fusion"),
        ("method=grid", "must be a choice"),
        ("folds=1", "folds is 1"),
        ("trials=1000000", "trials is 1000000"),
        ("trials", "KEY=VALUE"),
        ("lr=0.1", "nearest valid one is 'train.lr'"),
        ("train.class_weight=true", "class_weight is true, but it is not a switch"),
        ("train.lr=!!float abc", "not valid YAML"),
        ("search.lr=null", "has no 'lr'.*'train.lr'"),
        ("search={train: {choice: [{max_epochs: 7}]}}", "unknown key 'train'"),
        ("search.model.fusion={choice: [saf]}", "every variant sets it"),
        ("search.model.c={choice: [1, 2]}", "No variant would search model.c"),
        ("model.kind=lightgbm", "sets model.fusion, which its model.kind ignores"),
        ("model.trees=5", "No variant's model.kind reads model.trees"),
        (
            "search={inputs.chart: {choice: [true, false]}, "
            "inputs.demographics: {choice: [true, false]}}",
            "all off",
        ),
    ],
)
def test_a_wrong_setting_is_named(assignment, message):
    with pytest.raises(UserError, match=message):
        fusion(assignment)


def test_overrides_merge_into_a_variant_and_reach_its_own_search():
    space = fusion(
        "variants.concat={model: {width: 8}, search: {train.lr: {choice: [1, 2]}}}",
        "train.lr=0.005",
    )
    settings = space.settings("concat", space.sample("concat", 1))
    assert (settings.model.fusion, settings.model.width, settings.train.lr) == ("concat", 8, 0.005)


def test_a_variant_does_not_search_what_its_model_ignores():
    space = fusion("variants.trees={model.kind: lightgbm}")
    assert (space.trial_count("trees"), space.sample("trees", 0)) == (1, {})


def test_a_name_that_looks_like_a_decimal_stays_as_typed(tmp_path):
    (file := tmp_path / "space.yaml").write_text(
        "name: 1.10\ninputs: {drop: [2.50]}\nsearch: {train.lr: {choice: [0.10, 1e-3]}}"
    )
    space = load_space(file).space
    assert (space.name, space.inputs.drop) == ("1.10", ("2.50",))
    assert "- 0.1\n" in yaml.safe_dump(space.model_dump(mode="json"))
