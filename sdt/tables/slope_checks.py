"""The slope check of each group's claimed likelihood ratios or probabilities."""

import numpy as np
from numpy.typing import NDArray

from sdt.errors import InputError, format_parameter
from sdt.tables.measures import Fields, split_rows_by_group
from sdt.tables.request import Request
from sdt.tables.trials import Trials
lazy from sdt.analysis.likelihood_ratios import (
    LikelihoodRatioCheck,
    check_slope,
    convert_to_log_likelihood_ratio,
)

MAX_EXPANDED_TRIAL_COUNT = 10**8
"""The limit on the sum of the `count` column, since the check takes one value per trial."""


def check_group_slopes(
    trials: Trials, group_indices: NDArray[np.intp], request: Request
) -> tuple[list[Fields], tuple[LikelihoodRatioCheck, ...]]:
    """Return each group's record and its check."""
    assert trials.evidence is not None
    if trials.count is not None and trials.count.sum() > MAX_EXPANDED_TRIAL_COUNT:
        raise InputError(
            t"the sum of {format_parameter('count')} is {trials.count.sum():,.0f} trials, and the limit for "
            t"the slope check is {MAX_EXPANDED_TRIAL_COUNT:,}"
        )
    row_indices = split_rows_by_group(trials)
    records, checks = [], []
    for index in group_indices:
        is_signal, scores = trials.is_signal[row_indices[index]], trials.evidence[row_indices[index]]
        if trials.count is not None:
            repeats = trials.count[row_indices[index]].astype(np.intp)
            is_signal, scores = is_signal.repeat(repeats), scores.repeat(repeats)
        settings = {}
        if request.score_kind == "probability":
            settings["prior"] = prior = request.settings.get("prior") or float(is_signal.mean())
            scores = convert_to_log_likelihood_ratio(scores, prior=prior)
        elif "log_base" in request.settings:
            scores = scores * np.log(request.settings["log_base"])
        checks.append(check_slope(is_signal, scores))
        records.append({"slope_check": checks[-1].to_dict() | settings})
    return records, tuple(checks)
