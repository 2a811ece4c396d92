"""Which patients another dataset shares with a study's, as far as that can be known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rra_ray.analysis.same_ids import common_ids, plain_ids
from rra_ray.analysis.same_stays import Twins, find_equal_rows, find_twins, shared_channels
from rra_ray.data.dataset import Dataset
from rra_ray.data.features import Array
from rra_ray.data.manifest import Manifest
from rra_ray.data.split import assign_splits
from rra_ray.errors import UserError
from rra_ray.parquet import read_parquet
from rra_ray.study.compatibility import window
from rra_ray.study.selection import ranked_trials
from rra_ray.study.study import Study
from rra_ray.study.uses import PUBLIC_DATABASES, split_name

_FIRST_YEAR_AFTER_MIMIC3 = "2013"
_IDS = ("patient_id", "stay_id")


@dataclass(frozen=True)
class Overlap:
    trained: Array
    """Whether each stay is of one of the study's development patients."""
    tested: Array
    """Whether each stay is of one of its test patients."""
    doubt: str | None
    """Why further patients may be shared."""


def find_overlap(study: Study, other: Dataset, stays: pa.Table) -> Overlap:
    """`stays` come from `other`, with all their columns."""
    own, theirs = study.manifest, other.manifest
    ids_hold = _one_database(own, theirs) or own.fingerprint == theirs.fingerprint
    channels = [] if ids_hold else shared_channels(own, theirs)
    static = [f.name for f in own.static if f.name in {g.name for g in theirs.static}]
    ids = comparable_ids(own, theirs)
    new = _people(stays, theirs)
    try:
        # The study's dataset may have moved, and be the very one at hand.
        dataset = other if own.fingerprint == theirs.fingerprint else study.dataset()
        own_stays = dataset.read(columns=list({*_describing(own), *channels, *static}))
    except (UserError, OSError):
        return _from_stored_ids(study, theirs, new, ids_hold, ids)
    known = _people(own_stays, own)
    if ids_hold:
        links, doubt = _links(known, new, "patient_id", new["patient_id"]), None
    else:
        twins = find_twins(own_stays, stays, channels)
        if not twins.searchable:
            equal = find_equal_rows(own_stays, stays, static)
            twins = Twins(np.where(twins.rows >= 0, twins.rows, equal.rows), equal.searchable)
        links, doubt = _recognise(known, new, twins, ids)
        doubt = doubt or _blind_spot(own, theirs, twins)

    def patients_of(split: str) -> Array:
        shared = links["theirs"][links["own"].isin(known["patient_id"][known["split"] == split])]
        return new["patient_id"].isin(shared).to_numpy()

    # A public database's uses are counted together, also those of other cohorts' test patients.
    public = own.database == theirs.database and own.database in PUBLIC_DATABASES
    one_split = public and split_name(own) == split_name(theirs)
    tested = patients_of("test") | (one_split & (new["split"] == "test").to_numpy())
    if public and own.split_kind == "patient" and not one_split:
        sides = assign_splits(own.database, stays["patient_id"].to_pylist(), own.test_share)
        tested |= np.array(sides) == "test"
    return Overlap(patients_of("development"), tested, doubt)


def why_not_external(own: Manifest, theirs: Manifest, overlap: Overlap) -> str | None:
    sources = {manifest.database: manifest for manifest in (own, theirs)}
    if _one_database(own, theirs):
        return f"Not an external validation: both datasets come from {own.database}."
    if sources.keys() == {"mimic3", "physionet2012"}:
        return (
            "Not an external validation: PhysioNet 2012 was drawn from patients who are also "
            "in MIMIC-III, under ids that cannot be linked."
        )
    if sources.keys() == {"mimic3", "mimic4"} and not _eras_apart(**sources):
        return (
            "Not an external validation: MIMIC-III and MIMIC-IV share their patients of "
            "2008-2012 under ids that cannot be linked. Keep them apart with `dbsource: "
            "carevue` in the MIMIC-III cohort, or an `anchor_year_group` from 2014 on in the "
            "MIMIC-IV one."
        )
    if overlap.doubt and not overlap.trained.any():
        return f"Not known to be an external validation: {overlap.doubt}."
    if (overlap.trained | overlap.tested).any():
        more = f" More may remain: {overlap.doubt}." if overlap.doubt else ""
        return f"Not an external validation: it shares patients with the study's dataset.{more}"
    return None


def _one_database(own: Manifest, theirs: Manifest) -> bool:
    """Then an id always names the same patient."""
    if export := own.recipe.get("export"):
        return bool(export == theirs.recipe.get("export"))
    return own.database == theirs.database and own.database in (*PUBLIC_DATABASES, "simulated")


def comparable_ids(own: Manifest, theirs: Manifest) -> list[str]:
    """Row numbers coincide in any two datasets, and each public database has ids of its own."""
    if len({own.database, theirs.database}.intersection(PUBLIC_DATABASES)) == 2:
        return []
    numbered = [
        name for manifest in (own, theirs) for name in manifest.recipe.get("row_numbers", ())
    ]
    return [name for name in _IDS if name not in numbered]


def _describing(manifest: Manifest) -> list[str]:
    columns = (*(feature.name for feature in manifest.static), *manifest.subgroups)
    return [*_IDS, "split", *(name for name in ("sex", "age") if name in columns)]


def _people(stays: pa.Table, manifest: Manifest) -> pd.DataFrame:
    frame: pd.DataFrame = stays.select(_describing(manifest)).to_pandas()
    return frame.assign(**{column: plain_ids(frame[column]) for column in _IDS})


def _links(
    known: pd.DataFrame, new: pd.DataFrame, column: str, ids: "pd.Series[str] | pd.Index[str]"
) -> pd.DataFrame:
    """The pairs of patients, `own` and `theirs`, that have one of `ids` in common."""
    own = pd.DataFrame({"id": known[column], "own": known["patient_id"]}).drop_duplicates()
    theirs = pd.DataFrame({"id": new[column], "theirs": new["patient_id"]}).drop_duplicates()
    return own[own["id"].isin(ids)].merge(theirs, on="id")


def _recognise(
    known: pd.DataFrame, new: pd.DataFrame, twins: Twins, ids: list[str]
) -> tuple[pd.DataFrame, str | None]:
    found = twins.rows >= 0
    own, theirs = known.iloc[twins.rows[found]].reset_index(), new[found].reset_index()
    links = [pd.DataFrame({"own": own["patient_id"], "theirs": theirs["patient_id"]})]
    doubt = None
    for column in ids:
        common = common_ids(known, new, column)
        links.append(_links(known, new, column, common.counted))
        # Stays with the same readings and the same ids show that the ids are kept.
        if 2 * (own[column] == theirs[column]).sum() > len(own):
            links.append(_links(known, new, column, common.doubtful))
        elif len(common.doubtful):
            doubt = (
                "some of its ids are also in the study's dataset, and sex and age do not tell "
                "whether they name the same patients"
            )
    return pd.concat(links, ignore_index=True), doubt


def _blind_spot(own: Manifest, theirs: Manifest, twins: Twins) -> str | None:
    """Which public databases share patients is known without their readings."""
    if {own.database, theirs.database} <= set(PUBLIC_DATABASES):
        return None
    if not twins.searchable:
        return "the two datasets have too few readings of the same channels to recognise a stay"
    if len(windows := {window(own), window(theirs)}) > 1 and "given" in windows:
        return "arrays may cover other hours of a stay, so shared stays may go unseen"
    if len(windows) > 1:
        return "one dataset has first hours and the other last, so shared stays may go unseen"
    return None


def _from_stored_ids(
    study: Study, theirs: Manifest, new: pd.DataFrame, ids_hold: bool, ids: list[str]
) -> Overlap:
    """The study itself keeps only the ids of its development stays."""
    run = next(iter(ranked_trials(study).values())).first
    development = read_parquet(study.folder(run).predictions("validation"))
    alike = new["patient_id"].isin(plain_ids(development["patient_id"].to_pandas())).to_numpy()
    alike = alike & (ids_hold or "patient_id" in ids)
    public = ids_hold and study.manifest.database in PUBLIC_DATABASES
    # An export with ids of development patients probably has test patients too.
    tested = (new["split"] == "test").to_numpy()
    if study.manifest.split != theirs.split:  # Then any other patient may be a test patient.
        tested = ~alike
    tested = tested & (public or alike.any())
    if ids_hold:
        return Overlap(alike, tested, None)
    doubt = "the study's own dataset can no longer be read, so the two could not be compared"
    if alike.any():
        doubt += ", and some of these stays have the id of a training patient"
    return Overlap(np.zeros_like(alike), tested, doubt)


def _eras_apart(mimic3: Manifest, mimic4: Manifest) -> bool:
    def eras(manifest: Manifest, key: str) -> set[str]:
        return {era.strip().lower() for era in manifest.recipe.get("cohort", {}).get(key) or ()}

    earliest = min(eras(mimic4, "anchor_year_group"), default="")
    return eras(mimic3, "dbsource") == {"carevue"} or earliest >= _FIRST_YEAR_AFTER_MIMIC3
