"""Each model's likelihood without optimizations, in its textbook parameters, for SciPy to maximise."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, xlogy


def compute_yes_rates(model, first, second, criteria):
    """Yes rates from d′, a second parameter and criteria on the noise axis, or detection and guess rates."""
    if model.endswith("threshold"):
        return np.array([(1 - second) * criteria, first + (1 - first) * criteria])
    if model == "dual_process":
        return np.array([ndtr(-criteria), second + (1 - second) * ndtr(first - criteria)])
    if model == "mixture":
        return np.array([ndtr(-criteria), second * ndtr(first - criteria) + (1 - second) * ndtr(-criteria)])
    mean, sd = np.array([[0], [first]]), np.array([[1], [second]])
    rates = ndtr((mean - criteria) / sd)
    if model == "proper_binormal" and second != 1:
        mirrored = 2 * first / (1 - second**2) - criteria
        rates += ndtr((mirrored - mean) / sd) - (second < 1)
    return rates


def compute_cell_probabilities(rates, is_blocks):
    if is_blocks:
        return np.stack([1 - rates, rates], axis=1)
    return -np.diff(rates, prepend=1, append=0)


def compute_log_likelihood(model, first, second, criteria, counts):
    """`counts` is by class and rating, or by class, response and block."""
    cells = compute_cell_probabilities(compute_yes_rates(model, first, second, criteria), counts.ndim == 3)
    return xlogy(counts, cells.clip(0, 1)).sum() if cells.min() > -1e-12 else -np.inf


def maximize_log_likelihood(model, counts, rng, start_count):
    """The best of several bounded searches from random starts."""
    is_blocks, is_threshold = counts.ndim == 3, model.endswith("threshold")
    point_count = counts.shape[-1] - (not is_blocks)
    second = {"equal_variance": (1, 1), "one_high_threshold": (0, 0), "two_high_threshold": (0, 1)}
    second |= dict.fromkeys(["dual_process", "mixture"], (0, 1))
    bounds = np.array(
        [(0, 1) if is_threshold else (-6, 6), second.get(model, (0.1, 8))] + [(0, 1)] * point_count
    )
    if model == "proper_binormal":
        bounds[0, 0] = 0

    def compute_loss(x):
        fractions = x[2:] if is_blocks else np.cumprod(x[2:])
        if is_threshold:
            criteria = fractions
        elif model == "proper_binormal":
            vertex = x[0] / (1 - x[1] ** 2 + 1e-12)
            low, high = -6 * max(x[1], 1), x[0] + 6 * max(x[1], 1)
            low, high = (max(vertex, low), high) if x[1] > 1 else (low, min(vertex, high))
            criteria = high - (high - low) * fractions
        else:
            criteria = 8 - 16 * fractions
        cells = compute_cell_probabilities(compute_yes_rates(model, x[0], x[1], criteria), is_blocks)
        return -xlogy(counts, cells.clip(1e-30, 1)).sum()

    min_loss = np.inf
    for _ in range(start_count):
        start = np.r_[
            rng.uniform(0.1, 0.9),
            np.exp(rng.normal(0, 0.5)) / (4 if bounds[1, 1] <= 1 else 1),
            rng.uniform(0.7, 0.9, point_count),
        ]
        start[2] = 0.55
        if is_blocks:
            start[2:] = rng.uniform(0.45, 0.55, point_count)
        min_loss = min(
            min_loss,
            minimize(compute_loss, start.clip(*bounds.T), bounds=bounds, method="SLSQP", tol=1e-11).fun,
        )
    return -min_loss
