"""Detectors that add up squared samples: radar, envelope and energy.

Under noise the sum is Gamma(shape). A signal raises that shape by a random count K whose mean is the
signal's energy. K is Poisson for a steady signal, and negative binomial for gamma-distributed energy.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincc, gammainccinv, gammaincinv, gammaln, log_expit

from sdt.arrays import Floats, reject_masked_values
from sdt.models.base import Rates
from sdt.models.delegating import DelegatingModel
from sdt.models.roots import invert_monotonic
from sdt.models.special import (
    compute_finite_log,
    compute_gamma_tail,
    compute_gamma_tails,
    compute_log_hyp0f1,
    compute_log_hyp1f1,
    compute_log_poisson,
    sum_power_series,
)

STEADY = np.inf

_POISSON_TAIL_SDS = 14.5
"""Standard deviations of a Poisson count beyond which less than 1e-45 lies."""


@dataclass(frozen=True)
class SumOfSquares:
    """The sum's distribution. `energy_shape` is the gamma shape of the signal's energy, or STEADY."""

    shape: float
    energy_shape: float

    def draw(self, rng: np.random.Generator, size: int, energy: Floats | float) -> Floats:
        has_signal = np.any(energy)
        if not has_signal or self.energy_shape == self.shape:
            total = _draw_gamma(rng, self.shape, size)
            if has_signal:
                total *= 1 + energy / self.shape
            return total
        # Rotate the signal onto one axis. All other axes then contain only noise.
        if self.energy_shape == 1:
            total, signal_shape = (1 + energy) * rng.standard_exponential(size), 1.0
        else:
            total, signal_shape = rng.standard_normal(size), 0.5
            total += np.sqrt(2 * energy * draw_fluctuation(rng, self.energy_shape, size))
            total *= total
            total /= 2
        if self.shape > signal_shape:
            total += _draw_gamma(rng, self.shape - signal_shape, size)
        return total

    def log_likelihood_ratio(self, total: Floats, energy: float) -> Floats:
        r, finite = self.energy_shape, np.clip(total, 0, 1e280)
        if r == STEADY:
            log_ratio = compute_log_hyp0f1(self.shape, np.asarray(energy * finite)) - energy
        else:
            z = np.asarray(energy / (energy + r) * finite)
            log_ratio = compute_log_hyp1f1(r, self.shape, z) - r * np.log1p(energy / r)
        return np.where(total == np.inf, np.inf, log_ratio)

    def compute_log_density(self, log_total: Floats, log_relative_energy: Floats) -> Floats:
        """Return the log density of ln(total), for a signal of energy total·exp(log_relative_energy).

        Unlike the noise density times Λ, it does not cancel for a strong signal.
        """
        r, log_energy = self.energy_shape, log_total + log_relative_energy
        excess, log_total = np.maximum(log_total - 45, 0), np.minimum(log_total, 45)
        if r == STEADY:
            log_energy = np.minimum(log_energy, 300)
            gap = np.exp(np.maximum(log_total, log_energy)) * np.expm1(-np.abs(log_relative_energy) / 2) ** 2
            log_factor = compute_log_hyp0f1(self.shape, np.exp(log_total + log_energy), scaled=True) - gap
        else:
            log_odds = log_energy - np.log(r)
            z, log_complement = np.exp(log_total + log_expit(log_odds)), log_expit(-log_odds)
            log_factor = compute_log_hyp1f1(r, self.shape, z, scaled=True)
            log_factor += r * log_complement - np.exp(log_total + log_complement)
        return self.shape * log_total - gammaln(self.shape) + log_factor - excess

    def compute_tails_by_threshold(self, threshold: Floats, energy: float) -> tuple[Floats, Floats]:
        """Hit and miss rates: miss = Σⱼ Poisson(shape + j; threshold)·Pr(K ≤ j)."""
        if self.energy_shape == self.shape:
            return compute_gamma_tails(self.shape, threshold / (1 + energy / self.shape))
        flat = np.clip(threshold, 0, 1e20).ravel()
        tails = np.empty((2, flat.size))
        is_near = flat < self.shape + 40 * np.sqrt(self.shape) + 800
        if is_near.any():
            tails[:, is_near] = self._compute_near_tails(flat[is_near], energy)
        for index in np.flatnonzero(~is_near):
            tails[:, index] = self._compute_far_tails(flat[index], energy)
        return _complement_smaller_rate(*tails.reshape(2, *np.shape(threshold)))

    def compute_tails_by_energy(self, threshold: float, energy: Floats) -> tuple[Floats, Floats]:
        """Hit and miss rates at one threshold: miss = Σₖ Pr(K = k)·P(shape + k, threshold)."""
        if self.energy_shape == self.shape:
            return compute_gamma_tails(self.shape, threshold / (1 + energy / self.shape))
        k = self.build_count_grid(threshold)
        return self.average_over_counts(np.array(compute_gamma_tails(self.shape + k, threshold)), energy)

    def average_over_counts(self, tails: Floats, energy: Floats) -> tuple[Floats, Floats]:
        """Average the hit and miss rates given K = 0, 1, …, the rows of `tails`. Larger K always hits."""
        k = np.arange(tails.shape[1], dtype=float)
        log_coefficients, log_x, log_first = self._compute_count_series(k, energy)
        hit, miss = sum_power_series(log_coefficients, tails, log_x, log_first)
        is_weak = miss > 0.5
        hit[is_weak] += self._compute_count_tail(k[-1], energy[is_weak], upper=True)
        return _complement_smaller_rate(np.where(is_weak, hit, 1), miss)

    def build_count_grid(self, threshold: float) -> Floats:
        return np.arange(max(threshold - self.shape, 0) + _POISSON_TAIL_SDS * np.sqrt(threshold) + 60)

    def _compute_count_series(self, k: Floats, energy: Floats) -> tuple[Floats, Floats, Floats]:
        """The logs of cₖ, x and Pr(K = 0), where Pr(K = k) = Pr(K = 0)·cₖ·xᵏ."""
        r = self.energy_shape
        if r == STEADY:
            return -gammaln(k + 1), np.log(np.minimum(energy, 1e19)), -energy
        steps = np.log((r + k[:-1]) / (k[:-1] + 1))
        return np.r_[0, np.cumsum(steps)], -np.log1p(r / energy), -r * np.log1p(energy / r)

    def _compute_count_tail(self, k: ArrayLike, energy: ArrayLike, *, upper: bool) -> Floats:
        """Pr(K > k), or else Pr(K ≤ k)."""
        r, k = self.energy_shape, np.add(k, 1)
        if r == STEADY:
            return compute_gamma_tail(k, energy, upper=not upper)
        if upper and np.asarray(energy).max(initial=0) < 1e3 * r:
            return betainc(k, r, energy / np.add(energy, r))
        return (betaincc if upper else betainc)(r, k, r / np.add(energy, r))

    def _compute_near_tails(self, threshold: Floats, energy: float) -> Floats:
        k = self.build_count_grid(threshold.max())
        log_coefficients, log_x, log_first = self._compute_count_series(k, np.asarray(energy))
        mass = np.exp(log_first + log_coefficients + k * log_x)
        above = np.cumsum(np.r_[self._compute_count_tail(k[-1], energy, upper=True), mass[:0:-1]])[::-1]
        tails = sum_power_series(
            -np.cumsum(np.log1p(k / self.shape)),
            np.array([above, np.cumsum(mass)]),
            compute_finite_log(threshold / self.shape),
            compute_log_poisson(self.shape, threshold),
        )
        tails[0] += compute_gamma_tail(self.shape, threshold, upper=True)
        return tails

    def _compute_far_tails(self, threshold: float, energy: float) -> tuple[float, float]:
        """Beyond the noise distribution the terms vary slowly, so a strided sum is accurate."""
        half_width = _POISSON_TAIL_SDS * np.sqrt(threshold)
        min_count = np.floor(threshold - self.shape - half_width)
        k = min_count + np.arange(0, 2 * half_width + 100, np.floor(np.sqrt(min_count) / 2))
        weights = np.exp(compute_log_poisson(self.shape + k, threshold))
        upper = bool(threshold > self.shape + energy)
        tail = weights @ self._compute_count_tail(k, energy, upper=upper) / weights.sum()
        return (tail, 1 - tail) if upper else (1 - tail, tail)


def _complement_smaller_rate(hit: Floats, miss: Floats) -> tuple[Floats, Floats]:
    """Keep the smaller rate, which has full relative precision, and return the other as its complement."""
    return np.where(hit < miss, hit, 1 - miss), np.where(hit < miss, 1 - hit, miss)


def draw_fluctuation(
    rng: np.random.Generator, energy_shape: float, size: int | tuple[int, int]
) -> Floats | float:
    """Draw signal energies, normalized to mean 1."""
    return 1.0 if energy_shape == STEADY else _draw_gamma(rng, energy_shape, size) / energy_shape


def _draw_gamma(rng: np.random.Generator, shape: float, size: int | tuple[int, int]) -> Floats:
    if shape == 0.5:
        return np.square(rng.standard_normal(size)) / 2
    return rng.standard_exponential(size) if shape == 1 else rng.standard_gamma(shape, size)


@dataclass(frozen=True)
class SquareLawTheory:
    """The theory of evidence that is `scale` times such a sum, whose mean a signal raises by `energy`."""

    distribution: SumOfSquares
    energy: float
    scale: float = 1.0
    has_monotonic_ratio = True

    def log_noise_density(self, evidence: ArrayLike) -> Floats:
        reject_masked_values("evidence", evidence)
        total = np.divide(evidence, self.scale)
        log_density = compute_log_poisson(self.distribution.shape - 1, total) - np.log(self.scale)
        return np.where(total < 0, -np.inf, log_density)

    def log_likelihood_ratio(self, evidence: ArrayLike) -> Floats:
        reject_masked_values("evidence", evidence)
        return self.distribution.log_likelihood_ratio(np.divide(evidence, self.scale), self.energy)

    def threshold(self, log_beta: Floats) -> Floats:
        shape = self.distribution.shape
        if self.distribution.energy_shape != shape:
            return invert_monotonic(self.log_likelihood_ratio, log_beta, 0)
        snr = self.energy / shape
        with np.errstate(over="ignore"):
            threshold = (log_beta + shape * np.log1p(snr)) * (1 + 1 / snr) * self.scale
        return np.where(threshold < 0, -np.inf, threshold)

    def rates(self, threshold: Floats) -> Rates:
        total = threshold / self.scale
        false_alarm = compute_gamma_tail(self.distribution.shape, total, upper=True)
        return false_alarm, *self.distribution.compute_tails_by_threshold(total, self.energy)

    def noise_quantile(self, tail: Floats, *, upper: bool) -> Floats:
        return self.scale * (gammainccinv if upper else gammaincinv)(self.distribution.shape, tail)


class SquareLaw(DelegatingModel):
    """A model whose evidence is always such a sum, times `_evidence_scale`."""

    @property
    @abstractmethod
    def _distribution(self) -> SumOfSquares: ...

    @property
    @abstractmethod
    def _energy(self) -> float:
        """The mean of K: how much the signal adds to the mean of the sum."""

    @property
    def _evidence_scale(self) -> float:
        return 1.0

    @property
    def _theory(self) -> SquareLawTheory:
        return SquareLawTheory(self._distribution, self._energy, self._evidence_scale)

    def _draw_output(self, rng: np.random.Generator, size: int, *, signal: bool) -> Floats:
        total = self._distribution.draw(rng, size, self._energy * signal)
        if self._evidence_scale != 1:
            total *= self._evidence_scale
        return total
