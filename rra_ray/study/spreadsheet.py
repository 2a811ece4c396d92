"""CSV in which a user's text stays text."""

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {str(name): frame[name].map(_guard) for name in frame.select_dtypes(exclude="number")}
    return frame.assign(**text).rename(columns=_guard).to_csv(index=False, lineterminator="\n")


def _guard(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
