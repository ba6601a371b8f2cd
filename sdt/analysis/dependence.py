"""The design effect of responses that depend on earlier trials, by the method of batch means."""

import numpy as np
from scipy.special import stdtrit

from sdt.analysis.rates import Z_95
from sdt.arrays import Floats

_MIN_SEGMENT_COUNT = 3


def estimate_design_effect(counts: Floats) -> Floats:
    """Return the factor, at least 1, by which the variance of a block's rates exceeds the binomial variance.

    The last three axes of `counts` are consecutive segments, stimulus and response. The factor is the larger
    of those for the sum and for the difference of the two standardized rates, which move with the criterion
    and with sensitivity. It includes (t / z)², for the error of its own estimate.
    """
    segment_count = counts.shape[-3]
    if segment_count < _MIN_SEGMENT_COUNT:
        return np.ones(counts.shape[:-3])
    trial_counts, yes_counts = counts.sum(axis=-1), counts[..., 1]
    totals = trial_counts.sum(axis=-2, keepdims=True)
    rates = yes_counts.sum(axis=-2, keepdims=True) / totals
    variances = totals * rates * (1 - rates)
    residuals = (yes_counts - trial_counts * rates) / np.sqrt(np.where(variances > 0, variances, np.inf))
    square_sums = np.square(residuals @ [[1, 1], [1, -1]]).sum(axis=-2).max(axis=-1)
    ratios = square_sums / np.maximum((variances > 0).sum(axis=(-2, -1)), 1)
    correction = segment_count / (segment_count - 1) * (stdtrit(segment_count - 1, 0.975) / Z_95) ** 2
    return np.maximum(ratios * correction, 1)


def compute_effective_counts(counts: Floats, design_effect: Floats) -> Floats:
    """Return `counts` / `design_effect`, rounded to integers. A positive count stays positive."""
    return np.maximum(np.round(counts / design_effect), counts > 0)
