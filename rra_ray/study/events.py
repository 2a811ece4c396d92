"""TensorBoard event files: a run's curves per fold, and its row of the HParams table."""

import io
import re
from functools import lru_cache
from hashlib import sha256
from statistics import fmean
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from rra_ray.config.dotted import flatten
from rra_ray.storage import Location, files_under, remove_folder, write_atomically
from rra_ray.study.run import Epoch, Run
from rra_ray.study.study import Study

_NAME_BYTES = 150
_OWN_FILE = re.compile(r"events\.out\.tfevents\.\d{5}(\.all.*)?")
_METRICS = ("auc", "accuracy", "precision", "recall")
_CURVES = (*_METRICS, "loss")
_AT_BEST = (*_METRICS, "auprc")


def events_folder(study: Study, run: Run) -> Location:
    """Its name is what TensorBoard lists."""
    seed = [f"seed={run.seed}"] * (study.space.seeds > 1)
    # Values are spelt as the record has them, not as the YAML did, or resuming would rename it.
    stored = Run.model_validate_json(run.model_dump_json(exclude={"epochs"}))
    words = " ".join([run.trial, *stored.searched_words[len(seed) - 4 :]]).replace("/", "_")
    # File systems count bytes, and only the values may be cut: the rest tells runs apart.
    cut = words.encode()[: max(_NAME_BYTES, len(run.trial.encode()))].decode(errors="ignore")
    return study.files.curves / " ".join([cut, *seed])


def write_events(study: Study, run: Run, new_epochs: int = 1) -> None:
    """A bucket cannot append, so new epochs get a file, and the files merge when the run ends."""
    if not run.epochs:
        return
    if run.status == "running":
        summaries = [(epoch, _scalars(run, epoch)) for epoch in run.epochs[-new_epochs:]]
        write_atomically(_file(study, run), _events(summaries))
    else:
        _merge(study, run, _hparams(study, run))


def refresh_events(study: Study) -> None:
    """Rewrite the ended runs' files that are missing or outdated, as after adding a variant."""
    stored = files_under(study.files.curves)
    for run in study.runs.values():
        if run.epochs and run.status != "running":
            hparams = _hparams(study, run)
            if _file(study, run, hparams) not in stored:
                _merge(study, run, hparams)
    folders = {events_folder(study, run) for run in study.runs.values()}
    for file in stored:
        if file.parent not in folders and _OWN_FILE.fullmatch(file.name):
            file.unlink()


def _merge(study: Study, run: Run, hparams: dict[str, Any]) -> None:
    summaries = [(epoch, _scalars(run, epoch)) for epoch in run.epochs]
    # An open TensorBoard keeps the first HParams that it sees, so they wait for the last status.
    # With an empty id the row takes the run's path, which no other study's run has.
    summaries.append((run.epochs[-1], hparams_pb(hparams, trial_id="")))
    # A bucket would take three requests to remove each file on its own. The record has it all.
    remove_folder(events_folder(study, run))
    write_atomically(_file(study, run, hparams), _events(summaries))


def _file(study: Study, run: Run, hparams: dict[str, Any] | None = None) -> Location:
    """A merged file's name tells what it shows, so an outdated one is known without reading it."""
    shown = sha256(repr((hparams, _CURVES, _AT_BEST)).encode()).hexdigest()[:8]
    ending = f".all.{shown}" if hparams else ""
    return events_folder(study, run) / f"events.out.tfevents.{len(run.epochs):05}{ending}"


def _events(summaries: list[tuple[Epoch, Summary]]) -> bytes:
    writer = RecordWriter(content := io.BytesIO())
    for epoch, summary in summaries:
        event = Event(wall_time=epoch.ended_at, step=epoch.epoch, summary=summary)
        writer.write(event.SerializeToString())
    return content.getvalue()


def _scalars(run: Run, last: Epoch) -> Summary:
    best = [run.epochs[epoch - 1].folds[fold] for fold, epoch in enumerate(last.best_epochs)]
    extra = best[0].keys() & {"log_loss"}
    values = {f"best/{name}": fmean(own[name] for own in best) for name in (*_AT_BEST, *extra)}
    for fold, own in enumerate(best):
        values |= {f"best/fold_{name}/{fold}": own[name] for name in _AT_BEST}
        values[f"best/fold_epoch/{fold}"] = last.best_epochs[fold]
    for fold, own in last.folds.items():
        values |= {f"fold_{name}/{fold}": own[name] for name in (*_CURVES, *extra)}
    return Summary(value=[Summary.Value(tag=tag, simple_value=v) for tag, v in values.items()])


def _hparams(study: Study, run: Run) -> dict[str, Any]:
    values: dict[str, Any] = {"study": study.path.name, "label": study.label}
    values |= {"variant": run.variant, "trial": run.trial, "status": run.status}
    if study.space.seeds > 1:
        values["seed"] = run.seed
    settings = flatten(study.settings(run).model_dump(mode="json"))
    read = (key for key in _varying(study) if study.space.reads(run.variant, key))
    values |= {key: settings.get(key) for key in read}
    return {k: v if isinstance(v, bool | int | float) else str(v) for k, v in values.items()}


@lru_cache(maxsize=1)
def _varying(study: Study) -> list[str]:
    """The settings that can differ between two trials that read them, whichever have run so far."""
    space = study.space
    trials = [(variant, flatten(one.model_dump(mode="json"))) for variant, one in space.extremes()]
    return [
        key
        for key in sorted({key for _, settings in trials for key in settings})
        if len({repr(own.get(key)) for variant, own in trials if space.reads(variant, key)}) > 1
    ]
