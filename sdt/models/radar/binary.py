"""M-of-N binary integration, whose statistic is the M-th largest of the N pulse powers."""

from functools import lru_cache

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import betainc, i0e

from sdt.arrays import Floats
from sdt.models.quadrature import integrate_log
from sdt.models.radar.clutter import Cell, tabulate_cell
from sdt.models.radar.targets import POWER_SHAPES, build_pulse_sum, draw_amplitudes
from sdt.models.receiver import draw_in_blocks
from sdt.models.square_law import STEADY, SumOfSquares
from sdt.models.tabulated import (
    TabulatedDistribution,
    compute_log_binomial,
    join_knots,
    tabulate_gamma,
    tabulate_order_statistic,
)

MAX_BINARY_PULSE_COUNT = 1000

_GAUSS_NODES, _GAUSS_WEIGHTS = leggauss(24)


def select_order_statistic(values: Floats, rank: int) -> Floats:
    """Return the rank-th smallest value of each row. `values` is reordered in place."""
    values.sort(axis=1)
    return values[:, rank - 1]


def draw_binary_statistic(
    rng: np.random.Generator, size: int, snr: float, pulses: int, required: int, swerling: int
) -> Floats:
    def draw_block(block_size: int) -> Floats:
        if not snr or swerling == 2:
            powers = rng.standard_exponential((block_size, pulses))
            return (1 + snr) * select_order_statistic(powers, pulses - required + 1)
        # The noise is circular, so the echo may be rotated onto the real axis.
        in_phase, quadrature = rng.standard_normal((2, block_size, pulses))
        in_phase += draw_amplitudes(rng, block_size, 2 * snr, pulses, swerling)
        return select_order_statistic(in_phase**2 + quadrature**2, pulses - required + 1) / 2

    return draw_in_blocks(draw_block, size, pulses)


@lru_cache(maxsize=256)
def tabulate_binary_statistic(snr: float, pulses: int, required: int, swerling: int) -> TabulatedDistribution:
    if not snr or pulses == 1 or swerling not in (1, 3):
        pulse = tabulate_cell(Cell(build_pulse_sum(1, swerling), snr))
        return tabulate_order_statistic([(pulse, pulses)], pulses - required + 1)

    # The pulses are independent given the echo's power, which is drawn once per trial.
    shape = POWER_SHAPES[swerling]
    power = tabulate_gamma(shape).multiply(snr / shape)

    def compute_log_density(log_x: Floats) -> Floats:
        log_x = np.minimum(log_x, 200)
        root = np.exp(np.maximum(log_x, -1000) / 2)

        def compute_log_integrand(row: np.ndarray, log_power: Floats) -> Floats:
            amplitude = np.exp(np.minimum(log_power, 200) / 2)
            log_pulse = log_x[row] - (root[row] - amplitude) ** 2 + np.log(i0e(2 * root[row] * amplitude))
            log_tails = _compute_rice_log_tails(*np.broadcast_arrays(root[row], amplitude))
            log_others = compute_log_binomial(pulses - 1, pulses - required, *log_tails)
            return power.compute_log_density(log_power) + np.log(pulses) + log_pulse + log_others

        near_root = 2 * np.log(np.maximum(root[:, None] + np.array([-8, -3, 0, 3, 8]), 1e-2))
        return integrate_log(compute_log_integrand, join_knots(power.knots[::2], near_root))

    return TabulatedDistribution(compute_log_density, float(np.log1p(snr)), 1)


def _compute_rice_log_tails(root: Floats, amplitude: Floats) -> tuple[Floats, Floats]:
    """Return ln Pr(|amplitude + noise| ≤ root) and its complement, by a Gauss rule over the smaller tail."""
    is_upper = root**2 > amplitude**2 + 0.7
    sign = np.where(is_upper, 1.0, -1.0)
    gap = sign * (root - amplitude)
    length = 34 / (np.sqrt(gap**2 + 34) + gap)
    length = np.where(is_upper, length, np.minimum(length, root))
    total = np.zeros(root.shape)
    for node, weight in zip(_GAUSS_NODES, _GAUSS_WEIGHTS, strict=True):
        step = length * ((node + 1) / 2)
        radius = root + sign * step
        total += weight * radius * np.exp(-step * (step + 2 * gap)) * i0e(2 * amplitude * radius)
    smaller = np.log(total) + np.log(length) - gap**2
    larger = np.log1p(-np.exp(smaller))
    return np.where(is_upper, larger, smaller), np.where(is_upper, smaller, larger)


def compute_binary_tails(
    threshold: float, snr: Floats, pulses: int, required: int, swerling: int
) -> tuple[Floats, Floats]:
    """Return the hit and miss rates at one `threshold`, for each value of `snr`."""

    def combine_pulses(pulse: SumOfSquares, energy: Floats) -> tuple[Floats, Floats]:
        hit, miss = pulse.compute_tails_by_energy(threshold, energy)
        return betainc(required, pulses - required + 1, hit), betainc(pulses - required + 1, required, miss)

    if swerling not in (1, 3):
        return combine_pulses(build_pulse_sum(1, swerling), snr)
    # The trapezoid rule in ln(power), on one grid for every SNR.
    shape, step = POWER_SHAPES[swerling], min(0.1, 0.4 / np.sqrt(threshold * pulses))
    log_snr = np.log(snr)
    power = np.exp(np.arange(log_snr.min(initial=0) - 33, log_snr.max(initial=0) + 7, step))
    tails = np.array(combine_pulses(SumOfSquares(1, STEADY), power))
    sums = []
    for block in np.array_split(snr, snr.size * power.size // 2**15 + 1):
        relative_power = np.minimum(power[:, None] * (shape / block), 700)
        weights = relative_power**shape * np.exp(-relative_power)
        sums.append(tails @ weights / weights.sum(axis=0))
    hit, miss = np.hstack(sums)
    return np.minimum(hit, 1), np.minimum(miss, 1)
