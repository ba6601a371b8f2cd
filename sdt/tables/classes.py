"""Assignment of a column's labels to two classes: signal and noise, or yes and no."""

from typing import NoReturn

from sdt.analysis.labels import Booleans
from sdt.errors import InputError, Message, format_message, format_parameter, join_option_values
from sdt.tables.cells import format_list, normalize_column_name, normalize_label, parse_decimal, quote_text
from sdt.tables.columns import Rows
from sdt.tables.missing_codes import is_missing_word, is_suspect_response, suggest_missing_option
from sdt.tables.request import Request

TRUTH_CLASSES = ("signal", "noise")
RESPONSE_CLASSES = ("yes", "no")
MAX_SUGGESTED_LABEL_COUNT = 30


def classify_labels(
    rows: Rows, column: str, request: Request, classes: tuple[str, str], ignored_keys: set[str]
) -> Booleans:
    """Return the mask of the rows in the first class, and record each label's class in `rows.codings`."""
    counts = rows.count_texts(column)
    texts: dict[str, str] = {}
    for text in sorted(counts, key=counts.__getitem__, reverse=True):
        if normalize_label(text) not in ignored_keys:
            texts.setdefault(normalize_label(text), text)
    first, second = _assign_keys(rows, column, request, classes, texts)
    if unassigned := [key for key in texts if key not in first | second]:
        _reject_unassigned(rows, column, request, classes, texts, (first, second), unassigned)
    for name, keys in zip(classes, (first, second), strict=True):
        for text, count in counts.items():
            if normalize_label(text) in keys:
                rows.codings[column, text, name] += count
    return rows.labels[column].match_keys(first)


def _assign_keys(
    rows: Rows, column: str, request: Request, classes: tuple[str, str], texts: dict[str, str]
) -> tuple[set[str], set[str]]:
    """Return the label keys of both classes. `texts` maps keys to texts, most frequent first."""
    first, second = (rows.resolve_labels(column, request.labels[name]) for name in classes)
    if first & second:
        raise InputError(f"{format_list(first & second)} cannot mean both {classes[0]} and {classes[1]}")
    if not first and not second:
        first, second = ({key for key in texts if parse_decimal(key) == value} for value in (1, 0))
        if not set(list(texts)[:2]) <= first | second:
            raise InputError(
                t"{_describe_labels(column, texts)}: specify which label means {classes[0]}, "
                t"with {format_parameter(classes[0])}"
            )
        return first or {"1"}, second or {"0"}
    named_class, named_keys = (classes[0], first) if first else (classes[1], second)
    others = [key for key in texts if key not in named_keys]
    if len(others) == len(texts) > 1:
        values = request.labels[named_class]
        hint = _explain_column_as_label(values[0], rows, named_class)
        raise InputError(t"{_describe_labels(column, texts)}, and not {format_list(values)}{hint}")
    if classes == RESPONSE_CLASSES:
        implied = [key for key in others if not is_suspect_response(key, named_keys)][:1]
    elif first:
        implied = others[:1]
    else:
        implied = [key for key in others if len(others) == 1 or not is_missing_word(key)]
    return first or set(implied), second or set(implied)


def _reject_unassigned(
    rows: Rows,
    column: str,
    request: Request,
    classes: tuple[str, str],
    texts: dict[str, str],
    class_keys: tuple[set[str], set[str]],
    unassigned: list[str],
) -> NoReturn:
    text = texts[unassigned[0]]
    unassigned_texts = [texts[key] for key in unassigned[:MAX_SUGGESTED_LABEL_COUNT]]
    first, second = ([texts.get(key, key) for key in sorted(keys)] for keys in class_keys)
    if classes == RESPONSE_CLASSES:
        exclusion = t"For no response, add {suggest_missing_option(request, unassigned_texts)}"
    else:
        exclusion = t"To exclude such rows, add {suggest_exclusion(column, unassigned_texts)}"
    as_first = t"{format_parameter(classes[0], [*first, text])}"
    as_second = t"{format_parameter(classes[1], [*second, text])}"
    if first:
        as_second = t"{format_parameter(classes[0], first)}{Message(', ', ' ')}{as_second}"
    location = rows.format_location(rows.labels[column].match_keys(unassigned[:1]).argmax(), column)
    raise InputError(
        t"{location}: {quote_text(text)} is neither {classes[0]} nor {classes[1]}: "
        t"{_describe_labels(column, texts)}. {exclusion}. If it means {classes[0]}, specify {as_first}. "
        t"If it means {classes[1]}, specify {as_second}."
    )


def suggest_exclusion(column: str, texts: list[str]) -> Message:
    option = format_parameter("where", f"{column}!={join_option_values(texts)}")
    return Message(format_parameter("exclude", {column: texts}), option.command_text)


def _describe_labels(column: str, texts: dict[str, str]) -> str:
    return f"{quote_text(column)} contains {format_list(sorted(texts.values()))}"


def _explain_column_as_label(value: str, rows: Rows, parameter: str) -> str:
    if normalize_column_name(value) not in set(map(normalize_column_name, rows.header)) - {""}:
        return ""
    hint = t". {quote_text(value)} is a column, but {format_parameter(parameter)} takes a label"
    if parameter == "yes":
        hint += t". If that column contains the yes key, specify {format_parameter('yes_column', value)}"
    return format_message(hint)
