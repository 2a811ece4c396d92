"""One whole DDP search under watch: what it opens, contacts, leaves behind and writes."""

import ipaddress
import json
import socketserver
import stat
import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

from rra_ray import Study
from tests.search.command import NANO, Command, titled
from tests.search.oracle import assert_complete, assert_equals_unbroken_runs

pytestmark = pytest.mark.ray


class Recorder(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.requests.append(self.rfile.readline())


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("études à voir")
    seen = SimpleNamespace(listening=set(), peers=set(), modes=set(), ranks=set(), helpers=[])
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Recorder) as proxy:
        proxy.requests = seen.requests = []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        env = {"http_proxy": url, "https_proxy": url, "no_proxy": "", "CUDA_VISIBLE_DEVICES": ""}
        env |= {name.upper(): value for name, value in env.items()}
        options = ["--workers-per-trial", 2]
        command = seen.command = Command("tune", NANO, *options, env=env, cwd=folder)
        while command.running:
            processes = command.processes()
            pids = {process.pid for process in processes}
            for own in (own for own in psutil.net_connections("inet") if own.pid in pids):
                (seen.peers if own.raddr else seen.listening).add((own.raddr or own.laddr).ip)
            seen.ranks |= {process.pid for process in titled(processes, "RayTrainWorker")}
            seen.helpers += titled(processes, "dashboard.py") + titled(processes, "setup_worker.py")
            with suppress(FileNotFoundError):
                seen.modes |= {stat.S_IMODE(p.stat().st_mode) for p in command.temporary.iterdir()}
            time.sleep(0.25)
        seen.left = command.finish().processes()
        proxy.shutdown()
    seen.study = Study(*(folder / "runs").iterdir())
    return seen


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_it_listens_on_loopback_only_and_contacts_nothing(watched):
    assert watched.listening and watched.peers
    assert [ip for ip in watched.listening | watched.peers if not is_loopback(ip)] == []
    assert watched.requests == []


def test_neither_rays_usage_service_nor_its_slow_launcher_runs(watched):
    assert watched.helpers == []


def test_its_files_are_private_and_nothing_is_left(watched):
    assert watched.modes == {0o700}
    assert stat.S_IMODE(watched.study.path.stat().st_mode) == 0o700
    assert watched.left == []
    assert list(watched.command.temporary.iterdir()) == []


def test_two_workers_outlast_every_asha_stop_and_retrain_the_winner(watched):
    assert (watched.study.trials.status == "pruned").sum() >= 2
    assert len(watched.ranks) == 2
    card = json.loads((watched.study.path / "model" / "model.json").read_text())
    assert (card["workers"], card["label"]) == (2, watched.study.label)
    weights = torch.load(watched.study.path / "model" / "model.weights", weights_only=True)
    assert 40 < weights["scaler.static.mean"][0] < 90  # Age, in years.


def test_the_study_is_right_and_never_saw_the_test_split(watched):
    study = watched.study
    assert_complete(study, study.dataset())
    assert_equals_unbroken_runs(study, study.dataset(), workers=2)
    assert set(study.predictions.split) == {"validation"}
    assert study.winner.auc > 0.8
    assert set(study.trials.label_name) == set(study.folds.label_name) == {study.label}


def test_the_screen_has_results_and_no_ray_noise(watched):
    output, study = watched.command.output, watched.study
    for words in ("SIMULATED", study.label, f"{study.winner.auc:.3f}±", "always no", "tensorboard"):
        assert words in output
    assert "pid=" not in output and "pid=" in (study.path / "ray.log").read_text()


def test_tensorboard_has_each_folds_curve_and_the_searched_settings(watched):
    run = watched.study.winner.first
    (folder,) = (watched.study.path / "curves").glob(f"{run.trial} lr=*")
    events = EventAccumulator(str(folder)).Reload()
    curve = [point.value for point in events.Scalars("fold_auc/2")]
    assert curve == pytest.approx([epoch.folds[2]["auc"] for epoch in run.epochs])
    (content,) = events.PluginTagToContent("hparams").values()
    hparams = parse_session_start_info_plugin_data(content).hparams
    assert hparams["train.lr"].number_value == run.searched["train.lr"]
    assert hparams["status"].string_value == "finished"
    assert "train.max_epochs" not in hparams
