"""Interpretation of trials that have a success or a failure, rather than a signal or noise class."""

import numpy as np

from sdt.analysis.labels import Booleans
from sdt.errors import InputError, format_parameter
from sdt.tables.cells import format_list, normalize_label, quote_text
from sdt.tables.classes import RESPONSE_CLASSES, classify_labels
from sdt.tables.columns import Rows
from sdt.tables.groups import compute_natural_sort_key
from sdt.tables.request import Request
from sdt.tables.responses import (
    SCORED_TIMEOUT_NOTE,
    Unanswered,
    find_invalid_responses,
    parse_accuracy,
    reject_responses,
    validate_yes_responses,
)


def interpret_successes(
    rows: Rows, request: Request, unanswered: Unanswered, notes: list[str]
) -> tuple[Booleans, Booleans]:
    """Return `is_signal` and `is_yes`, which are equal where the trial is a success.

    With two alternatives and a truth column, the first alternative is signal. Otherwise every trial is.
    """
    columns = request.columns
    is_signal = np.ones(len(rows), dtype=bool)
    if "truth" in columns:
        keys = _list_alternatives(rows, request)
        if request.has_side_bias:
            is_signal = rows.labels[columns["truth"]].match_keys(keys[:1])
            rows.record_coding(columns["truth"], "first alternative", is_signal)
            rows.record_coding(columns["truth"], "second alternative", ~is_signal)
    if "correct" in columns:
        is_success, is_failure = parse_accuracy(rows, request, unanswered.keys["correct"])
        rows.record_coding(columns["correct"], "correct", is_success)
        rows.record_coding(columns["correct"], "incorrect", is_failure)
        if "response" not in columns:
            notes.append(SCORED_TIMEOUT_NOTE)
        elif (
            len(set(map(normalize_label, rows.count_texts(columns["response"])))) > request.alternative_count
        ):
            is_invalid = find_invalid_responses(
                rows.labels[columns["response"]], is_success | is_failure, is_success
            )
            reject_responses(
                rows, request, columns["response"], is_invalid, "is not one of the task's responses"
            )
    elif "truth" in columns:
        is_success = _match_responses(rows, request, keys)
    else:
        ignored_keys = unanswered.keys["response"]
        is_success = classify_labels(rows, columns["response"], request, RESPONSE_CLASSES, ignored_keys)
        validate_yes_responses(rows, request, is_success, notes)
    return is_signal, is_signal == is_success


def _list_alternatives(rows: Rows, request: Request) -> list[str]:
    """Return the label keys of the truth column, in natural order."""
    column = request.columns["truth"]
    keys = sorted(set(map(normalize_label, rows.count_texts(column))), key=compute_natural_sort_key)
    if len(keys) > request.alternative_count:
        raise InputError(
            t"{quote_text(column)} contains {format_list(keys)}, but the task has "
            t"{request.alternative_count} alternatives. If it does not hold the correct response, specify "
            t"{format_parameter('correct')} instead of {format_parameter('truth')}."
        )
    return keys


def _match_responses(rows: Rows, request: Request, truth_keys: list[str]) -> Booleans:
    """Return the mask of the responses that equal the truth."""
    column, truth_column = request.columns["response"], request.columns["truth"]
    responses = rows.labels[column]
    response_keys = set(map(normalize_label, rows.count_texts(column)))
    if len(response_keys | set(truth_keys)) > request.alternative_count or response_keys.isdisjoint(
        truth_keys
    ):
        problem = (
            f"is not among the correct responses in {quote_text(truth_column)}, {format_list(truth_keys)}"
        )
        reject_responses(rows, request, column, ~responses.match_keys(truth_keys), problem)
    truth = rows.labels[truth_column]
    codes = np.unique(list(map(normalize_label, [*truth.texts, *responses.texts])), return_inverse=True)[1]
    is_correct = codes[truth.codes] == codes[len(truth.texts) :][responses.codes]
    rows.record_coding(column, "correct", is_correct)
    rows.record_coding(column, "incorrect", ~is_correct)
    return is_correct
