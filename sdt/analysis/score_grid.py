"""Counts recorded log likelihood ratios on a grid, so that the simulator's slope check applies to them."""

from math import log

import numpy as np
from scipy.special import expit

from sdt.analysis.grid_edges import build_overlap_edges, build_window_edges, compute_brackets, insert_brackets
from sdt.analysis.slope import HALF_WIDTH, CriterionGrid, GridCounts
from sdt.analysis.slope_line import MAX_LOG_BETA
from sdt.arrays import Floats

_RESOLUTION = 32
_QUANTILE_COUNT = 512
"""Of each class. Each step has the exact mean of its scores, so its width matters only to second order."""
_MIN_SIDE_FRACTION = 0.25
"""A tied score is a side of the ROC if it has this fraction of the trials in a window around it."""
_MIN_DEFAULT_INFORMATION = 10
"""Σ p(1 − p) in the window of a default criterion."""


def choose_default_criteria(noise: Floats, signal: Floats) -> Floats:
    """Return the ln β of the powers of 2 near which the sorted scores should hold trials of both classes."""
    even_odds = log(len(noise) / len(signal))
    criteria = log(2) * (round(even_odds / log(2)) + np.arange(-10, 11))
    trials = _count_between(noise, signal, criteria - HALF_WIDTH, criteria + HALF_WIDTH)
    information = trials * expit(criteria - even_odds) * expit(even_odds - criteria)
    is_informative = information >= _MIN_DEFAULT_INFORMATION
    return criteria[is_informative] if is_informative.any() else np.zeros(1)


def count_on_grid(noise: Floats, signal: Floats, criteria: Floats) -> tuple[CriterionGrid, GridCounts]:
    """Count each class's sorted scores in steps. Infinite scores count towards the class totals only."""
    noise_trials, signal_trials = len(noise), len(signal)
    noise, signal = _select_finite(noise), _select_finite(signal)
    half_widths = np.full(len(criteria), HALF_WIDTH)
    edges: Floats = np.concatenate(
        [
            criteria,
            build_window_edges(criteria, half_widths, _RESOLUTION),
            build_overlap_edges(noise_trials, signal_trials, _RESOLUTION),
            MAX_LOG_BETA * np.array([-2.0, 2.0]),
        ]
    )
    sample = np.unique(np.concatenate([_sample_scores(scores, edges) for scores in (noise, signal)]))
    tie_counts = _count_between(noise, signal, *compute_brackets(sample))
    window_counts = _count_between(noise, signal, sample - HALF_WIDTH, sample + HALF_WIDTH)
    is_side = tie_counts >= np.maximum(_MIN_SIDE_FRACTION * window_counts, 2)
    edges, sides = insert_brackets(np.r_[edges, sample], sample[is_side])

    (noise_counts, noise_sums), (signal_counts, signal_sums) = (
        _sum_steps(scores, edges) for scores in (noise, signal)
    )
    trials = noise_counts + signal_counts
    means = np.divide(noise_sums + signal_sums, trials, out=(edges[:-1] + edges[1:]) / 2, where=trials > 0)
    grid = CriterionGrid(criteria, half_widths, edges, sides, means)
    return grid, GridCounts(signal_counts[None], noise_counts[None], signal_trials, noise_trials)


def _select_finite(scores: Floats) -> Floats:
    finite = scores[scores.searchsorted(-np.inf, side="right") : scores.searchsorted(np.inf)]
    is_in_range = not len(finite) or max(-finite[0], finite[-1]) <= MAX_LOG_BETA
    return finite if is_in_range else finite.clip(-MAX_LOG_BETA, MAX_LOG_BETA)


def _sample_scores(scores: Floats, edges: Floats) -> Floats:
    """Return quantiles of `scores`, and the first score above each edge, which finds rare tied values."""
    indices = np.r_[0 : len(scores) : max(len(scores) // _QUANTILE_COUNT, 1), scores.searchsorted(edges)]
    return scores[indices[indices < len(scores)]]


def _count_between(noise: Floats, signal: Floats, lows: Floats, highs: Floats) -> Floats:
    counts = [scores.searchsorted(highs) - scores.searchsorted(lows) for scores in (noise, signal)]
    return np.sum(counts, axis=0, dtype=float)


def _sum_steps(scores: Floats, edges: Floats) -> tuple[Floats, Floats]:
    """Return the number and the sum of the sorted scores in each step, which includes its upper edge."""
    starts = scores.searchsorted(edges, side="right")
    counts, sums = np.diff(starts).astype(float), np.zeros(len(edges) - 1)
    sums[counts > 0] = np.add.reduceat(scores, starts[:-1][counts > 0])
    return counts, sums
