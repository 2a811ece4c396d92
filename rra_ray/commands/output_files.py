"""Files of stay-level data outside the study's folder, which only their owner may read."""

import re
from dataclasses import dataclass
from pathlib import Path

from rra_ray.errors import UserError
from rra_ray.storage import Location, locate, write_atomically
from rra_ray.study.layout import Layout


@dataclass(frozen=True)
class OutputKind:
    """A file replaces only one of its own kind, which is known by how it starts or ends."""

    name: str
    suffixes: tuple[str, ...]
    header: bytes = b""
    """A regular expression."""
    trailer: bytes = b""
    """Added on writing."""

    def destination(self, place: str | Path) -> Location:
        """Checked before the work, so that none is lost."""
        path = locate(place)
        is_folder = isinstance(path, Path) and path.is_dir()
        if is_folder or not path.name.lower().endswith(self.suffixes):
            raise UserError(f"{place} must name a file that ends in {' or '.join(self.suffixes)}.")
        _keep_out_of_studies(path)
        self._check_replaceable(path)
        if isinstance(path, Path):
            path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, path: Location, content: bytes) -> None:
        self._check_replaceable(path)
        write_atomically(path, content + self.trailer, mode=0o600)

    def _check_replaceable(self, path: Location) -> None:
        there = path.read_bytes() if path.exists() else b""
        if there and not (re.match(self.header, there) and there.endswith(self.trailer)):
            raise UserError(
                f"{path} exists and is not {self.name} as rra-ray wrote it. "
                "Choose another name, or move that file."
            )


RISKS = OutputKind(
    "a table of risks",
    (".csv",),
    header=rb"stay_id,risk,flagged,label_name(,reason_\d+,direction_\d+,effect_\d+)*\n",
)
# Readers of all three formats pass over the trailer.
TRACES = OutputKind(
    "a figure of traces", (".pdf", ".svg", ".png"), trailer=b"<!--rra-ray traces-->"
)


def _keep_out_of_studies(path: Location) -> None:
    beside = Layout(path.parent)
    if path in (beside.trials_table, beside.folds_table) and beside.study_file.exists():
        raise UserError(f"{path} is one of a study's own files; choose another name.")
    folders = (
        path.resolve().parents if isinstance(path, Path) else [path.parent, path.parent.parent]
    )
    studies = (Layout(own.parent) for own in folders if own == Layout(own.parent).report)
    if any(study.study_file.exists() for study in studies):
        raise UserError(f"{path} would put patient data in a study's shareable report folder.")
