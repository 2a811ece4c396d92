"""A place in a bucket, with the part of `pathlib.Path` that datasets and studies use."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from rra_ray.errors import UserError
from rra_ray.outage import LOCKED, StorageError, patiently

TRUST_SECONDS = 2.0
"""How long after seeing its own lock a process may begin a write."""


@cache
def _filesystem(bucket_url: str) -> Any:
    from pyarrow import fs

    # A small file then takes one request, not the three of an upload in parts.
    return fs.FileSystem.from_uri(f"{bucket_url}?allow_delayed_open=true")[0]


@cache
def _check_bucket(bucket: "BucketPath") -> None:
    """S3 says of a file in a missing bucket only that the file is missing."""
    try:
        found = bucket.filesystem.get_file_info(bucket.key)
    except OSError:  # A policy may grant only a part of the bucket.
        return
    if found.type.name == "NotFound":
        raise StorageError(f"The bucket {bucket} does not exist; check its name.")


@dataclass(frozen=True, order=True)
class BucketPath:
    scheme: str
    key: str
    """The bucket's name, then the path inside it."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.key}"

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.scheme, f"{self.key}/{name}")

    def __reduce__(self) -> tuple[Any, ...]:
        """Claims travel with a path, so that the driver and the workers write under them too."""
        claims = [(claim.file.scheme, claim.file.key, claim.token) for claim in [*LOCKED.values()]]
        return _received, (self.scheme, self.key, claims)

    @property
    def bucket(self) -> Self:
        return type(self)(self.scheme, self.key.partition("/")[0])

    @property
    def filesystem(self) -> Any:
        return _filesystem(str(self.bucket))

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return type(self)(self.scheme, self.key.rpartition("/")[0])

    @patiently
    def exists(self) -> bool:
        if not (found := self.filesystem.get_file_info(self.key).type.name != "NotFound"):
            _check_bucket(self.bucket)
        return bool(found)

    @patiently
    def modified(self) -> float:
        if (written := self.filesystem.get_file_info(self.key).mtime) is None:
            raise FileNotFoundError(str(self))
        return float(written.timestamp())

    @patiently
    def iterdir(self) -> list[Self]:
        from pyarrow import fs

        found = self.filesystem.get_file_info(fs.FileSelector(self.key, allow_not_found=True))
        return [type(self)(self.scheme, entry.path) for entry in found]

    @patiently
    def read_bytes(self) -> bytes:
        try:
            with self.filesystem.open_input_file(self.key) as file:
                return bytes(file.read())
        except FileNotFoundError:
            _check_bucket(self.bucket)
            raise

    @patiently
    def write_bytes(self, content: bytes) -> None:
        """An object appears whole or not at all."""
        self._confirm_claim()
        with self.filesystem.open_output_stream(self.key, compression=None) as file:
            file.write(content)

    @patiently
    def unlink(self, missing_ok: bool = False) -> None:
        """A missing file is never an error, since an attempt that failed may have removed it."""
        self._confirm_claim()
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(self.key)

    @patiently
    def remove_contents(self) -> None:
        self._confirm_claim()
        self.filesystem.delete_dir_contents(self.key, missing_dir_ok=True)

    @patiently
    def sizes(self) -> dict[Self, int]:
        """Every file below this folder."""
        from pyarrow import fs

        selector = fs.FileSelector(self.key, recursive=True, allow_not_found=True)
        found = self.filesystem.get_file_info(selector)
        return {type(self)(self.scheme, file.path): file.size for file in found if file.is_file}

    def _confirm_claim(self) -> None:
        for folder, claim in [*LOCKED.items()]:
            if f"{self}/".startswith(f"{folder}/"):
                claim.confirm()


@dataclass
class Claim:
    """The right to write in a lock file's folder, which lasts while the file has our token."""

    file: BucketPath
    token: bytes
    _seen_at: float = float("-inf")

    def read(self) -> bytes:
        try:
            return self.file.read_bytes()
        except FileNotFoundError:
            return b""

    def confirm(self) -> None:
        if time.monotonic() - self._seen_at < TRUST_SECONDS:
            return
        if not self.read().startswith(self.token):
            raise LostLock(
                f"Lost the lock on {self.file.parent}: another command took the study over. "
                "Nothing is lost; once that has ended, the same command continues the study."
            )
        self._seen_at = time.monotonic()


class LostLock(UserError):
    """Not an OSError, which some writers take as a reason to try another place."""


def _received(scheme: str, key: str, claims: list[tuple[str, str, bytes]]) -> BucketPath:
    for own_scheme, own_key, token in claims:
        file = BucketPath(own_scheme, own_key)
        LOCKED.setdefault(file.parent, Claim(file, token))
    return BucketPath(scheme, key)
