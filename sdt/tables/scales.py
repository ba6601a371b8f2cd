"""Validation of the values of a rating or confidence scale."""

import numpy as np

from sdt.errors import format_parameter
from sdt.tables.cells import format_label
from sdt.tables.columns import Rows
from sdt.tables.missing_codes import find_isolated_codes, suggest_missing_option
from sdt.tables.request import Request

_MAX_LISTED_STEP_COUNT = 101


def validate_scale(rows: Rows, request: Request, role: str, *, is_ordered: bool) -> None:
    """Reject codes that are not steps of the scale, and record the steps in `rows.codings`."""
    column, values = request.columns[role], rows.numbers[role]
    steps, first_indices = np.unique(values, return_index=True)
    first_indices, steps = first_indices[~np.isnan(steps)], steps[~np.isnan(steps)]
    is_listed = len(steps) <= _MAX_LISTED_STEP_COUNT
    codes = [] if is_ordered else find_isolated_codes(steps[np.isfinite(steps)])
    if role == "confidence" and not is_ordered and (steps < 0).any():
        option = suggest_missing_option(request, [f"{steps[0]:.15g}"])
        rows.reject_rows(
            values == steps[0],
            t"{steps[0]:g} is not a confidence, which is 0 or more. "
            t"If it marks a missing value, add {option}. "
            t"For a scale from no to yes, use {format_parameter('rating')}.",
            column,
        )
    if codes:
        scale = steps[~np.isin(steps, codes)]
        texts = [format_label(rows.labels[column].get_text(index)) for index in first_indices]
        option = suggest_missing_option(request, [f"{code:.15g}" for code in codes])
        rows.reject_rows(
            values == codes[0],
            t"{codes[0]:g} is isolated from the other values, {scale[0]:g} to {scale[-1]:g}. "
            t"If it marks a timeout or a missing value, add {option}. "
            t"If it is a step of the scale, add {format_parameter('order', texts if is_listed else None)}.",
            column,
        )
    for step in steps if is_listed else []:
        rows.record_coding(column, f"{role} {step:g}", values == step)
