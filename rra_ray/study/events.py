"""TensorBoard event files: a run's curves per fold, and its row of the HParams table."""

import io
from statistics import fmean
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from rra_ray.config.dotted import flatten
from rra_ray.storage import Location, files_under, write_atomically
from rra_ray.study.run import Epoch, Run
from rra_ray.study.study import Study

_NAME_BYTES = 150
_CURVES = ("auc", "loss")
_AT_BEST = ("accuracy", "precision", "recall", "auprc")


def events_folder(study: Study, run: Run) -> Location:
    """Its name is what TensorBoard lists."""
    seed = [f"seed={run.seed}"] * (study.space.seeds > 1)
    words = " ".join([run.trial, *run.searched_words[len(seed) - 4 :]]).replace("/", "_")
    # File systems count bytes, and only the values may be cut: the rest tells runs apart.
    cut = words.encode()[: max(_NAME_BYTES, len(run.trial.encode()))].decode(errors="ignore")
    return study.files.curves / " ".join([cut, *seed])


def write_events(study: Study, run: Run) -> None:
    """A bucket cannot append, so each epoch gets a file, and they merge when the run ends."""
    if not run.epochs:
        return
    ended, folder = run.status != "running", events_folder(study, run)
    summaries = [(epoch, _scalars(run, epoch)) for epoch in run.epochs[0 if ended else -1 :]]
    # An open TensorBoard keeps the first HParams that it sees, so they wait for the last status.
    if ended:
        group = f"{study.path.name}/{run.key}"
        summaries.append((run.epochs[-1], hparams_pb(_hparams(study, run), group)))
    writer = RecordWriter(content := io.BytesIO())
    for epoch, summary in summaries:
        event = Event(wall_time=epoch.ended_at, step=epoch.epoch, summary=summary)
        writer.write(event.SerializeToString())
    file = folder / f"events.out.tfevents.{len(run.epochs):05}{'.all' * ended}"
    write_atomically(file, content.getvalue())
    for other in files_under(folder) if ended else ():
        if other != file:
            other.unlink()


def _scalars(run: Run, last: Epoch) -> Summary:
    best = [run.epochs[epoch - 1].folds[fold] for fold, epoch in enumerate(last.best_epochs)]
    values = {"best/auc": last.score}
    values |= {f"best/{name}": fmean(fold[name] for fold in best) for name in _AT_BEST}
    for fold, own in last.folds.items():
        values |= {f"fold_{name}/{fold}": own[name] for name in _CURVES}
    return Summary(value=[Summary.Value(tag=tag, simple_value=v) for tag, v in values.items()])


def _hparams(study: Study, run: Run) -> dict[str, Any]:
    values = {"variant": run.variant, "trial": run.trial, "seed": run.seed, "label": study.label}
    values |= {"status": run.status} | flatten(study.settings(run).model_dump(mode="json"))
    return {k: v if isinstance(v, bool | int | float) else str(v) for k, v in values.items()}
