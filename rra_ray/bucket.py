"""A place in a bucket, with the part of `pathlib.Path` that datasets and studies use."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Self


@cache
def _filesystem(bucket_url: str) -> Any:
    from pyarrow import fs

    return fs.FileSystem.from_uri(bucket_url)[0]


@dataclass(frozen=True, order=True)
class BucketPath:
    scheme: str
    key: str
    """The bucket's name, then the path inside it."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.key}"

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.scheme, f"{self.key}/{name}")

    @property
    def filesystem(self) -> Any:
        return _filesystem(f"{self.scheme}://{self.key.partition('/')[0]}")

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return type(self)(self.scheme, self.key.rpartition("/")[0])

    def exists(self) -> bool:
        return bool(self.filesystem.get_file_info(self.key).type.name != "NotFound")

    def modified(self) -> float:
        if (time := self.filesystem.get_file_info(self.key).mtime) is None:
            raise FileNotFoundError(str(self))
        return float(time.timestamp())

    def iterdir(self) -> list[Self]:
        from pyarrow import fs

        found = self.filesystem.get_file_info(fs.FileSelector(self.key, allow_not_found=True))
        return [type(self)(self.scheme, entry.path) for entry in found]

    def read_bytes(self) -> bytes:
        with self.filesystem.open_input_file(self.key) as file:
            return bytes(file.read())

    def write_bytes(self, content: bytes) -> None:
        """An object appears whole or not at all."""
        with self.filesystem.open_output_stream(self.key, compression=None) as file:
            file.write(content)

    def unlink(self, missing_ok: bool = False) -> None:
        with suppress(*[FileNotFoundError] * missing_ok):
            self.filesystem.delete_file(self.key)

    def sizes(self) -> dict[Self, int]:
        """Every file below this folder."""
        from pyarrow import fs

        selector = fs.FileSelector(self.key, recursive=True, allow_not_found=True)
        found = self.filesystem.get_file_info(selector)
        return {type(self)(self.scheme, file.path): file.size for file in found if file.is_file}
