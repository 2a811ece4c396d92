"""A table in memory, given where a setting would name a file."""

import os
import reprlib
from dataclasses import dataclass
from typing import Any

from pydantic import GetPydanticSchema
from pydantic_core import core_schema


@dataclass(frozen=True, eq=False)
class Frame:
    """Errors and records give its name, as they would a file's, and never its cells."""

    name: str
    cells: Any

    def __str__(self) -> str:
        return self.name

    __repr__ = __str__


def file_or_frame(value: Any, role: str) -> str | Frame:
    """A path as text, or a pandas, Polars or Arrow table under the name of its `role`."""
    if isinstance(value, Frame):
        return value
    if hasattr(value, "__arrow_c_stream__"):
        return Frame(f"the {role} frame", value)
    if isinstance(value, str | os.PathLike | int | float) and str(value):
        return str(value)
    raise ValueError(f"give a path or a data frame, not {reprlib.repr(value)}.")


def table_of(role: str) -> GetPydanticSchema:
    """Annotates a setting of the type `str | Frame`."""
    schema = core_schema.no_info_plain_validator_function(
        lambda value: file_or_frame(value, role),
        json_schema_input_schema=core_schema.str_schema(),
        serialization=core_schema.to_string_ser_schema(),
    )
    return GetPydanticSchema(lambda *_: schema)
