"""The decisions of a search, with no Ray running."""

import os
import socket

import pytest

from rra_ray import UserError
from rra_ray.config.space_file import load_space
from rra_ray.search.address import resolve_address
from rra_ray.search.placement import (
    CLASSICAL,
    Node,
    Placement,
    place_retraining,
    place_trials,
    spread,
    trials_at_once,
)
from rra_ray.search.tpe import suggest
from rra_ray.study.budget import busy_seconds
from rra_ray.study.plan import next_runs
from rra_ray.study.progress import search_status
from rra_ray.study.run import Epoch, Run
from tests.search.command import NANO


def space(**overrides):
    return load_space(NANO, overrides).space


def epoch(number, score, ended_at=0.0, seconds=0.0, finished=False):
    fixed = {"folds": {}, "best_epochs": (), "parameters": None, "training_seconds": 0}
    timing = {"ended_at": ended_at, "seconds": seconds}
    return Epoch(epoch=number, score=score, finished=finished, **fixed, **timing)


def run(variant, index, status="running", *epochs, **more):
    return Run(variant=variant, index=index, seed=0, status=status, epochs=list(epochs), **more)


def by_key(*runs):
    return {run.key: run for run in runs}


def test_if_a_leader_fails_the_best_pruned_trial_is_trained_in_full():
    runs = by_key(
        run("concat", 0, "failed", epoch(1, 0.9)),
        run("concat", 1, "pruned", epoch(1, 0.6)),
        run("concat", 2, "pruned", epoch(1, 0.7)),
    )
    (rescue,) = next_runs(space(trials=3, **{"variants.dsaf": None}), runs)
    assert (rescue.index, rescue.prunable, rescue.epochs) == (2, False, [])


def test_time_in_which_trials_and_commands_overlap_counts_once():
    runs = [
        run("concat", 0, "finished", epoch(1, 0.9, 100, 50)),
        run("dsaf", 0, "finished", epoch(1, 0.9, 110, 50)),
        run("concat", 1, "finished", epoch(1, 0.9, 9000, 30)),
    ]
    assert (busy_seconds(runs), busy_seconds(runs, [(40, 120)])) == (90, 110)


def test_tpe_moves_toward_what_scored_well():
    own, runs = space(method="tpe", trials=30, **{"search.train.lr": {"uniform": [0.01, 1]}}), []
    for index in range(30):
        searched = suggest(own, run("dsaf", index), runs)
        score = 1 - abs(searched["train.lr"] - 0.8)
        runs.append(run("dsaf", index, "finished", epoch(1, score), searched=searched))
    assert sum(one.score > 0.85 for one in runs[15:]) >= 9


def test_trials_are_packed_on_gpus_and_kept_off_a_head_without_one():
    nodes = [Node(cpus=8, gpus=0), Node(cpus=4, gpus=1), Node(cpus=4, gpus=2)]
    packed = place_trials(nodes, workers=1, trials_per_gpu=3)
    assert (packed.slots(nodes), packed.resources) == (3 + 4, {"CPU": 1, "GPU": 0.3333})
    assert place_trials(nodes, 3, 3).resources == {"CPU": 1, "GPU": 1}
    assert place_retraining(nodes, packed).workers == 2
    assert place_retraining(nodes[:2], packed).workers == 1
    with pytest.raises(UserError, match="is 4, but there is room for 3"):
        place_trials(nodes, 4, 1)


@pytest.mark.parametrize(
    ("cpus", "runs", "share"), [(16, 4, 1), (16, 7, 1), (16, 8, 0.5), (16, 99, 0.3333), (4, 99, 1)]
)
def test_no_gpu_is_shared_while_another_would_idle(cpus, runs, share):
    nodes = [Node(cpus=8, gpus=0), Node(cpus, gpus=4)]
    assert spread(place_trials(nodes, 1, 3), nodes, runs) == Placement(1, share)


def test_classical_trials_ask_for_no_gpu_node_beyond_the_first():
    gpu, cpu = Node(cpus=4, gpus=1), Node(cpus=8, gpus=0)
    assert trials_at_once(CLASSICAL, [], [gpu] * 8) == 1
    assert trials_at_once(CLASSICAL, [gpu], [gpu] * 8) == 4
    assert trials_at_once(CLASSICAL, [gpu], [gpu] * 8 + [cpu] * 2) == 16
    assert trials_at_once(Placement(1, 0.5), [], [gpu] * 8) == 16


@pytest.mark.parametrize(("alive", "workers"), [(0, 1), (1, 1), (3, 3), (8, 4)])
def test_the_retraining_waits_for_no_second_worker(alive, workers):
    assert place_retraining([Node(4, 1)] * alive, Placement(4, 1)) == Placement(workers, 1)


def test_only_ones_own_live_cluster_is_joined_unasked(tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS")
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    (tmp_path / "ray").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        (tmp_path / "ray" / "ray_current_cluster").write_text(address)
        assert (resolve_address(None), resolve_address("local")) == (address, None)
        with monkeypatch.context() as stranger:
            stranger.setattr(os, "getuid", lambda: -1)
            assert resolve_address(None) is None
    assert resolve_address(None) is None
    with pytest.raises(UserError, match="No Ray cluster answers"):
        resolve_address(address)


def test_the_time_left_is_at_least_that_of_the_slowest_running_trial():
    own = space(**{"train.max_epochs": 30, "train.patience": 10})
    slow = epoch(8, 0.7, seconds=20).model_copy(update={"best_epochs": (3, 7)})
    runs = [Run(variant="dsaf", index=0, seed=0, epochs=[slow])]
    assert search_status("Searching", own, runs, waiting=0).longest_seconds == (17 - 8) * 20
