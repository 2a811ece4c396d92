"""The steps around every command that changes a study, so that none can forget one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rra_ray.commands.opening import StudyLike
from rra_ray.storage import Location
from rra_ray.study.lock import CheckLock, study_lock
from rra_ray.study.study import Study
from rra_ray.study.tables import write_tables


@dataclass
class Update:
    folder: Location
    trust_code: bool
    check_lock: CheckLock
    """To be called between long work and writing its result."""
    report_options: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def study(self) -> Study:
        return Study(self.folder, trust_code=self.trust_code)


@contextmanager
def updating(study: StudyLike, *, trust_code: bool = False) -> Iterator[Update]:
    """A folder that is no study is refused before the lock could leave a file in it."""
    opened = Study(study, trust_code=trust_code)
    with updating_folder(opened.path, trust_code=opened.trust_code) as update:
        yield update


@contextmanager
def updating_folder(folder: Location, *, trust_code: bool) -> Iterator[Update]:
    """Holds the lock, and after the block derives the tables and the report afresh."""
    with study_lock(folder) as check_lock:
        yield (update := Update(folder, trust_code, check_lock))
        check_lock()
        write_tables(study := Study(folder))
        if study.winner:
            from rra_ray.reporting.build import write_report

            write_report(study, **update.report_options)
