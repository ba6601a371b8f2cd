"""Conversion of rows to trials: the class, the response and the group of each."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdt.analysis.labels import MAX_EXACT_INTEGER, Booleans
from sdt.arrays import Floats
from sdt.errors import InputError
from sdt.tables.cells import format_list, normalize_label
from sdt.tables.claims import add_certain_error_note, validate_claims
from sdt.tables.classes import TRUTH_CLASSES, classify_labels
from sdt.tables.columns import Labels, Rows
from sdt.tables.groups import group_rows, merge_equal_labels
from sdt.tables.optimal import compute_optimal_betas
from sdt.tables.request import CELLS, COUNT_ROLES, SCALE_ROLES, Request
from sdt.tables.responses import exclude_unanswered, interpret_responses
from sdt.tables.scales import validate_scale
from sdt.tables.successes import interpret_successes


@dataclass(frozen=True)
class Trials:
    """Each array has one value per row, and a row represents `count` trials."""

    groups: list[dict[str, str]]
    group: NDArray[Any]
    is_signal: Booleans
    count: Floats | None
    is_yes: Booleans | None
    evidence: Floats | None
    """A score, a rating, or a signed confidence rank that is positive for yes. NaN for no confidence."""
    optimal_beta: Floats | None
    block: Labels | None
    unanswered: int = 0
    """The number of trials with no response, whether excluded or counted as no."""
    level: Floats | None = None
    """The stimulus level, for a psychometric function."""

    def exclude_unrated(self) -> Trials:
        """Return the trials with a count of 0 for each response that has no confidence."""
        if self.evidence is None or self.is_yes is None:
            return self
        is_rated = ~np.isnan(self.evidence)
        count = is_rated * (1.0 if self.count is None else self.count)
        return replace(self, count=count, evidence=np.where(is_rated, self.evidence, 0))


def interpret_rows(
    rows: Rows, request: Request, ordered_columns: Collection[str], notes: list[str]
) -> Trials:
    """`ordered_columns` names the columns whose dtype defines the order of their labels."""
    columns = request.columns
    for name in request.by:
        is_empty = rows.labels[name].match_keys({""})
        if not _is_empty_on_noise_only(rows, request, is_empty):
            rows.exclude_rows("no_group", is_empty)
    for name in request.order_columns:
        rows.exclude_rows("no_previous_trial", rows.labels[name].match_keys({""}))
    if request.score_kind != "score":
        validate_claims(rows, request)
    if "block" in columns:
        rows.exclude_rows("no_block", rows.labels[columns["block"]].match_keys({""}))
    unanswered = exclude_unanswered(rows, request)
    _exclude_missing_numbers(rows, request)
    if not len(rows):
        reasons = (
            f": every row was excluded ({format_exclusions(rows.exclusions)})" if rows.exclusions else ""
        )
        raise InputError(f"there are no trials in {format_list(rows.source.texts)}{reasons}")
    _validate_counts(rows, request)
    numbers = rows.numbers
    groups, group = group_rows(rows, request, notes)
    block = None
    if "block" in columns:
        block = merge_equal_labels(rows.labels[columns["block"]], columns["block"], notes)
    optimal = compute_optimal_betas(rows, request, block, notes)
    if CELLS[0] in columns:
        row, cell = np.divmod(np.arange(4 * len(group)), 4)
        counts = (np.array([numbers[role] for role in CELLS]) * rows.weights).T.ravel()
        optimal = None if optimal is None else optimal[row]
        return Trials(
            groups, group[row], cell < 2, counts, cell % 2 == 0, None, optimal, block and block[row]
        )
    is_yes: Booleans | None
    if request.counts_successes:
        is_signal, is_yes = interpret_successes(rows, request, unanswered, notes)
    else:
        is_signal = classify_labels(rows, columns["truth"], request, TRUTH_CLASSES, set())
        is_yes = interpret_responses(rows, request, is_signal, unanswered, notes)
    if request.score_kind != "score":
        add_certain_error_note(rows, request, is_signal, notes)
    if "level" in numbers:
        _validate_levels(rows, request)
    for role in numbers.keys() & {"rating", "confidence"}:
        validate_scale(
            rows, request, role, is_ordered=bool(request.order) or columns[role] in ordered_columns
        )
    evidence = numbers.get("score", numbers.get("rating"))
    if is_yes is not None and "confidence" in numbers:
        evidence = _compute_signed_ranks(rows, is_yes, notes)
    is_weighted = rows.repeats is not None or "count" in numbers
    count = rows.weights * numbers.get("count", 1) if is_weighted else None
    return Trials(
        groups,
        group,
        is_signal,
        count,
        is_yes,
        evidence,
        optimal,
        block,
        unanswered.trial_count,
        numbers.get("level"),
    )


def _is_empty_on_noise_only(rows: Rows, request: Request, is_empty: Booleans) -> bool:
    """Return whether a grouping column is empty on exactly the noise trials, as a signal level can be."""
    column = request.columns.get("truth")
    if not column or request.counts_successes or not is_empty.any():
        return False
    empty_keys, other_keys = (
        set(map(normalize_label, rows.count_texts(column, mask))) for mask in (is_empty, ~is_empty)
    )
    if request.labels["noise"]:
        return empty_keys <= rows.resolve_labels(column, request.labels["noise"]) - other_keys
    signal_keys = rows.resolve_labels(column, request.labels["signal"] or ["1"])
    return len(empty_keys) == 1 and bool(other_keys) and other_keys <= signal_keys - empty_keys


def _validate_levels(rows: Rows, request: Request) -> None:
    levels, column = rows.numbers["level"], request.columns["level"]
    rows.reject_rows(np.isinf(levels), "a level must be finite", column)
    if request.settings.get("function") == "weibull":
        rows.reject_rows(levels < 0, "a level of the Weibull function must be 0 or more", column)


def format_exclusions(exclusions: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in exclusions.items())


def _exclude_missing_numbers(rows: Rows, request: Request) -> None:
    for role in list(rows.numbers):
        is_missing = np.isnan(rows.numbers[role])
        if role in SCALE_ROLES and request.columns[role] in rows.labels:
            rows.record_coding(request.columns[role], "missing", is_missing)
        if role != "confidence":
            rows.exclude_rows("no_count" if role in COUNT_ROLES else f"no_{role}", is_missing)


def _validate_counts(rows: Rows, request: Request) -> None:
    for role, values in rows.numbers.items():
        if role in COUNT_ROLES:
            is_valid = (values >= 0) & (values <= MAX_EXACT_INTEGER / 2**10) & (values == np.floor(values))
            problem = f"{values[is_valid.argmin()]:g} is not a whole number of trials, from 0 to 8×10¹²"
            rows.reject_rows(~is_valid, problem, request.columns[role])


def _compute_signed_ranks(rows: Rows, is_yes: Booleans, notes: list[str]) -> Floats:
    confidence = rows.numbers["confidence"]
    ranks = np.unique(confidence, return_inverse=True)[1] + 1.0
    is_unrated = np.isnan(confidence)
    if is_unrated.any():
        notes.append(
            f"Rows with a response but no confidence ({rows.count_rows(is_unrated):,}) are not in the ROC."
        )
    return np.where(is_unrated, np.nan, np.where(is_yes, ranks, -ranks))
