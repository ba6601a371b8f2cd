"""Totals and means in a table of counts are recognized by their values."""

import numpy as np
import pytest

from sdt import InputError, analyze

CELLS = ("hits", "misses", "false_alarms", "correct_rejections")
COUNTS = np.array([[40, 10, 12, 38], [30, 20, 5, 45], [25, 25, 23, 27], [44, 6, 9, 41]])
A, B, C, D = COUNTS
TOTAL = COUNTS.sum(axis=0)


def analyze_counts(rows, **options):
    return analyze(dict(zip(CELLS, np.transpose(rows), strict=True)), **options)


def get_counts(analysis):
    return [analysis.groups[0][cell] for cell in CELLS]


@pytest.mark.parametrize(
    "rows",
    [
        [A, B, C, D, TOTAL],
        [TOTAL, A, B, C, D],
        [A, B, TOTAL, C, D],
        [A, B, C, D, TOTAL, 2 * TOTAL],
        [A, B, A + B, C, D, C + D],
        [A, B, A + B, C, D, C + D, TOTAL],
        [TOTAL, A, B, A + B, C, D, C + D],
        [A + B, A, B, C + D, C, D, TOTAL],
        [A, A, B, C, D, B + C + D],
        [A, B, C, D, TOTAL, TOTAL / 4],
        [A, B, C, D, (TOTAL / 4).round(1)],
    ],
)
def test_summary_rows_are_excluded(rows):
    analysis = analyze_counts(rows)
    assert get_counts(analysis) == TOTAL.tolist()
    assert analysis.rows["left_out"] == {"totals": len(rows) - 4}


@pytest.mark.parametrize(
    ("rows", "data_row_count"),
    [
        ([A, B, C, D, A + C, B + D], 4),
        ([A, B, A + B, C, D], 4),
        ([2 * A, 2 * B, A + B], 2),
        ([[1, 0, 0, 1], [0, 1, 0, 1], [1, 1, 0, 2]], 2),
    ],
)
def test_a_possible_coincidence_requires_an_option(rows, data_row_count):
    with pytest.raises(InputError, match="summary_rows='omit'"):
        analyze_counts(rows)
    assert analyze_counts(rows, summary_rows="omit").rows["used"] == data_row_count
    assert analyze_counts(rows, summary_rows="keep").rows["used"] == len(rows)


def test_a_total_is_recognized_despite_a_missing_count_and_a_footnote():
    rows = [[np.nan, *A[1:]], B, C, D, TOTAL, [4, np.nan, np.nan, np.nan]]
    assert get_counts(analyze_counts(rows)) == (B + C + D).tolist()


def test_totals_in_long_format_are_excluded():
    counts = np.vstack([COUNTS, TOTAL]).ravel()
    data = {"t": [1, 1, 0, 0] * 5, "r": [1, 0, 1, 0] * 5, "n": counts}
    assert get_counts(analyze(data, truth="t", response="r", count="n")) == TOTAL.tolist()


def test_data_rows_are_never_excluded():
    rng = np.random.default_rng(0)
    tables = [[A, A], [A, A, A], [A, A, B, B], [A, B, A, B]]
    tables += [rng.integers(1, 40, (rng.integers(2, 12), 4)) for _ in range(40)]
    for rows in tables:
        assert analyze_counts(rows).rows["used"] == len(rows)
