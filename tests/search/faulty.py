"""A user's own model that fails on request, for the tests of recovery."""

import os
import signal

import psutil
import torch
from torch import nn

from rra_ray.bucket import BucketPath
from rra_ray.training import lockstep


class Faulty(nn.Module):
    def __init__(self, settings, layout, *, fault=None):
        super().__init__()
        self.fault, self.linear = fault, nn.Linear(layout.series_width, 1)
        self.register_buffer("steps", torch.zeros(()))

    def forward(self, inputs):
        if self.training and "ray::" in psutil.Process().cmdline()[0]:
            self.steps += 1
            if self.fault == "memory":
                torch.empty(2**50)
            if self.fault == "checkpoint" and self.steps > 8:
                lockstep.write_atomically = _die_half_way
        return self.linear(inputs.series_BTF.mean(1)).squeeze(1)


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
