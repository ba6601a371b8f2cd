import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.optimize import minimize
from scipy.special import xlogy

from sdt import InputError
from sdt.fits import fit_psychometric

LEVELS = np.array([1, 2, 3, 4, 6, 8.0])
DATA = {"levels": LEVELS, "successes": np.array([21, 24, 29, 33, 38, 39]), "trials": 40}
RATES = {"guess_rate": 0.5, "lapse_rate": 0.02}
SCALES = {"normal": 1.7, "logistic": 1.0, "weibull": 0.5}
FUNCTIONS = pytest.mark.parametrize("function", SCALES)


def compute_rates(function, threshold, scale, guess_rate=0.5, lapse_rate=0.02, levels=LEVELS):
    if function == "weibull":
        cdf = stats.weibull_min.cdf(levels, 1 / scale, scale=threshold / np.log(2) ** scale)
    else:
        cdf = (stats.norm if function == "normal" else stats.logistic).cdf(levels, threshold, scale)
    return guess_rate + (1 - guess_rate - lapse_rate) * cdf


def compute_loss(rates, successes=DATA["successes"]):
    return -(xlogy(successes, rates) + xlogy(40 - successes, 1 - rates)).sum()


@pytest.mark.parametrize(
    ("function", "threshold", "log_likelihood"),
    [("normal", 3.26139, -109.36951), ("logistic", 3.24720, -109.34840), ("weibull", 3.18450, -109.30143)],
)
def test_reference_values(function, threshold, log_likelihood):
    fit = fit_psychometric(**DATA, **RATES, function=function)
    assert (fit.threshold, fit.log_likelihood) == approx((threshold, log_likelihood), abs=2e-5)
    assert (fit.reason, fit.degrees_of_freedom, fit.aic) == (None, 4, approx(4 - 2 * log_likelihood))
    assert fit.compute_success_rate(LEVELS) == approx(compute_rates(function, fit.threshold, fit.scale))
    lower, upper = compute_rates(
        function, fit.threshold, fit.scale, levels=fit.threshold + np.r_[-1e-4, 1e-4]
    )
    assert fit.slope == approx((upper - lower) / 2e-4)
    assert compute_rates(function, fit.threshold, fit.scale, levels=fit.compute_threshold(0.9)) == approx(0.9)
    assert np.isnan([fit.compute_threshold(0.99), *fit.compute_threshold_interval(0.4)]).all()


@FUNCTIONS
def test_estimated_rates_and_profile_limits_agree_with_scipy(function):
    successes = np.array([5, 8, 18, 30, 36, 36])
    fit = fit_psychometric(levels=LEVELS, successes=successes, trials=40, function=function)
    start, bounds = [3, SCALES[function], 0.1, 0.1], [(1, 8), (0.05, 5), (1e-7, 0.7), (1e-7, 0.19)]

    def minimize_loss(*constraints):
        return minimize(
            lambda x: compute_loss(compute_rates(function, *x), successes),
            start,
            bounds=bounds,
            constraints=[{"type": "eq", "fun": constraint} for constraint in constraints],
            method="SLSQP",
            tol=1e-10,
        )

    assert [fit.threshold, fit.scale, fit.guess_rate, fit.lapse_rate] == approx(minimize_loss().x, abs=1e-3)
    losses = [minimize_loss(lambda x, limit=limit: x[0] - limit).fun for limit in fit.threshold_interval]
    losses += [
        minimize_loss(lambda x, limit=limit: compute_rates(function, *x, levels=limit) - 0.6).fun
        for limit in fit.compute_threshold_interval(0.6)
    ]
    assert 2 * (np.array(losses) + fit.log_likelihood) == approx(3.8415, abs=0.01)


@FUNCTIONS
@pytest.mark.parametrize("lapse_rate", [0.02, None])
def test_intervals_cover_with_six_levels_of_forty_trials(function, lapse_rate):
    run_count, scale = 400, SCALES[function]
    successes = np.random.default_rng(0).binomial(40, compute_rates(function, 3.3, scale), (run_count, 6))
    fits = fit_psychometric(
        levels=LEVELS,
        successes=successes,
        trials=40,
        function=function,
        guess_rate=0.5,
        lapse_rate=lapse_rate,
    )
    slope = np.diff(compute_rates(function, 3.3, scale, levels=np.array([3.2999, 3.3001])))[0] / 2e-4
    tolerance = 3.5 * np.sqrt(0.05 * 0.95 / run_count)
    for (low, high), truth in ((fits.threshold_interval.T, 3.3), (fits.slope_interval[fits.finite].T, slope)):
        assert np.mean((low < truth) & (truth < high)) == approx(0.95, abs=tolerance)
    assert np.mean(fits.p_value < 0.05) == approx(0.05, abs=tolerance)


@pytest.mark.parametrize(("offset", "factor"), [(0, 1e-9), (-1e6, 1e3)])
def test_units_order_and_empty_levels_do_not_change_the_fit(offset, factor):
    expected = fit_psychometric(**DATA, **RATES)
    levels = offset + factor * np.r_[LEVELS[::-1], 1e4]
    fit = fit_psychometric(
        levels=levels, successes=[39, 38, 33, 29, 24, 21, 0], trials=[40] * 6 + [0], **RATES
    )
    assert (fit.threshold_interval - offset) / factor == approx(expected.threshold_interval, abs=1e-3)
    assert fit.p_value == approx(expected.p_value)


def test_single_trials_give_the_fit_of_their_counts():
    successes = (np.arange(40) < DATA["successes"][:, None]).ravel()
    fit = fit_psychometric(levels=np.repeat(LEVELS, 40), successes=successes, trials=1, **RATES)
    assert (fit.threshold, fit.log_likelihood) == approx((3.26139, -109.36951), abs=2e-5)


def test_a_weibull_level_of_zero_measures_the_guess_rate():
    data = {"levels": np.r_[0, LEVELS], "successes": np.r_[17, DATA["successes"]], "trials": 40}
    assert fit_psychometric(**data, **RATES, function="weibull").threshold == approx(3.18450, abs=2e-5)
    fit = fit_psychometric(**data, function="weibull", lapse_rate=0.02)
    assert 17 / 40 < fit.guess_rate < 0.5 and fit.compute_success_rate(0) == fit.guess_rate


@FUNCTIONS
@pytest.mark.parametrize("successes", [[40] * 6, [20] * 6, [0] * 6, [30] * 6, [39, 38, 33, 29, 24, 21]])
def test_data_that_do_not_increase_have_no_threshold(function, successes):
    fit = fit_psychometric(**DATA | {"successes": successes}, **RATES, function=function)
    assert not fit.finite and "do not bracket" in fit.reason
    document = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert document["threshold"] is None and document["threshold_interval"] is None


@FUNCTIONS
def test_steps_extrapolation_and_bounds_give_a_reason(function):
    def fit_successes(successes, **rates):
        return fit_psychometric(**DATA | {"successes": successes}, **RATES | rates, function=function)

    step = fit_successes([20, 20, 20, 40, 40, 40])
    assert np.isnan(step.threshold) and "step" in step.reason
    assert step.threshold_interval == approx([3, 4], abs=0.02)
    extrapolated = fit_successes([20, 20, 21, 21, 23, 27])
    assert extrapolated.threshold > 8 and "extrapolated" in extrapolated.reason
    at_bound = fit_successes([21, 24, 29, 35, 40, 40], lapse_rate=None)
    assert at_bound.lapse_rate == 0 and "bound" in at_bound.reason
    assert (
        "fewer distinct levels"
        in fit_psychometric(levels=[2, 2], successes=[7, 8], trials=10, **RATES).reason
    )


def test_batches_have_any_shape_and_their_own_levels():
    levels = LEVELS * np.arange(1, 7).reshape(2, 3, 1)
    fits = fit_psychometric(**DATA | {"levels": levels}, **RATES)
    assert fits.threshold.ravel() == approx(3.26139 * np.arange(1, 7), abs=2e-4)
    assert fits[1, 2].threshold_interval == approx(fits.threshold_interval[1, 2])
    assert fits.compute_success_rate([1, 2, 3, 4]).shape == (2, 3, 4)
    assert not fits.threshold_interval.flags.writeable and not fits.log_likelihood.flags.writeable
    assert fit_psychometric(**DATA | {"successes": np.ones((0, 6))}).threshold_interval.shape == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"function": "probit"}, "normal, logistic, weibull"),
        ({"successes": [41] * 6}, "41 of 40"),
        ({"successes": [0.5] * 6}, "whole number"),
        ({"successes": [1, 2]}, "one value a level"),
        ({"levels": [1, 2, 3, 4, 5, np.nan]}, "levels must be"),
        ({"levels": -LEVELS, "function": "weibull"}, "levels of a weibull"),
        ({"guess_rate": 0.6, "lapse_rate": 0.4}, "sum to less than 1"),
        ({"lapse_rate": 2}, "lapse_rate must be"),
        ({"successes": [0] * 6, "trials": 0}, "trials must be above 0"),
        ({"levels": range(1001), "successes": [1] * 1001}, "at most 1,000"),
    ],
)
def test_invalid_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fit_psychometric(**DATA | arguments)
