"""The reader for Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import fastexcel
import numpy as np

from sdt.errors import InputError, format_parameter
from sdt.serialization import escape_surrogates
from sdt.tables.cells import fold_case, format_list, quote_text
from sdt.tables.header import (
    HEADER_SEARCH_ROW_COUNT,
    Header,
    build_numbered_header,
    find_column_indices,
    find_header,
    reject_numeric_header,
)
from sdt.tables.table import ReadOptions, Table, get_native_source, select_columns

_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)([0-9]+):[A-Z]+([0-9]+)""")


def open_workbook(path: Path, options: ReadOptions) -> Table:
    try:
        return _read_workbook(path, options)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from None


def _read_workbook(path: Path, options: ReadOptions) -> Table:
    workbook = fastexcel.read_excel(get_native_source(path))
    sheet_name, header = _select_sheet(path, workbook, options)
    other_sheets = [name for name in workbook.sheet_names if name != sheet_name]
    source = f"sheet {quote_text(sheet_name)} of {path}" if other_sheets else str(path)
    reject_numeric_header(source, header)
    column_indices = find_column_indices(source, header.names, options.column_names)
    sheets = [_load_sheet(workbook, sheet_name, dtype) for dtype in ("string", "float")]
    texts, numbers = (select_columns(sheet.to_polars().lazy(), column_indices).collect() for sheet in sheets)
    start = header.row_index + 1
    merged_ranges = _read_merged_ranges(path, sheet_name)
    for name, index in column_indices.items():
        row_indices = np.arange(len(texts))
        for first, last in (merged_ranges or {}).get(sheets[0].selected_columns[index].absolute_index, []):
            if first >= start:
                row_indices[first : last + 1] = first
        texts, numbers = (frame.with_columns(frame[name].gather(row_indices)) for frame in (texts, numbers))
    sheet_note = f"Only {escape_surrogates(source)} was read, not {format_list(other_sheets)}."
    return Table(
        str(path),
        texts.slice(start).lazy(),
        header.names,
        start + 1,
        exact_numbers=numbers.slice(start).to_dict(),
        sheet_note=sheet_note if other_sheets and options.sheet is None else None,
        may_have_merged_cells=merged_ranges is None,
    )


def _load_sheet(workbook: fastexcel.ExcelReader, name: str, dtype: Any, row_count: int | None = None) -> Any:
    return workbook.load_sheet(name, header_row=None, skip_rows=0, n_rows=row_count, dtypes=dtype)


def _select_sheet(path: Path, workbook: fastexcel.ExcelReader, options: ReadOptions) -> tuple[str, Header]:
    headers = {}
    for name in workbook.sheet_names:
        if options.sheet is None or fold_case(name) == fold_case(options.sheet):
            preview = _load_sheet(workbook, name, "string", HEADER_SEARCH_ROW_COUNT).to_polars()
            headers[name] = (
                find_header(preview.rows(), options.column_names)
                if options.has_header
                else build_numbered_header(preview.width, options.column_names)
            )
    if not headers:
        raise InputError(
            f"{path} has no sheet {quote_text(options.sheet)}. "
            f"Its sheets are {format_list(workbook.sheet_names)}."
        )
    matches = [name for name, header in headers.items() if header.match_count == len(options.column_names)]
    if len(matches) > 1:
        raise InputError(
            t"{path} has these columns on the sheets {format_list(matches)}: "
            t"select one, as in {format_parameter('sheet', matches[0])}"
        )
    return max(headers.items(), key=lambda item: item[1].score)


def _read_merged_ranges(path: Path, sheet_name: str) -> dict[int, list[tuple[int, int]]] | None:
    """Map each column index to the first and last row indices of the merged ranges that start in it.

    Returns None for a format other than Office Open XML. fastexcel does not report merged ranges.
    """
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        try:
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == sheet_name)
            relation_id = next(value for key, value in attributes.items() if key.endswith("}id"))
            target = next(each.attrib["Target"] for each in relations if each.get("Id") == relation_id)
            content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        except KeyError, StopIteration:
            return None
    ranges: dict[int, list[tuple[int, int]]] = {}
    for letters, first, last in _MERGED_RANGE.findall(content, max(content.rfind(b"sheetData>"), 0)):
        column_number = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
        ranges.setdefault(column_number - 1, []).append((int(first) - 1, int(last) - 1))
    return ranges
