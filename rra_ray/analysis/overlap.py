"""Which patients another dataset shares with a study's, as far as that can be known."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.dataset import Dataset
from rra_ray.data.features import Array
from rra_ray.data.manifest import Manifest
from rra_ray.parquet import read_parquet
from rra_ray.study.selection import ranked_trials
from rra_ray.study.study import Study

_FIRST_YEAR_AFTER_MIMIC3 = "2013"


class Overlap:
    def __init__(self, study: Study, other: Dataset) -> None:
        self._study, self._own, self._theirs = study, study.manifest, other.manifest
        self._same_source = self._own.source == self._theirs.source

    def trained_on(self, stays: pa.Table) -> Array:
        """Ids mean the same only within one source."""
        if not self._same_source:
            return np.zeros(len(stays), bool)
        run = next(iter(ranked_trials(self._study).values())).first
        development = read_parquet(self._study.folder(run).predictions("validation"))
        return np.asarray(pc.is_in(stays["patient_id"], development["patient_id"]))

    def reveals_test(self, stays: pa.Table) -> bool:
        """Another export or simulation counts only if it shares patients with this one."""
        held_out = pc.any(pc.equal(stays["split"], "test")).as_py()
        one_of_many = self._own.source in ("table", "simulated")
        related = self.trained_on(stays).any() if one_of_many else self._same_source
        return bool(held_out and related)

    def why_not_external(self, stays: pa.Table) -> str | None:
        by_source = {manifest.source: manifest for manifest in (self._own, self._theirs)}
        if self._same_source and (self._own.source != "table" or self.trained_on(stays).any()):
            return f"Not an external validation: both datasets come from {self._own.source}."
        if by_source.keys() == {"mimic3", "physionet2012"}:
            return (
                "Not an external validation: PhysioNet 2012 was drawn from patients who are also "
                "in MIMIC-III, under ids that cannot be linked."
            )
        if by_source.keys() == {"mimic3", "mimic4"} and not _eras_apart(**by_source):
            return (
                "Not an external validation: MIMIC-III and MIMIC-IV share their patients of "
                "2008-2012 under ids that cannot be linked. Keep them apart with `dbsource: "
                "carevue` in the MIMIC-III cohort, or an `anchor_year_group` from 2014 on in the "
                "MIMIC-IV one."
            )
        return None


def _eras_apart(mimic3: Manifest, mimic4: Manifest) -> bool:
    def eras(manifest: Manifest, key: str) -> set[str]:
        return {era.strip().lower() for era in manifest.recipe.get("cohort", {}).get(key) or ()}

    earliest = min(eras(mimic4, "anchor_year_group"), default="")
    return eras(mimic3, "dbsource") == {"carevue"} or earliest >= _FIRST_YEAR_AFTER_MIMIC3
