"""Interpretation of the response columns as yes, no or no response."""

from typing import NamedTuple

import numpy as np

from sdt.analysis.labels import Booleans
from sdt.errors import InputError, format_message, format_parameter
from sdt.tables.cells import (
    MISSING_MARKS,
    NO_RESPONSE_MARKS,
    format_list,
    normalize_label,
    quote_text,
)
from sdt.tables.classes import MAX_SUGGESTED_LABEL_COUNT, RESPONSE_CLASSES, classify_labels
from sdt.tables.columns import Labels, Rows
from sdt.tables.missing_codes import is_key_list, is_suspect_response, suggest_missing_option
from sdt.tables.request import Request

_CORRECT_KEYS = {"1", "correct", "right", "yes"}
_INCORRECT_KEYS = {"0", "incorrect", "wrong", "error", "no"}
_MAX_RESPONSE_KEY_COUNT = 12
"""A response column with more labels contains measurements, such as response times."""

SCORED_TIMEOUT_NOTE = format_message(
    t"A trial with no response counts as it was scored. To exclude such trials, "
    t"specify the response column with {format_parameter('response')}."
)


class Unanswered(NamedTuple):
    keys: dict[str, set[str]]
    """By role, the labels that mean no response."""
    trial_count: int


def exclude_unanswered(rows: Rows, request: Request) -> Unanswered:
    """Exclude the trials with no response, unless they count as no."""
    columns = request.columns
    keys: dict[str, set[str]] = {
        role: _list_no_response_keys(rows, request, role)
        for role in ("response", "correct")
        if role in columns
    }
    if not keys:
        return Unanswered({}, 0)
    masks = {role: rows.labels[columns[role]].match_keys(keys[role]) for role in keys}
    for role, mask in masks.items():
        meaning = "no response, counted as no" if request.unanswered == "no" else "no response"
        rows.record_coding(columns[role], meaning, mask)
    is_unanswered = np.any(list(masks.values()), axis=0)
    trial_counts = (rows.weights * rows.numbers.get("count", 1))[is_unanswered]
    if request.unanswered != "no":
        rows.exclude_rows("no_response", is_unanswered)
    if "yes_column" in columns:
        is_missing = rows.labels[columns["yes_column"]].match_keys(MISSING_MARKS & keys["response"])
        rows.exclude_rows("no_yes_key", is_missing)
    return Unanswered(keys, int(trial_counts.sum(where=np.isfinite(trial_counts) & (trial_counts > 0))))


def _list_no_response_keys(rows: Rows, request: Request, role: str) -> set[str]:
    columns = request.columns
    declared = rows.resolve_labels(columns[role], request.missing)
    if role == "correct":
        return (declared | NO_RESPONSE_MARKS) - _CORRECT_KEYS - _INCORRECT_KEYS
    named = rows.resolve_labels(columns[role], request.labels["yes"] + request.labels["no"])
    if "confidence" in columns and not named and "correct" not in columns and "yes_column" not in columns:
        named = {"0", "1"}  # A missing code of 0 then refers to the confidence.
    # A mark is a valid response if it names a stimulus.
    valid = set(map(normalize_label, rows.count_texts(columns["truth"]))) if "truth" in columns else set()
    if "." in rows.labels[columns[role]].texts and _is_full_stop_a_key(rows, request):
        valid.add(".")
    return (declared | (NO_RESPONSE_MARKS - valid)) - named


def _is_full_stop_a_key(rows: Rows, request: Request) -> bool:
    """Return whether the accuracy or the yes keys show that "." is a response, not a missing value."""
    columns = request.columns
    is_full_stop = rows.labels[columns["response"]].match_keys({"."})
    if "correct" in columns:
        return bool((is_full_stop & rows.labels[columns["correct"]].match_keys(_CORRECT_KEYS)).any())
    if "yes_column" not in columns:
        return False
    other_keys = set(map(normalize_label, rows.count_texts(columns["response"]))) - NO_RESPONSE_MARKS
    is_yes_key = rows.labels[columns["yes_column"]].match_keys({"."})
    return len(other_keys) < 2 or bool((is_yes_key & ~is_full_stop).any())


def interpret_responses(
    rows: Rows, request: Request, is_signal: Booleans, unanswered: Unanswered, notes: list[str]
) -> Booleans | None:
    """Return the mask of the yes responses, or None if there is no response column."""
    columns = request.columns
    if "correct" in columns:
        is_yes = _interpret_accuracy(rows, request, is_signal, unanswered.keys, notes)
    elif "yes_column" in columns:
        is_yes = _compare_with_yes_key(rows, request, unanswered.keys["response"])
    elif "response" in columns:
        ignored_keys = unanswered.keys["response"]
        is_yes = classify_labels(rows, columns["response"], request, RESPONSE_CLASSES, ignored_keys)
    else:
        return None
    validate_yes_responses(rows, request, is_yes, notes)
    return is_yes


def validate_yes_responses(rows: Rows, request: Request, is_yes: Booleans, notes: list[str]) -> None:
    """Reject a go/no-go table whose no responses were all excluded, and note a table with no yes."""
    columns = request.columns
    if rows.exclusions["no_response"] and is_yes.all() and request.unanswered is None:
        as_no, omit = (format_parameter("unanswered", value) for value in ("no", "omit"))
        has_full_stop = (
            rows.codings[columns.get("response", ""), ".", "no response"] and "correct" not in columns
        )
        hint = t" If '.' is the no key, add {format_parameter('no', ['.'])}." if has_full_stop else ""
        raise InputError(
            t"every response is yes, and {rows.exclusions['no_response']:,} rows have none. If no response "
            t"means no, as in a go/no-go task, add {as_no}. To exclude those rows, add {omit}.{hint}"
        )
    if not is_yes.any():
        texts = format_list(rows.count_texts(columns.get("response") or columns["correct"]))
        notes.append(f"No response is yes: the values are {texts}.")


def parse_accuracy(rows: Rows, request: Request, no_response_keys: set[str]) -> tuple[Booleans, Booleans]:
    """Return the masks of the correct and of the incorrect trials, and reject any unknown label."""
    column = request.columns["correct"]
    labels = rows.labels[column]
    is_correct, is_incorrect = labels.match_keys(_CORRECT_KEYS), labels.match_keys(_INCORRECT_KEYS)
    is_unknown = ~is_correct & ~is_incorrect & ~labels.match_keys(no_response_keys)
    reject_responses(
        rows, request, column, is_unknown, "is not 1 or 0, true or false, or correct or incorrect"
    )
    return is_correct, is_incorrect


def _interpret_accuracy(
    rows: Rows, request: Request, is_signal: Booleans, no_response_keys: dict[str, set[str]], notes: list[str]
) -> Booleans:
    column = request.columns["correct"]
    is_correct, is_incorrect = parse_accuracy(rows, request, no_response_keys["correct"])
    is_answered = is_correct | is_incorrect
    if response_column := request.columns.get("response"):
        is_answered &= ~rows.labels[response_column].match_keys(no_response_keys["response"])
        is_invalid = find_invalid_responses(rows.labels[response_column], is_answered, is_correct)
        problem = "is not one of the task's two responses, so it cannot be scored as the opposite response"
        reject_responses(rows, request, response_column, is_invalid, problem)
    else:
        notes.append(SCORED_TIMEOUT_NOTE)
    is_yes = (is_correct == is_signal) & is_answered
    rows.record_coding(column, "correct", is_correct & is_answered)
    rows.record_coding(column, "incorrect", is_incorrect & is_answered)
    if response_column:
        _record_yes_and_no(rows, response_column, is_yes, is_answered)
    return is_yes


def find_invalid_responses(responses: Labels, is_answered: Booleans, is_correct: Booleans) -> Booleans:
    """Return the mask of key lists, timeout codes, and further responses that are never correct."""
    keys = set(map(normalize_label, responses[is_answered].count_texts()))
    correct_keys = set(map(normalize_label, responses[is_answered & is_correct].count_texts()))
    suspect_keys = {key for key in keys if is_suspect_response(key, set())}
    invalid_keys = set(filter(is_key_list, keys)) | (suspect_keys - correct_keys)
    if 2 < len(keys) <= _MAX_RESPONSE_KEY_COUNT:
        invalid_keys |= keys - correct_keys
    # Some programs score a timeout on a noise trial as correct.
    if len(keys) == 3 and len(suspect_keys) == 1 and not invalid_keys:
        invalid_keys = suspect_keys
    return is_answered & responses.match_keys(invalid_keys)


def _compare_with_yes_key(rows: Rows, request: Request, no_response_keys: set[str]) -> Booleans:
    column, key_column = request.columns["response"], request.columns["yes_column"]
    responses, yes_labels = rows.labels[column], rows.labels[key_column]
    is_answered = ~responses.match_keys(no_response_keys)
    is_yes = np.zeros(len(rows), dtype=bool)
    label_keys = list(dict.fromkeys(map(normalize_label, yes_labels.count_texts())))
    yes_keys = rows.resolve_labels(column, label_keys)
    for label_key in label_keys:
        has_key = yes_labels.match_keys({label_key}) & is_answered
        is_yes |= has_key & responses.match_keys(rows.resolve_labels(column, [label_key]))
        counts = rows.count_texts(column, has_key & ~is_yes)
        # The no key is preferably another row's yes key, and otherwise the most frequent label.
        ranked = sorted(counts, key=lambda text: (normalize_label(text) not in yes_keys, -counts[text]))
        no_keys = [
            key
            for key in map(normalize_label, ranked)
            if key in yes_keys or not is_suspect_response(key, yes_keys)
        ]
        problem = (
            f"is neither yes nor no: where {quote_text(key_column)} is {quote_text(label_key)}, the other "
            f"responses are {format_list(ranked)}, and only one key can mean no"
        )
        reject_responses(
            rows, request, column, has_key & ~is_yes & ~responses.match_keys(no_keys[:1]), problem
        )
    _record_yes_and_no(rows, column, is_yes, is_answered)
    return is_yes


def _record_yes_and_no(rows: Rows, column: str, is_yes: Booleans, is_answered: Booleans) -> None:
    rows.record_coding(column, "yes", is_yes)
    rows.record_coding(column, "no", is_answered & ~is_yes)


def reject_responses(rows: Rows, request: Request, column: str, mask: Booleans, problem: str) -> None:
    if mask.any():
        text = quote_text(rows.labels[column].get_text(mask.argmax()))
        option = suggest_missing_option(
            request, list(rows.count_texts(column, mask))[:MAX_SUGGESTED_LABEL_COUNT]
        )
        rows.reject_rows(mask, t"{text} {problem}. For no response, add {option}.", column)
