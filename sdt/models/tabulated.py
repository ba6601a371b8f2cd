"""Distributions of positive variables with no closed form, and their sums, ratios and order statistics.

A variable X is represented by the log density of ln X, wherever that density exceeds about 1e-310.
Every argument named `log_x` is a value of ln X.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from scipy.special import gammaln, log_expit

from sdt.arrays import Floats, reject_masked_values
from sdt.errors import InputError
from sdt.models.base import Rates
from sdt.models.quadrature import UNDERFLOW_LOG_DENSITY, LogFunction, LogInterpolant, integrate_log
from sdt.models.roots import invert_monotonic
from sdt.models.special import compute_log_poisson

_GAUSS_NODES, _GAUSS_WEIGHTS = leggauss(8)
_MIN_LOG_DENSITY = UNDERFLOW_LOG_DENSITY - 15
_OFFSETS = 3.0 ** np.arange(18)
_SYMMETRIC_OFFSETS = np.r_[-_OFFSETS[5::-1], 0, _OFFSETS[:6]]


class TabulatedDistribution:
    """The distribution of ln X. `center` and `scale` are rough values of its mode and its width."""

    def __init__(self, log_density: LogFunction, center: float, scale: float) -> None:
        with np.errstate(all="ignore"):
            self._mode, self.scale = _locate_mode(log_density, center, scale)
            knots = _build_initial_knots(log_density, self._mode, self.scale)
            self._interpolant = interpolant = LogInterpolant(log_density, knots)
        self._shift = 0.0

        # The log density changes by at most 4 across a cell, so one Gauss rule integrates it.
        knots = interpolant.knots
        cell_counts = np.clip(np.abs(interpolant.slopes).max(axis=1) * np.diff(knots) // 4 + 1, 4, 2000)
        offsets = np.r_[0, np.cumsum(cell_counts)]
        self._edges = edges = np.interp(np.arange(offsets[-1] + 1), offsets, knots)
        log_masses = self._integrate_cells(edges[:-1], edges[1:])
        first, last = interpolant(edges[[0, -1]]) - np.log(np.abs(interpolant.end_slopes))
        log_lower = np.logaddexp.accumulate(np.r_[first, log_masses])
        log_upper = np.logaddexp.accumulate(np.r_[last, log_masses[::-1]])[::-1]
        self._log_total = float(log_lower[-1])
        if not abs(self._log_total) < 1e-6:
            raise InputError(
                "quadrature cannot resolve the distribution at these parameter values: "
                f"its total probability is {np.exp(min(self._log_total, 700)):.9g}"
            )
        self._log_tails = log_lower, log_upper

    @property
    def mode(self) -> float:
        return self._mode + self._shift

    @property
    def knots(self) -> Floats:
        """Values of ln X between which the log density is one polynomial."""
        return self._interpolant.knots + self._shift

    @property
    def edges(self) -> Floats:
        """A finer grid, on which the log density changes by at most 4 per step."""
        return self._edges + self._shift

    def multiply(self, factor: float) -> Self:
        """Return the distribution of `factor` × X."""
        scaled = copy(self)
        scaled._shift += float(np.log(factor))
        return scaled

    def compute_log_density(self, log_x: ArrayLike) -> Floats:
        return self._interpolant(np.asarray(log_x) - self._shift) - self._log_total

    def compute_log_tails(self, log_x: ArrayLike) -> tuple[Floats, Floats]:
        """Return ln Pr(X ≤ x) and ln Pr(X > x), each to full relative precision."""
        x, edges = np.ravel(log_x) - self._shift, self._edges
        log_lower, log_upper = self._log_tails
        inside = np.clip(x, edges[0], edges[-1])
        cell = np.minimum(edges.searchsorted(inside, side="right"), edges.size - 1) - 1
        is_upper = log_upper[cell + 1] < log_lower[cell]
        log_partial = self._integrate_cells(inside, edges[cell + is_upper])
        log_remainder: Floats = np.where(is_upper, log_upper[cell + 1], log_lower[cell])
        smaller = np.logaddexp(log_partial, log_remainder)
        smaller += np.clip(x - inside, -1e100, 1e100) * np.take(self._interpolant.end_slopes, is_upper)
        smaller = np.minimum(smaller - self._log_total, -1e-300)
        larger = np.where(
            smaller < -0.7, np.log1p(-np.exp(np.minimum(smaller, -0.7))), np.log(-np.expm1(smaller))
        )
        lower, upper = np.where(is_upper, larger, smaller), np.where(is_upper, smaller, larger)
        return lower.reshape(np.shape(log_x)), upper.reshape(np.shape(log_x))

    def compute_quantile(self, tail: ArrayLike, *, upper: bool) -> Floats:
        """Return the ln x that has probability `tail` above it if `upper`, else below it."""
        tail = np.asarray(tail, dtype=float)
        is_upper, smaller = (tail < 0.5) == upper, np.minimum(tail, 1 - tail)
        target, edges = np.log(np.maximum(smaller, 5e-324)), self.edges
        log_lower, log_upper = self._log_tails
        log_x = np.where(is_upper, np.interp(-target, -log_upper, edges), np.interp(target, log_lower, edges))
        sign = np.where(is_upper, 1, -1)
        for _ in range(12):
            log_tail = np.where(is_upper, *self.compute_log_tails(log_x)[::-1])
            residual = log_tail - target
            log_x = log_x + sign * residual * np.exp(log_tail - self.compute_log_density(log_x))
            # Newton's method converges quadratically, so the last step leaves about 1e-14.
            if (np.abs(residual) < 1e-7).all():
                break
        return np.where(smaller > 0, log_x, sign * np.inf)

    def _integrate_cells(self, start: Floats, end: Floats) -> Floats:
        half_width = (end - start) / 2
        values = self._interpolant((start + half_width)[:, None] + half_width[:, None] * _GAUSS_NODES)
        peak = values.max(axis=1, initial=-np.inf)
        with np.errstate(divide="ignore"):
            return peak + np.log(np.exp(values - peak[:, None]) @ _GAUSS_WEIGHTS * np.abs(half_width))


def _locate_mode(log_density: LogFunction, center: float, scale: float) -> tuple[float, float]:
    """Return a point near the maximum of `log_density`, and a distance over which it falls by under 4."""
    grid = center + scale * _SYMMETRIC_OFFSETS
    for _ in range(20):
        values = log_density(grid)
        index = int(np.clip(np.argmax(values), 1, grid.size - 2))
        if np.ptp(values[index - 1 : index + 2]) < 4:
            break
        grid = np.linspace(grid[index - 1], grid[index + 1], 13)
    return float(grid[index]), float(grid[index + 1] - grid[index - 1]) / 2


def _build_initial_knots(log_density: LogFunction, mode: float, scale: float) -> Floats:
    """Return geometrically spaced knots, out to where `log_density` falls to `_MIN_LOG_DENSITY`."""
    sides = np.array([[-1.0], [1.0]])
    distances = np.tile(np.r_[0, np.geomspace(min(scale, 1), 1e6, 15)], (2, 1))
    for _ in range(12):
        values = log_density((mode + sides * distances).ravel()).reshape(distances.shape)
        is_inside = values[:, :-1] > _MIN_LOG_DENSITY
        last = is_inside.shape[1] - 1 - np.argmax(is_inside[:, ::-1], axis=1)
        inner, outer = distances[[0, 1], last], distances[[0, 1], last + 1]
        if (values[[0, 1], last] < _MIN_LOG_DENSITY + 20).all():
            break
        distances = np.linspace(inner, outer, 13, axis=1)
    offsets = 3 * scale * _OFFSETS
    left, right = (np.r_[offsets[offsets < end / 1.5], end] for end in inner)
    return mode + np.r_[-left[::-1], 0, right]


def compute_gamma_log_density(shape: Floats | float, log_x: Floats) -> Floats:
    """Return the log density of ln X for X ~ Gamma(shape), without cancellation at a large shape."""
    offset = np.minimum(log_x - np.log(shape), 600)
    return np.log(shape) + compute_log_poisson(shape, shape) - shape * (np.expm1(offset) - offset)


@lru_cache(maxsize=256)
def tabulate_gamma(shape: float) -> TabulatedDistribution:
    return TabulatedDistribution(
        lambda log_x: compute_gamma_log_density(shape, log_x), np.log(shape), min(shape**-0.5, 1)
    )


def tabulate_normal(mean: float, sd: float) -> TabulatedDistribution:
    """Return the distribution of a log-normal X, for which ln X has this `mean` and `sd`."""
    log_norm = np.log(sd * np.sqrt(2 * np.pi))
    return TabulatedDistribution(lambda log_x: -(((log_x - mean) / sd) ** 2) / 2 - log_norm, mean, sd)


def tabulate_product(
    first: TabulatedDistribution, second: TabulatedDistribution, exponent: int = 1
) -> TabulatedDistribution:
    """Return the distribution of first × second^exponent, for independent variables and exponent ±1."""

    def compute_log_density(log_x: Floats) -> Floats:
        return integrate_log(
            lambda row, y: (
                first.compute_log_density(log_x[row] - exponent * y) + second.compute_log_density(y)
            ),
            join_knots(second.knots, exponent * (log_x[:, None] - first.knots)),
        )

    center = first.mode + exponent * second.mode
    return TabulatedDistribution(compute_log_density, center, float(np.hypot(first.scale, second.scale)))


def tabulate_sum(first: TabulatedDistribution, second: TabulatedDistribution) -> TabulatedDistribution:
    """Return the distribution of the sum of two independent variables."""

    def convert_to_logit(log_fraction: Floats) -> Floats:
        return np.where(log_fraction < 0, log_fraction - np.log(-np.expm1(log_fraction)), 0)

    # The variable of integration is the logit of first / (first + second).
    def compute_log_density(log_x: Floats) -> Floats:
        def compute_log_integrand(row: np.ndarray, logit: Floats) -> Floats:
            log_first = log_x[row] + log_expit(logit)
            return first.compute_log_density(log_first) + second.compute_log_density(log_first - logit)

        knots = join_knots(
            np.array([-400.0, -40, -4, 0, 4, 40, 400]),
            convert_to_logit(first.knots - log_x[:, None]),
            -convert_to_logit(second.knots - log_x[:, None]),
        )
        return integrate_log(compute_log_integrand, knots)

    center = float(np.logaddexp(first.mode, second.mode))
    return TabulatedDistribution(compute_log_density, center, max(first.scale, second.scale))


def tabulate_repeated_sum(term: TabulatedDistribution, count: int) -> TabulatedDistribution:
    """Return the distribution of the sum of `count` independent copies of `term`."""
    if count == 1:
        return term
    half = tabulate_repeated_sum(term, count // 2)
    doubled = tabulate_sum(half, half)
    return tabulate_sum(doubled, term) if count % 2 else doubled


def tabulate_order_statistic(
    groups: list[tuple[TabulatedDistribution, int]], rank: int
) -> TabulatedDistribution:
    """Return the distribution of the rank-th smallest variable of one or two (distribution, count) groups."""
    if len(groups) == 1:
        groups = [*groups, (groups[0][0], 0)]

    def compute_log_density(log_x: Floats) -> Floats:
        tails = [distribution.compute_log_tails(log_x[:, None]) for distribution, _ in groups]
        total = np.full(log_x.shape, -np.inf)
        for index, (distribution, count) in enumerate(groups):
            # One variable of this group equals x, and rank − 1 of all the others lie below it.
            other_count = groups[1 - index][1]
            other_below = np.arange(max(rank - count, 0), min(rank - 1, other_count) + 1)
            if other_below.size:
                terms = compute_log_binomial(count - 1, rank - 1 - other_below, *tails[index])
                terms += compute_log_binomial(other_count, other_below, *tails[1 - index])
                log_density = np.log(count) + distribution.compute_log_density(log_x)
                total = np.logaddexp(total, log_density + np.logaddexp.reduce(terms, axis=1))
        return total

    grid = np.unique(np.concatenate([distribution.knots for distribution, _ in groups]))
    center = float(grid[np.argmax(compute_log_density(grid))])
    return TabulatedDistribution(compute_log_density, center, max(each.scale for each, _ in groups))


def compute_log_binomial(
    count: int, successes: np.ndarray | int, log_success: Floats, log_failure: Floats
) -> Floats:
    failures = count - successes
    log_ways = gammaln(count + 1) - gammaln(successes + 1) - gammaln(failures + 1)
    return log_ways + successes * log_success + failures * log_failure


def join_knots(shared: Floats, *by_row: Floats) -> Floats:
    """Return a row of knots for each integral: the `shared` ones, and that row of each other array."""
    return np.hstack([np.broadcast_to(shared, (len(by_row[0]), shared.size)), *by_row])


def compute_rates(noise: TabulatedDistribution, signal: TabulatedDistribution, log_x: Floats) -> Rates:
    log_miss, log_hit = signal.compute_log_tails(log_x)
    return np.exp(noise.compute_log_tails(log_x)[1]), np.exp(log_hit), np.exp(log_miss)


def _convert_to_log(evidence: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(evidence, 0))


@dataclass(frozen=True)
class TabulatedTheory:
    """The theory of positive evidence. `tabulate` maps a linear SNR to its distribution, on first use."""

    tabulate: Callable[[float], TabulatedDistribution]
    snr: float

    @cached_property
    def noise(self) -> TabulatedDistribution:
        return self.tabulate(0)

    @cached_property
    def signal(self) -> TabulatedDistribution:
        return self.tabulate(self.snr)

    @cached_property
    def has_monotonic_ratio(self) -> bool:
        log_x = np.union1d(self.noise.edges, self.signal.edges)
        noise, signal = self.noise.compute_log_density(log_x), self.signal.compute_log_density(log_x)
        log_ratio = (signal - noise)[np.minimum(noise, signal) > UNDERFLOW_LOG_DENSITY + 25]
        return bool((np.maximum.accumulate(log_ratio) - log_ratio < 1e-6).all())

    def log_noise_density(self, evidence: ArrayLike) -> Floats:
        reject_masked_values("evidence", evidence)
        log_x = np.log(np.clip(evidence, 1e-300, 1e308))
        return np.where(np.asarray(evidence) < 0, -np.inf, self.noise.compute_log_density(log_x) - log_x)

    def log_likelihood_ratio(self, evidence: ArrayLike) -> Floats:
        reject_masked_values("evidence", evidence)
        return self._compute_log_ratio(_convert_to_log(evidence))

    def threshold(self, log_beta: Floats) -> Floats:
        grid = np.union1d(self.noise.knots, self.signal.knots)
        log_x = invert_monotonic(self._compute_log_ratio, log_beta, start=grid)
        with np.errstate(over="ignore"):
            return np.where(log_x == -np.inf, -np.inf, np.exp(log_x))

    def rates(self, threshold: Floats) -> Rates:
        return compute_rates(self.noise, self.signal, _convert_to_log(threshold))

    def noise_quantile(self, tail: Floats, *, upper: bool) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self.noise.compute_quantile(tail, upper=upper))

    def _compute_log_ratio(self, log_x: Floats) -> Floats:
        knots = np.r_[self.noise.knots, self.signal.knots]
        log_x = np.clip(log_x, knots.min(), knots.max())
        return self.signal.compute_log_density(log_x) - self.noise.compute_log_density(log_x)
