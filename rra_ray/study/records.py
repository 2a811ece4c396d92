"""Reading the small JSON files that commands leave for each other."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rra_ray.errors import UserError
from rra_ray.storage import Location

Content = TypeVar("Content", bound=BaseModel)


def read_record(kind: type[Content], file: Location) -> Content:
    try:
        return kind.model_validate_json(file.read_bytes())
    except ValidationError:
        raise UserError(f"{file} is damaged; restore it or delete it.") from None
