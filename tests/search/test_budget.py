"""Searches under `budget_minutes`, on the schedule alone and a simulated clock."""

from collections import Counter
from random import Random
from types import SimpleNamespace

import pytest

from rra_ray.search.ladders import Ladders
from rra_ray.study import budget
from rra_ray.study.costs import ending_seconds
from rra_ray.study.plan import has_runs_left
from rra_ray.study.run import best_trial, group_trials
from rra_ray.study.schedule import Schedule
from rra_ray.training.job import EpochResult
from tests.search.test_planning import space
from tests.search.test_schedule import MemoryStore

QUICK = {"variants.lr": {"model.kind": "logistic", "search": {"model.c": {"uniform": [0.1, 1]}}}}
START_UP, EPOCHS, STAYS = 10, 4, 1000


class Simulation:
    """Plays the command and Tune. `paces` are the variants' seconds for an epoch."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.now, self.saved, self.trained = folder, 1000.0, {}, Counter()
        self.paces = {"concat": 5, "dsaf": 15, "lr": 4}
        clock = SimpleNamespace(time=lambda: self.now, monotonic=lambda: self.now)
        for module in ("schedule", "deadline"):
            monkeypatch.setattr(f"rra_ray.study.{module}.time", clock)

    def study(self, own):
        trials = group_trials(r for r in self.saved.values() if r.outer_fold is None).values()
        known = {"path": self.folder, "manifest": SimpleNamespace(stays=STAYS)}
        return SimpleNamespace(space=own, runs=self.saved, winner=best_trial(trials), **known)

    def tune(self, minutes, slots=2, apart=False, luck=None, **settings):
        """Returns the seconds that the command took."""
        self.now += 5000
        own = space(**QUICK | {"trials": 25, "refit": False} | settings, budget_minutes=minutes)
        started, store = self.now, MemoryStore(own, self.saved)
        self.saved, self.now, self.idle = store.saved, self.now + START_UP, 0
        store.study = self.study(own)

        def draw(run):
            return own.sample(run.variant, run.index)

        schedule = Schedule(store, Ladders(own.asha).keeps, draw, started_at=started)
        for _ in schedule.phases(classical_apart=apart):
            self._run_phase(schedule, slots, luck)
        self.now += ending_seconds(own, STAYS, self.saved.values())
        budget.book_command(self.folder, started, self.now)
        self.last = self.study(own)
        return self.now - started

    def _run_phase(self, schedule, slots, luck):
        due = {}
        while not schedule.out_of_time:
            while len(schedule.active) < slots and schedule.start():
                pass
            if not schedule.active:
                return
            for key, run in schedule.active.items():
                due.setdefault(key, self.now + self.paces[run.variant])
            run = schedule.active[min(due, key=due.get)]
            step = min(due[run.key] - self.now, schedule.seconds_left + 1e-6)
            self.now, self.idle = self.now + step, self.idle + step * (slots - len(due))
            if self.now >= due[run.key]:
                del due[run.key]
                if luck and luck.random() < 0.05:
                    schedule.broke_off(run, "lost")
                else:
                    self.trained[run.key, len(run.epochs)] += 1
                    schedule.record(run, self._result(run), self.paces[run.variant])

    def _result(self, run):
        number, classical = len(run.epochs) + 1, run.variant == "lr"
        return EpochResult(
            epoch=number,
            score=Random(f"{run.key} {number}").random(),
            folds={0: {}},
            best_epochs=(number,),
            finished=classical or number == EPOCHS,
            parameters=None if classical else 1,
            training_seconds=self.paces[run.variant],
        )

    def count(self, status):
        return Counter(run.variant for run in self.saved.values() if run.status == status)


@pytest.fixture
def simulation(tmp_path, monkeypatch):
    return Simulation(tmp_path, monkeypatch)


@pytest.mark.parametrize("seed", range(12))
def test_any_budget_holds_and_leaves_a_whole_study(simulation, seed):
    luck = Random(seed)
    settings = {"seeds": luck.choice([1, 2]), "outer_folds": luck.choice([None, 2])}
    settings |= {"method": luck.choice(["random", "tpe"]), "refit": luck.random() < 0.3}
    settings |= {"slots": luck.randint(1, 4), "apart": luck.random() < 0.5, "luck": luck}
    spent = 0
    for minutes in (luck.uniform(0.01, 3), luck.uniform(5, 7)):
        spent += simulation.tune(minutes, **settings)
        study = simulation.last
        assert len(study.winner.runs) == settings["seeds"] and budget.is_spent(study)
        if not budget.read_account(study.path).awaited:
            # A trial that has just ended may add to what the final model costs.
            assert spent < 60 * minutes + 1 + 30 * settings["refit"]
        assert not simulation.count("running")
        assert has_runs_left(study.space, study.runs, spent=True) == any(
            run.retry for run in study.runs.values()
        )
        for trial in group_trials(study.runs.values()).values():
            assert trial.status != "finished" or len(trial.runs) == settings["seeds"]
            first = trial.first
            before = first.model_copy(update={"index": max(0, first.index - 1)})
            assert before.key in study.runs


def test_cheap_trials_fill_the_end_and_the_output_says_so(simulation):
    assert 175 < simulation.tune(3, asha=None) <= 180
    finished = simulation.count("finished")
    assert finished["lr"] > finished["concat"] >= finished["dsaf"] > 0
    assert not simulation.count("stopped") and simulation.idle < 10
    ending, unequal = budget.budget_words(simulation.last)
    assert f"3 min ended the search after {finished.total()} of 75 trials" in ending
    assert f"lr: {finished['lr']}" in unequal.lower()


def test_variants_that_had_as_many_trials_get_no_warning(simulation):
    simulation.paces = {"concat": 5, "dsaf": 5, "lr": 20}
    simulation.tune(2, slots=3, asha=None)
    assert set(simulation.count("finished").values()) == {5}
    assert budget.ending_words(simulation.last) and not budget.unequal_words(simulation.last)


def test_a_search_that_its_trials_end_says_nothing_of_the_budget(simulation):
    assert simulation.tune(30, trials=2) < 200
    assert not budget.budget_words(simulation.last)


def test_a_budget_too_small_for_any_trial_finishes_one_and_says_so(simulation):
    took = simulation.tune(0.1)
    assert list(simulation.saved) == ["concat-000/seed-0"] and simulation.last.winner
    assert f"by {took - 6:.0f} s, since one trial must" in budget.overrun_words(simulation.last)


def test_a_trial_that_cannot_finish_gives_up_its_core_and_goes_on_under_a_larger_budget(simulation):
    simulation.paces["dsaf"] = 40
    first = simulation.tune(2)
    stopped = simulation.saved["dsaf-000/seed-0"]
    assert (stopped.status, len(stopped.epochs)) == ("stopped", 2)
    assert "dsaf-002/seed-0" not in simulation.saved

    before = dict(simulation.saved), budget.read_account(simulation.folder)
    simulation.tune(2)
    assert (simulation.saved, budget.read_account(simulation.folder)) == before

    assert 290 < first + simulation.tune(5) <= 301
    assert simulation.saved["dsaf-000/seed-0"].status == "finished"
    assert set(simulation.trained.values()) == {1}


def test_without_its_budget_a_study_runs_to_the_end(simulation):
    simulation.paces["dsaf"] = 40
    simulation.tune(2, trials=5)
    simulation.tune(None, trials=5)
    assert len(simulation.saved) == 15 and not simulation.count("stopped")


def test_networks_in_a_phase_of_their_own_leave_time_for_classical_models(simulation):
    simulation.tune(5, apart=True, asha=None)
    assert min(simulation.count("finished")[name] for name in simulation.paces) >= 2


def test_a_slow_network_gives_way_to_the_classical_models_and_then_goes_on(simulation):
    simulation.paces = {"concat": 25, "dsaf": 25, "lr": 4}
    assert simulation.tune(2, apart=True, asha=None) <= 120
    assert simulation.count("finished")["lr"] >= 2

    simulation.tune(6, apart=True, asha=None)
    assert min(simulation.count("finished")[name] for name in simulation.paces) >= 1
    assert set(simulation.trained.values()) == {1}


def test_networks_that_outlast_the_budget_do_not_make_it_wait_for_them(simulation):
    simulation.paces = {"concat": 50, "dsaf": 50, "lr": 4}
    assert simulation.tune(2, apart=True, asha=None) < 150
    assert simulation.last.winner.first.variant == "lr"


def test_a_search_that_a_release_without_an_account_ended_stays_ended(simulation):
    simulation.tune(3, asha=None)
    (simulation.folder / "budget.json").unlink()
    study = simulation.last
    assert not budget.is_spent(study)
    study.space = study.space.model_copy(update={"budget_minutes": 2})
    assert budget.is_spent(study) and not has_runs_left(study.space, study.runs, spent=True)
    assert "2 min ended the search" in budget.ending_words(study)
