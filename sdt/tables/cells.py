"""Normalization and display of cell text: label equality, column names and missing-value marks."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from sdt.errors import InputError

MISSING_MARKS = frozenset(
    {"", ".", "na", "n/a", "<na>", "nan", "null", "undefined"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"}
)
NO_RESPONSE_MARKS = MISSING_MARKS | {"none", "[]", "[none]"}
"""PsychoPy writes the extra marks when no key is pressed. In a truth column, "none" is a valid label."""

BOOLEAN_DIGITS = frozendict(true="1", false="0")
MAX_LABEL_COUNT = 100_000

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,3})?", re.IGNORECASE)
_QUOTED_KEY = r"""u?(?:'[^']+'|"[^"]+")"""
_KEY_LIST = re.compile(rf"\[ ?{_QUOTED_KEY}(?: ?[,;]? ?{_QUOTED_KEY})* ?\]")


def normalize_whitespace(text: str | None) -> str:
    """Remove padding, repeated spaces, and the quotes that remain after a space follows the separator."""
    text = " ".join(unicodedata.normalize("NFC", text or "").replace("\0", "").split())
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


def fold_case(text: str | None) -> str:
    return unicodedata.normalize("NFKC", normalize_whitespace(text)).casefold()


def normalize_column_name(text: str | None) -> str:
    """Return the comparison key of a column name: "False Alarms" equals "false_alarms"."""
    return re.sub("[ _\ufeff]", "", fold_case(text))


def format_label(text: str | None, *, decimal_comma: bool = False) -> str:
    """Return the display text of a label. 2.0 becomes 2, but 01 and 1.10 can be identifiers and are kept."""
    text = normalize_whitespace(text)
    if decimal_comma and re.fullmatch(r"-?[0-9]+,[0-9]+", text):
        text = text.replace(",", ".")
    return text.partition(".")[0] if re.fullmatch(r"-?[0-9]+\.0+", text) else text


@lru_cache(maxsize=MAX_LABEL_COUNT)
def normalize_label(text: str) -> str:
    """Return the key that defines label equality in groups, filters and classes.

    Yes equals yes; 1, 1.0 and TRUE are equal; a list of one distinct key press equals that key.
    """
    text = fold_case(text).replace("−", "-")
    if _KEY_LIST.fullmatch(text):
        keys = {key.removeprefix("u")[1:-1] for key in re.findall(_QUOTED_KEY, text)}
        text = keys.pop() if len(keys) == 1 else text
    return BOOLEAN_DIGITS.get(text) or format_label(text)


def parse_decimal(text: str) -> Decimal | None:
    """Return the exact value of a plain number, or None for any other text."""
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def resolve_labels(values: Iterable[str], texts: Iterable[str], column: str) -> list[str]:
    """Return the label key that each user-supplied value refers to among the `texts` of `column`.

    A value matches its own text first, and an equal number only if the column lacks that text.
    """
    keys = dict.fromkeys(map(normalize_label, texts))
    resolved = []
    for value in values:
        key = normalize_label(value)
        if key not in keys and (number := parse_decimal(key)) is not None:
            matches = [other for other in keys if parse_decimal(other) == number]
            if len(matches) > 1:
                raise InputError(
                    f"{quote_text(value)} is ambiguous in column {quote_text(column)}, where "
                    f"{format_list(matches)} are different labels: specify the exact text"
                )
            key = next(iter(matches), key)
        resolved.append(key)
    return resolved


def quote_text(text: object) -> str:
    text = str(text)
    return repr(text if len(text) <= 50 else text[:49] + "…")


def format_list(texts: Iterable[object], limit: int = 12) -> str:
    texts = list(texts)
    remainder = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(quote_text, texts[:limit])) + remainder or "nothing"
