"""A prepared dataset on disk."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from rra_ray.data.manifest import FORMAT_VERSION, Manifest
from rra_ray.errors import UserError
from rra_ray.storage import check_format, local_path

Split = Literal["development", "test"]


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
        check_format(content.get("format_version"), FORMAT_VERSION, file)
        self.manifest = Manifest.parse(content, str(file))

    @property
    def files(self) -> list[Path]:
        return sorted((self.path / "stays").glob("*.parquet"))

    def read(self, split: Split | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        """The stays, one a row, in order of `stay_id`."""
        wanted = [("split", "=", split)] if split else None
        return pq.read_table(self.files, columns=columns, filters=wanted)
