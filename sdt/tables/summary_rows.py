"""Detection of totals, subtotals and means in a table of counts, from their values alone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdt.analysis.labels import Booleans
from sdt.arrays import Floats
from sdt.errors import format_message, format_parameter
from sdt.tables.cells import normalize_label
from sdt.tables.columns import Labels, Rows
from sdt.tables.number_parsing import parse_counts_leniently
from sdt.tables.request import CELLS, LABEL_ROLES, SCALE_ROLES, Request

_MIN_TRIAL_COUNT = 20
"""A row with fewer trials can equal a sum of other rows by coincidence."""


class SummaryRows(NamedTuple):
    """Row numbers."""

    certain: NDArray[Any]
    possible: NDArray[Any]


def find_summary_rows(rows: Rows, request: Request) -> SummaryRows:
    certain, possible = np.zeros((2, len(rows)), dtype=bool)
    if request.summary_rows != "keep" and CELLS[0] in request.columns:
        counts = np.column_stack([_parse_counts(rows.labels[request.columns[role]]) for role in CELLS])
        # A row with few numbers is a footnote, and a column with a missing count has no known sum.
        used = np.flatnonzero((counts > 0).any(axis=1) & (np.isfinite(counts).sum(axis=1) > 2))
        is_complete = np.isfinite(counts[used]).all(axis=0)
        counts = np.nan_to_num(counts * is_complete if is_complete.sum() > 1 else counts)
        certain[used], possible[used] = _classify_wide_rows(counts[used])
        if (is_summary := certain | possible).any():
            # A grand total can include another totals row.
            remaining = used[~is_summary[used]]
            certain[remaining] = _classify_wide_rows(counts[remaining])[0]
    elif request.summary_rows != "keep" and "count" in request.columns and not rows.numbers:
        certain, possible = _classify_long_rows(rows, request)
    return SummaryRows(rows.row_numbers[certain], rows.row_numbers[possible])


def exclude_summary_rows(rows: Rows, summary_rows: SummaryRows, request: Request, notes: list[str]) -> None:
    """Exclude the summary rows that passed the filters, unless the filters selected nothing else."""
    if not any(map(len, summary_rows)):
        return
    certain, possible = (np.isin(rows.row_numbers, numbers) for numbers in summary_rows)
    is_summary = certain | possible
    if is_summary.all() or not is_summary.any():
        return
    omit, keep = (format_parameter("summary_rows", value) for value in ("omit", "keep"))
    if request.summary_rows is None:
        rows.reject_rows(
            possible,
            t"its counts are the total or the mean of other rows. To exclude such rows, add {omit}. "
            t"If they are data, add {keep}.",
        )
    location, other_count = rows.format_location(is_summary.argmax()), rows.count_rows(is_summary) - 1
    others = f", and {other_count:,} more" if other_count else ""
    notes.append(
        format_message(
            t"Excluded as the total or the mean of other rows: {location}{others}. To include, add {keep}."
        )
    )
    rows.exclude_rows("totals", is_summary)


def _parse_counts(labels: Labels) -> Floats:
    return parse_counts_leniently(labels.texts)[labels.codes]


def _classify_wide_rows(counts: Floats) -> tuple[Booleans, Booleans]:
    """Return the masks of certain and possible summary rows, for one row of four counts per table."""
    is_large = counts.sum(axis=1) >= _MIN_TRIAL_COUNT
    # A fractional row is not data: it is a mean, or is rejected later.
    is_fractional = (counts != np.floor(counts)).any(axis=1)
    candidates = np.flatnonzero(~is_fractional)
    is_total = np.zeros(len(counts), dtype=bool)
    subtotals = _find_subtotals(counts[candidates])
    if len(subtotals) > 1 and is_large[candidates[subtotals]].any():
        is_total[candidates[subtotals]] = True
    data = candidates[~is_total[candidates]]
    grand_totals = data[(2 * counts[data] == counts[data].sum(axis=0)).all(axis=1)]
    if len(data) > 2 and len(grand_totals):
        is_total[grand_totals] = True
    if is_total.any():
        is_certain = bool(is_large[is_total].any())
        certain, possible = is_total & is_certain, is_total & (not is_certain)
    else:
        certain, possible = is_total, _find_possible_summaries(counts, candidates, subtotals) & is_large
    is_data = ~(is_fractional | certain | possible)
    if is_data.sum() > 1:
        is_mean = (np.abs(counts - counts[is_data].mean(axis=0)) <= 0.0500001).all(axis=1)
        certain = certain | (is_fractional & is_mean)
    return certain, possible


def _find_subtotals(counts: Floats) -> list[int]:
    """Return the indices of rows that each sum the run of rows above them, or each the run below them."""
    indices = list(range(len(counts)))
    # A grand total can precede the first run.
    orders = (indices, indices[::-1], indices[1:], indices[-2::-1])
    return max((_find_run_totals(counts, order) for order in orders), key=len)


def _find_run_totals(counts: Floats, indices: list[int]) -> list[int]:
    totals, run_sum, run_length, has_long_run = [], np.zeros(4), 0, False
    max_counts = counts.max(axis=0, initial=0)
    for index in indices:
        if (counts[index] == run_sum).all():
            totals.append(index)
            run_sum, run_length, has_long_run = np.zeros(4), 0, has_long_run or run_length > 1
            continue
        run_sum, run_length = run_sum + counts[index], run_length + 1
        if (run_sum > max_counts).any():
            break
    # Subtotals partition the table, apart from a grand total. Otherwise only the first is evidence.
    is_partition = bool(totals) and totals[-1] in indices[-2:]
    return [] if not has_long_run else totals if is_partition else totals[:1]


def _find_possible_summaries(counts: Floats, candidates: NDArray[Any], subtotals: list[int]) -> Booleans:
    """Mark a single subtotal, a final block that sums to the rows above it, or a final mean."""
    mask = np.zeros(len(counts), dtype=bool)
    counts = counts[candidates]
    total = counts.sum(axis=0)
    midpoints = np.flatnonzero((2 * counts.cumsum(axis=0) == total).all(axis=1)) + 1
    if len(midpoints) and len(counts) > 2 and 3 * midpoints[0] >= 2 * len(counts):
        mask[candidates[midpoints[0] :]] = True
    elif subtotals:
        mask[candidates[subtotals]] = True
    elif len(counts) > 2 and (len(counts) * counts[-1] == total).all() and (counts != counts[-1]).any():
        mask[candidates[-1]] = True
    return mask


def _classify_long_rows(rows: Rows, request: Request) -> tuple[Booleans, Booleans]:
    """Return the same masks for one count per row. Totals have one row for each truth and response."""
    counts = np.nan_to_num(_parse_counts(rows.labels[request.columns["count"]]))
    columns = [
        rows.labels[name] for role, name in request.columns.items() if role in LABEL_ROLES + SCALE_ROLES
    ]
    cells = np.zeros(len(rows), dtype=np.int64)
    for labels in columns:
        codes = np.unique(list(map(normalize_label, labels.texts)), return_inverse=True)[1]
        cells = np.unique(cells * len(codes) + codes[labels.codes], return_inverse=True)[1]
    is_used = (counts > 0) & ~columns[0].match_keys({""})  # The truth, or else the response.
    sums = np.bincount(cells, counts * is_used)
    matches = np.flatnonzero(is_used & (2 * counts == sums[cells]))
    is_total = np.zeros(len(rows), dtype=bool)
    # If two rows of a cell are equal, the later one is the total.
    is_total[list(dict(zip(cells[matches].tolist(), matches.tolist(), strict=True)).values())] = True
    cell_count = np.count_nonzero(sums)
    is_total &= is_total.sum() == cell_count and is_used.sum() > 2 * cell_count
    is_certain = cell_count >= len(CELLS) and bool(counts[is_total].sum() >= _MIN_TRIAL_COUNT)
    return is_total & is_certain, is_total & (not is_certain)
