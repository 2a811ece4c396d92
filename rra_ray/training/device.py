"""Choosing the precision, and running one fold's steps on a CPU or a GPU."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor

Step = Callable[[Tensor, float], None]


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

    def run(self, rows: Tensor, scale: float) -> None:
        self._step(rows, scale)


class GraphStepRunner(StepRunner):
    """Replays a fold's steps as CUDA graphs on its own stream, beside the other folds.

    The model is too small to fill a GPU, so a step's time would otherwise go on launching kernels.
    """

    def __init__(self, step: Step, device: torch.device) -> None:
        super().__init__(step)
        self._stream = torch.cuda.Stream(device)
        self._warm: set[int] = set()
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    @contextmanager
    def epoch(self) -> Iterator[None]:
        self._stream.wait_stream(torch.cuda.current_stream())
        yield
        torch.cuda.current_stream().wait_stream(self._stream)

    def stream(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(self._stream)

    def run(self, rows: Tensor, scale: float) -> None:
        size = len(rows)
        with self.stream():
            if size not in self._warm:
                # A real step lets libraries and the optimizer allocate before anything is captured.
                self._warm.add(size)
                return self._step(rows, scale)
            if size not in self._graphs:
                self._graphs[size] = self._capture(rows.clone(), scale)
            graph, graph_rows = self._graphs[size]
            graph_rows.copy_(rows)
            graph.replay()

    def _capture(self, rows: Tensor, scale: float) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._step(rows, scale)
        except RuntimeError as error:
            raise RuntimeError(
                f"This model cannot run as a CUDA graph; set train.cuda_graphs to false. {error}"
            ) from error
        return graph, rows
