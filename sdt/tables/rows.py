"""Selection of the data rows of one or more tables. Every excluded row is counted, by reason."""

from collections.abc import Sequence

import numpy as np

from sdt.errors import InputError
from sdt.tables.cells import (
    MISSING_MARKS,
    NO_RESPONSE_MARKS,
    format_list,
    normalize_column_name,
    normalize_label,
    quote_text,
    resolve_labels,
)
from sdt.tables.collecting import collect_rows
from sdt.tables.columns import Rows, concatenate_rows
from sdt.tables.numeric_columns import parse_numeric_columns
from sdt.tables.request import Filter, Request
from sdt.tables.sequence import add_previous_labels, add_time_bins
from sdt.tables.summary_rows import exclude_summary_rows, find_summary_rows
from sdt.tables.table import ENCODING_ADVICE, SHORT_ROW_COLUMN, Table


def read_rows(tables: Sequence[Table], request: Request, notes: list[str]) -> Rows:
    parts = [collect_rows(table, request) for table in tables]
    for table, rows in zip(tables, parts, strict=True):
        _exclude_repeated_headers(rows, table, request)
        _exclude_blank_rows(rows)
    filter_keys = [_resolve_filter(rule, parts, notes) for rule in request.filters]
    for table, rows in zip(tables, parts, strict=True):
        if table.may_have_merged_cells:
            _reject_possible_merged_cells(rows, request)
        add_previous_labels(rows, request)
        summary_rows = find_summary_rows(rows, request)
        for rule, keys in zip(request.filters, filter_keys, strict=True):
            rows.exclude_rows("filtered", rows.labels[rule.column].match_keys(keys) != rule.keep)
        exclude_summary_rows(rows, summary_rows, request, notes)
        _exclude_missing_truth(rows, request)
        _reject_short_rows(rows)
        for name, labels in rows.labels.items():
            is_invalid = labels.match_texts(lambda text: "\ufffd" in text)
            rows.reject_rows(is_invalid, t"the text is not UTF-8. {ENCODING_ADVICE}", name)
        parse_numeric_columns(rows, table, request)
        if "level" in rows.numbers:
            rows.exclude_rows("no_level", np.isnan(rows.numbers["level"]))
        add_time_bins(rows, request)
    empty_sources = [table.name for table, rows in zip(tables, parts, strict=True) if not len(rows)]
    if 0 < len(empty_sources) < len(tables):
        notes.append(f"No trial was found in {format_list(empty_sources)}.")
    return concatenate_rows(parts)


def _exclude_repeated_headers(rows: Rows, table: Table, request: Request) -> None:
    """Exclude the headers of concatenated files, which must have the same column order."""
    columns = {name: labels for name, labels in rows.labels.items() if name != SHORT_ROW_COLUMN}
    # The names of numbered columns are also data values.
    header_keys = {normalize_column_name(name) for name in table.header if not name.isdecimal()} - {""}
    # In a table with the columns "signal" and "yes", a row of those two words is a hit.
    label_keys = {normalize_column_name(label) for labels in request.labels.values() for label in labels}
    if not rows.numbers and all(normalize_column_name(name) in label_keys for name in columns):
        return
    is_header = np.ones(len(rows), dtype=bool)
    for labels in columns.values():
        is_header &= labels.match_texts(lambda text: normalize_column_name(text) in header_keys)
    if not is_header.any():
        return
    if rows.numbers:
        is_header &= np.isnan(rows.numbers["score"])
    expected = list(map(normalize_column_name, columns))
    for index in np.flatnonzero(is_header):
        names = [normalize_column_name(labels.get_text(index)) for labels in columns.values()]
        is_header[index] = names == expected
        if names != expected and len(set(names)) == len(columns) > 1:
            raise InputError(
                f"{rows.format_location(index)}: another header, with a different column order. "
                "Pass the files separately, not concatenated."
            )
    rows.exclude_rows("repeated_header", is_header)


def _exclude_blank_rows(rows: Rows) -> None:
    masks = [
        labels.match_texts(lambda text: not text.strip())
        for name, labels in rows.labels.items()
        if name != SHORT_ROW_COLUMN
    ]
    if all(mask.any() for mask in masks):
        rows.exclude_rows("blank", np.all([*masks, *map(np.isnan, rows.numbers.values())], axis=0))


def _resolve_filter(rule: Filter, parts: list[Rows], notes: list[str]) -> set[str]:
    """Return the label keys that the rule's values refer to, over all files."""
    texts = dict.fromkeys(text for rows in parts for text in rows.count_texts(rule.column))
    keys = resolve_labels(rule.values, texts, rule.column)
    present_keys = set(map(normalize_label, texts))
    if absent := [value for value, key in zip(rule.values, keys, strict=True) if key not in present_keys]:
        column = quote_text(rule.column)
        problem = f"no row has {format_list(absent)} in {column}, which contains {format_list(texts)}"
        if rule.keep and absent == rule.values and texts:
            raise InputError(problem)
        notes.append(f"In the filter, {problem}.")
    return set(keys)


def _reject_possible_merged_cells(rows: Rows, request: Request) -> None:
    """Reject an empty label below a non-empty one, in a row whose measurement cells are all filled."""
    is_empty = {name: labels.match_keys({""}) for name, labels in rows.labels.items()}
    is_trial = np.ones(len(rows), dtype=bool)
    for name in is_empty.keys() - request.selection_columns:
        is_trial &= ~is_empty[name]
    for name in sorted(request.selection_columns):
        rows.reject_rows(
            is_trial & is_empty[name] & (np.cumsum(~is_empty[name]) > 0),
            "the cell is empty, and may be part of merged cells, which are read only from .xlsx files. "
            "Save the workbook as .xlsx.",
            name,
        )


def _exclude_missing_truth(rows: Rows, request: Request) -> None:
    if column := request.columns.get("truth"):
        class_keys = rows.resolve_labels(column, request.labels["signal"] + request.labels["noise"])
        is_missing = rows.labels[column].match_keys(MISSING_MARKS - class_keys)
        rows.record_coding(column, "missing", is_missing)
        rows.exclude_rows("no_truth", is_missing)


def _reject_short_rows(rows: Rows) -> None:
    """Reject a short row that would count as a trial, since its cells may be shifted or truncated."""
    if flags := rows.labels.pop(SHORT_ROW_COLUMN, None):
        masks = [labels.match_keys(NO_RESPONSE_MARKS) for labels in rows.labels.values()]
        is_incomplete = np.any([*masks, *map(np.isnan, rows.numbers.values())], axis=0)
        rows.reject_rows(
            flags.match_texts(bool) & ~is_incomplete,
            "the row has fewer cells than the header, so its values may be in the wrong columns. "
            "Add a separator for each empty cell, or delete the row.",
        )
