"""Validation of the input files, and dispatch to the reader for each format."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from sdt.errors import InputError
from sdt.serialization import escape_surrogates
from sdt.tables.delimited import open_delimited_file
from sdt.tables.frames import open_frame
from sdt.tables.table import ReadOptions, Table, get_native_source
lazy from sdt.tables.workbook import open_workbook

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_UNSUPPORTED_FORMATS = {
    ".mat": "a MATLAB file: export the trials as CSV, with writetable",
    ".psydat": "a PsychoPy data file: use the CSV file of the same session",
    ".sav": "an SPSS file: export it as CSV",
    ".dta": "a Stata file: export it as CSV",
    ".json": "a JSON file: export the trials as CSV",
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R data file: export the trials with write.csv"),
    **dict.fromkeys((".edat", ".edat2", ".edat3"), "an E-Prime data file: export it as text from E-DataAid"),
    **dict.fromkeys((".gz", ".zip"), "a compressed file: extract it first"),
}


def open_tables(data: Any, options: ReadOptions) -> list[Table]:
    if isinstance(data, Mapping | pl.LazyFrame) or hasattr(data, "columns"):
        return [open_frame("the table", data, options.column_names)]
    items = [data] if isinstance(data, str) or not isinstance(data, Iterable) else list(data)
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        raise InputError("data must be a path, a list of paths, a data frame, or a dict of columns by name")
    paths = list(map(Path, items))
    _validate_paths(paths)
    _reject_duplicate_files(paths)
    return [
        replace(_open_file(path, options), name=escape_surrogates(str(path)), is_file=True) for path in paths
    ]


def _validate_paths(paths: list[Path]) -> None:
    resolved_paths = set()
    for path in paths:
        if not path.is_file():
            problem = "is a directory: specify the files in it" if path.is_dir() else "does not exist"
            raise InputError(f"{path} {problem}")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty")
        if path.resolve() in resolved_paths:
            raise InputError(f"{path} is given twice, which would count its trials twice")
        resolved_paths.add(path.resolve())


def _reject_duplicate_files(paths: list[Path]) -> None:
    size_counts = Counter(path.stat().st_size for path in paths)
    paths_by_digest: dict[bytes, Path] = {}
    for path in paths:
        if size_counts[path.stat().st_size] > 1:
            with path.open("rb") as file:
                original = paths_by_digest.setdefault(hashlib.file_digest(file, "sha256").digest(), path)
            if original != path:
                raise InputError(
                    f"{path} is an exact copy of {original}, which would count its trials twice: omit one"
                )


def _open_file(path: Path, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED_FORMATS:
        raise InputError(f"{path} is {_UNSUPPORTED_FORMATS[suffix]}")
    if suffix in _WORKBOOK_SUFFIXES:
        return open_workbook(path, options)
    if suffix not in (".parquet", ".pq"):
        return open_delimited_file(path, options)
    try:
        frame = pl.scan_parquet(get_native_source(path), glob=False)
        return open_frame(str(path), frame, options.column_names, first_row_number=1)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
