"""A Ray Train worker group that stays alive and serves one trial after another.

The driver owns it, not a trial. When ASHA stops a trial, the group is merely idle, so there is
nothing to leak, and the next trial does not wait for new processes.
"""

import threading
import traceback

import ray.train

from rra_ray.search.channel import open_channel
from rra_ray.search.messages import ShardRefs
from rra_ray.search.placement import Placement


class WorkerGroup:
    def __init__(
        self,
        placement: Placement,
        shards: list[ShardRefs],
        resources: dict[str, float],
        *,
        embedded: bool,
    ) -> None:
        self.placement = placement
        self.channel = open_channel()
        self._shards, self._resources, self._embedded = shards, resources, embedded
        self._closing = False
        self._thread = threading.Thread(target=self._keep_serving, daemon=True)
        self._thread.start()

    def dismiss(self) -> None:
        """The workers leave and free their resources, without holding up the caller."""
        self._closing = True
        self.channel.close.remote()

    def _keep_serving(self) -> None:
        try:
            # This import takes a second, for which no trial should wait.
            from rra_ray.search.trainer import Trainer

            while not self._closing:
                try:
                    Trainer(
                        self.channel, self._shards, self._resources, embedded=self._embedded
                    ).fit()
                except ray.train.TrainingFailedError as error:
                    # The order fails; when it is repeated, new workers resume from the checkpoint.
                    traceback.print_exc()
                    self.channel.reply.remote(RuntimeError(str(error)))
        finally:
            self.dismiss()
