"""The posterior distribution of a threshold, on a grid of Weibull psychometric functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from sdt.analysis.rates import Z_95
from sdt.arrays import Floats
from sdt.designs.level_axis import LevelAxis

DEFAULT_SHAPES = (0.35, 0.5, 0.65, 0.85, 1.1, 1.35, 1.7, 2.2, 3.0, 4.5)
_MIN_FAILURE_RATE = 1e-6
_MIN_LOG_POSTERIOR = -60


@dataclass(frozen=True)
class WeibullGrid:
    """Shapes × thresholds, with a uniform prior. The success rate at a threshold is `target_rate`."""

    axis: LevelAxis
    cell_edges: Floats
    """Ascending levels. Each candidate threshold is the midpoint of one cell."""
    shapes: Sequence[float]
    guess_rate: float
    lapse_rate: float
    target_rate: float

    @property
    def thresholds(self) -> Floats:
        return (self.cell_edges[:-1] + self.cell_edges[1:]) / 2

    @np.errstate(over="ignore")
    def compute_success_rates(self, levels: Floats) -> Floats:
        """Return the rates by level and grid point, strictly between 0 and 1."""
        intensities, thresholds = map(self.axis.convert_to_intensity, (levels, self.thresholds))
        ratios = intensities[:, None, None] / np.maximum(thresholds, 1e-300)
        amplitude = 1 - self.guess_rate - self.lapse_rate
        log_survival = log(1 - (self.target_rate - self.guess_rate) / amplitude)
        rates = self.guess_rate - amplitude * np.expm1(
            log_survival * ratios ** np.array(self.shapes)[:, None]
        )
        return np.minimum(rates, 1 - _MIN_FAILURE_RATE).reshape(len(levels), -1)

    def compute_posterior(self, levels: Floats, failures: Floats, successes: Floats) -> Floats:
        """Return the threshold's posterior by run and cell, from counts by run and level."""
        rates = self.compute_success_rates(levels)
        log_rates = np.vstack([np.log(rates), np.log1p(-rates)])
        counts = np.hstack([successes, failures])
        chunk_size = max(2**17 // rates.shape[1], 1)
        return np.vstack(
            [
                self._compute_marginal(counts[start : start + chunk_size] @ log_rates)
                for start in range(0, len(counts), chunk_size)
            ]
        )

    def compute_intervals(self, marginal: Floats) -> Floats:
        """Return 95% credible intervals, with each cell's probability spread uniformly over the cell."""
        below = marginal.cumsum(axis=1) - marginal
        fractions = [np.clip((tail - below) / marginal, 0, 1) for tail in (0.025, 0.975)]
        limits = self.cell_edges[0] + (np.array(fractions) @ np.diff(self.cell_edges)).T
        # Where an end of the grid is not ruled out, the grid would set that limit instead of the data.
        is_open = marginal[:, [0, -1]] > np.exp(-(Z_95**2) / 2) * marginal.max(axis=1, keepdims=True)
        return np.where(is_open, [-np.inf, np.inf], limits)

    def _compute_marginal(self, log_likelihood: Floats) -> Floats:
        """Normalize the likelihood and sum it over the shapes. It overwrites `log_likelihood`."""
        log_likelihood -= log_likelihood.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(log_likelihood, _MIN_LOG_POSTERIOR, dtype=np.float32))
        marginal = weights.reshape(len(weights), len(self.shapes), -1).sum(axis=1).astype(float)
        return marginal / marginal.sum(axis=1, keepdims=True)
