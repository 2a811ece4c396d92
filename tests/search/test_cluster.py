"""A head without CPUs and two workers, sharing nothing but a network and a bucket."""

import time

import pytest

from rra_ray import Study
from rra_ray.results.final_model import read_card
from tests.search import testbed as beds
from tests.search.command import NANO
from tests.search.faults import Ordeal

pytestmark = pytest.mark.skipif(not beds.available(), reason="needs root, iproute2 and SeaweedFS")


@pytest.fixture(scope="module")
def testbed():
    with beds.Testbed() as testbed:
        testbed.add_worker()
        testbed.add_worker()
        yield testbed


def test_ddp_survives_a_rank_and_the_driver_and_frees_everything(testbed, simulated):
    ordeal = Ordeal(testbed, simulated, "ddp", "train.max_epochs=8", workers=2)
    for fault in (ordeal.kill_trainer, ordeal.sigterm):
        ordeal.wait_for_training()
        time.sleep(5)
        fault()
    assert "pruned" in set(ordeal.finish().trials.status)
    assert ordeal.restarts == 1 and "Joining" in ordeal.command.output
    testbed.assert_idle()


def test_own_code_travels_and_survives_a_lost_node_and_a_torn_checkpoint(
    testbed, simulated, monkeypatch
):
    monkeypatch.syspath_prepend(NANO.parent)
    torn = (
        "variants.torn={model.kind: 'faulty:Faulty', model.options.fault: checkpoint, search: {}}"
    )
    ordeal = Ordeal(testbed, simulated, "torn", torn, "train.max_epochs=8")
    ordeal.wait_for_training()
    ordeal.replace_node()
    study = ordeal.finish()
    assert (study.folder(study.runs["torn-000/seed-0"]).path / "died").exists()
    assert "failed" not in set(study.trials.status)
    testbed.assert_idle()


def test_a_trial_out_of_memory_is_named_and_the_others_finish(testbed, simulated):
    greedy = "variants.dsaf={model.kind: 'faulty:Faulty', model.options.fault: memory, search: {}}"
    arguments = ["--data", simulated.path, "--out", "s3://icu/greedy", "--set", greedy]
    output = testbed.command("tune", NANO, *arguments).finish(1).output
    assert "1 of 5 trials broke off; dsaf-000" in output and "allocate memory" in output
    study = Study(testbed.fetch("s3://icu/greedy"))
    assert read_card(study).variant == "concat"
    testbed.assert_idle()


@pytest.mark.parametrize(
    ("options", "env", "message"),
    [
        (["--out", "{folder}/unshared"], {}, "cannot use the study"),
        (["--out", "{folder}/a", "--workers-per-trial", "3"], {}, "there is room for 2"),
        (["--out", "{folder}/b"], {"RAY_AUTH_TOKEN": "wrong"}, "token"),
    ],
)
def test_what_cannot_work_is_refused(testbed, simulated, options, env, message):
    options = [word.format(folder=testbed.folder) for word in options]
    command = testbed.command("tune", NANO, "--data", simulated.path, *options, env=env)
    assert message in command.finish(1, seconds=90).output
