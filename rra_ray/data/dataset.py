"""A prepared dataset on disk."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.manifest import FORMAT_VERSION, Manifest
from rra_ray.errors import UserError
from rra_ray.outage import StorageError, patiently
from rra_ray.parquet import open_parquet
from rra_ray.shown import Shown
from rra_ray.storage import Location, check_format, files_under, locate, write_atomically

Split = Literal["development", "test"]
_REMEDY = "Copy the dataset again, or make it with `rra-ray prepare` in an empty folder."


class Dataset(Shown):
    """Gives only the stays that its `manifest` describes, even if the folder is prepared again."""

    def __init__(self, path: "str | Location | Dataset", *, remedy: str = _REMEDY) -> None:
        path = path.path if isinstance(path, Dataset) else path
        self.path: Location = locate(path)
        self._remedy = remedy
        self._manifest_file = file = self._own(self.path / "manifest.json")
        try:
            self._opened = file.read_bytes()
            content = json.loads(self._opened)
        except StorageError:
            raise
        except (OSError, ValueError, RecursionError) as error:
            raise UserError(f"{path} is not a dataset ({error}). {remedy}") from None
        version = content.get("format_version") if isinstance(content, dict) else None
        check_format(version, FORMAT_VERSION, file)
        try:
            self.manifest = Manifest.parse(content, str(file))
        except UserError as error:
            raise UserError(f"{error}\n{remedy}") from None

    @property
    def files(self) -> list[Location]:
        folder = self._own(self.path / "stays")
        written = {folder / name: size for name, size in self.manifest.parts.items()}
        with self._unchanged():
            found = {f: n for f, n in files_under(folder).items() if f.name.endswith(".parquet")}
            for file, _ in sorted(found.items() ^ written.items()):
                fault = "is not the file that was written" if file in found else "is missing"
                raise UserError(f"{file} {fault}. {self._remedy}")
        return [self._own(file) for file in found]

    def read(self, split: Split | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        """The stays, one a row, in order of `stay_id`. Development stays all have a label."""
        return pa.concat_tables(self.read_part(file, split, columns) for file in self.files)

    def read_part(
        self, file: Location, split: Split | None, columns: Sequence[str] | None
    ) -> pa.Table:
        @patiently
        def read() -> tuple[pa.Table, list[str]]:
            with open_parquet(file) as part:
                names = list(part.schema_arrow.names if columns is None else columns)
                for name in set(names) - set(part.schema_arrow.names):
                    raise UserError(f"{file} has no column {name!r}.")
                return part.read(list({*names, "split", "label"})), names

        with self._unchanged():
            try:
                stays, names = read()
            except StorageError:
                raise
            except (OSError, ValueError) as error:
                raise UserError(f"{file} is damaged ({error}). {self._remedy}") from None
        chosen = pc.field("split") == split
        # Nothing can be learned from a stay without a label.
        chosen &= pc.field("label").is_valid() | pc.scalar(split != "development")
        return (stays.filter(chosen) if split else stays).select(names)

    def sample(self, count: int) -> pa.Table:
        """Up to `count` development stays, half of each label, without reading them all."""
        # Where ids follow hospitals or dates, a file may hold few development stays, or none.
        counts = [len(self.read_part(file, "development", ["label"])) for file in self.files]
        stays = self.read_part(self.files[counts.index(max(counts))], "development", None)
        halves = (stays.filter(pc.field("label") == label)[: count // 2] for label in (0, 1))
        return pa.concat_tables(halves)

    def copy_to(self, target: Location) -> "Dataset":
        """The manifest goes last: until it is there, the copy is no dataset."""
        with self._unchanged():
            for file in self.files:
                write_atomically(target / "stays" / file.name, file.read_bytes())
        write_atomically(target / self._manifest_file.name, self._opened)
        return Dataset(target)

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """`prepare` replaces the parts and the manifest together, so look at it after reading."""
        try:
            yield
        finally:
            try:
                now = self._manifest_file.read_bytes()
            except FileNotFoundError:
                now = b""
            if now != self._opened:
                raise UserError(
                    f"{self.path} was prepared again or moved after it was opened, and nothing "
                    "of the new one was used. Run the command again."
                ) from None

    def _own(self, file: Location) -> Location:
        """Someone else's dataset must not lead to the reader's other files."""
        if isinstance(file, Path) and file.is_symlink():
            raise UserError(
                f"{file} is a link, and a dataset must hold its own files. {self._remedy}"
            )
        return file
