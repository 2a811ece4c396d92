"""A prepared dataset on disk."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rra_ray.data.manifest import FORMAT_VERSION, Manifest
from rra_ray.errors import UserError
from rra_ray.storage import check_format, local_path

Split = Literal["development", "test"]
_REMEDY = "Copy the dataset again, or make it anew with `rra-ray prepare`."


class Dataset:
    def __init__(self, path: str | Path) -> None:
        self.path = local_path(path)
        file = self.path / "manifest.json"
        try:
            content = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise UserError(
                f"{path} is not a dataset ({error}). Make one with `rra-ray prepare`."
            ) from None
        version = content.get("format_version") if isinstance(content, dict) else None
        check_format(version, FORMAT_VERSION, file)
        self.manifest = Manifest.parse(content, str(file))

    @property
    def files(self) -> list[Path]:
        files = sorted((self.path / "stays").glob("[!.]*.parquet"))
        sizes = {file.name: file.stat().st_size for file in files}
        for name, _ in sorted(sizes.items() ^ self.manifest.parts.items()):
            fault = "is not the file that was written" if name in sizes else "is missing"
            raise UserError(f"{self.path / 'stays' / name} {fault}. {_REMEDY}")
        return files

    def read(self, split: Split | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        """The stays, one a row, in order of `stay_id`."""
        return pa.concat_tables(_read_part(file, split, columns) for file in self.files)


def _read_part(file: Path, split: Split | None, columns: Sequence[str] | None) -> pa.Table:
    try:
        with pq.ParquetFile(file, page_checksum_verification=True) as part:
            names = list(part.schema_arrow.names if columns is None else columns)
            for name in set(names) - set(part.schema_arrow.names):
                raise UserError(f"{file} has no column {name!r}.")
            stays = part.read(list({*names, "split"}))
    except (OSError, ValueError) as error:
        raise UserError(f"{file} is damaged ({error}). {_REMEDY}") from None
    return (stays.filter(pc.equal(stays["split"], split)) if split else stays).select(names)
