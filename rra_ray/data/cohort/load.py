"""A cohort from a preset's name or a file."""

from pathlib import Path
from typing import Any

from rra_ray.config.cohort import READMISSION_KEYS, Cohort
from rra_ray.config.split import SplitChoice
from rra_ray.config.yaml_file import read_yaml
from rra_ray.data.sources.registry import SOURCES
from rra_ray.errors import UserError, nearest
from rra_ray.storage import local_path

PRESETS = {file.stem: file for file in sorted(Path(__file__).with_name("presets").glob("*.yaml"))}


def load_cohort(choice: str, overrides: dict[str, Any]) -> Cohort:
    file = PRESETS.get(choice.lower()) or local_path(choice)
    if not file.is_file():
        raise UserError(f"There is no cohort preset or file {choice}. {nearest(choice, PRESETS)}")
    values = read_yaml(file)
    base = str(values.pop("base", "all")).lower()
    if base not in PRESETS:
        raise UserError(f"{file}: base is {base!r}, which is no preset. {nearest(base, PRESETS)}")
    given = {key: value for key, value in overrides.items() if value is not None}
    if SplitChoice(split=given.get("split")).split_kind == "file":
        values.pop("test_share", None)  # It belongs to the split that is overridden.
    cohort = Cohort.parse(read_yaml(PRESETS[base]) | values | given, str(file))
    named = {"split": cohort.split if cohort.split_kind == "file" else None}
    for key, name in (named | {"labels": cohort.labels}).items():
        if isinstance(name, str) and key not in given:
            cohort = cohort.model_copy(update={key: str(file.parent / Path(name).expanduser())})
    # A preset's keys do not count as set: only the user's own are refused where they cannot apply.
    return Cohort.model_construct(set() if file in PRESETS.values() else {*values}, **dict(cohort))


def fit_cohort(cohort: Cohort, source: str) -> Cohort:
    """Put aside a preset's keys that this label or source has no use for; refuse a user's own."""
    own, fitted = cohort.model_fields_set, dict(cohort)
    if cohort.labels or cohort.outcome == "mortality":
        fitted |= {key: Cohort.model_fields[key].default for key in READMISSION_KEYS}
    if cohort.labels:
        fitted["count_death"] = False  # So that no reader asks for deaths after discharge.
    elif cohort.outcome == "mortality":
        fitted["horizon_days"] = "hospital_stay"
        for key in READMISSION_KEYS:
            if key in own and getattr(cohort, key) != fitted[key]:
                raise UserError(
                    f"The outcome is death in hospital, so the cohort's {key} cannot apply."
                )
    elif SOURCES[source].ends_at_discharge:
        if "horizon_days" not in own:
            fitted["horizon_days"] = "hospital_stay"
        elif cohort.horizon_days != "hospital_stay" and cohort.clock != "icu_discharge":
            raise UserError(
                f"{source}'s follow-up ends at hospital discharge, so no horizon can start there; "
                "set `clock: icu_discharge`."
            )
    return Cohort.model_construct(own, **fitted)


def preset_name(cohort: Cohort) -> str | None:
    """The preset that selects and labels as `cohort` does, whatever the inputs and test share."""
    if cohort.split_kind != "patient":
        return None
    inputs = {"split", "test_share", "channels", "new_channels", "static", "scores"}
    for name in PRESETS:
        if load_cohort(name, {}).model_dump(exclude=inputs) == cohort.model_dump(exclude=inputs):
            return name
    return None
