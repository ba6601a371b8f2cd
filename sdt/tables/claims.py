"""Validation of a column of claimed log likelihood ratios or probabilities."""

import numpy as np

from sdt.analysis.labels import Booleans
from sdt.errors import format_parameter
from sdt.tables.columns import Rows
from sdt.tables.request import Request


def validate_claims(rows: Rows, request: Request) -> None:
    """Reject missing values, whose exclusion can bias the check, and probabilities outside 0 to 1."""
    column, values = request.columns["score"], rows.numbers["score"]
    if not request.missing:
        rows.reject_rows(
            np.isnan(values),
            t"the value is missing. To exclude such rows, add {format_parameter('missing', ['NA'])}.",
            column,
        )
    if request.score_kind == "probability":
        is_invalid = (values < 0) | (values > 1)
        if is_invalid.any():
            problem = f"{values[is_invalid.argmax()]:g} is not a probability, from 0 to 1"
            rows.reject_rows(is_invalid, problem, column)


def add_certain_error_note(rows: Rows, request: Request, is_signal: Booleans, notes: list[str]) -> None:
    """Add a note with the location of the first claim that is certain of the wrong class."""
    low, high = (0, 1) if request.score_kind == "probability" else (-np.inf, np.inf)
    is_error = (rows.numbers["score"] == np.where(is_signal, low, high)) & (rows.numbers.get("count", 1) > 0)
    if is_error.any():
        location = rows.format_location(is_error.argmax(), request.columns["score"])
        notes.append(f"The first value that is certain of the wrong class is in {location}.")
