import pytest

from rra_ray.config.space import SearchSpace
from rra_ray.errors import UserError
from rra_ray.search.tpe import suggest
from rra_ray.study.run import Epoch, Run


def space_of(low, high, **settings):
    search = {"model.width": {"integer": [low, high]}} | settings.pop("search", {})
    return SearchSpace.parse({"name": "a", "search": search} | settings, "a.yaml")


def widths(space):
    return [space.sample("base", i)["model.width"] for i in range(space.trial_count("base"))]


def test_a_grid_lists_the_range_and_a_random_search_repeats_nothing():
    assert widths(space_of(8, 20, method="grid")) == [*range(8, 21)]
    assert sorted(widths(space_of(8, 12))) == [8, 9, 10, 11, 12]


@pytest.mark.parametrize("other", [{"uniform": [1, 2]}, {"integer": [1, 10**9]}])
def test_beside_a_wide_range_it_gives_whole_numbers_from_end_to_end(other):
    drawn = widths(space_of(8, 11, trials=60, search={"train.lr": other}))
    assert set(drawn) == {8, 9, 10, 11} and {type(width) for width in drawn} == {int}


def test_tpe_draws_whole_numbers_near_the_best():
    space, runs = space_of(8, 64, method="tpe", trials=30), []
    rest = {"folds": {}, "best_epochs": (), "finished": True, "parameters": 1, "ended_at": 0}
    for index in range(30):
        run = Run(variant="base", index=index, seed=0, status="finished")
        run.searched = suggest(space, run, runs)
        score = -abs(run.searched["model.width"] - 50)
        run.epochs = [Epoch(epoch=1, score=score, training_seconds=0, seconds=0, **rest)]
        runs.append(run)
    late = sorted(run.searched["model.width"] for run in runs[15:])
    assert {type(width) for width in late} == {int} and abs(late[7] - 50) < 6


@pytest.mark.parametrize(
    ("ends", "method", "words"),
    [
        ((8, 8.5), "random", "valid integer"),
        ((9, 8), "random", "from low to high"),
        ((0, 8), "random", "model.width is 0"),
        ((1, 10**9), "grid", "at most 100,000 trials"),
    ],
)
def test_a_wrong_range_is_refused(ends, method, words):
    with pytest.raises(UserError, match=words):
        list(space_of(*ends, method=method).extremes())
