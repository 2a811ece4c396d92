"""Choosing the precision, and running one fold's steps on a CPU or a GPU."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor

Step = Callable[[Tensor, Any], None]
Work = Callable[[], None]
Capture = Callable[[Work], Work]
"""Records some work without doing it, and returns what does it, on the same tensors."""


def has_bf16(device: torch.device) -> bool:
    """In hardware: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(torch.cpu._is_avx512_bf16_supported())


def keep_freed_memory() -> None:
    """By default glibc may hand a step's activations back, and fault them in anew each step."""
    if not (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):  # Only glibc has it.
        return
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3
    mallopt(trim_threshold, 512 * 2**20)
    mallopt(mmap_threshold, 32 * 2**20)
    # Outside the main thread, where Ray Train runs us, only this keeps an empty 64 MB heap.
    mallopt(top_pad, 64 * 2**20)


class StepRunner:
    """Runs a fold's steps as they come."""

    def __init__(self, step: Step) -> None:
        self._step = step

    @contextmanager
    def epoch(self) -> Iterator[None]:
        yield

    def stream(self) -> AbstractContextManager[object]:
        """What is done within it stays in order with the steps."""
        return nullcontext()

    def run(self, rows: Tensor, scale: float | Tensor) -> None:
        with self.stream():
            self._step(rows, scale)


class StreamStepRunner(StepRunner):
    """Runs a fold's steps on its own CUDA stream, beside the other folds."""

    def __init__(self, step: Step, device: torch.device) -> None:
        super().__init__(step)
        self._stream = torch.cuda.Stream(device)

    @contextmanager
    def epoch(self) -> Iterator[None]:
        self._stream.wait_stream(torch.cuda.current_stream())
        yield
        torch.cuda.current_stream().wait_stream(self._stream)

    def stream(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(self._stream)


class GraphStepRunner(StreamStepRunner):
    """Replays each of a fold's steps as one CUDA graph.

    The model is too small to fill a GPU, so a step's time would otherwise go on launching kernels.
    """

    def __init__(self, step: Step, device: torch.device) -> None:
        super().__init__(Replayed(step, capture_graph), device)


class Replayed:
    """A function that is captured once for each shape of its tensors and value of its numbers."""

    def __init__(self, function: Callable[..., None], capture: Capture) -> None:
        self._function, self._capture = function, capture
        self._warm: set[object] = set()
        self._captured: dict[object, tuple[Work, list[Any]]] = {}

    def __call__(self, *arguments: Tensor | float) -> None:
        key = tuple(own.shape if isinstance(own, Tensor) else own for own in arguments)
        if key not in self._warm:
            # A real call lets libraries and the optimizer allocate before anything is captured.
            self._warm.add(key)
            return self._function(*arguments)
        if key not in self._captured:
            inputs = [own.clone() if isinstance(own, Tensor) else own for own in arguments]
            self._captured[key] = self._capture(partial(self._function, *inputs)), inputs
        replay, captured = self._captured[key]
        for place, own in enumerate(arguments):
            if isinstance(own, Tensor):
                captured[place].copy_(own)
        replay()


def capture_graph(work: Work, pool: Any = None) -> Work:
    """On the current stream, which must not be the default one."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
    try:
        with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
            work()
    except RuntimeError as error:
        raise RuntimeError(
            f"This model cannot run as a CUDA graph; set train.cuda_graphs to false. {error}"
        ) from error
    return graph.replay
