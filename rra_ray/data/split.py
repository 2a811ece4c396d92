"""Which stays are held out for testing. No choice here looks at a label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from rra_ray.config.split import NAMED_SPLITS, SplitChoice
from rra_ray.data.database import one_row_each
from rra_ray.data.dataset import Split
from rra_ray.data.draft import Draft, Part
from rra_ray.data.folds import FOLD_GROUP
from rra_ray.data.manifest import FlowStep, SplitNote
from rra_ray.data.periods import periods
from rra_ray.data.tables.file import TableFile, locate_table
from rra_ray.data.tables.ids import Ids
from rra_ray.errors import UserError, nearest

TEST_SHARE = 0.1
_IS_TEST = {"development": 0, "dev": 0, "train": 0, "training": 0, "test": 1, "testing": 1}


@dataclass
class Division:
    stays: pd.DataFrame
    """Those that are kept. Unless the split is by patient, they gain the column `split`."""
    note: SplitNote | None = None
    flow: list[tuple[str, int]] = field(default_factory=list)

    def keep(self, rule: str, kept: "pd.Series[bool]") -> None:
        if not kept[self.stays.index].all():
            self.stays = self.stays[kept[self.stays.index]]
            self.flow.append((rule, len(self.stays)))

    def hold_out(self, is_test: "pd.Series[bool]", note: SplitNote) -> "Division":
        sides = np.where(is_test[self.stays.index], "test", "development")
        check_sides(int((sides == "test").sum()), len(sides), note)
        return replace(self, stays=self.stays.assign(split=sides), note=note)


def assign_splits(
    source: str, patient_ids: Iterable[str], share: float | None = None
) -> list[Split]:
    """Depends on the source and patient alone, so no cohort or window moves a patient."""
    below = (share or TEST_SHARE) * 2**64
    return ["test" if _hash(source, id_) < below else "development" for id_ in patient_ids]


def divide(stays: pd.DataFrame, rows: pd.DataFrame, source: str, choice: SplitChoice) -> Division:
    """`stays` are the cohort's; `rows` all of the source, each with its stay's `whole_id`."""
    share = choice.test_share or TEST_SHARE
    if choice.split_kind == "hospital":
        return _by_hospital(stays, rows, source, share)
    if choice.split_kind == "time":
        return _by_time(stays, share)
    if choice.split_kind == "file":
        return _by_file(stays, rows, choice.split)
    method = f"Patients were held out by a hash of their id, each with a chance of {share:g}."
    note = SplitNote(kind="patient", method=method, held_out=f"{share:g}", share=share)
    return Division(stays, None if share == TEST_SHARE else note)


def divide_as_given(stays: pd.DataFrame, note: SplitNote) -> Division:
    """By a source's own split, which gave the stays `held_out`: 1, 0, or NaN for neither side."""
    division = Division(stays)
    division.keep("Of a patient in the development or test split", stays["held_out"].notna())
    return division.hold_out(stays["held_out"] == 1, note)


def divide_draft(draft: Draft, choice: SplitChoice, dropped_ids: Sequence[str] = ()) -> Draft:
    """For a source that gives a finished draft, whose stays have neither hospitals nor dates."""
    if choice.split_kind == "patient":
        return replace(draft, split=divide(pd.DataFrame(), pd.DataFrame(), "", choice).note)
    if choice.split_kind != "file":
        raise UserError(
            f"{draft.source} does not tell a stay's {choice.split_kind}, so it cannot be split by "
            "that. Split it by patient or by a file."
        )
    parts = list(draft.parts)
    ids = pd.concat([part.stays[["stay_id", "patient_id"]] for part in parts], ignore_index=True)
    dropped = pd.DataFrame({"stay_id": pd.Series(dropped_ids, dtype="str")})
    everyone = pd.concat([ids.assign(whole_id=ids["stay_id"]), dropped])
    division = divide(ids, everyone, draft.source, choice)
    sides = division.stays.set_index("stay_id")["split"]
    kept = [
        Part(part.stays[listed].join(sides, on="stay_id"), part.grid_CNT[:, listed])
        for part in parts
        if (listed := part.stays["stay_id"].isin(sides.index).to_numpy()).any()
    ]
    flow = (*draft.flow, *(FlowStep(rule=rule, stays=left) for rule, left in division.flow))
    return replace(draft, parts=kept, flow=flow, split=division.note)


def check_sides(test_stays: int, stays: int, note: SplitNote) -> None:
    if not 0 < test_stays < stays:
        raise UserError(
            f"The split by {note.kind} leaves no {'development' if test_stays else 'test'} stay "
            f"in this cohort. {note.method} Change the split or widen the cohort."
        )


def _by_hospital(stays: pd.DataFrame, rows: pd.DataFrame, source: str, share: float) -> Division:
    if "hospital" not in stays:
        raise UserError(
            f"A split by hospital needs each stay's hospital, which this {source} source does not "
            "give. eICU has it in hospitalid; in your own tables, map the column as stays.hospital."
        )
    division, hospital = Division(stays), stays["hospital"].astype("string").replace("", None)
    division.keep("With a known hospital", hospital.notna())
    # Folds keep both hospitals and patients apart, so a patient needs one hospital, not one side.
    order = stays["intime"]
    if (stays["timeline"] != stays["patient_id"]).any():  # Admissions cannot be put in order.
        order = (stays["patient_id"] + hospital.fillna("")).map(lambda text: _hash(source, text))
    first = hospital[order.sort_values(kind="stable").index].groupby(stays["patient_id"]).first()
    at_one = (hospital == stays["patient_id"].map(first)).fillna(False)
    division.keep("At one hospital for each patient", at_one)
    # Sizes are taken before any rule, so that no cohort or window moves a hospital.
    sizes = rows["hospital"].astype("string").replace("", None).value_counts()
    if len(sizes) < 3:
        raise UserError(
            "A split by hospital needs three hospitals, one for testing and two for the folds, and "
            f"there are {len(sizes)}. To test on one hospital of two, give the split as a file."
        )
    tested = _test_hospitals(sizes, source, share)
    is_test, kept = hospital.isin(tested), hospital[division.stays.index]
    method = (
        f"Whole hospitals were held out: {kept[kept.isin(tested)].nunique()} of {kept.nunique()}, "
        "drawn by a hash of their names. A patient of several hospitals kept the stays of one."
    )
    division.stays = division.stays.assign(**{FOLD_GROUP: kept})
    note = SplitNote(kind="hospital", method=method, held_out=", ".join(tested))
    return division.hold_out(is_test, note)


def _test_hospitals(sizes: "pd.Series[int]", source: str, share: float) -> list[str]:
    """In the order of their hashes, each that brings the test stays nearer to their share."""
    names = sorted(sizes.index, key=lambda name: _hash(source, name))
    wanted, chosen = share * sizes.sum(), list[str]()
    for name in names:
        if sizes[name] < 2 * wanted and len(chosen) < len(names) - 2:
            chosen.append(name)
            wanted -= sizes[name]
    return sorted(
        chosen or [min(names, key=lambda name: sizes[name])], key=lambda name: (len(name), name)
    )


def _by_time(stays: pd.DataFrame, share: float) -> Division:
    division, when = Division(stays), periods(stays)
    division.keep("Of a known period", when.of_stay.notna())
    # A patient goes with their first stay: to drop that instead would drop stays for their return.
    first = when.of_stay.groupby(stays["patient_id"]).transform("min")
    from_each = first[division.stays.index].value_counts().sort_index(ascending=False).cumsum()
    if len(from_each) < 2:
        raise UserError("A split by time needs patients of two periods, and this cohort has fewer.")
    misses = (from_each.iloc[:-1] - share * from_each.iloc[-1]).abs()
    cut = int(misses.index[int(misses.argmin())])
    is_test = first >= cut
    after = (when.of_stay if when.earliest is None else when.earliest) >= cut
    before = (when.of_stay if when.latest is None else when.latest) < cut
    division.keep("In the period of the patient's side of the split", after.where(is_test, before))
    method = (
        f"The latest period was held out: {when.since(cut)}. A patient of both periods kept the "
        "stays of one, and no development stay began in the test period."
    )
    return division.hold_out(is_test, SplitNote(kind="time", method=method, held_out=str(cut)))


def _by_file(stays: pd.DataFrame, everyone: pd.DataFrame, name: object) -> Division:
    if isinstance(path := locate_table(name, "split"), Path) and not path.exists():
        raise UserError(f"There is no split or file {name}. {nearest(str(name), NAMED_SPLITS)}")
    rows = TableFile(path, ["stay_id", "split"]).read()
    found = Ids(everyone["stay_id"]).find(rows, "stay_id")
    rows.refuse(found < 0, "stay_id", "is not a stay of this source")
    test = rows.lookup("split", _IS_TEST, np.nan)
    rows.refuse(np.isnan(test), "split", "is neither development nor test")
    listed = pd.DataFrame({"row": found, "test": test == 1})
    listed = one_row_each(listed, "row", rows, "stay_id")
    listed["stay_id"] = everyone["whole_id"].to_numpy()[listed["row"]]
    listed = listed.merge(stays[["stay_id", "patient_id"]], on="stay_id")
    torn = listed[listed.groupby("patient_id")["test"].transform("nunique") > 1]
    for patient, own in torn.groupby("patient_id"):
        ids = everyone["stay_id"].to_numpy()[own.groupby("test")["row"].first()]
        raise UserError(
            f"{path} puts the patient {patient} on both sides: stay {ids[0]} is for development "
            f"and stay {ids[1]} for testing. Keep each patient on one side; "
            f"{torn['patient_id'].nunique():,} in all are on both."
        )
    division = Division(stays)
    division.keep("Listed in the split file", stays["stay_id"].isin(listed["stay_id"]))
    # Of the whole file, so that every cohort that uses it counts its uses together.
    digest = sha256(ascii(sorted(set(rows.ids("stay_id")[test == 1]))).encode()).hexdigest()[:16]
    method = "The authors listed the stays to hold out, with no patient on both sides."
    note = SplitNote(kind="file", method=method, held_out=digest)
    return division.hold_out(stays["stay_id"].isin(listed["stay_id"][listed["test"]]), note)


def _hash(source: str, name: str) -> int:
    return int.from_bytes(sha256(f"{source}:{name}".encode()).digest()[:8])
