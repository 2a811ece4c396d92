"""The tables of a downloaded database."""

from collections.abc import Collection, Mapping
from pathlib import Path

from rra_ray.data.tables.file import TableFile
from rra_ray.errors import UserError

# A plain CSV beside its .gz may be half unpacked, and only the .gz has a checksum.
# A bare name is a folder of Parquet parts.
_SUFFIXES = (".parquet", ".csv.gz", ".csv", "")
_MODULES = ("core", "hosp", "icu")


class Folder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise UserError(f"{path} is not a folder; give the folder that holds the tables.")
        self._path = path
        modules = [child for child in path.iterdir() if child.name.lower() in _MODULES]
        self._files = {
            file.name.lower(): file
            for folder in [path, *sorted(modules)]
            for file in folder.glob("*")
        }

    def find(self, table: str) -> Path | None:
        names = [table.lower() + suffix for suffix in _SUFFIXES]
        return next((self._files[name] for name in names if name in self._files), None)

    def open(
        self,
        table: str,
        columns: Collection[str],
        optional: Collection[str] = (),
        recode: Mapping[str, Mapping[str, str]] | None = None,
    ) -> TableFile:
        if path := self.find(table):
            return TableFile(path, columns, optional, recode=recode, machine_written=True)
        raise self.missing(table)

    def missing(self, table: str, purpose: str = "") -> UserError:
        return UserError(
            f"{self._path} has no table {table}{purpose}: no {table}.csv, .csv.gz or .parquet, in "
            "either letter case."
        )
