"""The reader for data frames and dicts of columns."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from sdt.analysis.labels import get_category_order, validate_column
from sdt.errors import InputError
from sdt.serialization import escape_surrogates
from sdt.tables.cells import quote_text
from sdt.tables.header import find_column_indices
from sdt.tables.table import Table, select_columns


def open_frame(source: str, data: Any, column_names: Sequence[str], first_row_number: int = 0) -> Table:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        header = data.collect_schema().names()
        cells = select_columns(data.lazy(), find_column_indices(source, header, column_names))
        dtypes = dict(cells.collect_schema())
    else:
        keys = list(data)
        header = list(map(str, keys))
        column_indices = find_column_indices(source, header, column_names)
        inputs = {name: data[keys[index]] for name, index in column_indices.items()}
        columns = [_convert_to_series(name, values) for name, values in inputs.items()]
        if len({len(column) for column in columns}) > 1:
            lengths = ", ".join(f"{quote_text(column.name)} has {len(column):,}" for column in columns)
            raise InputError(f"the columns must have equal lengths, but {lengths}")
        cells = pl.LazyFrame(columns)
        dtypes = {name: getattr(values, "dtype", None) for name, values in inputs.items()}  # type: ignore[misc]
    for name, dtype in cells.collect_schema().items():
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(f"{source}: column {quote_text(name)} contains {dtype}, not labels or numbers")
    orders = {
        name: list(map(str, order)) for name, dtype in dtypes.items() if (order := get_category_order(dtype))
    }
    return Table(source, cells, header, first_row_number, category_orders=orders)


def _convert_to_series(name: str, values: Any) -> pl.Series:
    """Convert one column. A masked element or a pandas missing value becomes null."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "isna") and getattr(getattr(values, "dtype", None), "kind", "O") in "iu":
        dtype = getattr(values.dtype, "numpy_dtype", values.dtype)
        values = np.ma.array(values.to_numpy(dtype, na_value=0), mask=np.asarray(values.isna()))
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        masked_indices = np.flatnonzero(np.ma.getmaskarray(values))
        is_masked = pl.repeat(False, values.size, eager=True).scatter(masked_indices, True)
        return _convert_to_series(name, np.asarray(values)).set(is_masked, None)
    array = validate_column(name, values)
    if array.dtype.kind in "biufU":
        with suppress(UnicodeEncodeError):
            return pl.Series(name, array.astype(np.result_type(array.dtype.type), copy=False))
    texts = [None if _is_null(value) else escape_surrogates(str(value)) for value in array]
    return pl.Series(name, texts, pl.String)


def _is_null(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))
