"""A cohort from a preset's name or a file."""

from pathlib import Path
from typing import Any

from rra_ray.config.cohort import Cohort
from rra_ray.config.yaml_file import read_yaml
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
    cohort = Cohort.parse(read_yaml(PRESETS[base]) | values | given, str(file))
    if cohort.split_kind == "file" and "split" not in given:
        beside = file.parent / Path(str(cohort.split)).expanduser()
        cohort = cohort.model_copy(update={"split": str(beside)})
    # A preset's keys do not count as set: only the user's own are refused where they cannot apply.
    return Cohort.model_construct(set() if file in PRESETS.values() else {*values}, **dict(cohort))


def preset_name(cohort: Cohort) -> str | None:
    """The preset that selects and labels as `cohort` does, whatever the channels and test share."""
    if cohort.split_kind != "patient":
        return None
    inputs = {"split", "test_share", "channels", "new_channels"}
    for name in PRESETS:
        if load_cohort(name, {}).model_dump(exclude=inputs) == cohort.model_dump(exclude=inputs):
            return name
    return None
