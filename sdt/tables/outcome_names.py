"""Recognition of the four outcomes in column names, to check the order of `counts` and `payoffs`."""

import re
from collections.abc import Sequence
from typing import Any

from sdt.errors import InputError, format_parameter
from sdt.tables.cells import quote_text

_OUTCOME_PATTERNS = {
    "hits": r"h|hits?|tp|true ?pos(itives?)?",
    "misses": r"m|miss(es)?|fn|false ?neg(atives?)?",
    "false alarms": r"fas?|fp|false ?(alarms?|pos(itives?)?)",
    "correct rejections": r"crs?|tn|(corr(ect)? ?)?rej(ect(ion)?s?)?|true ?neg(atives?)?",
}


def order_by_outcome(parameter: str, items: Sequence[Any]) -> list[Any]:
    """Return four columns or numbers in the order hit, miss, false alarm, correct rejection.

    Names that identify all four outcomes take precedence over their order. Any other conflict is an error.
    """
    outcomes = list(_OUTCOME_PATTERNS)
    named_outcomes = [_identify_outcome(item) if isinstance(item, str) else None for item in items]
    if set(named_outcomes) == set(outcomes):
        return [items[named_outcomes.index(outcome)] for outcome in outcomes]
    for item, named, expected in zip(items, named_outcomes, outcomes, strict=True):
        # One payoff column can serve two outcomes.
        if named and named_outcomes[outcomes.index(named)] != named:
            raise InputError(
                t"{format_parameter(parameter)} has {quote_text(item)} in the position of {expected}, "
                t"but that name means {named}. The order is {', '.join(outcomes)}."
            )
    return list(items)


def _identify_outcome(name: str) -> str | None:
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", re.sub(r"(?<=FA|CR)s", "", name))).lower()
    # A single letter identifies an outcome only as the whole name.
    words = re.sub(r"\b[a-z]\b", "", words) if len(name) > 1 else words
    matches = [
        outcome for outcome, pattern in _OUTCOME_PATTERNS.items() if re.search(rf"\bn?({pattern})\b", words)
    ]
    return matches[0] if len(matches) == 1 else None
