"""Vectorized inversion of a non-decreasing function."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sdt.arrays import Floats

MonotonicFunction = Callable[[Floats], Floats]

_POWERS = 2.0 ** np.r_[-1000:-40:40, -40:40:2, 40:1001:40]
_INITIAL_GRID = np.r_[-_POWERS[::-1], 0, _POWERS]
_TOLERANCE = 2e-14


def invert_monotonic(
    function: MonotonicFunction,
    levels: ArrayLike,
    low: float = -np.inf,
    high: float = np.inf,
    *,
    integer: bool = False,
    start: Floats = _INITIAL_GRID,
) -> Floats:
    """The largest x from `low` to `high` with function(x) ≤ level: −inf if none has, inf if all have.

    The result is non-decreasing in the level, and lies at the upper end of a constant interval.
    `start` is the initial grid. With `integer`, only integers are evaluated.
    """
    unique_levels, order = np.unique(np.ravel(levels), return_inverse=True)
    # The initial grid reaches 1e±301, where intermediate values may overflow harmlessly.
    with np.errstate(all="ignore"):
        x, y = _build_shared_grid(function, unique_levels, np.clip(start, low, high), integer)
        cell = np.searchsorted(y, unique_levels, side="right")
        roots = np.where(cell == 0, -np.inf, np.inf)
        inside = (cell > 0) & (cell < x.size)
        ends = np.array([cell[inside] - 1, cell[inside]])
        roots[inside] = _refine_roots(function, unique_levels[inside], x[ends], y[ends], integer)
    return np.maximum.accumulate(roots)[order].reshape(np.shape(levels))


def _build_shared_grid(
    function: MonotonicFunction, levels: Floats, new_points: Floats, integer: bool
) -> tuple[Floats, Floats]:
    """Return points and function values, refined near the roots and shared by all `levels`."""
    x = y = np.empty(0)
    for _ in range(4):
        new_points = np.unique(np.floor(new_points) if integer else new_points)
        values = function(new_points)
        is_valid = ~np.isnan(values)
        x, first = np.unique(np.r_[x, new_points[is_valid]], return_index=True)
        y = np.maximum.accumulate(np.r_[y, values[is_valid]][first])
        cells = np.unique(np.searchsorted(y, levels, side="right"))
        cells = cells[(cells > 0) & (cells < x.size)]
        if not 0 < cells.size <= 128:
            break
        new_points = _interpolate_bracket(x[cells - 1, None], x[cells, None], np.arange(1, 16) / 16)
    return x, y


def _interpolate_bracket(low: Floats, high: Floats, fraction: Floats) -> Floats:
    """Interpolate from `low` to `high`: geometrically where their ratio exceeds 8, else linearly."""
    ratio = high / low
    is_wide = np.isfinite(ratio) & (ratio > 0) & ((ratio > 8) | (ratio < 1 / 8))
    return np.where(is_wide, low * ratio**fraction, low + (high - low) * fraction)


def _refine_roots(function: MonotonicFunction, levels: Floats, x: Floats, y: Floats, integer: bool) -> Floats:
    """Secant steps inside each bracket, and bisection where those stall."""
    roots, index = np.empty(levels.size), np.arange(levels.size)
    # The rows are the bracket, then the last two points tried and their residuals.
    state = np.concatenate([x, x, y - levels])
    for step in range(400):
        low, high = state[:2]
        tolerance = np.maximum(_TOLERANCE * np.maximum(-low, high), 1e-305)
        converged = high - low <= (np.maximum(1, tolerance / 64) if integer else 2 * tolerance)
        roots[index] = low
        if converged.all():
            break
        if converged.any():
            state, index, tolerance = state[:, ~converged], index[~converged], tolerance[~converged]
        low, high, previous, current, previous_residual, current_residual = state
        guess = current - current_residual * ((current - previous) / (current_residual - previous_residual))
        usable = (guess >= low - tolerance) & (guess <= high + tolerance) & (step < 6 or step % 2 == 1)
        # Clipping by `tolerance` closes the bracket from the opposite side once the guess has converged.
        guess = np.where(usable, np.clip(guess, low + tolerance, high - tolerance), low / 2 + high / 2)
        if integer:
            guess = np.floor(low / 2 + high / 2)
        residual = function(guess) - levels[index]
        above = residual > 0
        state = np.array(
            [
                np.where(above, low, guess),
                np.where(above, guess, high),
                current,
                guess,
                current_residual,
                residual,
            ]
        )
    return roots
