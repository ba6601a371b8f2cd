"""Binomial counts as a monotone function of fixed random numbers, for simulations that are differenced."""

import numpy as np

from sdt.arrays import Floats

_MAX_EXACT_MEAN = 3
_MAX_EXACT_COUNT = 11
"""Exceeded with probability below 10⁻⁴ at a mean of `_MAX_EXACT_MEAN`."""


@np.errstate(divide="ignore", invalid="ignore")
def compute_binomial_quantile(trials: Floats, rate: Floats, uniform: Floats, normal: Floats) -> Floats:
    """Return the `uniform` quantile of Binomial(trials, rate), given normal = Φ⁻¹(uniform).

    All arguments have one shape. The distribution function is summed where the rarer outcome has a mean count
    of at most 3. Elsewhere the Cornish–Fisher expansion is rounded, which errs by under 0.01 in probability.
    """
    mean, product = trials * rate, rate * (1 - rate)
    sd, square = np.sqrt(trials * product), normal * normal
    skewness_term = (1 - 2 * rate) * (square - 1) / 6
    kurtosis_term = normal * (14 * product - 2 - (1 + 2 * product) * square) / (72 * sd)
    counts = np.rint(mean + sd * normal + skewness_term + kurtosis_term).clip(0, trials)

    indices = np.flatnonzero(np.minimum(mean, trials - mean) <= _MAX_EXACT_MEAN)
    trials, rate, uniform = trials.take(indices), rate.take(indices), uniform.take(indices)
    is_mirrored = rate > 0.5
    rate, remainder = np.minimum(rate, 1 - rate), np.where(is_mirrored, 1 - uniform, uniform)
    mass, odds = np.exp(trials * np.log1p(-rate)), rate / (1 - rate)
    rare_counts = np.zeros(len(indices))
    for count in range(_MAX_EXACT_COUNT):
        remainder -= mass
        rare_counts += remainder > 0
        mass *= odds * (trials - count) / (count + 1)
    counts.put(indices, np.where(is_mirrored, trials - rare_counts, rare_counts))
    return counts
