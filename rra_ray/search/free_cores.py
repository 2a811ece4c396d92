"""Telling trials how many cores each may use, once too few are left to fill the machine."""

import tempfile
from pathlib import Path

from rra_ray.cores import allowed_cores
from rra_ray.storage import write_atomically


class FreeCores:
    """A file in the driver's private folder, since Tune passes nothing to a trial under way.

    Only for a Ray of our own: on a cluster, other jobs may hold the cores that no trial does.
    """

    def __init__(self) -> None:
        self._file = Path(tempfile.gettempdir(), "cores-per-trial")
        self._cores, self._share = allowed_cores(), 0

    def divide(self, runs: int) -> None:
        """Among all `runs` that train or wait, so that one which starts later finds its core."""
        if (share := max(1, self._cores // max(1, runs))) != self._share:
            write_atomically(self._file, str(share))
            self._share = share

    def share(self) -> int:
        return int(self._file.read_text())
