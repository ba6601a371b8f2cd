"""The record of how each value of the truth, response and scale columns was interpreted."""

from typing import Any

from sdt.tables.cells import normalize_whitespace
from sdt.tables.columns import Rows
from sdt.tables.groups import compute_natural_sort_key
from sdt.tables.request import LABEL_ROLES, SCALE_ROLES, Request

_LEADING_MEANINGS = ("signal", "noise", "yes", "no", "correct", "incorrect")


def list_codings(rows: Rows, request: Request) -> list[dict[str, Any]]:
    """Return one record for each column, raw value and meaning, with its number of source rows."""
    columns = [request.columns[role] for role in (*LABEL_ROLES, *SCALE_ROLES) if role in request.columns]
    meanings = list(dict.fromkeys([*_LEADING_MEANINGS, *(meaning for _, _, meaning in rows.codings)]))

    def compute_sort_key(coding: tuple[str, str, str]) -> tuple[Any, ...]:
        column, text, meaning = coding
        return columns.index(column), meanings.index(meaning), compute_natural_sort_key(text)

    return [
        {
            "column": column,
            "value": normalize_whitespace(text),
            "meaning": meaning,
            "rows": rows.codings[column, text, meaning],
        }
        for column, text, meaning in sorted(rows.codings, key=compute_sort_key)
    ]
