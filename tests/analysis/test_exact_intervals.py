"""Exact intervals against tail probabilities that mpmath integrates from the densities."""

import mpmath
import numpy as np
import pytest
from scipy.special import betainc, betaincc

import sdt
from sdt.analysis.rates import compute_binomial_interval, compute_poisson_interval

LEVELS = [0.5, 0.95, 1 - 1e-6, 1 - 1e-12]


def integrate_tail(log_density, limit, step, maximum=mpmath.inf):
    """Integrate from `limit` over 64 steps, which is where the density is negligible."""
    nodes = sorted({min(max(mpmath.mpf(limit) + step * n, 0), maximum) for n in (0, 1, 4, 16, 64)})
    return float(mpmath.quad(lambda x: mpmath.exp(log_density(x)), nodes, method="gauss-legendre"))


@mpmath.workdps(30)
def compute_beta_tail(a, b, limit, direction):
    a, b = mpmath.mpf(a), mpmath.mpf(b)
    log_norm = mpmath.loggamma(a) + mpmath.loggamma(b) - mpmath.loggamma(a + b)
    step = direction * mpmath.sqrt(a * b / (a + b) ** 3)
    return integrate_tail(
        lambda x: (a - 1) * mpmath.log(x) + (b - 1) * mpmath.log1p(-x) - log_norm, limit, step, maximum=1
    )


@mpmath.workdps(30)
def compute_gamma_tail(shape, limit, direction):
    log_norm, step = mpmath.loggamma(shape), direction * mpmath.sqrt(shape)
    return integrate_tail(lambda x: (shape - 1) * mpmath.log(x) - x - log_norm, limit, step)


def test_interval_of_1000_false_alarms_in_a_billion_trials():
    measures = sdt.yes_no(hits=900, misses=100, false_alarms=1000, correct_rejections=10**9)
    assert measures.false_alarm_rate_interval == pytest.approx([0.93897e-6, 1.06395e-6], rel=1e-5)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("count", "total"),
    [(3, 20), (999, 99_999), (1, 10**12), (999, 10**8), (1000, 10**9), (1000, 10**12), (4 * 10**11, 10**12)],
)
def test_binomial_limits_match_mpmath(count, total, level):
    lower, upper = compute_binomial_interval(count, total, level)
    tails = [
        compute_beta_tail(count, total - count + 1, lower, -1),
        compute_beta_tail(count + 1, total - count, upper, 1),
    ]
    np.testing.assert_allclose(tails, (1 - level) / 2, rtol=2e-6)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("total", [10**exponent for exponent in range(1, 13)])
def test_binomial_limits_bracket_the_root_of_betainc(total, level):
    counts = np.r_[1:40, 990:1010, np.geomspace(1, total, 40).round()]
    counts = counts[counts < total]
    counts = np.r_[counts, total - counts]
    lower, upper = compute_binomial_interval(counts, total, level).T
    tail = (1 - level) / 2
    # Near 1, the spacing of floats limits the accuracy.
    offsets = np.array([[-4], [4]])
    lower_tails = betainc(counts, total - counts + 1, np.minimum(lower + offsets * np.spacing(lower), 1))
    upper_tails = betaincc(counts + 1, total - counts, np.minimum(upper - offsets * np.spacing(upper), 1))
    for smaller, larger in (lower_tails, upper_tails):
        assert (smaller <= tail * (1 + 2e-6)).all()
        assert (larger >= tail * (1 - 2e-6)).all()


def test_binomial_interval_broadcasts_and_keeps_its_end_points():
    totals = np.array([[10**4], [10**12]])
    intervals = compute_binomial_interval([0, 1000], totals)
    assert intervals.shape == (2, 2, 2)
    np.testing.assert_allclose(intervals[:, 0], [0, 1] * -np.expm1(np.log(0.025) / totals), rtol=1e-6)
    assert compute_binomial_interval([0, 10**12], [0, 10**12])[:, 1].tolist() == [1, 1]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("count", [1, 1000, 10**5, 10**5 + 1, 10**8, 10**12])
def test_poisson_limits_match_mpmath(count, level):
    lower, upper = compute_poisson_interval(count, level)
    tails = [compute_gamma_tail(count, lower, -1), compute_gamma_tail(count + 1, upper, 1)]
    np.testing.assert_allclose(tails, (1 - level) / 2, rtol=1e-7)
