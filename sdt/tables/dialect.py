"""The separator and the header of a delimited text file."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sdt.errors import InputError, format_parameter
from sdt.tables.cells import quote_text
from sdt.tables.header import Header, build_numbered_header, find_header
from sdt.tables.table import ReadOptions

SEPARATORS = "\t;,|"
WHITESPACE = " "
"""As a separator, any run of spaces and tabs."""

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Header
    skipped_line_count: int
    """The number of lines above the first data row."""
    has_trailing_separator: bool = False
    """True if the data rows end with a separator that the header lacks."""


def create_csv_reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> Any:
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def detect_dialect(lines: list[str], options: ReadOptions) -> Dialect:
    """Select the separator with which one of the first `lines` contains the requested column names."""
    candidates = SEPARATORS + WHITESPACE if options.separator is None else _parse_separator(options.separator)
    if not options.has_header:
        data_lines = [line for line in lines if line.strip()]
        is_common = (
            each for each in candidates if 2 * sum(each in line for line in data_lines) > len(data_lines)
        )
        separator = next(is_common, candidates[-1])
        column_count = len(next(create_csv_reader(data_lines, separator), []))
        return Dialect(separator, build_numbered_header(column_count, options.column_names), 0)
    headers = {
        each: find_header(_iter_candidate_headers(lines, each), options.column_names) for each in candidates
    }

    def rank_separator(separator: str) -> tuple[int, bool, bool, int]:
        # The words of a title can be column names, so whitespace loses a tie.
        match_count, name_count = headers[separator].score
        return match_count, name_count > 1, separator != WHITESPACE, name_count

    separator = max(candidates, key=rank_separator)
    header = headers[separator]
    skipped_line_count = header.row_index + _parse_row_at(lines, header.row_index, separator)[1]
    reader = create_csv_reader(lines[skipped_line_count:], separator)
    has_trailing_separator = _has_trailing_separator(list(filter(any, reader)), separator, header, options)
    return Dialect(separator, header, skipped_line_count, has_trailing_separator)


def _parse_separator(text: str) -> str:
    separator = _SEPARATOR_NAMES.get(str(text).lower(), str(text))
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(
            t"{format_parameter('separator')} must be tab, space, comma, semicolon or one ASCII character "
            t"other than a quotation mark, not {quote_text(text)}"
        )
    return separator


def _iter_candidate_headers(lines: list[str], separator: str) -> Iterator[list[str]]:
    return (_parse_row_at(lines, start, separator)[0] for start in range(len(lines)))


def _parse_row_at(lines: list[str], start: int, separator: str) -> tuple[list[str], int]:
    """Return the cells and the line count of one row. An unclosed quote in a title ends with its line."""
    reader = create_csv_reader(lines[start:], separator, strict=True)
    try:
        return next(reader, []), reader.line_num
    except csv.Error:
        return next(create_csv_reader([lines[start]], separator)), 1


def _has_trailing_separator(
    rows: list[list[str]], separator: str, header: Header, options: ReadOptions
) -> bool:
    """Return whether every row has one extra, empty cell that an unquoted decimal comma cannot explain."""
    rows = [row for row in rows if len(row) >= len(header.names) and row != header.names]
    if not rows or any(row[len(header.names) :] != [""] for row in rows):
        return False
    if separator != "," or find_header([header.names[-1:]], options.column_names).match_count:
        return True
    # With a decimal comma and an empty last column, "1,0,9," has the same form.
    return not all(
        any(left.lstrip("-").isdecimal() and right.isdecimal() for left, right in pairwise(row))
        for row in rows
    )
