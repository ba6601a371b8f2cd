"""The three answers to "does the slope match β?"."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, get_args

Verdict = Literal["consistent", "inconsistent", "undetermined"]


def decide_verdict(is_rejected: bool, is_precise: bool) -> Verdict:
    """A wide interval that contains β shows nothing, so not being rejected is not enough."""
    if is_rejected:
        return "inconsistent"
    return "consistent" if is_precise else "undetermined"


def combine_verdicts(verdicts: Iterable[str]) -> Verdict:
    """Inconsistent when any point is, and consistent when all are."""
    distinct_verdicts = set(verdicts)
    return decide_verdict("inconsistent" in distinct_verdicts, distinct_verdicts == {"consistent"})


def count_verdicts(verdicts: Iterable[str | None]) -> dict[str, int]:
    """Return the count of each verdict, or an empty dict if every verdict is None."""
    counts = Counter(filter(None, verdicts))
    return {verdict: counts[verdict] for verdict in get_args(Verdict)} if counts else {}
