"""One answer: on any number of workers, a search ends as Ray's ASHA ends it on one."""

from random import Random
from types import SimpleNamespace

import pytest
from ray.tune.schedulers import ASHAScheduler
from threadpoolctl import threadpool_limits

from rra_ray import Study
from rra_ray.config.space import SearchSpace
from rra_ray.data.folds import StayIndex
from rra_ray.storage import files_under
from rra_ray.study.identity import describe_study, write_study
from rra_ray.study.plan import next_runs, planned_runs
from rra_ray.study.repair import reopen_damaged
from rra_ray.study.run_store import RunStore
from rra_ray.training.job import TrialFailed
from rra_ray.training.worker import lone_worker
from tests.search.test_planning import by_key, epoch, run, space
from tests.search.test_schedule import MemoryStore, result, schedule_of, turns

EPOCHS = 9
ONE_LADDER = {"variants.dsaf": None}


def outcome(run, salt):
    """A run's fate depends on the run alone. Scores are coarse, so that some tie."""
    fate, number = Random(f"{salt} {run.key}"), len(run.epochs) + 1
    last, diverges_at = min(EPOCHS, fate.randint(2, 14)), fate.randint(1, 25)
    if number == diverges_at:
        return TrialFailed("Diverged")
    score = round(Random(f"{salt} {run.key} {number}").random(), 1)
    classical = run.searched["model.kind"] == "logistic"
    return result(run, 1 if classical else last).model_copy(update={"score": score})


def search(own, salt, generator=None):
    """Without a generator, on one worker and without mishap."""
    store, killed, luck = MemoryStore(own), True, generator.random if generator else lambda: 1
    while killed:
        store, killed, broken = MemoryStore(own, store.saved), False, set()
        slots, apart = (generator.choice([2, 3, 16]), luck() < 0.5) if generator else (1, False)
        for _, one in turns(schedule := schedule_of(store), generator or Random(), slots, apart):
            if killed := luck() < 0.02:
                break
            if luck() < 0.1 and one.key not in broken:
                broken.add(one.key)
                schedule.broke_off(one, "lost")
            else:
                schedule.record(one, outcome(one, salt), 1)
    return store.saved


def untimed(runs):
    times = {"epochs": {"__all__": {"seconds", "ended_at", "training_seconds"}}}
    return {key: run.model_dump(exclude=times) for key, run in runs.items()}


def mixed_space(**overrides):
    own = space(**{"train.max_epochs": EPOCHS}, trials=8, **overrides).model_dump()
    own["search"]["model.kind"] = {"choice": ["logistic", "lstm", "smtaformer"]}
    return SearchSpace.parse(own | {"variants": {"a": {}, "b": {"train.patience": 3}}}, "the test")


@pytest.mark.parametrize("seed", range(20))
def test_no_order_of_results_faults_and_kills_changes_any_record(seed):
    own = mixed_space(seeds=1 + seed % 2, outer_folds=None if seed % 5 else 2)
    expected = search(own, seed)
    assert untimed(search(own, seed, Random(seed))) == untimed(expected)
    assert {run.status for run in expected.values()} >= {"pruned", "finished"}


@pytest.mark.parametrize("seed", range(5))
def test_the_verdicts_are_those_of_rays_asha_on_one_trial_after_another(seed):
    own = mixed_space()
    found = search(own, seed, Random(seed))
    rule = {"grace_period": 1, "reduction_factor": 2, "max_t": EPOCHS}
    ladders = {name: ASHAScheduler("epoch", "score", "max", **rule) for name in own.variants}
    for one in planned_runs(own):
        one.searched, asha = found[one.key].searched, ladders[one.variant]
        asha.on_trial_add(None, trial := SimpleNamespace(trial_id=one.trial))
        while one.searched["model.kind"] != "logistic" and one.status == "running":
            if isinstance(new := outcome(one, seed), TrialFailed):
                one.status = "failed"
                break
            one.epochs.append(new)
            for number in range(new.epoch, 1 + (EPOCHS if new.finished else new.epoch)):
                said = asha.on_trial_result(None, trial, {"epoch": number, "score": new.score})
            one.status = "finished" if new.finished else "pruned" if said == "STOP" else "running"
        if one.status != "running" and found[one.key].prunable:
            assert (found[one.key].status, len(found[one.key].epochs)) == (
                one.status,
                len(one.epochs),
            )


def test_a_rung_that_an_earlier_release_let_a_trial_pass_stays_passed():
    leader, early = run("concat", 0, "running"), run("concat", 1, "running", epoch(1, 0.1))
    store = MemoryStore(space(trials=2, **ONE_LADDER), by_key(leader, early))
    for _, one in turns(schedule := schedule_of(store), Random(0), slots=1):
        schedule.record(one, result(one).model_copy(update={"score": 0.9 - one.index / 2}), 1)
    assert [(one.status, len(one.epochs)) for one in store.saved.values()] == [
        ("finished", 4),
        ("pruned", 2),
    ]


@threadpool_limits.wrap(limits=1)
def test_a_trial_that_ran_ahead_keeps_only_the_files_of_its_rung(simulated, tmp_path):
    own = space(trials=2, folds=2, outer_folds=2, **{"train.max_epochs": 3}, **ONE_LADDER)
    stays, late = simulated.read("development"), "concat-001-outer0/seed-0"
    worker = lone_worker(stays, StayIndex(stays), gpu=False)

    def begin(path):
        schedule = schedule_of(RunStore(Study(path)))
        next(schedule.phases(classical_apart=False))
        while schedule.start():
            pass
        return schedule

    def train(schedule, key):
        one = schedule.active[key]
        while key in schedule.active:
            new = worker.reach(schedule.job(one), len(one.epochs) + 1)
            schedule.record(one, new.model_copy(update={"score": 0.9 - one.index / 2}), 1)

    def left_behind(path):
        files = [file for file in files_under(path) if "concat-001-outer0" in str(file)]
        risks = [file.read_bytes() for file in files if file.suffix == ".parquet"]
        return [file.name for file in files], risks, untimed(Study(path).runs)[late]

    def study_after(name, *keys):
        path = write_study(
            tmp_path / name / "study", describe_study(own, simulated, {}, demo=False), simulated
        ).path
        schedule = begin(path)
        for key in keys:
            train(schedule, key)
        return path

    in_order = study_after("in-order", leader := "concat-000-outer0/seed-0", late)
    ahead = study_after("ahead", late)
    held = (study := Study(ahead)).runs[late]
    assert (held.status, held.pending_rungs, held.epochs[-1].finished) == ("running", [1, 2], True)
    assert held in next_runs(own, study.runs) and study.folder(held).weights(0).exists()

    study.folder(held).risks_at(1).write_bytes(b"damaged")
    reopen_damaged(ahead)
    train(begin(ahead), late)
    train(begin(ahead), leader)
    assert left_behind(ahead) == left_behind(in_order)
    assert (Study(ahead).runs[late].status, len(Study(ahead).runs[late].epochs)) == ("pruned", 1)
