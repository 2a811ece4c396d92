"""A dataset in the Medical Event Data Standard, versions 0.3 and 0.4."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.config.meds import MedsMapping
from rra_ray.config.yaml_file import read_yaml
from rra_ray.data.channels import CONCEPTS
from rra_ray.data.cohort.label_file import has_prediction_times
from rra_ray.data.database import Database, Past, Recorder
from rra_ray.data.demographics import AGE, ETHNICITY, INSURANCE, SEX
from rra_ray.data.events import EventTable, Findings
from rra_ray.data.grid import HourlyGrid
from rra_ray.data.history import COMORBIDITIES, categorise
from rra_ray.data.items import Item
from rra_ray.data.sources.concept_tables import ConceptTables
from rra_ray.data.sources.meds_readings import LAYOUTS, MAPPED, MedsFolder
from rra_ray.data.sources.meds_shards import Shards, Survey, matches, survey
from rra_ray.data.sources.meds_stays import Records
from rra_ray.data.sources.meds_task import Samples, held_out, split_file
from rra_ray.data.sources.mimic import check_cohort, merge_gap
from rra_ray.data.sources.padded_dates import review_padding
from rra_ray.data.units import USUAL
from rra_ray.errors import UserError, nearest

_OF_PATIENTS = ("birth", "death", "female", "male", "hospital_admission")
_METADATA = ("dataset_name", "dataset_version", "meds_version")


def read_meds(path: Path, cohort: Cohort) -> Database:
    mapping, root = _mapping(path, cohort)
    shards = Shards(root, mapping.columns)
    about = _metadata(root / "metadata" / "dataset.json")
    samples = Samples(cohort) if has_prediction_times(cohort) else None
    splits = split_file(root, cohort)
    wanted = [codes for role, codes in mapping.codes if not samples or role in _OF_PATIENTS]
    found = survey(shards, [code for codes in wanted for code in codes])
    _check_codes(mapping, found, shards, needs_stays=not samples)
    is_mimic = _is_mimic4(about, found)
    records = Records(found.events, mapping.codes, is_mimic)

    flow = []
    if samples:
        samples.check(found)
        stays = samples.windows()
        flow.append(("Prediction times in the label file", len(stays)))
        stays = stays.dropna(subset="label")
        flow.append(("With a label", len(stays)))
        stays = stays[~records.died_by(stays)]
        flow.append(("Alive at the prediction time", len(stays)))
        stays = stays.join(records.last_admissions(stays))
        stays = stays.assign(age=records.ages(stays), sex=records.sexes(stays), outcome=None)
    else:
        stays = _stays(records, cohort)
        if is_mimic:
            check_cohort(cohort, 4)
        if mapping.followed_until or not is_mimic:
            stays["followed_until"] = mapping.followed_until or found.latest
    stays["timeline"] = stays["patient_id"]
    gives = {AGE: records.has("birth"), SEX: records.has("female", "male")}
    gives |= {feature: feature.name in shards.roles for feature in (INSURANCE, ETHNICITY)}
    stays = stays.drop(columns=[feature.name for feature, given in gives.items() if not given])
    if split := held_out(splits, found, cohort):
        stays["held_out"] = stays["patient_id"].map(split[0])

    folder = MedsFolder(shards, found.codes, samples)
    entries = {name: {MAPPED: own} for name, own in mapping.channels.items()} or None
    if entries and not cohort.channels:
        cohort = cohort.model_copy(update={"channels": ("all",)})
    tables = ConceptTables(folder, "mimic", LAYOUTS, cohort, stays.columns, entries)

    past = Past(records.admission_ends, records.admission_codes)

    def review(findings: Sequence[Findings], grid: HourlyGrid) -> Iterator[str]:
        yield from tables.review(findings, grid)
        _check_readings(mapping, findings, grid)

    return Database(
        stays=stays,
        static=tuple(feature for feature, given in gives.items() if given),
        subgroups=tuple(stays.filter(["unit"]).columns),
        diagnoses=None if samples else records.diagnoses(stays),
        variables=tables.variables,
        event_tables=lambda channels: _with_usual(folder.coded(tables.open(channels)), mapping),
        review=review,
        history=_history(records, stays, is_mimic),
        past=past if records.has("hospital_discharge") else None,
        default_channels="all" if entries else "rra",
        labels="supplied" if samples else "derived",
        label_meaning=cohort.label_meaning or "",
        own_split=split[1] if split else None,
        earlier_flow=flow,
        recipe=_recipe(mapping, about, found, is_mimic) | {"prediction_times": bool(samples)},
        notes=[*_notes(is_mimic, bool(split), shards), *review_padding(stays, cohort)],
    )


def _mapping(path: Path, cohort: Cohort) -> tuple[MedsMapping, Path]:
    if path.is_dir():
        return MedsMapping(), path
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"{path} is neither the root folder of a MEDS dataset nor a YAML mapping.")
    mapping = MedsMapping.parse(read_yaml(path), str(path))
    for name in mapping.channels:
        if name not in (known := [*CONCEPTS, *cohort.new_channels]):
            raise UserError(
                f"{path}: there is no channel {name!r}. {nearest(name, known)} A cohort file "
                "defines further ones under new_channels."
            )
    return mapping, path.parent / mapping.root.expanduser()


def _metadata(file: Path) -> dict[str, str]:
    try:
        about = json.loads(file.read_bytes()) if file.exists() else {}
        return {key: str(about[key]) for key in _METADATA if about.get(key)}
    except (ValueError, AttributeError):
        raise UserError(f"{file} is not a JSON object; mend it or remove it.") from None


def _check_codes(mapping: MedsMapping, found: Survey, shards: Shards, needs_stays: bool) -> None:
    """A misspelt code would otherwise pass for something that never happened."""
    listed = [(role, getattr(mapping.codes, role)) for role in mapping.codes.model_fields_set]
    listed += [(name, entry.items) for name, own in mapping.channels.items() for entry in own]
    for name, codes in sorted(listed):
        for code in codes:
            if not matches(found.codes, [code]).any():
                raise UserError(
                    f"{shards.folder} has no code {code!r}, which the mapping gives for {name}."
                )
    for role in ("icu_admission", "icu_discharge") if needs_stays else ():
        if not matches(found.codes, getattr(mapping.codes, role)).any():
            raise UserError(
                f"{shards.folder} has no {role.upper()} code, so it shows no ICU stays. Give its "
                f"own as codes.{role} in a mapping file, or give a MEDS label file as --labels."
            )


def _is_mimic4(about: dict[str, str], found: Survey) -> bool:
    """With MIMIC-IV's own ids, whose first digit tells a subject from a stay."""
    if not found.subjects.index.str.fullmatch(r"1\d{7}").all():
        return False
    name = "".join(filter(str.isalnum, about.get("dataset_name", "").lower()))
    ids = found.events["admission_id"][found.events["admission_id"] != ""]
    alike = len(ids) and ids.str.fullmatch(r"2\d{7}").all() and "LAB//220045//bpm" in {*found.codes}
    return bool(alike or "mimic4" in name or "mimiciv" in name)


def _stays(records: Records, cohort: Cohort) -> pd.DataFrame:
    stays = records.stays()
    stays["merge_gap"] = merge_gap(cohort)
    if cohort.horizon_days == "hospital_stay":
        stays["outcome_known"] = True
    end = stays["outtime"]
    if cohort.window == "first":
        closes = stays["intime"] + np.timedelta64(cohort.window_hours, "h")
        end = end.where(end < closes, closes)
    stays["age"] = records.ages(stays.assign(time=stays["intime"]))
    stays["sex"] = records.sexes(stays.assign(time=end))
    return stays


def _history(records: Records, stays: pd.DataFrame, is_mimic: bool) -> dict[str, Recorder | None]:
    history: dict[str, Recorder | None] = {}
    if not records.has("icd9", "icd10"):
        history |= dict.fromkeys(COMORBIDITIES)
    if is_mimic:
        history["weekend_discharge"] = None  # Its dates are shifted by any number of days.
    if is_mimic and "unit" in stays:
        history["unit_type"] = lambda stays: categorise("unit_type", stays["unit"])
    return history


def _with_usual(tables: Sequence[EventTable], mapping: MedsMapping) -> list[EventTable]:
    """Codes do not state their units, so those that are given no scale must look right."""
    unscaled = {
        (name, code): USUAL[name]
        for name, entries in mapping.channels.items()
        for entry in entries
        if name in USUAL and "scale" not in entry.model_fields_set
        for code in entry.items
    }

    def with_usual(item: Item) -> Item:
        return replace(item, usual=unscaled.get((item.channel, item.name), item.usual))

    return [replace(table, items=list(map(with_usual, table.items))) for table in tables]


def _check_readings(mapping: MedsMapping, findings: Sequence[Findings], grid: HourlyGrid) -> None:
    odd = [name for name in mapping.channels if grid.implausible[name] > grid.plausible[name]]
    for found in findings:
        odd += [found.table.items[at].channel for at in np.flatnonzero(found.unusual > 0).tolist()]
    for name in odd:
        raise UserError(
            f"Most readings of {name} do not look like {grid.variables[grid.positions[name]].unit}"
            ". In the mapping, give their codes a `scale` or `values`."
        )
    if not grid.plausible.total():
        raise UserError(
            "No window holds a reading of the chosen channels. Check the times and numeric_value, "
            "and that the codes are MIMIC-IV's or are listed under `channels:` in a mapping file."
        )


def _recipe(
    mapping: MedsMapping, about: dict[str, str], found: Survey, is_mimic: bool
) -> dict[str, Any]:
    content = sha256(ascii((list(found.subjects.index), list(found.codes), found.rows)).encode())
    return {
        "meds": about | mapping.model_dump(mode="json", exclude={"root"}, exclude_defaults=True),
        **({"database": "mimic4"} if is_mimic else {"export": content.hexdigest()}),
    }


def _notes(is_mimic: bool, own_split: bool, shards: Shards) -> Iterator[str]:
    if is_mimic and own_split:
        yield (
            "The test patients are MEDS's held_out subjects, not those of `prepare mimic4`; "
            "`--split patient` gives those."
        )
    if is_mimic and "recorded" not in shards.roles:
        yield (
            "These events have no storetime, so a result counts from when its sample was taken, "
            "even if it was reported after the window. `prepare mimic4` leaves those out."
        )
