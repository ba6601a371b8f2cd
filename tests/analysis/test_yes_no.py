"""Yes/no tables and forced choices."""

import json

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy.stats import binom, binomtest, norm

import sdt

CORRECTIONS = ["when_needed", "log_linear", "half_trial", "none"]


def measure_table(hits, misses, false_alarms, rejections, **options):
    return sdt.yes_no(
        hits=hits, misses=misses, false_alarms=false_alarms, correct_rejections=rejections, **options
    )


def compute_a_prime(hit, false_alarm):
    return 0.5 + (hit - false_alarm) * (1 + hit - false_alarm) / (4 * hit * (1 - false_alarm))


@pytest.mark.parametrize(
    ("options", "d_prime", "name"),
    [
        ({}, 3.3620438565417565, "log_linear"),
        ({"correction": "log_linear"}, 3.3620438565417565, "log_linear"),
        ({"correction": "half_trial"}, 3.2657849404747914, "half_trial"),
        ({"correction": "none"}, np.inf, "none"),
    ],
)
def test_rates_of_0_and_1(options, d_prime, name):
    result = measure_table(12, 0, 0, 8, **options)
    assert result.d_prime == approx(d_prime, rel=1e-14)
    assert result.correction == result.to_dict()["correction"] == name
    assert name in repr(result)
    assert 0 < result.d_prime_interval[0] < result.d_prime_interval[1] == np.inf


def test_one_correction_applies_to_every_measure():
    result, hit, false_alarm = measure_table(7, 1, 2, 6, correction="log_linear"), 7.5 / 9, 2.5 / 9
    assert (result.d_prime, result.criterion) == approx((1.5568773639514795, -0.18898288412596134), rel=1e-14)
    assert result.beta == approx(norm.pdf(norm.ppf(hit)) / norm.pdf(norm.ppf(false_alarm)))
    assert result.a_prime == approx(compute_a_prime(hit, false_alarm))
    assert result.positive_likelihood_ratio == approx(3)
    assert result.negative_likelihood_ratio == approx(1.5 / 6.5)
    assert (result.corrected_hit_rate, result.corrected_false_alarm_rate) == approx((hit, false_alarm))


def test_default_corrects_only_tables_with_an_empty_cell():
    result = measure_table([7, 8], [1, 0], 2, 6)
    assert result.correction.tolist() == ["none", "log_linear"]
    assert result.d_prime == approx(norm.ppf([7 / 8, 8.5 / 9]) - norm.ppf([2 / 8, 2.5 / 9]))


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series])
def test_palamedes(column):
    result = measure_table(*map(column, ([5, 7, 9], [5, 3, 1], [3, 2, 1], [7, 8, 9])))
    assert result.d_prime == approx([0.5244, 1.3660, 2.5631], abs=5e-5)
    assert result.criterion == approx([0.2622, 0.1586, 0], abs=5e-5)
    assert result.log_beta == approx([0.1375, 0.2167, 0], abs=5e-5)


def test_proportions_against_scipy():
    result = measure_table(12, 3, 2, 23)
    assert result.confusion_matrix.tolist() == [[12, 3], [2, 23]]
    counts = {"hit_rate": (12, 15), "sensitivity": (12, 15), "false_alarm_rate": (2, 25)}
    counts |= {"specificity": (23, 25), "precision": (12, 14), "negative_predictive_value": (23, 26)}
    for name, (count, total) in (counts | {"proportion_correct": (35, 40)}).items():
        assert getattr(result, name) == count / total
        assert getattr(result, f"{name}_interval") == approx(tuple(binomtest(count, total).proportion_ci()))


def test_swapping_responses_reflects_the_measures():
    cells = np.random.default_rng(0).integers(1, 30, (4, 50))
    result, swapped = measure_table(*cells), measure_table(*cells[[1, 0, 3, 2]])
    assert swapped.d_prime_interval == approx(-result.d_prime_interval[:, ::-1])
    assert swapped.criterion == approx(-result.criterion)
    assert swapped.a_prime == approx(1 - result.a_prime)
    assert swapped.beta == approx(result.beta)


def test_standard_errors_against_simulation():
    runs = 20_000
    hits, false_alarms = np.random.default_rng(1).binomial([[3000], [5000]], [[0.7], [0.1]], (2, runs))
    simulated, expected = (
        measure_table(hits, 3000 - hits, false_alarms, 5000 - false_alarms),
        measure_table(2100, 900, 500, 4500),
    )
    for name in ("d_prime", "criterion", "log_beta"):
        error = getattr(expected, f"{name}_standard_error")
        assert getattr(simulated, name).std() == approx(error, rel=4 / (2 * runs) ** 0.5)


@pytest.mark.parametrize(
    ("signal_count", "noise_count", "min_coverage"),
    [(10, 10, 0.87), (6, 54, 0.87), (30, 30, 0.91), (200, 200, 0.93)],
)
def test_exact_coverage_of_the_intervals(signal_count, noise_count, min_coverage):
    hits, false_alarms = np.ogrid[: signal_count + 1, : noise_count + 1]
    result = measure_table(hits, signal_count - hits, false_alarms, noise_count - false_alarms)
    d, c = np.reshape(np.meshgrid([0, 0.5, 1, 2, 3, 4], [-1, -0.5, 0, 0.3, 1]), (2, -1, 1, 1))
    hit, false_alarm = norm.cdf(d / 2 - c), norm.cdf(-d / 2 - c)
    probability = binom.pmf(hits, signal_count, hit) * binom.pmf(false_alarms, noise_count, false_alarm)
    truths = {
        "d_prime": d,
        "criterion": c,
        "beta": np.exp(c * d),
        "a_prime": compute_a_prime(hit, false_alarm),
    }
    truths |= {"positive_likelihood_ratio": hit / false_alarm}
    for name, truth in (truths | {"negative_likelihood_ratio": (1 - hit) / (1 - false_alarm)}).items():
        low, high = np.moveaxis(getattr(result, f"{name}_interval"), -1, 0)
        coverage = (probability * ((low <= truth) & (truth <= high))).sum(axis=(1, 2))
        assert coverage.min() > min_coverage, name
        assert 0.94 < coverage.mean() < 0.97, name


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_extreme_tables_give_ordered_intervals_and_valid_json(correction):
    cells = np.reshape(np.meshgrid(*[[0, 1, 2, 9, 10**12]] * 4), (4, -1))
    result = measure_table(*cells[:, cells[:2].any(axis=0) & cells[2:].any(axis=0)], correction=correction)
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    for name in (key.removesuffix("_interval") for key in document if key.endswith("_interval")):
        value, (low, high) = getattr(result, name), getattr(result, f"{name}_interval").T
        assert (low < high).all(), name
        assert not ((value < low - 1e-15) | (value > high + 1e-15)).any(), name
        if correction != "none" and name not in ("precision", "negative_predictive_value"):
            assert np.isfinite(value).all(), name


def test_two_intervals_with_a_side_bias():
    result = sdt.two_afc(first_correct=18, first_wrong=2, second_correct=12, second_wrong=8)
    assert result.d_prime == approx(1.0853372570581148, rel=1e-14)
    assert result.criterion == approx((norm.ppf(0.6) - norm.ppf(0.9)) / 2)
    assert result.d_prime_interval == approx(measure_table(18, 2, 8, 12).d_prime_interval / 2**0.5)
    assert (result.to_dict()["proportion_correct"], result.to_dict()["correction"]) == (0.75, "none")


def test_forced_choice_against_mpmath():
    def compute_proportion_correct(d_prime, m):
        return float(
            mpmath.quad(lambda x: mpmath.npdf(x - d_prime) * mpmath.ncdf(x) ** (m - 1), [-9, 0, 3, 13])
        )

    result = sdt.forced_choice(correct=[30, 5, 40], trials=40, alternatives=[2, 4, 8])
    assert list(map(compute_proportion_correct, result.d_prime, [2, 4, 8], strict=True)) == approx(
        [30 / 40, 5 / 40, 40.5 / 41], rel=1e-10
    )
    assert result.correction.tolist() == ["none", "none", "log_linear"]
    assert result.to_dict()["d_prime_interval"][2][1] is None
    scalar_result = sdt.forced_choice(correct=5, trials=40, alternatives=4)
    assert scalar_result.d_prime == approx(result.d_prime[1])
    assert [compute_proportion_correct(limit, 4) for limit in scalar_result.d_prime_interval] == approx(
        list(binomtest(5, 40).proportion_ci())
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: measure_table(0.8, 0.2, 1, 1), "hits must be a whole number"),
        (lambda: measure_table(1, -1, 1, 1), "misses must be a number between 0"),
        (lambda: measure_table(1, 1, np.nan, 1), "false_alarms"),
        (lambda: measure_table(1, 1, [1, 0], [1, 0]), "no noise trials in the table at index 1"),
        (lambda: measure_table([1, 2], [1, 2, 3], 1, 1), "same shape"),
        (lambda: measure_table(1, 1, 1, 1, correction="loglinear"), "one of when_needed, log_linear"),
        (
            lambda: sdt.two_afc(first_correct=0, first_wrong=0, second_correct=1, second_wrong=1),
            "signal-first",
        ),
        (lambda: sdt.forced_choice(correct=11, trials=10), r"correct \(11\) cannot exceed trials \(10\)"),
        (lambda: sdt.forced_choice(correct=0, trials=0), "trials must be"),
        (lambda: sdt.forced_choice(correct=1, trials=2, alternatives=1), "alternatives must be"),
    ],
)
def test_invalid_counts_raise_an_error_with_the_cause(call, message):
    with pytest.raises(sdt.InputError, match=message):
        call()
