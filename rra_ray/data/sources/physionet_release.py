"""Finding, fetching and unpacking the files of the PhysioNet 2012 release."""

import re
import tarfile
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from rra_ray.data.request import Progress
from rra_ray.errors import UserError

RELEASE_URL = "https://physionet.org/files/challenge-2012/1.0.0"
_SET_NAME = re.compile(r"set-([abc])(\.tar\.gz|\.tgz|\.tar|\.zip)?", re.IGNORECASE)
_RECORD_NAME = re.compile(r"\d+\.txt")


def download(folder: Path, progress: Progress) -> None:
    names = [name for set_ in "abc" for name in (f"Outcomes-{set_}.txt", f"set-{set_}.tar.gz")]
    for done, name in enumerate(names):
        progress("Downloading from PhysioNet", done, len(names))
        url = f"{RELEASE_URL}/{name}"
        try:
            with urlopen(url, timeout=60) as reply:
                (folder / name).write_bytes(reply.read())
        except (OSError, HTTPException) as error:
            raise UserError(
                f"Could not download {url} ({error}). Try again, or download the sets and their "
                "Outcomes files yourself and give their folder as PATH."
            ) from None
    progress("Downloading from PhysioNet", len(names), len(names))


def find_sets(path: Path) -> dict[str, tuple[Path, Path]]:
    """The records and the outcomes file of each set in `path`, which may itself be one set."""
    inside = [child for child in path.glob("*") if _SET_NAME.fullmatch(child.name)]
    sets = {}
    # In this order an archive wins over its unpacked folder, which may be incomplete.
    for records in sorted(inside) or [path]:
        if match := _SET_NAME.fullmatch(records.name):
            letter = match[1].lower()
            beside = {file.name.lower(): file for file in records.parent.iterdir()}
            if not (outcomes := beside.get(f"outcomes-{letter}.txt")):
                raise UserError(f"{records} has no Outcomes-{letter}.txt beside it for its labels.")
            sets[letter] = (records, outcomes)
    if not sets:
        raise UserError(f"{path} holds no set-a, set-b or set-c, as a folder or an archive.")
    return dict(sorted(sets.items()))


def read_records(path: Path) -> dict[str, bytes]:
    """The text of each record by its id. Archives are read in memory, never extracted."""
    try:
        if path.is_dir():
            return {id_: file.read_bytes() for file in path.rglob("*") if (id_ := _id(file.name))}
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                return {id_: zipped.read(name) for name in zipped.namelist() if (id_ := _id(name))}
        with tarfile.open(path) as archive:
            return {
                id_: file.read()
                for member in archive
                if (id_ := _id(member.name)) and (file := archive.extractfile(member))
            }
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} is damaged or cut short ({error}); download it again.") from None


def _id(name: str) -> str | None:
    path = PurePosixPath(name)
    return path.stem if _RECORD_NAME.fullmatch(path.name) else None
