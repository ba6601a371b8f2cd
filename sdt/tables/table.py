"""The common input and output types of the file and data-frame readers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from sdt.errors import format_message, format_parameter
from sdt.serialization import escape_surrogates

SHORT_ROW_COLUMN = "\0short_row"
"""An extra column that is non-empty for a row with fewer cells than the rest of its file."""

ENCODING_ADVICE = format_message(
    t"Save it as CSV UTF-8, or specify its encoding, as in {format_parameter('encoding', 'cp1252')}."
)


@dataclass(frozen=True)
class ReadOptions:
    column_names: Sequence[str]
    """The columns to read."""
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    has_header: bool = True


@dataclass(frozen=True)
class Table:
    """The requested columns of one source, under their requested names."""

    name: str
    cells: pl.LazyFrame
    header: Sequence[str]
    first_row_number: int
    """The row number, for messages, of the first row below the header."""
    separator: str | None = None
    scan_with_float_column: Callable[[str], pl.LazyFrame] | None = None
    """Scan `cells` with one column parsed as floats. This is faster, but fails at any other text."""
    exact_numbers: Mapping[str, pl.Series] = frozendict()
    """The numeric cells of a workbook, whose text is rounded."""
    category_orders: Mapping[str, Sequence[str]] = frozendict()
    """The labels of each ordered categorical column, lowest first."""
    sheet_note: str | None = None
    """Names the sheet that was read, if the workbook has several and none was specified."""
    may_have_merged_cells: bool = False
    """True for a workbook format whose merged ranges cannot be read."""
    is_file: bool = False


def select_columns(frame: pl.LazyFrame, column_indices: Mapping[str, int]) -> pl.LazyFrame:
    return frame.select(pl.nth(index).alias(name) for name, index in column_indices.items())


def get_native_source(path: Path) -> Path | bytes:
    """Return the absolute path or, since native readers accept only UTF-8 paths, the file's bytes."""
    absolute_path = path.resolve()
    return absolute_path if escape_surrogates(str(absolute_path)) == str(absolute_path) else path.read_bytes()
