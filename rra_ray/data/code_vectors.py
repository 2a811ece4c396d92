"""The user's file of fixed vectors for diagnosis codes."""

from pathlib import Path

import numpy as np

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, select_columns
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError


def read_code_vectors(settings: TrialSettings, schema: Schema) -> Array | None:
    """One row for each code in use, zero if the file lacks it; None if no file applies."""
    path = settings.model.code_embeddings
    if not (path and (codes := select_columns(schema, settings.inputs).codes)):
        return None
    origin = f"model.code_embeddings: {path}"
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise UserError(f"{origin} cannot be read as text ({error}).") from None
    rows = (line.replace(",", " ").split(maxsplit=1) for line in lines)
    numbers = {row[0]: row[1] for row in rows if len(row) == 2}
    found = [index for index, code in enumerate(codes) if code in numbers]
    if not found:
        raise UserError(f"{origin} has none of the dataset's codes, such as {codes[0]!r}.")
    try:
        known = np.loadtxt([numbers[codes[index]] for index in found], np.float32, ndmin=2)
    except ValueError as error:
        raise UserError(
            f"{origin} must hold a code and the same count of numbers on each line ({error})."
        ) from None
    if not np.isfinite(known).all():
        raise UserError(f"{origin} holds a value that is not a finite number.")
    vectors = np.zeros((len(codes), known.shape[1]), np.float32)
    vectors[found] = known
    return vectors
