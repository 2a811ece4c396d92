"""The base of every typed settings object, and its errors in plain words."""

import re
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from rra_ray.errors import UserError, nearest

_PROBLEMS_SHOWN = 10
# Pydantic puts the member of a union that it tried after the key.
_UNION_MEMBER = re.compile(r"\.((literal|function-\w+)\[.*\]|constrained-\w+)$")
_EXPECTED = {
    "model_type": "It must hold `key: value` pairs",
    "dict_type": "It must hold `key: value` pairs",
    "tuple_type": "It must be a list, as in [1, 2]",
}
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 100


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
            problems = "\n".join(_describe(problem) for problem in error.errors()[:_PROBLEMS_SHOWN])
            raise UserError(f"{origin}: {problems}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    key = _UNION_MEMBER.sub("", ".".join(str(part) for part in problem["loc"]))
    if problem["type"] == "value_error":
        reason = str(problem["ctx"]["error"])
        return f"{key}: {reason}" if key else reason
    if problem["type"] == "missing":
        return f"{key} is missing."
    value, expected = problem["input"], _EXPECTED.get(problem["type"], problem["msg"])
    message = f"{key} is {'empty' if value is None else _BRIEF.repr(value)}. {expected}."
    if not isinstance(value, str):
        return message
    if problem["type"] == "literal_error":
        valid = problem["ctx"]["expected"].split("'")[1::2]
        return f"{message} {nearest(value, valid)}"
    if value.lower() == "none":
        return f"{message} For no value, write null."
    if re.fullmatch(r"[\d.]+,\d+", value):
        return f"{message} Write numbers with a decimal point and no commas."
    return message
