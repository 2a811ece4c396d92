"""The one path from a database's stays to a draft: merge, label, exclude, then bin."""

from dataclasses import replace
from typing import IO

import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data.channels import choose_channels
from rra_ray.data.cohort.codes import codes_by_stay
from rra_ray.data.cohort.hindsight import (
    known_diagnoses,
    known_outtime,
    refuse_hindsight,
    window_end,
)
from rra_ray.data.cohort.label_file import LISTED, LabelFile
from rra_ray.data.cohort.labels import describe_label, with_deaths, with_labels
from rra_ray.data.cohort.load import preset_name
from rra_ray.data.cohort.merge import merge, merged_ids
from rra_ray.data.cohort.rules import check_supported, review_codes, rules
from rra_ray.data.database import Database
from rra_ray.data.derived import Derived
from rra_ray.data.draft import Draft
from rra_ray.data.events import read_events
from rra_ray.data.grid import HourlyGrid, Window
from rra_ray.data.history import recorders
from rra_ray.data.manifest import FlowStep
from rra_ray.data.request import Request
from rra_ray.data.split import divide, divide_as_given
from rra_ray.data.windows import Windows
from rra_ray.errors import UserError


def build_draft(
    database: Database,
    cohort: Cohort,
    labels: LabelFile | None,
    request: Request,
    scratch: IO[bytes],
) -> Draft:
    if labels:
        bare = database.stays.drop(columns="label", errors="ignore")
        database = replace(database, stays=bare, labels="supplied", label_meaning=labels.meaning)
    if database.open_ended:
        cohort = cohort.model_copy(update={"window": "first"})
    check_supported(cohort, database)
    refuse_hindsight(cohort, database)
    notes = [*database.notes, *review_codes(cohort, database.diagnoses)]
    if database.labels == "supplied" and cohort.outcome == "mortality":
        notes.append("The labels are supplied, so the cohort chose only the stays and the window.")
    choice = [*(cohort.channels or [database.default_channels]), *cohort.new_channels]
    names = (
        choose_channels(choice, database.variables) if database.variables or cohort.channels else []
    )
    window = Window(cohort.window_hours, from_discharge=cohort.window == "last")
    own = dict.fromkeys([*names, *database.subgroups]) | {f.name: f for f in database.static}
    derived = Derived(
        cohort, window, recorders(database), database.variables, own | request.extra_columns
    )
    grid = HourlyGrid([database.variables[name] for name in names], window, scratch, derived.hidden)
    tables = database.event_tables(list(grid.positions))

    flow = list(database.earlier_flow or [("ICU stays", len(database.stays))])
    rows = database.stays.sort_values(["intime", "outtime", "stay_id"], ignore_index=True)
    merging = "merge_gap" in rows
    across_breaks = cohort.merge_stays is not False
    rows["whole_id"] = merged_ids(rows, across_breaks) if merging else rows["stay_id"]
    stays = merge(with_deaths(rows))
    if merging:
        flow.append(("After merging transfers into one stay", len(stays)))
        if moves := merged_ids(rows, False).nunique() - len(stays):
            longest = rows["merge_gap"].max().total_seconds() / 60
            notes.append(
                f"Gaps of up to {longest:,.0f} minutes taken as moves between ICUs, "
                f"not as returns: {moves:,}."
            )
    stays = stays.assign(known_outtime=known_outtime(stays, rows, database.spells, cohort))
    history = derived.history(stays.assign(window_end=window_end(stays, cohort)))
    meaning = database.label_meaning
    if database.labels == "derived":
        stays = with_labels(stays, cohort)
        meaning = describe_label(cohort, database.timeline == "hospital stay")
    diagnoses = _by_whole_stay(database.diagnoses, rows)
    if diagnoses is not None:
        diagnoses = known_diagnoses(diagnoses, stays, cohort)

    keep = pd.Series(True, stays.index)
    for rule, keeps in rules(stays, diagnoses, cohort, database):
        keep &= keeps
        flow.append((rule, int(keep.sum())))
    dropped = pd.DataFrame({"stay_id": pd.Series(database.dropped_ids, dtype="str")})
    everyone = pd.concat([rows.filter(["stay_id", "whole_id", "hospital"]), dropped])
    if labels:
        notes += _labelled_deaths(labels, stays, cohort)
    stays = stays[keep].assign(outtime=stays["known_outtime"][keep])
    if labels:
        stays = labels.label(stays, everyone)
        flow.append((LISTED, len(stays)))
    _refuse_empty(flow)
    if database.own_split:
        division = divide_as_given(stays, database.own_split)
    else:
        division = divide(stays, everyone, request.source, cohort)
    flow += division.flow
    stays = division.stays.sort_values("stay_id", ignore_index=True)
    if diagnoses is not None:
        stays["codes"] = codes_by_stay(stays["stay_id"], diagnoses)

    findings = read_events(tables, Windows(stays, rows, window), grid, request.progress)
    notes += database.review(findings, grid)
    stays = derived.added_to(stays, history, grid, tables)
    notes += derived.notes
    if cohort.exclude_unmeasured:
        stays = stays[grid.measured(len(stays))]
        flow.append(("With a measurement in the window", len(stays)))
        _refuse_empty(flow)
    return Draft(
        source=request.source,
        label=meaning,
        cohort=preset_name(cohort),
        recipe={
            "cohort": cohort.model_dump(mode="json", exclude={"split", "test_share", "labels"}),
            **database.recipe,
        },
        hours=window.hours if names else 1,
        static=database.static + derived.static,
        scores=derived.scores,
        channels=grid.channels,
        states=grid.states,
        subgroups=database.subgroups,
        flow=tuple(FlowStep(rule=rule, stays=left) for rule, left in flow),
        implausible=grid.implausible,
        notes=notes,
        split=division.note,
        simulated=database.made_up,
        parts=grid.parts(stays),
    )


def _by_whole_stay(diagnoses: pd.DataFrame | None, rows: pd.DataFrame) -> pd.DataFrame | None:
    if diagnoses is None:
        return None
    whole = diagnoses["stay_id"].map(rows.set_index("stay_id")["whole_id"])
    return diagnoses.assign(stay_id=whole).dropna()


def _labelled_deaths(labels: LabelFile, stays: pd.DataFrame, cohort: Cohort) -> list[str]:
    died = labels.count_among(stays["stay_id"][stays["death_time"] <= stays["outtime"]])
    if cohort.window == "first" or not died:
        return []
    return [
        f"Listed stays that ended in death are left out, since their last hours would show it: "
        f"{died:,}. To predict from the first hours instead, add `--cohort mortality`."
    ]


def _refuse_empty(flow: list[tuple[str, int]]) -> None:
    if flow[-1][1] == 0:
        steps = "\n".join(f"{left:>9,}  {rule}" for rule, left in flow)
        raise UserError(f"No stay is left in the cohort; loosen it or try `--cohort all`.\n{steps}")
