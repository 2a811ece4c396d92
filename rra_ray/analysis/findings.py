"""A study's stored risks, lined up for comparison: one `Findings` for each kind of evidence."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rra_ray.analysis.attributes import described_columns
from rra_ray.config.objective import Objective
from rra_ray.config.words import column_words, columns_in_words, told_apart
from rra_ray.data.features import Array
from rra_ray.data.folds import INDEX_COLUMNS
from rra_ray.errors import UserError
from rra_ray.parquet import read_parquet
from rra_ray.shown import Shown
from rra_ray.stats.comparison import Comparison, compare
from rra_ray.stats.evidence import Evidence, Fit, Stays
from rra_ray.stats.metrics import Ranking, metrics
from rra_ray.storage import Location
from rra_ray.study.held_out import TEST, HeldOut
from rra_ray.study.run import Run, Trial
from rra_ray.study.selection import ranked_trials, require_card
from rra_ray.study.study import Study

FINAL_MODEL = "final model"
Kind = Literal["validation", "outer", "test", "other"]
Searches = Sequence[Mapping[str, Trial]]
Arms = Mapping[str, Sequence[Run]]


@dataclass(frozen=True)
class Findings(Shown):
    study: Study
    name: str
    """Safe in a file name."""
    kind: Kind
    title: str
    evidence: Evidence = field(repr=False)
    """The variants, best validation score first, then any outside scores."""
    runs: Arms = field(repr=False)
    """For each variant, the runs whose folds are its fits."""
    final: Evidence | None = field(default=None, repr=False)
    """The final model's risks, then any outside scores."""
    caveats: Sequence[str] = ()

    @property
    def stays(self) -> Stays:
        return self.evidence.stays

    @property
    def winner(self) -> str:
        """Chosen on the validation folds, whichever leads on these stays."""
        return next(iter(self.runs))

    @property
    def reference(self) -> str | None:
        """The study's, unless it has no result here."""
        return name if (name := self.study.space.reference) in self.runs else None

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return compare(self.evidence, self.reference)

    @property
    def anchor(self) -> str:
        """The variant that the report compares the others with."""
        return self.winner if self.reference is None else self.reference

    @property
    def contrasts(self) -> list[Comparison]:
        return [pair for pair in self.comparisons if pair.first == self.anchor]

    @cached_property
    def final_comparisons(self) -> list[Comparison]:
        return compare(self.final, FINAL_MODEL) if self.final else []

    @cached_property
    def names(self) -> dict[str, str]:
        """What a reader sees for each variant and score."""
        shown = self.study.space.display_names
        arms = [*self.evidence.risks, *(self.final.risks if self.final else ())]
        return told_apart(arms, lambda arm: shown[arm] if arm in self.runs else column_words(arm))

    def named(self, pairs: Sequence[Comparison]) -> list[Comparison]:
        names = self.names
        return [replace(p, first=names[p.first], second=names[p.second]) for p in pairs]

    def thresholds(self, variant: str) -> list[float]:
        """Each fit's own, chosen on its validation stays."""
        return [
            Ranking(fold["label"].to_numpy(), fold["risk"].to_numpy()).threshold(rule)
            for run in self.runs[variant]
            for rule in [self.study.settings(run).train.threshold]
            for fold in self.study.validation_folds(run)
        ]

    def fit_metrics(self, variant: str) -> pd.DataFrame:
        """A row a fit."""
        labels = (self.stays.labels[fit.rows] for fit in self.evidence.fits)
        risks, thresholds = self.evidence.risks[variant], self.thresholds(variant)
        return pd.DataFrame(map(metrics, labels, risks, thresholds))

    def out_of_fold(self, variant: str) -> Array:
        """One validation risk a stay, from the first seed."""
        risks = np.full(len(self.stays), np.nan)
        for fold, fit in enumerate(self.evidence.fits[: self.study.space.folds]):
            risks[fit.rows] = self.evidence.risks[variant][fold]
        return risks


def development_stays(study: Study) -> Stays:
    """With their attributes, if the dataset can still be read."""
    try:
        table = study.dataset().read("development", described_columns(study.manifest))
    except (UserError, OSError):
        run = next(iter(ranked_trials(study).values())).first
        table = read_parquet(study.folder(run).predictions("validation")).select(INDEX_COLUMNS)
    return Stays(table.sort_by("stay_id").to_pandas())


def validation_findings(study: Study, stays: Stays) -> Findings:
    return _on_folds(study, stays, "validation", [ranked_trials(study)])


def outer_findings(study: Study, stays: Stays) -> Findings | None:
    """Of the variants that have a finished trial in every outer fold."""
    searches = [study.best_trials(fold) for fold in range(study.space.outer_folds or 0)]
    whole = [name for name in ranked_trials(study) if all(name in best for best in searches)]
    if not (searches and whole):
        return None
    searches = [{name: best[name] for name in whole} for best in searches]
    caveats = [
        f"Some outer fold has no finished trial of {study.space.display_names[name]}, which is "
        "left out here."
        for name in ranked_trials(study)
        if name not in whole
    ]
    return replace(_on_folds(study, stays, "outer", searches), caveats=caveats)


def _on_folds(study: Study, stays: Stays, kind: Kind, searches: Searches) -> Findings:
    runs = _paired_runs(searches)
    scores = _baselines(stays, study.manifest.scores, HeldOut(study, TEST))
    evidence = _line_up(study, stays, runs, lambda run: study.folder(run).predictions(kind), scores)
    return Findings(study, kind, kind, f"{kind} folds", evidence, runs)


def held_out_findings(files: HeldOut) -> Findings:
    stays, record = Stays(files.read("stays")), files.record
    scores = _baselines(stays, record.scores, files)
    runs = _paired_runs([ranked_trials(files.study)])
    evidence = _line_up(files.study, stays, runs, files.fold_risks, scores)
    whole = [Fit(stays.rows, 0, 0)]
    risks = {FINAL_MODEL: [files.read("final")["risk"].to_numpy()]}
    final = Evidence(stays, whole, risks | _outside(stays, whole, scores, risks))
    kind: Kind = "test" if files.name == TEST else "other"
    caveats = [
        f"The score {column_words(name)} ranks negative stays above positive ones; a higher score "
        "must mean a higher risk."
        for name, (ranking,) in final.rankings.items()
        if name != FINAL_MODEL and ranking.auc < 0.5
    ]
    manifest = files.study.manifest
    columns = {own.name for own in manifest.static} | {own.name for own in manifest.channels}
    stored = (columns_in_words(caveat, columns) for caveat in record.caveats)
    caveats = [*require_card(files.study).caveats, *stored, *caveats]
    return Findings(files.study, files.name, kind, record.title, evidence, runs, final, caveats)


def _baselines(stays: Stays, clinical: Collection[str], files: HeldOut) -> pd.DataFrame:
    """By stay id, the dataset's `clinical` scores and then those that were given to `evaluate`."""
    own = stays.frame.set_index("stay_id").filter(list(clinical))
    supplied = files.read("scores").reindex(own.index)
    return own.join(supplied.rename(columns={name: f"{name} (supplied)" for name in own}))


def _paired_runs(searches: Searches) -> Arms:
    """In a study cut short, only the seeds that every trial has."""
    trials = [trial for best in searches for trial in best.values()]
    seeds = set.intersection(*({run.seed for run in trial.runs} for trial in trials))
    return {
        name: [run for best in searches for run in best[name].runs if run.seed in seeds]
        for name in searches[0]
    }


def _line_up(
    study: Study,
    stays: Stays,
    runs: Arms,
    file_of: Callable[[Run], Location],
    scores: pd.DataFrame,
) -> Evidence:
    ids, objective = pd.Index(stays.frame["stay_id"]), study.space.objective
    fits: dict[str, list[Fit]] = {name: [] for name in runs}
    risks: dict[str, list[Array]] = {name: [] for name in runs}
    blocks: dict[bytes, int] = {}
    shifts: dict[str, list[float]] = {name: [] for name in runs}
    for name, run in ((run.variant, run) for own in runs.values() for run in own):
        frame = read_parquet(file_of(run)).to_pandas()
        frame = frame.assign(row=ids.get_indexer(pd.Index(frame["stay_id"]))).sort_values("row")
        for fold, (_, own) in enumerate(frame.groupby("fold")):
            rows = own["row"].to_numpy()
            fits[name].append(Fit(rows, blocks.setdefault(rows.tobytes(), len(blocks)), run.seed))
            risks[name].append(own["risk"].to_numpy())
            shifts[name].append(run.logit_shift(fold))
    first, *others = ([fit.block for fit in own] for own in fits.values())
    if any(own != first for own in others):
        raise UserError("The study's variants were not scored on the same stays; it is damaged.")
    shared = next(iter(fits.values()))
    # An outside score may be points, which rank stays but have no log loss.
    outside = {} if objective is Objective.LOG_LOSS else _outside(stays, shared, scores, risks)
    return Evidence(stays, shared, risks | outside, set(outside), objective, shifts)


def _outside(
    stays: Stays, fits: list[Fit], scores: pd.DataFrame, taken: Mapping[str, object]
) -> dict[str, list[Array]]:
    """The scores that cover all these stays, cut like the fits."""
    complete = scores.reindex(stays.frame["stay_id"]).dropna(axis="columns")
    return {
        f"{name} (outside)" if name in taken else str(name): [
            values.to_numpy()[fit.rows] for fit in fits
        ]
        for name, values in complete.items()
    }
