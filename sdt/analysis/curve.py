"""The geometry of a nondecreasing ROC polygon: heights, partial areas and the convex hull."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.optimize import isotonic_regression

from sdt.arrays import Floats


def interpolate_height(
    x: NDArray[Any], y: NDArray[Any], x_values: ArrayLike, side: Literal["left", "right"]
) -> Floats:
    """Return the height at `x_values`. On a vertical segment, "left" gives the bottom, "right" the top."""
    right_index = np.searchsorted(x, x_values, side=side)
    left_index, right_index = np.maximum(right_index - 1, 0), np.minimum(right_index, len(x) - 1)
    width = x[right_index] - x[left_index]
    fraction = np.divide(x_values - x[left_index], width, out=np.zeros(np.shape(x_values)), where=width > 0)
    return y[left_index] + fraction * (y[right_index] - y[left_index])


def compute_mean_height(x: Floats, y: Floats, low: float, high: float) -> float:
    interior = slice(np.searchsorted(x, low, side="right"), np.searchsorted(x, high, side="left"))
    heights = np.r_[
        interpolate_height(x, y, low, "right"), y[interior], interpolate_height(x, y, high, "left")
    ]
    return float(np.trapezoid(heights, (np.r_[low, x[interior], high] - low) / (high - low)))


def find_upper_hull(x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.intp]:
    """Return the indices of the vertices of the least concave majorant, including both ends."""
    # The proportion of signal trials decreases with the slope, and is finite where the slope is infinite.
    x_steps, y_steps = np.diff(x / x[-1]), np.diff(y / y[-1])
    nonzero_indices = np.flatnonzero(x_steps + y_steps)
    x_steps, y_steps = x_steps[nonzero_indices], y_steps[nonzero_indices]
    blocks = isotonic_regression(
        y_steps / (x_steps + y_steps), weights=x_steps + y_steps, increasing=False
    ).blocks
    return np.r_[0, nonzero_indices[blocks[1:-1]], len(x) - 1]
