"""Simulated yes/no blocks of Gaussian observers, computed without sdt."""

import numpy as np
from scipy.special import ndtr

THREE_PRIORS = (0.25, 0.5, 0.75)
FIVE_PRIORS = (0.1, 0.25, 0.5, 0.75, 0.9)


@np.errstate(invalid="ignore")
def compute_rates(d_prime, sigma, log_beta, rule):
    """Return false-alarm and hit rates for sigma ≥ 1. Where β is below every Λ, both are 1.

    The rule "ratio" responds yes wherever Λ > β, and "threshold" only above the upper root of Λ = β.
    """
    if sigma == 1:
        upper, lower = log_beta / d_prime + d_prime / 2, -np.inf
    else:
        excess = sigma**2 - 1
        radius = sigma * np.sqrt(d_prime**2 + 2 * excess * (log_beta + np.log(sigma)))
        upper, lower = (radius - d_prime) / excess, (-radius - d_prime) / excess
    if rule == "threshold":
        lower = -np.inf
    return [
        np.nan_to_num(ndtr((mean - upper) / sd) + ndtr((lower - mean) / sd), nan=1).clip(0, 1)
        for mean, sd in ((0, 1), (d_prime, sigma))
    ]


def draw_blocks(
    rng,
    participant_count,
    priors=THREE_PRIORS,
    trials=80,
    *,
    sigma=1,
    rule="ratio",
    d_prime=1.5,
    d_prime_sd=0.3,
    exponent=1,
    exponent_sd=0,
    factor=1,
    log_factor_sd=0,
):
    """Return the four counts, of shape (participants, blocks), and optimal_beta, as keyword arguments."""
    priors, size = np.array(priors), (participant_count, 1)
    optimal_beta = (1 - priors) / priors
    log_beta = rng.normal(np.log(factor), log_factor_sd, size)
    log_beta = log_beta + rng.normal(exponent, exponent_sd, size) * np.log(optimal_beta)
    rates = compute_rates(rng.normal(d_prime, d_prime_sd, size).clip(0.2), sigma, log_beta, rule)
    signal_trials = np.round(trials * priors).astype(int)
    false_alarms, hits = rng.binomial(trials - signal_trials, rates[0]), rng.binomial(signal_trials, rates[1])
    return {
        "hits": hits,
        "misses": signal_trials - hits,
        "false_alarms": false_alarms,
        "correct_rejections": trials - signal_trials - false_alarms,
        "optimal_beta": optimal_beta,
    }
