"""Row-by-row validation of a delimited text file that is not plainly rectangular."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched, islice
from operator import itemgetter
from typing import NoReturn

import polars as pl

from sdt.errors import InputError
from sdt.tables.cells import parse_decimal
from sdt.tables.dialect import SEPARATORS, WHITESPACE, Dialect, create_csv_reader
from sdt.tables.table import SHORT_ROW_COLUMN

_BATCH_ROW_COUNT = 50_000


def read_cells_strictly(
    source: str, lines: Iterable[str], dialect: Dialect, column_indices: Mapping[str, int]
) -> pl.DataFrame:
    """Return the requested columns as text, or raise an error that names the first malformed line."""
    reader = _StrictReader(source, dialect)
    select_cells = itemgetter(*column_indices.values())
    schema = dict.fromkeys(column_indices, pl.String)
    batches = batched(map(select_cells, reader.iter_rows(lines)), _BATCH_ROW_COUNT, strict=False)
    frames = (pl.DataFrame(list(zip(*batch, strict=True)), schema, orient="col") for batch in batches)
    cells = pl.concat([pl.DataFrame(schema=schema), *frames])
    reader.reject_quoted_rows(cells, column_indices)
    # Some programs omit trailing empty cells. A short row is suspect only in a file that shows no such habit.
    if 0 < 2 * len(reader.short_row_indices) < len(cells) and not reader.has_empty_last_cell:
        flags = pl.repeat("", len(cells), eager=True).scatter(reader.short_row_indices, "short")
        cells = cells.with_columns(flags.alias(SHORT_ROW_COLUMN))
    return cells


class _StrictReader:
    def __init__(self, source: str, dialect: Dialect) -> None:
        self.source, self.dialect = source, dialect
        self.column_count = len(dialect.header.names)
        self.short_row_indices: list[int] = []
        self.has_empty_last_cell = False
        self.multiline_rows: dict[int, list[list[str]]] = {}
        """By first line number: the lines of the row that would be whole rows without its quotes."""

    def iter_rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Yield each data row, padded to the header's cell count."""
        offset, separator = self.dialect.skipped_line_count, self.dialect.separator
        reader = create_csv_reader(islice(lines, offset, None), separator, strict=True)
        line_count = 0
        try:
            for index, row in enumerate(reader):
                if reader.line_num > line_count + 1:
                    self._record_multiline_row(row, offset + line_count + 1)
                if len(row) != self.column_count:
                    row = self._pad_row(row, index, offset + line_count + 1)
                elif not row[-1] and any(row):
                    self.has_empty_last_cell = True
                line_count = reader.line_num
                yield row
        except csv.Error as error:
            self._reject_line(
                offset + line_count + 1,
                f'a quotation mark (") is not closed, or text follows the closing one ({error})',
            )

    def _pad_row(self, row: list[str], index: int, line_number: int) -> list[str]:
        separator, column_count = self.dialect.separator, self.column_count
        if len(row) > column_count:
            is_trailing = self.dialect.has_trailing_separator and row[column_count:] == [""]
            if not is_trailing and "".join(row).strip():
                advice = "" if any(row[column_count:]) else f", or end the header with {separator!r} too"
                self._reject_line(
                    line_number,
                    f"the row has more cells than the header ({len(row)} against {column_count}). "
                    f"Put quotes around a cell that contains {separator!r}{advice}.",
                )
            return row
        if row:
            self._reject_other_separator(row, line_number)
        if len(row) > 1:
            if separator == WHITESPACE:
                self._reject_line(
                    line_number,
                    f"the row has fewer cells than the header ({len(row)} against {column_count}), "
                    "and spaces do not show which is empty. Write NA for a missing value.",
                )
            self.short_row_indices.append(index)
        return row + [""] * (column_count - len(row))

    def _reject_other_separator(self, row: list[str], line_number: int) -> None:
        """Reject a short row that comes from a file of another dialect."""
        separator, text = self.dialect.separator, "".join(row)
        min_count = self.column_count - 1 if len(row) > 1 else min(self.column_count - 1, 2)
        for other in SEPARATORS.replace(separator, ""):
            # In a footnote, a space follows each comma.
            if other in text and text.count(other) - text.count(f"{other} ") >= max(min_count, len(row)):
                problem = f"the cells are separated by {other!r}, but those of the header by {separator!r}"
                self._reject_line(line_number, problem)

    def _record_multiline_row(self, row: list[str], line_number: int) -> None:
        separator = self.dialect.separator
        lines = separator.join(row).split("\n")
        split_lines = (line.split(None if separator == WHITESPACE else separator) for line in lines)
        complete_rows = [cells for cells in split_lines if len(cells) >= self.column_count]
        if len(complete_rows) > 1:
            self.multiline_rows[line_number] = complete_rows

    def reject_quoted_rows(self, cells: pl.DataFrame, column_indices: Mapping[str, int]) -> None:
        """Reject a quoted cell whose lines have the cell count and the values of data rows."""
        if not self.multiline_rows:
            return
        values = {
            index: set(cells[name].str.strip_chars().unique()) - {""}
            for name, index in column_indices.items()
        }

        def is_data_row(row: list[str]) -> bool:
            texts = {index: row[index].strip() for index in values}
            matches = [
                text in values[index] or parse_decimal(text) is not None for index, text in texts.items()
            ]
            return 2 * sum(matches) >= len(matches)

        for line_number, rows in self.multiline_rows.items():
            if sum(map(is_data_row, rows)) > 1:
                self._reject_line(
                    line_number,
                    'a quotation mark (") opens a cell that contains the following rows. '
                    'Remove it, or write """" for a cell that is one quotation mark.',
                )

    def _reject_line(self, line_number: int, problem: str) -> NoReturn:
        raise InputError(f"{self.source}, line {line_number}: {problem}") from None
