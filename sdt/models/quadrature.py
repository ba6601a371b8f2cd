"""Adaptive quadrature and interpolation of logarithms, which keeps relative precision in far tails."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike, NDArray

from sdt.arrays import Floats

type LogFunction = Callable[[Floats], Floats]
type LogIntegrand = Callable[[NDArray[np.intp], Floats], Floats]

_DEGREE = 16
NODES = chebyshev.chebpts2(_DEGREE + 1)
_TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(NODES, _DEGREE)).T
_TO_MONOMIAL = np.array(
    [np.pad(chebyshev.cheb2poly(row), (0, _DEGREE - k)) for k, row in enumerate(np.eye(_DEGREE + 1))]
)
_WEIGHTS = _TO_CHEBYSHEV[:, ::2] @ (2 / (1 - np.arange(0, _DEGREE + 1, 2) ** 2))
"""The Clenshaw–Curtis weights of `NODES`."""

_MAX_DEPTH = 48
_MAX_INTERVAL_COUNT = 2000
_MIN_LOG_VALUE = -1e300

UNDERFLOW_LOG_DENSITY = -715.0
"""Absolute errors below the exponential of this value are ignored."""


def integrate_log(log_integrand: LogIntegrand, knots: Floats) -> Floats:
    """Return ln ∫ exp(log_integrand(row, x)) dx for each row of `knots`, between its extreme values.

    Every peak of the integrand must be adjacent to a knot at which the sampled values have a local maximum.
    """

    def evaluate(rows: NDArray[np.intp], x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.fmax(log_integrand(rows[:, None], x), _MIN_LOG_VALUE)

    row_count, knots = len(knots), np.sort(knots, axis=1)
    values = evaluate(np.arange(row_count), knots)
    is_relevant = values > values.max(axis=1, keepdims=True) - 36
    is_relevant[:, 1:-1] |= (values[:, 1:-1] >= values[:, :-2]) & (values[:, 1:-1] >= values[:, 2:])
    rows, columns = np.nonzero((is_relevant[:, :-1] | is_relevant[:, 1:]) & (np.diff(knots) > 0))
    low, high = knots[rows, columns], knots[rows, columns + 1]

    intervals: list[Any] = [rows[:0], *np.empty((5, 0))]
    for _ in range(_MAX_DEPTH):
        half_width = (high - low) / 2
        values = evaluate(rows, (low + half_width)[:, None] + half_width[:, None] * NODES)
        log_scale = values.max(axis=1)
        scaled: Floats = values - log_scale[:, None]
        scaled = np.exp(scaled.clip(min=-300))
        error = np.abs(scaled @ _TO_CHEBYSHEV[:, -2:]).sum(axis=1) * half_width
        added = rows, low, high, log_scale, scaled @ _WEIGHTS * half_width, error
        intervals = [np.concatenate(pair) for pair in zip(intervals, added, strict=True)]
        rows, low, high, log_scale, integral, error = intervals

        peak = np.full(row_count, _MIN_LOG_VALUE)
        np.maximum.at(peak, rows, log_scale)
        scale = np.exp(np.maximum(log_scale - peak[rows], -300))
        total = np.bincount(rows, integral * scale, row_count)
        # The error of the rule is about 1e-3 of the last two Chebyshev coefficients.
        tolerance = total * np.where(peak < 2 * UNDERFLOW_LOG_DENSITY, 1e-2 - 1e-13 * peak, 2e-9)
        tolerance[np.bincount(rows, minlength=row_count) > _MAX_INTERVAL_COUNT // 10] = np.inf
        is_split = error * scale > tolerance[rows]
        if not is_split.any():
            break
        intervals = [column[~is_split] for column in intervals]
        rows, (low, high) = np.tile(rows[is_split], 2), _bisect_intervals(low[is_split], high[is_split])
    return peak + np.log(np.maximum(total, 1e-300))


def _bisect_intervals(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    middle = (low + high) / 2
    return np.concatenate([low, middle]), np.concatenate([middle, high])


class LogInterpolant:
    """A piecewise polynomial within about 1e-11 of a log density, and linear beyond its `knots`."""

    def __init__(self, log_density: LogFunction, knots: Floats) -> None:
        low, high = knots[:-1], knots[1:]
        parent_error = np.full(low.size, np.inf)
        accepted = []
        for depth in range(_MAX_DEPTH + 1):
            values = log_density(((low + high)[:, None] + (high - low)[:, None] * NODES).ravel() / 2)
            values = values.reshape(low.size, -1)
            peak = values.max(axis=1)
            coefficients = (values - peak[:, None]) @ _TO_CHEBYSHEV
            coefficients[:, 0] += peak
            error = np.abs(coefficients[:, -2:]).sum(axis=1)
            tolerance = 2e-11 + np.exp(np.minimum(UNDERFLOW_LOG_DENSITY - peak, 0))
            # An error that bisection does not reduce is rounding noise in `log_density` or in the nodes.
            is_noise = (error > parent_error / 3) & (error < 1e-8 + 1e-13 / (high - low))
            is_done = (
                (error < tolerance) | is_noise | (depth == _MAX_DEPTH) | (low.size > _MAX_INTERVAL_COUNT)
            )
            accepted.append((low[is_done], coefficients[is_done], values[is_done]))
            if is_done.all():
                break
            low, high = _bisect_intervals(low[~is_done], high[~is_done])
            parent_error = np.tile(error[~is_done], 2)

        low, coefficients, values = (np.concatenate(column) for column in zip(*accepted, strict=True))
        order = np.argsort(low)
        self.knots = knots = np.r_[low[order], knots[-1]]
        half_widths, values = np.diff(knots) / 2, values[order]
        self.slopes = np.diff(values) / np.diff(NODES) / half_widths[:, None]
        """The secant slopes between the nodes, with one row per interval."""
        self.end_slopes = max(self.slopes[0, 0], 1e-6), min(self.slopes[-1, -1], -1e-6)
        monomials = np.pad(coefficients[order] @ _TO_MONOMIAL, ((1, 1), (0, 0)))
        monomials[[0, -1], 0], monomials[[0, -1], 1] = (values[0, 0], values[-1, -1]), self.end_slopes
        self._monomials = monomials.T[::-1].copy()
        self._centers = np.r_[knots[0], knots[:-1] + half_widths, knots[-1]]
        self._scales = 1 / np.r_[1, half_widths, 1]

    def __call__(self, x: ArrayLike) -> Floats:
        x = np.clip(x, -1e100, 1e100)
        index = self.knots.searchsorted(x)
        local = (x - self._centers[index]) * self._scales[index]
        result = self._monomials[0][index]
        for coefficients in self._monomials[1:]:
            result *= local
            result += coefficients[index]
        return result
