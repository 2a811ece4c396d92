"""The base of every typed settings object, and its errors in plain words."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from rra_ray.errors import UserError, nearest


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
"""A list of names, where a lone name stands for a list of one."""


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys_and_stray_flags(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {nearest(str(key), cls.model_fields)}")
            kind = cls.model_fields[key].annotation
            # Pydantic would read `class_weight: true` as a weight of 1.
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                raise ValueError(f"{key} is {str(value).lower()}, but it is not a switch.")
        return values

    @classmethod
    def parse(cls, values: Any, origin: str) -> Self:
        """Validate, or raise a UserError that names `origin` and each wrong key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = "\n".join(_describe(problem) for problem in error.errors())
            raise UserError(f"{origin}: {problems}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "value_error":
        reason = str(problem["ctx"]["error"])
        return f"{key}: {reason}" if key else reason
    if problem["type"] == "missing":
        return f"{key} is missing."
    message = f"{key} is {problem['input']!r}. {problem['msg']}."
    if problem["type"] == "literal_error":
        valid = problem["ctx"]["expected"].split("'")[1::2]
        return f"{message} {nearest(str(problem['input']), valid)}"
    return message
