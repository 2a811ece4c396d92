"""A head without CPUs and two workers, sharing nothing but a network and a bucket."""

import pytest

from rra_ray import Study
from tests.search import testbed as beds
from tests.search.command import NANO, wait_until
from tests.search.faults import Ordeal
from tests.search.oracle import assert_complete

pytestmark = [
    pytest.mark.ray,
    pytest.mark.skipif(not beds.available(), reason="needs root, iproute2 and SeaweedFS"),
]


@pytest.fixture(scope="module")
def head():
    with beds.Testbed() as testbed:
        yield testbed


@pytest.fixture
def testbed(head):
    while len(head.workers) < 2:
        head.add_worker()
    return head


def test_a_cluster_without_workers_is_asked_to_grow(head, simulated):
    """The test plays the autoscaler: it answers pending placement groups with a node."""
    head.python(
        "from cluster.announce import *\n"
        "groups = {'head': {'resources': {}}, 'w': {'resources': {'CPU': 1}, 'max_workers': 2}}\n"
        "config = {'head_node_type': 'head', 'max_workers': 2, 'available_node_types': groups}\n"
        f"head = GcsClient('{beds.HEAD}:6379')\n"
        "head.report_cluster_config(node_groups(config).SerializeToString())"
    )
    arguments = ["tune", NANO, "--data", simulated.path, "--out", "s3://icu/grow"]
    arguments += ["--set", "refit=false"]
    assert "8, 2 at a time" in head.command(*arguments, "--dry-run").finish().output
    command = head.command(*arguments)
    wait_until(lambda: "Waiting for workers" in command.output or not command.running)
    demand = "import ray; ray.init('auto'); print(ray.util.placement_group_table())"
    wait_until(lambda: head.python(demand).count("PENDING") >= 2)
    head.add_worker()
    head.add_worker()
    command.finish()
    assert_complete(Study(head.fetch("s3://icu/grow")), simulated)


def test_ddp_survives_a_rank_and_the_driver_and_frees_everything(testbed, simulated):
    ordeal = Ordeal(testbed, simulated, "ddp", "train.max_epochs=8", workers=2)
    for fault in (ordeal.kill_trainer, ordeal.sigterm):
        ordeal.wait_for_progress()
        fault()
    assert "pruned" in set(ordeal.finish().trials.status)
    assert ordeal.restarts == 1 and "Joining" in ordeal.command.output
    testbed.assert_idle()


def test_own_code_travels_and_survives_a_lost_node_and_a_torn_checkpoint(
    testbed, simulated, monkeypatch
):
    monkeypatch.syspath_prepend(NANO.parent)
    options = "model.options: {fault: checkpoint, steps: 8}"
    torn = f"variants.torn={{model.kind: 'faulty:Faulty', {options}, search: {{}}}}"
    ordeal = Ordeal(testbed, simulated, "torn", torn, "train.max_epochs=8")
    ordeal.wait_for_training()
    ordeal.replace_node()
    study = ordeal.finish()
    assert (study.folder(study.runs["torn-000/seed-0"]).path / "died").exists()
    assert "failed" not in set(study.trials.status)
    testbed.assert_idle()


@pytest.mark.parametrize(
    ("options", "env", "message"),
    [
        (["--out", "{folder}/unshared"], {}, "cannot use the study"),
        (["--out", "{folder}/a", "--workers-per-trial", "3"], {}, "there is room for 2"),
        (["--out", "{folder}/b"], {"RAY_AUTH_TOKEN": "wrong"}, "token"),
        (["--out", "{folder}/c"], {"RAY_AUTH_MODE": "disabled", "RAY_AUTH_TOKEN": ""}, "token"),
    ],
)
def test_what_cannot_work_is_refused(testbed, simulated, options, env, message):
    options = [word.format(folder=testbed.folder) for word in options]
    command = testbed.command("tune", NANO, "--data", simulated.path, *options, env=env)
    assert message in command.finish(1, seconds=90).output
