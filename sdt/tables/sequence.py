"""Grouping columns that are derived from the order of the rows in one file."""

import numpy as np

from sdt.tables.cells import MISSING_MARKS, NO_RESPONSE_MARKS, normalize_label
from sdt.tables.columns import Labels, Rows
from sdt.tables.request import TIME_BIN_COLUMN, Request, format_previous_column


def _encode_keys(labels: Labels) -> np.ndarray:
    """Return one code per row, equal for labels that are equal after normalization."""
    return np.unique(list(map(normalize_label, labels.texts)), return_inverse=True)[1][labels.codes]


def add_previous_labels(rows: Rows, request: Request) -> None:
    """Add each `request.previous` column, shifted by one trial. The label is empty without such a trial.

    Call this before the filters, since a filtered trial still precedes the next one.
    """
    if not request.previous:
        return
    is_trial = np.ones(len(rows), dtype=bool)
    if column := request.columns.get("truth"):
        class_keys = rows.resolve_labels(column, request.labels["signal"] + request.labels["noise"])
        is_trial = ~rows.labels[column].match_keys(MISSING_MARKS - class_keys)
    elif column := request.columns.get("level"):
        is_trial = ~rows.labels[column].match_keys(MISSING_MARKS)
    trial_indices = np.flatnonzero(is_trial)
    current, previous = trial_indices[1:], trial_indices[:-1]
    if request.by and not request.by_file:
        participants = _encode_keys(rows.labels[request.by[0]])
        is_same = participants[current] == participants[previous]
        current, previous = current[is_same], previous[is_same]
    for name in request.previous:
        labels = rows.labels[name]
        named_keys = rows.resolve_labels(
            name, [label for group in request.labels.values() for label in group]
        )
        missing_keys = (NO_RESPONSE_MARKS - named_keys) | rows.resolve_labels(name, request.missing)
        texts = ["" if normalize_label(text) in missing_keys else text for text in labels.texts]
        codes = np.full(len(rows), len(texts))
        codes[current] = labels.codes[previous]
        rows.labels[format_previous_column(name)] = Labels([*texts, ""], codes)


def add_time_bins(rows: Rows, request: Request) -> None:
    """Number consecutive bins of equally many trials, within each combination of the `by` labels."""
    if not (bin_count := request.settings.get("time_bins")):
        return
    group = np.zeros(len(rows), dtype=np.intp)
    for name in request.by:
        labels = rows.labels[name]
        group = np.unique(group * len(labels.texts) + _encode_keys(labels), return_inverse=True)[1]
    sizes, ranks = np.bincount(group), np.empty(len(rows), dtype=np.intp)
    ranks[group.argsort(kind="stable")] = np.arange(len(rows)) - (sizes.cumsum() - sizes).repeat(sizes)
    texts = [str(number) for number in range(1, bin_count + 1)]
    rows.labels[TIME_BIN_COLUMN] = Labels(texts, ranks * bin_count // sizes[group])
