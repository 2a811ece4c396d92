"""Runs a function on real gloo ranks that hold, by default, very uneven shards."""

import os
import socket

import torch
from torch import distributed, multiprocessing

from rra_ray.training.distributed import DistContext

SHARDS = [slice(None, -3), slice(-3, None)]


def on_ranks(function, folder, *arguments, shards=SHARDS):
    """What `function(dist, rows, *arguments)` returns on each rank."""
    # Importing takes longer than any of the tests, so all ranks fork from one process that has.
    multiprocessing.set_forkserver_preload(["tests.helpers", "torch._dynamo", "pandas", "pytest"])
    multiprocessing.start_processes(
        _rank, (function, folder, arguments, shards), len(shards), start_method="forkserver"
    )
    return [torch.load(folder / f"rank-{rank}", weights_only=False) for rank in range(len(shards))]


def _rank(rank, function, folder, arguments, shards):
    os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)
    torch.set_num_threads(1)
    dist = DistContext(rank=rank, size=len(shards))
    distributed.init_process_group(
        "gloo", f"file://{folder}/store", rank=rank, world_size=dist.size
    )
    result = function(dist, shards[rank], *arguments)
    torch.save(result, folder / f"rank-{rank}")
    distributed.destroy_process_group()
