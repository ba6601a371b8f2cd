"""Recognition of values that may be timeout or missing-value codes. They cause an error, never a guess."""

import re

import numpy as np

from sdt.arrays import Floats
from sdt.errors import Message, format_parameter
from sdt.tables.cells import normalize_column_name, parse_decimal
from sdt.tables.request import Request

_MISSING_WORDS = re.compile(
    r"timed?-?out|too(slow|late)|late|slow|no-?(resp(onse)?|answer|key)|nr|missing|missed|omitted|omission"
    r"|skip(ped)?|n\.a\.?|nil|\?+|--+|[–—]|#.+"
)
_POSITIVE_CODES = re.compile(r"9+[789]|8{2,}|7{2,}")


def is_missing_word(key: str) -> bool:
    return bool(_MISSING_WORDS.fullmatch(normalize_column_name(key)))


def is_key_list(key: str) -> bool:
    """Return whether a normalized label lists several keys. A list of one key is normalized to that key."""
    return len(key) > 2 and key[0] + key[-1] == "[]"


def is_suspect_response(key: str, yes_keys: set[str]) -> bool:
    """Return whether a label must be named explicitly to count as a response."""
    number = parse_decimal(key)
    if number is None:
        return is_missing_word(key) or is_key_list(key) or (key == "-" and "+" not in yes_keys)
    if number < 0:
        return -number not in map(parse_decimal, yes_keys)  # Responses can be coded as 1 and -1.
    return bool(re.fullmatch("9{2,}", key))


def find_isolated_codes(values: Floats) -> list[float]:
    """Return the one or two extreme values that a gap separates from the scale. `values` are sorted."""
    for count in (1, 2):
        for extremes, scale in ((values[:count], values[count:]), (values[-count:], values[:-count])):
            if len(scale) > 1 and _is_isolated(extremes, scale):
                return extremes.tolist()
    return []


def _is_isolated(extremes: Floats, scale: Floats) -> bool:
    gap = max(extremes[0] - scale[-1], scale[0] - extremes[-1])
    span, steps = scale[-1] - scale[0], np.diff(scale)
    if extremes[-1] < 0 <= scale[0] and len(extremes) == 1:
        is_symmetric = -extremes[0] == scale[-1] and not _POSITIVE_CODES.fullmatch(f"{scale[-1]:g}")
        return bool(gap > steps.min() * 1.001 and (gap > 1 or scale[0] > 0) and not is_symmetric)
    if extremes.tolist() == [9]:
        return bool(gap > steps.max() and len(scale) > 2)
    if all(re.fullmatch(f"-[19]|-?({_POSITIVE_CODES.pattern})", f"{value:g}") for value in extremes):
        return bool(gap > span or (extremes[-1] < 0 < scale[0] and gap > steps.max()))
    return bool(gap > 3 * span and len(scale) > 2)


def suggest_missing_option(request: Request, texts: list[str]) -> Message:
    return format_parameter("missing", [*request.missing, *texts])
