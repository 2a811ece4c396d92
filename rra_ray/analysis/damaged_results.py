"""Sets aside what `evaluate` and `explain` stored, where it can no longer be read."""

from functools import partial

from rra_ray.analysis.explain.record import Explanation
from rra_ray.parquet import read_parquet
from rra_ray.storage import write_atomically
from rra_ray.study.held_out import TEST, HeldOut, Record, held_out_sets
from rra_ray.study.records import are_whole, read_record
from rra_ray.study.selection import selection_stamp
from rra_ray.study.study import Study


def set_aside_damaged(study: Study) -> None:
    """They are not made again unasked, since scoring the test split counts as a use of it."""
    if not are_whole([study.files.explanation], partial(read_record, Explanation)):
        study.files.explanation.unlink(missing_ok=True)
    sets, test = held_out_sets(study), HeldOut(study, TEST)
    optional = [files.file("scores") for files in (test, *sets)]
    for file in (*optional, *map(test.fold_risks, study.runs.values())):
        if not are_whole([file], read_parquet):
            file.unlink(missing_ok=True)
    for files in sets:
        if not are_whole([files.record_file], partial(read_record, Record)):
            _mark_stale(files, "test split" if files.name == TEST else f"dataset {files.name}")
        elif _is_current(files) and not _is_whole(files):
            _mark_stale(files, files.record.title)


def _is_current(files: HeldOut) -> bool:
    study = files.study
    return bool(study.winner) and files.record.selection.startswith(selection_stamp(study))


def _is_whole(files: HeldOut) -> bool:
    runs = [run for trial in files.study.leaders.values() for run in trial.runs]
    tables = [files.file("stays"), files.file("final"), *map(files.fold_risks, runs)]
    return are_whole(tables, read_parquet)


def _mark_stale(files: HeldOut, title: str) -> None:
    """The report then asks for `evaluate`."""
    write_atomically(files.record_file, Record(selection="", title=title).model_dump_json())
