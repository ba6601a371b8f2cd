"""How wide each window of the slope check may be.

The check fits a quadratic, which is exact for the ideal observer. Criterion noise or a wrong belief can
curve the slope more sharply, near the least likelihood ratio or between two counts. Such a window is narrowed
before any trial is drawn. Only its width comes from theory, never what is measured in it.
"""

import numpy as np
from scipy.special import ndtr

from sdt.analysis.slope import HALF_WIDTH
from sdt.arrays import Floats
from sdt.observers.responder import Responder

_MAX_BIAS = 0.2
"""In standard errors. It takes half a percentage point from a 95% interval's coverage."""

_MAX_HALVING_COUNT = 6
_MIN_BANDWIDTH = 0.02
"""In ln β. It smooths over the gaps between the nodes that stand for continuous evidence."""

_WINDOW_OFFSETS = np.linspace(-1, 1, 21)


def choose_half_widths(
    responder: Responder, log_betas: Floats, noise_trials: int, signal_trials: int
) -> Floats:
    observer, model = responder.observer, responder.model
    widths = np.full(len(log_betas), HALF_WIDTH)
    has_wrong_belief = responder.belief is not model and not model.discrete
    if not observer.uses_likelihood_ratio or not (observer.criterion_noise or has_wrong_belief):
        return widths

    deviates = np.linspace(-8, 8, 4000)
    tails = ndtr(deviates[:2000])
    evidence = np.r_[model.noise_quantile(tails, upper=False), model.noise_quantile(tails[::-1], upper=True)]
    mass = np.exp(-(deviates**2) / 2) / np.exp(-(deviates**2) / 2).sum()
    signal_mass = mass * np.exp(np.clip(model.log_likelihood_ratio(evidence), -300, 300))
    expected = np.array([noise_trials * mass, signal_trials * signal_mass])
    scores = np.clip(responder.belief.log_likelihood_ratio(evidence), -1e100, 1e100)
    bandwidth = max(observer.criterion_noise, 1e-6 if model.discrete else _MIN_BANDWIDTH)

    for index, log_beta in enumerate(log_betas):
        for _ in range(_MAX_HALVING_COUNT):
            nodes = observer.compute_effective_log_beta(log_beta + widths[index] * _WINDOW_OFFSETS)
            is_near = np.abs(scores - nodes[len(nodes) // 2]) < 9 * bandwidth + np.ptp(nodes) / 2
            kernel = np.exp(-(((scores[is_near, None] - nodes) / bandwidth) ** 2) / 2) / (
                bandwidth * np.sqrt(2 * np.pi)
            )
            if _compute_bias(*(expected[:, is_near] @ kernel * (nodes[1] - nodes[0]))) < _MAX_BIAS:
                break
            widths[index] /= 2
    return widths


def _compute_bias(noise: Floats, signal: Floats) -> float:
    """Return the quadratic's bias in standard errors, given the trials expected at each node."""
    noise, signal = noise + 1e-300, signal + 1e-300
    log_odds, information = np.log(signal) - np.log(noise), 1 / (1 / noise + 1 / signal)
    terms = np.vander(_WINDOW_OFFSETS, 3, increasing=True)
    normal = terms.T * information @ terms
    covariance = np.linalg.inv(normal + 1e-9 * (1 + normal[0, 0]) * np.eye(3))
    intercept = covariance[0] @ (terms.T @ (information * (log_odds - log_odds[len(log_odds) // 2])))
    return float(abs(intercept) / np.sqrt(covariance[0, 0]))
