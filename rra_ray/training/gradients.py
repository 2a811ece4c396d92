"""Summing a fold's gradients over DDP's workers while the other folds train."""

from torch import Tensor, distributed, nn
from torch.distributed import GradBucket, Work  # type: ignore[attr-defined]
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel


class GradientSum:
    """Lets a backward pass end before its sums arrive, where plain DDP would wait for them."""

    def __init__(self) -> None:
        self.under_way: list[Work] = []

    def attach(self, network: nn.Module, *, own_code: bool) -> nn.Module:
        parallel = DistributedDataParallel(
            network,
            # The sums then arrive in the gradients themselves.
            gradient_as_bucket_view=True,
            find_unused_parameters=own_code,
        )
        # Like that search, this costs an exchange a step, and only a user's own code can need it.
        parallel.broadcast_buffers = own_code
        parallel.register_comm_hook(self.under_way, _start)
        return parallel

    def start(self, gradients: Tensor) -> None:
        """For a network that is not attached. The sums arrive in `gradients`."""
        self.under_way.append(distributed.all_reduce(gradients, async_op=True))

    def wait(self) -> None:
        while self.under_way:
            self.under_way.pop().wait()


def _start(under_way: list[Work], bucket: GradBucket) -> Future[Tensor]:
    under_way.append(distributed.all_reduce(bucket.buffer(), async_op=True))
    started: Future[Tensor] = Future()
    started.set_result(bucket.buffer())
    return started
