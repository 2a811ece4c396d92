"""What trials that share a process must do one at a time."""

from threading import RLock

EXCLUSIVE = RLock()
"""Building a model draws from torch's global generator. Capturing a CUDA graph and scoring, which
takes far more memory than a step, each want the device to themselves."""
