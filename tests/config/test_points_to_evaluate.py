import pytest

from rra_ray import UserError
from rra_ray.config.space_file import load_space
from rra_ray.search.tpe import suggest
from tests.search.test_planning import epoch, run

LEAVES = {"model.leaves": {"choice": [7, 15, 31]}}
SHRINKAGE = {"model.shrinkage": {"loguniform": [0.01, 0.1]}}


def space(points, search=LEAVES | SHRINKAGE, overrides=None, **more):
    values = {"model.kind": "lightgbm", "search": search, "points_to_evaluate": points, **more}
    return load_space(values, overrides).space


def samples(own, variant="base"):
    return [own.sample(variant, index) for index in range(own.trial_count(variant))]


def test_listed_settings_come_first_and_what_they_leave_out_is_drawn():
    whole = {"model.leaves": 31, "model.shrinkage": 0.05}
    drawn = samples(space(None))
    listed = samples(space([whole, whole, {"model": {"leaves": 15}}]))
    assert listed == [whole, drawn[1] | {"model.leaves": 15}, *drawn[2:]]


@pytest.mark.parametrize("method", ["random", "grid"])
def test_among_choices_they_only_change_the_order(method):
    own = space([{"model.leaves": 31}, {"model.leaves": 7}], LEAVES, method=method)
    assert [point["model.leaves"] for point in samples(own)] == [31, 7, 15]


def test_tpe_waits_until_all_have_been_tried():
    points = [{"model.leaves": 7, "model.shrinkage": n / 100} for n in range(1, 7)]
    own, runs = space(points, method="tpe"), []
    for index in range(7):
        searched = suggest(own, run("base", index), runs)
        runs.append(run("base", index, "finished", epoch(1, index / 10), searched=searched))
    assert [one.searched for one in runs[:6]] == points and runs[6].searched not in points


def test_a_variant_has_its_own_or_those_of_the_search_that_it_shares():
    variants = {
        "shares": {},
        "fixes": {"model.leaves": 3},
        "lists": {"points_to_evaluate": [{"model.leaves": 7}]},
        "searches": {"search": SHRINKAGE},
    }
    own = space([point := {"model.leaves": 31, "model.shrinkage": 0.05}], variants=variants)
    expected = [[point], [{"model.shrinkage": 0.05}], [{"model.leaves": 7}], []]
    assert list(map(own.listed_in, variants)) == expected


@pytest.mark.parametrize("overrides", [{"model.leaves": 3}, {"search.model.leaves": None}])
def test_a_setting_that_is_no_longer_searched_leaves_the_points(overrides):
    points = [{"model.leaves": 31, "model.shrinkage": 0.05}]
    variants = {"shares": {}, "lists": {"points_to_evaluate": points}}
    own = space(points, overrides=overrides, variants=variants)
    assert own.sample("shares", 0) == own.sample("lists", 0) == {"model.shrinkage": 0.05}


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([{"model.leafs": 7}], "model.leafs to 7, but that is not searched.*model.leaves"),
        ([{"model.leaves": 8}], "model.leaves to 8, outside its search"),
        ([{"model.shrinkage": "high"}], "outside its search"),
        ({"model.leaves": 7}, "must be a list"),
        ([7], "key: value"),
    ],
)
def test_a_point_outside_the_search_is_refused(points, message):
    with pytest.raises(UserError, match=message):
        space(points)


def test_points_are_read_from_a_file_and_survive_the_studys_record(tmp_path):
    (file := tmp_path / "space.yaml").write_text(
        "model: {kind: logistic}\nsearch: {model.c: {loguniform: [1e-3, 1]}}\n"
        "points_to_evaluate: [{model.c: 1e-2}, {model.c: 1}]"
    )
    own = load_space(file).space
    assert samples(own)[:2] == [{"model.c": 0.01}, {"model.c": 1}]
    assert samples(load_space(own).space) == samples(own)
