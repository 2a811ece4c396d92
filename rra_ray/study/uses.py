"""The log of uses of a test split: in the study, and in the user's own folder across studies."""

import os
import uuid
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from rra_ray.config.base import Settings
from rra_ray.config.space import slug
from rra_ray.data.manifest import Manifest
from rra_ray.data.sources.registry import SOURCES
from rra_ray.errors import UserError
from rra_ray.storage import Location, files_under, write_atomically
from rra_ray.study.records import read_record
from rra_ray.study.study import Study

PUBLIC_DATABASES = tuple(name for name, source in SOURCES.items() if source.public)


class Use(Settings):
    time: datetime
    command: str
    study: str


_DAMAGED = Use(time=datetime.min.replace(tzinfo=UTC), command="unknown", study="unknown")
"""A use counts even if its files cannot be read."""


def log_use(study: Study, command: str, manifest: Manifest) -> None:
    """One file a use, so that no lock is needed. Either log may be read-only, but not both."""
    use = Use(time=datetime.now(UTC), command=command, study=str(study.path))
    name, failures = f"{uuid.uuid4().hex}.json", []
    for folder in (folders := _folders(study, manifest)):
        try:
            write_atomically(folder / name, use.model_dump_json())
        except OSError as error:
            failures.append(error)
    if len(failures) == len(folders):
        raise UserError(f"A use of the test split must be logged, but: {failures[0]}")


def read_uses(study: Study) -> list[Use]:
    """Of the study's test split, by any study, oldest first."""
    uses: dict[str, Use] = {}
    for file in (file for folder in _folders(study, study.manifest) for file in _files(folder)):
        try:
            uses[file.name] = read_record(Use, file)
        except UserError:
            uses.setdefault(file.name, _DAMAGED)
    return sorted(uses.values(), key=lambda use: use.time)


def describe_uses(study: Study) -> str:
    uses = read_uses(study)
    if not uses:
        return "The test split has not been scored."
    own = {file.name for file in _files(_folders(study, study.manifest)[0])}
    words = f"The test split has been scored {len(uses)} time{'s' * (len(uses) > 1)}"
    if elsewhere := len(uses) - len(own):
        words += f", {elsewhere} of them by other studies"
    warning = " Any choice made after the first look makes its figures optimistic."
    return f"{words}.{warning * (len(uses) > 1)}"


def _files(folder: Location) -> list[Location]:
    return [file for file in files_under(folder) if file.name.endswith(".json")]


def _folders(study: Study, manifest: Manifest) -> tuple[Location, Location]:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    name = _split_name(manifest)
    return study.files.uses / name, state / "rra-ray" / "uses" / name


def _split_name(manifest: Manifest) -> str:
    """A public database has one test split, however it is prepared; other sources are many."""
    if manifest.source not in PUBLIC_DATABASES:
        return sha256(manifest.fingerprint.encode()).hexdigest()[:16]
    return slug(manifest.source)
