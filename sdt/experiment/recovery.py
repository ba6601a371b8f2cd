"""A measure's bias, error and coverage over many runs, each with its Monte Carlo standard error."""

from math import sqrt

import numpy as np

from sdt.arrays import Floats
from sdt.designs.plan import Estimates, Row


def estimate_fraction(count: int, run_count: int) -> Row:
    fraction = count / run_count if run_count else np.nan
    return {"share": fraction, "standard_error": sqrt(fraction * (1 - fraction) / max(run_count, 1))}


@np.errstate(all="ignore")
def summarize_recovery(estimates: Estimates, theory: float | None) -> Row:
    """Summarize the runs that gave a finite estimate, which `estimates` counts."""
    values = estimates.values
    is_finite = np.isfinite(values)
    truth = np.nan if theory is None else theory
    mean, mean_error = _estimate_mean(values[is_finite])
    square, square_error = _estimate_mean(np.square(values[is_finite] - truth))
    coverage = estimate_fraction(0, 0)
    if estimates.intervals is not None and np.isfinite(truth):
        low, high = estimates.intervals[is_finite].T
        coverage = estimate_fraction(int(((low <= truth) & (truth <= high)).sum()), int((low <= high).sum()))
    return {
        "theory": theory,
        "estimates": int(is_finite.sum()),
        "mean": mean,
        "sd": mean_error * np.sqrt(is_finite.sum()),
        "bias": mean - truth,
        "bias_standard_error": mean_error,
        "rmse": np.sqrt(square),
        "rmse_standard_error": square_error / (2 * np.sqrt(square)),
        "coverage": coverage["share"],
        "coverage_standard_error": coverage["standard_error"],
    }


def _estimate_mean(values: Floats) -> tuple[float, float]:
    mean = values.sum() / len(values)
    return mean, np.sqrt(np.square(values - mean).sum() / (len(values) * (len(values) - 1)))
