"""Parsing of numeric cells, with decimal commas and thousands separators."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from sdt.arrays import Floats
from sdt.errors import InputError
from sdt.tables.cells import BOOLEAN_DIGITS, NO_RESPONSE_MARKS, quote_text

_ONE_THOUSANDS_GROUP = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_THOUSANDS_ADVICE = "Save the numbers with no thousands separator, and with a decimal point."


def parse_numbers(
    texts: pl.Series,
    format_location: Callable[[int], str],
    *,
    decimal_comma: bool,
    is_count: bool = False,
    has_decimal_points: bool = False,
    missing_marks: Iterable[str] = (),
    advice: str = "",
) -> Floats:
    """Parse the cells of one column of one file. A missing value becomes NaN.

    `decimal_comma` is true if the dialect implies it. `has_decimal_points` describes the column's cells
    that are not in `texts`. `advice` ends the error for a cell that is not a number.
    """

    def reject_cells(mask: pl.Series, problem: str, solution: str) -> None:
        if mask.any():
            index = mask.arg_true()[0]
            raise InputError(t"{format_location(index)}: {quote_text(texts[index])} {problem}. {solution}")

    text = texts.fill_null("").str.normalize("NFKC").str.strip_chars(' \t\r\n\0"')
    text = text.str.replace("−", "-", literal=True)
    values = _cast_to_float(text)
    if values.has_nulls():
        text = text.str.to_lowercase().replace(dict(BOOLEAN_DIGITS))
        # PsychoPy stores a rating key as a list, such as ['3'] or ['3', '3'].
        keys = text.str.extract_all(r"""[^\[\]'", ]+""").list.unique()
        is_one_key = text.str.contains(r"""^\[['"].*\]$""") & (keys.list.len() == 1)
        text = _remove_thousands_separators(keys.list.first().zip_with(is_one_key, text))
        values = _cast_to_float(text)
        is_missing = text.is_in([*NO_RESPONSE_MARKS, "-", *missing_marks])
        reject_cells(values.is_null() & ~is_missing, "is not a number", advice or "Write it as in -1234.5.")
    has_comma = text.str.contains(",", literal=True) & values.is_not_null()
    is_ambiguous = text.str.contains(_ONE_THOUSANDS_GROUP)
    if is_count:
        reject_cells(is_ambiguous, "may contain thousands or decimals", _THOUSANDS_ADVICE)
    elif has_comma.any():
        if has_decimal_points or (text.str.contains(".", literal=True) & values.is_not_null()).any():
            problem = "has a comma, but other numbers in the column have a point"
            reject_cells(has_comma, problem, _THOUSANDS_ADVICE)
        if not decimal_comma and is_ambiguous.filter(has_comma).all():
            reject_cells(has_comma, "may contain thousands or decimals", _THOUSANDS_ADVICE)
    return values.fill_null(np.nan).to_numpy()


def parse_counts_leniently(texts: list[str]) -> Floats:
    """Parse counts before they are validated. A cell that is not a finite number becomes NaN."""
    text = pl.Series(texts, dtype=pl.String).str.normalize("NFKC").str.strip_chars(' \t"')
    is_grouped = text.str.contains(r"^[1-9][0-9]{0,2}([.,\s][0-9]{3})+$")
    values = _cast_to_float(text.str.replace_all(r"[.,\s]", "").zip_with(is_grouped, text)).to_numpy()
    return np.where(np.abs(values) < 2**53, values, np.nan)


def _cast_to_float(text: pl.Series) -> pl.Series:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _remove_thousands_separators(text: pl.Series) -> pl.Series:
    """A space always separates thousands. A comma or a point does if some cell has the other after it."""
    for separator, decimal_mark in ((" ", "[.,]"), (",", r"\."), (".", ",")):
        digits = f"^[+-]?[1-9][0-9]{{0,2}}([{separator}][0-9]{{3}})+"
        if separator == " " or text.str.contains(f"{digits}{decimal_mark}[0-9]+$").any():
            is_grouped = text.str.contains(f"{digits}({decimal_mark}[0-9]+)?$")
            text = text.str.replace_all(separator, "", literal=True).zip_with(is_grouped, text)
    return text
