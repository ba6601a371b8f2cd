"""Formats results as strict JSON, and as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
from pydantic_core import PydanticSerializationError, from_json, to_json

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[+-](\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def escape_surrogates(text: str) -> str:
    """Escape lone surrogates, which represent the non-UTF-8 bytes of a file name."""
    return text.encode(errors="backslashreplace").decode()


def _escape_nested_surrogates(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {
            _escape_nested_surrogates(key): _escape_nested_surrogates(item) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return tuple(map(_escape_nested_surrogates, value))
    return escape_surrogates(str(value)) if isinstance(value, str | PurePath) else value


def _convert_unknown_type(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else value.tolist()


def _encode_json(document: Any, indent: int | None = None) -> bytes:
    """Strict JSON: NaN and infinity become null, and NumPy's values become Python's."""
    encode = partial(
        to_json, indent=indent, ensure_ascii=True, inf_nan_mode="null", fallback=_convert_unknown_type
    )
    try:
        return encode(document)
    except PydanticSerializationError, UnicodeEncodeError:
        return encode(_escape_nested_surrogates(document))


def convert_to_json_types(value: Any) -> Any:
    """Return a deep copy of `value` that contains only JSON types."""
    return from_json(_encode_json(value))


def format_json(document: Any) -> str:
    return _encode_json(document, indent=2).decode() + "\n"


def _format_cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) and not _SIGNED_NUMBER.fullmatch(value):
        return f"'{value}"
    return json.dumps(value) if isinstance(value, list) else value


def flatten_row(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested mappings to dotted keys, and split `x_interval` into `x_low` and `x_high`."""
    columns: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, Mapping):
            columns |= flatten_row(value, f"{prefix}{key}.")
        elif key.endswith("interval"):
            stem = prefix + key.removesuffix("interval")
            columns[f"{stem}low"], columns[f"{stem}high"] = (None, None) if value is None else value
        else:
            columns[prefix + key] = value
    return columns


def format_csv(rows: Iterable[Mapping[str, Any]]) -> str:
    """Format `rows` as CSV. Text that a spreadsheet would evaluate as a formula gets an apostrophe."""
    table = [flatten_row(convert_to_json_types(row)) for row in rows]
    columns = list(dict.fromkeys(key for row in table for key in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_format_cell, columns))
    writer.writerows([_format_cell(row.get(key)) for key in columns] for row in table)
    return text.getvalue()
