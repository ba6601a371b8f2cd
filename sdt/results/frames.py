"""Rows of a result as a flat polars frame."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

lazy import polars as pl

from sdt.serialization import flatten_row


def build_frame(rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """Return the columns of the matching CSV file. An interval is two columns, and a list is JSON text."""
    flat_rows = [
        {
            key: json.dumps(value) if isinstance(value, list) else value
            for key, value in flatten_row(row).items()
        }
        for row in rows
    ]
    return pl.from_dicts(flat_rows, infer_schema_length=None)
