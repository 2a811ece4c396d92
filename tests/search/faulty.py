"""A user's own model that fails on request, for the tests of recovery."""

import os
import signal
import sys
import threading
from pathlib import Path

import psutil
import torch
from torch import nn

from rra_ray import UserError
from rra_ray.bucket import BucketPath
from rra_ray.training import lockstep


class Faulty(nn.Module):
    """With `once`, a file's path, the fault passes. It begins after `steps` steps, on `rank`."""

    def __init__(self, settings, layout, *, fault=None, steps=0, rank=0, once=None):
        super().__init__()
        self.fault, self.linear = fault, nn.Linear(layout.series_width, 1)
        self.after, self.rank, self.once = steps, rank, once and Path(once)
        self.steps = 0  # A buffer that changed would keep DDP from splitting its batches.

    def forward(self, inputs):
        if self.training and "ray::" in psutil.Process().cmdline()[0]:
            self.steps += 1
            rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0
            passed = self.once and self.once.exists()
            if self.fault and self.steps > self.after and rank == self.rank and not passed:
                if self.once:
                    self.once.touch()
                FAULTS[self.fault]()
        return self.linear(inputs.series_BTF.mean(1)).squeeze(1)


def _refuse():
    raise UserError("Not just now.")


FAULTS = {
    "torch memory": lambda: torch.empty(2**50),
    "memory": lambda: bytearray(2**50),
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "exit": lambda: sys.exit(0),
    "refusal": _refuse,
    "file": lambda: Path("/absent").read_text(),
    "hang": lambda: threading.Event().wait(),
    "checkpoint": lambda: setattr(lockstep, "write_atomically", _die_half_way),
}


def _die_half_way(path, content, write=lockstep.write_atomically):
    died = path.parent / "died"
    if path.name != "checkpoint.pt" or died.exists():
        return write(path, content)
    write(died, b"")
    if isinstance(path, BucketPath):
        stream = path.filesystem.open_output_stream(path.key)
        stream.write(content[: len(content) // 2])
        stream.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    write(path, content[: len(content) // 2])
