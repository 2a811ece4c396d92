"""GPUs as machines have them, with stand-ins for what torch asks of the driver."""

import re
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from ray.train.torch.config import _TorchBackend
from torch.overrides import TorchFunctionMode

from rra_ray.config.space import SearchSpace
from rra_ray.config.train import TrialSettings
from rra_ray.errors import UserError
from rra_ray.models import fused_layer
from rra_ray.models.risk_model import RiskModel
from rra_ray.search.preflight import check_gpus
from rra_ray.search.ray_private.train import ClusterConfig
from rra_ray.training.faults import WorkerFault, describe_failure
from rra_ray.training.gpu_check import gpu_fault
from rra_ray.training.worker import lone_worker
from tests.helpers import tensors

CUDA_13 = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"
CUDA_12 = "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"
V100, L4, H100, B200 = (7, 0), (8, 9), (9, 0), (10, 0)


@pytest.fixture
def machine(monkeypatch):
    def fit(*gpus, built=CUDA_13, cuda="13.0", old_driver=False):
        def init():
            if old_driver:
                raise RuntimeError("The NVIDIA driver on your system is too old. Please update")

        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "init", init)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
        monkeypatch.setattr(torch.cuda, "get_arch_list", built.split)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: gpus[index])
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: f"card {index}")

    return fit


@pytest.mark.parametrize(
    ("gpus", "build", "message"),
    [
        ([L4, H100, B200], {}, "^None$"),
        ([V100, L4], {"built": CUDA_12}, "^None$"),
        ([B200], {"built": "sm_90a compute_90"}, "^None$"),
        ([H100, V100], {}, r"card 1 \(compute capability 7.0\).*torch==[\d.]+\+cu126 "),
        ([B200], {"built": CUDA_12}, "for a newer CUDA"),
        ([H100], {"old_driver": True}, r"is too old\). Install NVIDIA's driver 580"),
        ([H100], {"cuda": None}, "Install a CUDA build"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_named_with_a_remedy(machine, gpus, build, message):
    machine(*gpus, **build)
    assert re.search(message, str(gpu_fault()))


def test_one_machine_refuses_only_a_search_that_would_use_the_gpu(machine):
    networks, classical = (SearchSpace(name=k, model={"kind": k}) for k in ("lstm", "logistic"))
    machine(old_driver=True)
    check_gpus(networks)
    machine(V100)
    check_gpus(classical)
    with pytest.raises(UserError, match="no kernels"):
        check_gpus(networks)


def test_a_worker_answers_with_the_error_that_ends_a_search(machine):
    machine(V100)
    outcome = lone_worker(None, None, gpu=True).reach(None, 1)
    assert isinstance(outcome, UserError) and "no kernels" in str(outcome)


def test_ddp_workers_are_checked_before_nccl_starts(machine, monkeypatch):
    started, workers = [], SimpleNamespace(execute=lambda check: [None, check()])
    monkeypatch.setattr(_TorchBackend, "on_start", lambda _, __, own: started.append(own.backend))

    def start(backend):
        config = ClusterConfig(backend=backend)
        config.backend_cls().on_start(workers, config)

    machine(H100)
    start("nccl")
    machine(H100, old_driver=True)
    start("gloo")
    with pytest.raises(WorkerFault) as raised:
        start("nccl")
    assert started == ["nccl", "gloo"]
    assert describe_failure(f"{raised.exconly()}\nand more", 0, None) == str(gpu_fault())


def test_the_fused_layer_needs_pythons_headers(monkeypatch, tmp_path):
    monkeypatch.setattr(fused_layer, "find_spec", bool)
    monkeypatch.setattr(fused_layer, "shutil", SimpleNamespace(which=bool))
    monkeypatch.setattr(fused_layer, "sysconfig", SimpleNamespace(get_path=lambda *_: tmp_path))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: H100)
    has_kernels = fused_layer._has_kernels.__wrapped__
    assert not has_kernels(torch.device("cuda"))
    (tmp_path / "Python.h").touch()
    assert has_kernels(torch.device("cuda"))


class Largest(TorchFunctionMode):
    bytes = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if torch.is_tensor(result):
            self.bytes = max(self.bytes, result.untyped_storage().nbytes())
        return result


@pytest.mark.parametrize(
    "model",
    [{"width": 128, "heads": 16}, {"width": 8, "heads": 256}, {"feed_forward": 4096}],
    ids=str,
)
def test_scoring_off_the_cpu_keeps_each_tensor_within_a_gibibyte(simulated, model, monkeypatch):
    """The meta device takes the GPU's branches and allocates nothing, but has no autocast."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
    settings = TrialSettings(model=model)
    scorer = RiskModel(settings, simulated.manifest.columns).to("meta")
    features = tensors(simulated, settings, 1).map(lambda part: part.to("meta"))
    with Largest() as largest, pytest.raises(NotImplementedError, match="copy out of meta"):
        scorer.risks(features, torch.zeros(2048, dtype=torch.long, device="meta"))
    assert 2**29 < largest.bytes <= 2**30


@pytest.mark.parametrize(
    ("model", "hours", "stays"), [({}, 24, 2048), ({"kind": "cnn", "filters": 1024}, 512, 512)]
)
def test_only_large_shapes_are_scored_in_smaller_batches(simulated, model, hours, stays):
    schema = simulated.manifest.columns.model_copy(update={"hours": hours})
    assert RiskModel(TrialSettings(model=model), schema).gpu_stays == stays
