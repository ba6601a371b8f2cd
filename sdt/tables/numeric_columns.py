"""Conversion of a table's numeric and ordered columns to floats."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sdt.arrays import Floats
from sdt.errors import InputError, format_message, format_parameter
from sdt.tables.cells import (
    NO_RESPONSE_MARKS,
    format_list,
    normalize_label,
    parse_decimal,
    quote_text,
    resolve_labels,
)
from sdt.tables.collecting import run_query
from sdt.tables.columns import Rows
from sdt.tables.number_parsing import parse_numbers
from sdt.tables.request import COUNT_ROLES, NUMBER_ROLES, SCALE_ROLES, Request
from sdt.tables.table import Table

_MISSING_ADVICE = format_message(t"If it marks a missing value, list it in {format_parameter('missing')}.")


def parse_numeric_columns(rows: Rows, table: Table, request: Request) -> None:
    """Fill `rows.numbers` for each numeric role."""
    for role, column in request.columns.items():
        if role not in NUMBER_ROLES:
            continue
        missing = list(map(normalize_label, request.missing)) if role in SCALE_ROLES else []
        if role in SCALE_ROLES and (order := request.order or table.category_orders.get(column)):
            rows.numbers[role] = _rank_labels(rows, column, order, request)
            continue
        parse_column = _parse_remaining_scores if role in rows.numbers else _parse_labels
        values = parse_column(rows, table, role, column, missing)
        if codes := [float(number) for number in map(parse_decimal, missing) if number is not None]:
            values = np.where(np.isin(values, codes), np.nan, values)
        rows.numbers[role] = values


def _parse_labels(rows: Rows, table: Table, role: str, column: str, missing: list[str]) -> Floats:
    labels = rows.labels[column]
    codes, first_indices, inverse = np.unique(labels.codes, return_index=True, return_inverse=True)
    texts = [labels.texts[code] for code in codes]
    advice = format_message(
        t"The column contains {format_list(filter(None, texts))}. If these are ordered labels, "
        t"list them from lowest to highest in {format_parameter('order')}. {_MISSING_ADVICE}"
    )
    return parse_numbers(
        pl.Series(texts, dtype=pl.String),
        lambda index: rows.format_location(first_indices[index], column),
        decimal_comma=table.separator == ";",
        is_count=role in COUNT_ROLES,
        missing_marks=missing,
        advice=advice if role in SCALE_ROLES else "",
    )[inverse]


def _parse_remaining_scores(rows: Rows, table: Table, role: str, column: str, missing: list[str]) -> Floats:
    """Read again, as text, the score cells that were not plain numbers."""
    scores = rows.numbers[role]
    indices = np.flatnonzero(np.isnan(scores))
    if not len(indices):
        return scores
    query = table.cells.select(pl.nth(table.cells.collect_schema().names().index(column)).cast(pl.String))
    scores = scores.copy()
    scores[indices] = parse_numbers(
        run_query(table, query).to_series().gather(rows.row_numbers[indices] - table.first_row_number),
        lambda index: rows.format_location(indices[index], column),
        decimal_comma=table.separator == ";",
        has_decimal_points=column not in table.exact_numbers and bool((scores > np.floor(scores)).any()),
        missing_marks=missing,
        advice=format_message(
            t"{_MISSING_ADVICE} For ordered labels, list them from lowest to highest in "
            t"{format_parameter('order')}."
        ),
    )
    return scores


def _rank_labels(rows: Rows, column: str, order: Sequence[str], request: Request) -> Floats:
    """Return each label's rank in `order`, from 1. Labels that are increasing numbers keep their values."""
    labels = rows.labels[column]
    keys = resolve_labels(order, labels.texts, column)
    if len(set(keys)) < len(keys):
        raise InputError(f"the order of column {quote_text(column)} repeats a label: {format_list(order)}")
    numbers = [float(number) for number in map(parse_decimal, keys) if number is not None]
    is_numeric = len(numbers) == len(keys) and numbers == sorted(set(numbers))
    values = dict.fromkeys(NO_RESPONSE_MARKS, np.nan)
    values |= dict(zip(keys, numbers if is_numeric else range(1, len(keys) + 1), strict=True))
    values |= dict.fromkeys(rows.resolve_labels(column, request.missing), np.nan)
    is_unlisted = ~labels.match_keys(values)
    if is_unlisted.any():
        text = quote_text(labels.get_text(is_unlisted.argmax()))
        rows.reject_rows(
            is_unlisted, t"{text} is not in {format_parameter('order')}. {_MISSING_ADVICE}", column
        )
    return np.array([values.get(normalize_label(text), np.nan) for text in labels.texts])[labels.codes]
