"""The log of uses of held-out stays: in the study, and in the user's own folder across studies.

Each set of held-out stays has a folder. The folders of one database share the part before a dot.
"""

import os
import uuid
from collections.abc import Collection
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from rra_ray.config.base import Settings
from rra_ray.config.space import slug
from rra_ray.data.manifest import Manifest
from rra_ray.data.sources.registry import SOURCES
from rra_ray.errors import UserError
from rra_ray.storage import Location, files_under, write_atomically
from rra_ray.study.held_out import Record
from rra_ray.study.records import read_record
from rra_ray.study.study import Study

PUBLIC_DATABASES = tuple(name for name, source in SOURCES.items() if source.public)


class Use(Settings):
    time: datetime
    command: str
    study: str


_DAMAGED = Use(time=datetime.min.replace(tzinfo=UTC), command="unknown", study="unknown")
"""A use counts even if its files cannot be read."""


def split_name(manifest: Manifest) -> str:
    """The same for every cohort, window and set of channels that holds out by the same rule."""
    split = manifest.split
    return _database(manifest) + (f".{_digest(f'{split.kind} {split.held_out}')}" if split else "")


def whole_name(manifest: Manifest) -> str:
    """Of all the stays of a dataset. Those of a public database reach each of its test splits."""
    if manifest.database in PUBLIC_DATABASES and manifest.test_stays:
        return f"{_database(manifest)}.all"
    return _digest(manifest.fingerprint)


def log_use(study: Study, command: str, *names: str) -> None:
    """One file a use, so that no lock is needed. Either log may be read-only, but not both."""
    use = Use(time=datetime.now(UTC), command=command, study=str(study.path))
    file = f"{uuid.uuid4().hex}.json"
    for name in names:
        failures = []
        for log in (logs := _logs(study)):
            try:
                write_atomically(log / name / file, use.model_dump_json())
            except OSError as error:
                failures.append(error)
        if len(failures) == len(logs):
            raise UserError(f"A use of held-out stays must be logged, but: {failures[0]}")


def read_uses(study: Study, other: Record | None = None) -> list[Use]:
    """Of the study's test split, or else of that other dataset, by any study, oldest first."""
    uses: dict[str, Use] = {}
    for file in _files(_logs(study), _names(study, other)):
        try:
            uses[file.name] = read_record(Use, file)
        except UserError:
            uses.setdefault(file.name, _DAMAGED)
    return sorted(uses.values(), key=lambda use: use.time)


def describe_uses(study: Study, other: Record | None = None, *, advise: bool = True) -> str:
    """Empty for another dataset that was scored before such uses were counted."""
    logs, names = _logs(study), _names(study, other)
    if not names:
        return ""
    uses, own = ({file.name for file in _files(some, names)} for some in (logs, logs[:1]))
    words = f"The {other.title if other else 'test split'} has "
    words += f"been scored {_times(len(uses))}" if uses else "not been scored"
    words += f", {len(uses - own)} of them by other studies." if uses - own else "."
    if len(uses) > 1:
        advice = ", so report every look or confirm the result on new stays" * advise
        words += f" Any choice made after the first look makes its figures optimistic{advice}."
    database = names[0].partition(".")[0]
    related = {
        file.name
        for log in logs
        for file in files_under(log)
        if file.parent.name.partition(".")[0] == database and file.name.endswith(".json")
    }
    if related - uses:
        words += (
            f" Other test splits of the same data have been scored {_times(len(related - uses))}. "
            "They may share stays with this set, and their studies may have trained on it, so it "
            "is not untouched by choices that those results guided."
        )
    return words


def _names(study: Study, other: Record | None) -> list[str]:
    if other:
        return [other.uses] if other.uses else []
    return [split_name(study.manifest), whole_name(study.manifest)]


def _files(logs: Collection[Location], names: Collection[str]) -> list[Location]:
    files = (file for log in logs for name in names for file in files_under(log / name))
    return [file for file in files if file.name.endswith(".json")]


def _logs(study: Study) -> tuple[Location, Location]:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return study.files.uses, state / "rra-ray" / "uses"


def _database(manifest: Manifest) -> str:
    """An export is known by its number of stays before any rule, which no option changes."""
    if manifest.database in PUBLIC_DATABASES:
        return slug(manifest.database)
    if export := manifest.recipe.get("export"):
        return _digest(export)
    mark = manifest.recipe.get("seed", manifest.recipe.get("labels_digest"))
    return _digest(f"{manifest.database} {manifest.flow[0].stays} {mark}")


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
