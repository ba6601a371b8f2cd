import json

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import ndtr, xlogy
from scipy.stats import mannwhitneyu, norm

from sdt import InputError
from sdt.fits import fit_meta_d_prime

COUNTS = {"noise": [61, 40, 27, 18, 9, 5], "signal": [7, 13, 22, 35, 41, 42]}


def compute_conditional_probabilities(meta_d_prime, criteria):
    """Return P(rating | class, response) with shape (class, response, rating)."""
    edges = np.r_[-np.inf, criteria, np.inf]
    cells = np.array([np.diff(ndtr(edges - mean * meta_d_prime)) for mean in (-0.5, 0.5)]).reshape(2, 2, -1)
    return cells / cells.sum(axis=-1, keepdims=True)


def draw_counts(d_prime, meta_d_prime, c, trial_count, table_count):
    criteria = meta_d_prime * c / d_prime + np.array([-1.2, -0.5, 0, 0.5, 1.2])
    yes_rates = ndtr(np.array([-0.5, 0.5]) * d_prime - c)
    cells = (
        compute_conditional_probabilities(meta_d_prime, criteria) * np.c_[1 - yes_rates, yes_rates][..., None]
    )
    return np.random.default_rng(0).multinomial(trial_count, cells.reshape(2, -1), (table_count, 2))


def test_reference_values():
    fit = fit_meta_d_prime(**COUNTS)
    assert (fit.d_prime, fit.meta_d_prime, fit.m_ratio) == approx((1.47728, 1.292, 1.292 / 1.47728), abs=1e-5)
    assert (fit.finite, fit.reason, fit.degrees_of_freedom) == (True, None, 3)
    correct, incorrect = np.repeat([3, 2, 1], [103, 81, 62]), np.repeat([3, 2, 1], [12, 22, 40])
    assert fit.type_2_auc == approx(mannwhitneyu(correct, incorrect).statistic / (246 * 74))


def test_sparse_tables_agree_with_scipy():
    tables = draw_counts(1.2, 0.9, 0.4, 30, 8)
    fits = fit_meta_d_prime(noise=tables[:, 0], signal=tables[:, 1])
    for table, fit in zip(tables, fits, strict=True):
        counts = table.reshape(2, 2, 3)
        z = norm.ppf(counts[:, 1].sum(axis=-1) / 30)
        assert fit.finite == np.isfinite(z).all()
        if not fit.finite:
            continue

        def compute_loss(x, counts=counts, z=z):
            offsets = np.r_[-np.cumsum(x[1:3])[::-1], 0, np.cumsum(x[3:])]
            criteria = x[0] * z.sum() / -2 / (z[1] - z[0]) + offsets
            return -xlogy(counts, compute_conditional_probabilities(x[0], criteria).clip(1e-300)).sum()

        bounds = [(-4, 4), *[(0, 8)] * 4]
        expected = minimize(compute_loss, [1, *[0.5] * 4], bounds=bounds, method="SLSQP", tol=1e-13)
        assert (fit.meta_d_prime, fit.log_likelihood) == approx((expected.x[0], -expected.fun), abs=1e-3)
        fitted = compute_conditional_probabilities(fit.meta_d_prime, fit.criteria)
        assert xlogy(counts, fitted).sum() == approx(fit.log_likelihood)


@pytest.mark.parametrize(("d_prime", "meta_d_prime", "c"), [(1.5, 1.5, 0), (1.5, 0.9, 0.5), (0.8, 1.2, -0.6)])
def test_intervals_cover_and_g_squared_is_calibrated(d_prime, meta_d_prime, c):
    tables = draw_counts(d_prime, meta_d_prime, c, 500, 2000)
    fits = fit_meta_d_prime(noise=tables[:, 0], signal=tables[:, 1])
    tolerance = 3.5 * np.sqrt(0.05 * 0.95 / 2000)
    for name, truth in {
        "d_prime": d_prime,
        "meta_d_prime": meta_d_prime,
        "m_ratio": meta_d_prime / d_prime,
    }.items():
        low, high = getattr(fits, f"{name}_interval").T
        assert np.mean((low < truth) & (truth < high)) == approx(0.95, abs=tolerance), name
    assert np.mean(fits.p_value < 0.05) == approx(0.05, abs=tolerance)


def test_unused_ratings_change_no_estimate():
    expected = fit_meta_d_prime(**COUNTS)
    fit = fit_meta_d_prime(**{name: np.insert(counts, [0, 2, 3, 6], 0) for name, counts in COUNTS.items()})
    assert (fit.meta_d_prime, fit.p_value) == approx((expected.meta_d_prime, expected.p_value))
    assert fit.criteria == approx(np.r_[-np.inf, expected.criteria[[0, 1, 1, 2, 2, 3, 4]], np.inf])


@pytest.mark.parametrize(
    ("noise", "signal", "reason"),
    [
        ([20, 10, 0, 0], [2, 5, 10, 13], "d′ is infinite"),
        ([10, 10, 5, 5], [5, 15, 3, 7], "d′ is 0"),
        ([0, 25, 5, 0], [0, 5, 25, 0], "do not determine meta-d′"),
        ([25, 0, 5, 0], [0, 5, 0, 25], "do not determine meta-d′"),
        ([15, 10, 5, 0], [0, 5, 10, 15], "do not determine meta-d′"),
    ],
)
def test_undetermined_fits_give_a_reason(noise, signal, reason):
    fit = fit_meta_d_prime(noise=noise, signal=signal)
    assert reason in fit.reason and not fit.finite
    assert np.isnan([fit.meta_d_prime, fit.m_ratio, *fit.meta_d_prime_interval, *fit.criteria]).all()
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["m_ratio_interval"] is None


def test_the_m_ratio_needs_a_significant_d_prime():
    fit = fit_meta_d_prime(noise=[8, 8, 8, 6], signal=[6, 8, 8, 8])
    assert fit.finite and np.isnan(fit.m_ratio) and "M-ratio" in fit.reason


def test_padding_is_a_pseudocount_in_every_cell():
    counts = {"noise": np.array([20, 10, 0, 0]), "signal": np.array([2, 5, 10, 13])}
    scaled = fit_meta_d_prime(**{name: 4 * values + 1 for name, values in counts.items()})
    assert fit_meta_d_prime(**counts, padding=0.25).meta_d_prime == approx(scaled.meta_d_prime, abs=1e-4)


def test_batches_have_any_shape_and_are_read_only():
    tables = draw_counts(1.5, 1, 0, 100, 6).reshape(2, 3, 2, 6)
    fits = fit_meta_d_prime(noise=tables[..., 0, :], signal=tables[..., 1, :])
    single = fit_meta_d_prime(noise=tables[1, 2, 0], signal=tables[1, 2, 1])
    assert fits[1, 2].m_ratio_interval == approx(single.m_ratio_interval)
    assert fits.criteria.shape == (2, 3, 5) and not fits.m_ratio.flags.writeable
    assert fit_meta_d_prime(noise=np.ones((0, 4)), signal=np.ones((0, 4))).m_ratio.shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"noise": [1] * 5, "signal": [1] * 5}, "even number"),
        ({"noise": [3, 1], "signal": [1, 3]}, "at least 4"),
        ({"noise": [0] * 6}, "no noise trials"),
        ({"padding": -1}, "padding must be"),
    ],
)
def test_invalid_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fit_meta_d_prime(**COUNTS | arguments)
