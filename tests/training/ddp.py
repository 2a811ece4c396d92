"""Runs a function on real ranks that hold, by default, very uneven shards."""

import os
import socket

import torch
from torch import distributed, multiprocessing

from rra_ray.training.distributed import DistContext

SHARDS = [slice(None, -3), slice(-3, None)]


def on_ranks(function, folder, *arguments, shards=SHARDS, device="cpu", backend="gloo"):
    """What `function(dist, rows, *arguments)` returns on each rank."""
    # Importing takes longer than any of the tests, so all ranks fork from one process that has.
    multiprocessing.set_forkserver_preload(["tests.helpers", "torch._dynamo", "pandas", "pytest"])
    method = "forkserver" if device == "cpu" else "spawn"  # CUDA does not survive a fork.
    plan = function, folder, arguments, shards, device, backend
    multiprocessing.start_processes(_rank, plan, len(shards), start_method=method)
    return [torch.load(folder / f"rank-{rank}", weights_only=False) for rank in range(len(shards))]


def _rank(rank, function, folder, arguments, shards, device, backend):
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = socket.if_indextoname(1)
    os.environ["NCCL_RAS_ENABLE"] = "0"
    torch.set_num_threads(1)
    dist = DistContext(torch.device(device), rank, len(shards))
    distributed.init_process_group(
        backend, f"file://{folder}/store", rank=rank, world_size=dist.size
    )
    result = function(dist, shards[rank], *arguments)
    torch.save(result, folder / f"rank-{rank}")
    distributed.destroy_process_group()
