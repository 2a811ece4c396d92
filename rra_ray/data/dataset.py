"""A prepared dataset on disk."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.manifest import FORMAT_VERSION, Manifest
from rra_ray.errors import UserError
from rra_ray.parquet import open_parquet
from rra_ray.storage import Location, check_format, files_under, locate, write_atomically

Split = Literal["development", "test"]
_REMEDY = "Copy the dataset again, or make it anew with `rra-ray prepare`."


class Dataset:
    def __init__(self, path: str | Location) -> None:
        self.path = locate(path)
        file = _own(self.path / "manifest.json")
        try:
            content = json.loads(file.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise UserError(
                f"{path} is not a dataset ({error}). Make one with `rra-ray prepare`."
            ) from None
        version = content.get("format_version") if isinstance(content, dict) else None
        check_format(version, FORMAT_VERSION, file)
        self.manifest = Manifest.parse(content, str(file))

    @property
    def files(self) -> list[Location]:
        folder = _own(self.path / "stays")
        found = {f: size for f, size in files_under(folder).items() if f.name.endswith(".parquet")}
        written = {folder / name: size for name, size in self.manifest.parts.items()}
        for file, _ in sorted(found.items() ^ written.items()):
            fault = "is not the file that was written" if file in found else "is missing"
            raise UserError(f"{file} {fault}. {_REMEDY}")
        return [_own(file) for file in found]

    def read(self, split: Split | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        """The stays, one a row, in order of `stay_id`."""
        return pa.concat_tables(read_part(file, split, columns) for file in self.files)

    def sample(self, count: int) -> pa.Table:
        """Up to `count` development stays, half of each label, without reading them all."""
        stays = read_part(self.files[0], "development", None)
        halves = (stays.filter(pc.field("label") == label)[: count // 2] for label in (0, 1))
        return pa.concat_tables(halves)

    def copy_to(self, target: Location) -> "Dataset":
        """The manifest goes last: until it is there, the copy is no dataset."""
        for file in self.files:
            write_atomically(target / "stays" / file.name, file.read_bytes())
        write_atomically(target / "manifest.json", (self.path / "manifest.json").read_bytes())
        return Dataset(target)


def _own(file: Location) -> Location:
    """Someone else's dataset must not lead to the reader's other files."""
    if isinstance(file, Path) and file.is_symlink():
        raise UserError(f"{file} is a link, and a dataset must hold its own files. {_REMEDY}")
    return file


def read_part(file: Location, split: Split | None, columns: Sequence[str] | None) -> pa.Table:
    try:
        with open_parquet(file) as part:
            names = list(part.schema_arrow.names if columns is None else columns)
            for name in set(names) - set(part.schema_arrow.names):
                raise UserError(f"{file} has no column {name!r}.")
            stays = part.read(list({*names, "split"}))
    except (OSError, ValueError) as error:
        raise UserError(f"{file} is damaged ({error}). {_REMEDY}") from None
    return (stays.filter(pc.equal(stays["split"], split)) if split else stays).select(names)
