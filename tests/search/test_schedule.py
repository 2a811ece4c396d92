"""Whole searches on the schedule alone, with results and failures in seeded, random orders."""

from collections import Counter
from random import Random
from types import SimpleNamespace

import pytest

from rra_ray import UserError
from rra_ray.config.space import SearchSpace
from rra_ray.search.ladders import Ladders
from rra_ray.study.plan import TPE_BLIND_TRIALS, next_runs, planned_runs
from rra_ray.study.run import Run
from rra_ray.study.run_store import RunStore
from rra_ray.study.schedule import RETRIES, RetryQueue, Schedule
from rra_ray.training.job import EpochResult, TrialFailed
from tests.search.test_planning import epoch, space

MIXED = {"variants.lr": {"model.kind": "logistic", "search": {}}}


class MemoryStore(RunStore):
    """`saved` is what another command would find in the folder."""

    def __init__(self, space, saved=None):
        self.study, self.saved = SimpleNamespace(space=space), saved or {}
        self.runs = {key: run.model_copy(deep=True) for key, run in self.saved.items()}

    def save(self, run):
        self.runs[run.key] = run
        self.saved[run.key] = run.model_copy(update={"epochs": list(run.epochs)})

    begin = save

    def keep_risks(self, run, *_):
        """There are no files."""

    def flush(self):
        """Nothing is queued."""

    forget_risks = go_back = keep_risks


def schedule_of(store, draw=None):
    own = store.study.space
    draw = draw or (lambda run: own.sample(run.variant, run.index))
    return Schedule(store, Ladders(own.asha).keeps, draw)


def result(run, last=4):
    number = len(run.epochs) + 1
    own = epoch(number, Random(f"{run.key} {number}").random(), finished=number == last)
    return EpochResult(**own.model_dump(include=set(EpochResult.model_fields)))


def turns(schedule, generator, slots=3, apart=False):
    """Plays Tune's part. Yields the phase and the active run that is heard from next."""
    for phase in schedule.phases(classical_apart=apart):
        while True:
            while len(schedule.active) < slots and schedule.start():
                pass
            if not schedule.active:
                break
            yield phase, generator.choice(list(schedule.active.values()))


@pytest.mark.parametrize("seed", range(40))
def test_whatever_happens_every_run_ends_once_and_no_epoch_is_lost(seed):
    generator = Random(seed)
    options = {"seeds": generator.choice([1, 2]), "method": generator.choice(["random", "tpe"])}
    own = space(**MIXED, **options, trials=6, outer_folds=generator.choice([None, 2]))
    slots, apart = generator.randint(1, 12), generator.random() < 0.5
    store, trained, stopped = MemoryStore(own), Counter(), True
    while stopped:
        store, in_a_row, stopped = MemoryStore(own, store.saved), Counter(), False
        schedule = schedule_of(store)
        for phase, run in turns(schedule, generator, slots, apart):
            assert phase == ((run.variant == "lr") if apart else None)
            assert run.status == "running" and run.key in store.saved
            luck = generator.random()
            if stopped := luck < 0.01:
                break
            if luck < 0.3:
                schedule.broke_off(run, "lost")
                in_a_row[run.key] += 1
                assert (in_a_row[run.key] > RETRIES) == (run not in schedule.waiting)
                assert (run in schedule.waiting) != (run.retry or run.status == "pruned")
            elif luck < 0.33:
                assert not schedule.record(run, TrialFailed("Diverged"), 1)
            else:
                in_a_row[run.key] = 0
                trained[run.key] = 1 + trained[run.key] * bool(run.epochs)
                assert schedule.record(run, result(run), 1) == (run.key in schedule.active)
    assert store.saved == store.runs and not next_runs(own, store.saved)
    assert store.saved.keys() >= {run.key for run in planned_runs(own)}
    for run in store.saved.values():
        assert [e.epoch for e in run.epochs] == list(range(1, len(run.epochs) + 1))
        assert len(run.epochs) == trained[run.key] or run.status == "pruned"
        assert (run.status == "finished") == (len(run.epochs) == 4)
        assert (run.status == "failed") == (run.error == ("lost" if run.retry else "Diverged"))
        assert run.searched == own.sample(run.variant, run.index)
        if run.status == "finished":
            assert f"{run.trial}/seed-{own.seeds - 1}" in store.saved
    assert any(run.status == "pruned" for run in store.saved.values())


def test_a_run_that_was_given_up_is_tried_by_the_next_command_but_a_diverged_one_is_not():
    store = MemoryStore(space(trials=1))
    for _, run in turns(schedule := schedule_of(store), Random(0)):
        if run.variant == "dsaf":
            schedule.broke_off(run, "lost")
        else:
            schedule.record(run, TrialFailed("Diverged"), 1)
    for _, run in turns(
        schedule := schedule_of(MemoryStore(store.study.space, store.saved)), Random(0)
    ):
        schedule.record(run, result(run), 1)
    assert [(run.status, run.error) for run in store.saved.values()] == [
        ("failed", "Diverged"),
        ("finished", None),
    ]


@pytest.mark.parametrize(("method", "networks"), [("random", 12), ("tpe", 2 * TPE_BLIND_TRIALS)])
def test_a_phase_knows_how_many_of_its_runs_can_train_at_once(method, networks):
    schedule = schedule_of(MemoryStore(space(**MIXED, method=method, trials=6)))
    next(schedule.phases(classical_apart=True))
    assert schedule.most_at_once() == networks


def test_tpe_draws_only_a_few_trials_ahead_of_their_results():
    store = MemoryStore(space(method="tpe", trials=20, **{"variants.dsaf": None}))
    at_once = set()
    for _, run in turns(schedule := schedule_of(store), Random(0), slots=20):
        at_once.add(len(schedule.active))
        schedule.record(run, result(run), 1)
    assert max(at_once) == TPE_BLIND_TRIALS


@pytest.mark.parametrize("seed", range(10))
def test_a_trial_is_placed_by_the_kind_that_tpe_draws_for_it(seed):
    own = space(method="tpe", trials=20).model_dump() | {"variants": {"any": {}}}
    own["search"]["model.kind"] = {"choice": ["logistic", "lstm"]}
    store, generator, drawn = MemoryStore(SearchSpace.parse(own, "the test")), Random(seed), {}

    def draw(run):
        ended = sum(not other.trains for other in store.runs.values())
        assert run.key not in drawn and len(drawn) - ended < TPE_BLIND_TRIALS
        drawn[run.key] = generator.choice(["logistic", "lstm"])
        return {"model.kind": drawn[run.key]}

    for classical, run in turns(schedule := schedule_of(store, draw), generator, apart=True):
        assert classical == (run.searched["model.kind"] == "logistic")
        schedule.record(run, result(run), 1)
    assert len(drawn) == len(store.saved) == 20


def test_an_error_that_every_trial_would_meet_ends_the_search_and_fails_none():
    queue = RetryQueue([Run(variant="a", index=0, seed=0)])
    with pytest.raises(UserError, match="not shared"):
        queue.record(run := queue.start(), UserError("not shared"), 1)
    assert run.status == "running"
