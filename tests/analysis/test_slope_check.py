"""A quick calibration. benchmarks/calibration.py is the full one."""

import numpy as np
import pytest
from scipy import stats
from true_slopes import compute_true_slope

import sdt
from experiments import (
    FIVE_BETAS,
    GAUSSIAN,
    POISSON,
    Z,
    build_experiment,
    is_rate_at_least,
    is_rate_at_most,
    run_condition,
    run_seeds,
)
from sdt.analysis.slope import HALF_WIDTH, CriterionGrid, GridCounts, check_curve

LAPLACE = {"kind": "laplace", "shift": 2}
UNEQUAL = {"kind": "gaussian", "d_prime": 1, "sigma": 1.6}


def count_verdict(conditions, verdict):
    return sum(condition["verdict"] == verdict for condition in conditions)


def simulate_verdict_counts(runs, **keys):
    return sdt.power(build_experiment(**keys), runs=runs).conditions[0]["verdicts"]


@pytest.mark.parametrize(
    "keys",
    [
        {"trials": 200},
        {"trials": 20_000},
        {"trials": 20_000, "betas": [1]},
        {"trials": 20_000, "signal_probability": 0.05},
        {"trials": 2000, "model": {"kind": "gaussian", "d_prime": 3}, "betas": np.geomspace(1e-3, 1e3, 21)},
        {"model": UNEQUAL},
        {"model": POISSON},
        {"model": LAPLACE},
        {"model": {"kind": "radar", "snr_db": 8, "swerling": 1}},
        {"model": {"kind": "poisson", "noise_mean": 1e9 - 5e4, "signal_mean": 1e9}},
        {"observer": {"lapse_rate": 0.2}},
        {"model": {"kind": "gaussian", "d_prime": 5}, "false_alarm_rates": [1e-9], "sampling": "importance"},
    ],
    ids=str,
)
def test_a_true_slope_is_rejected_at_most_one_time_in_twenty(keys):
    assert is_rate_at_most(simulate_verdict_counts(400, **keys)["inconsistent"], 400, 0.05)


def test_more_trials_do_not_reject_a_discrete_ideal_observer():
    condition = run_condition(model=POISSON, trials=10**7, check={"significance": 1e-4})
    assert condition["verdict"] == "consistent"


def test_the_ideal_observer_is_confirmed_with_enough_trials_and_never_with_forty():
    assert is_rate_at_least(count_verdict(run_seeds(100, trials=200_000), "consistent"), 100, 0.9)
    assert simulate_verdict_counts(300, trials=40)["consistent"] == 0


def test_a_beta_off_by_a_tenth_is_detected():
    assert is_rate_at_least(
        simulate_verdict_counts(60, trials=200_000, observer={"beta_factor": 1.1})["inconsistent"], 60, 0.95
    )


@pytest.mark.parametrize(
    "model",
    [
        POISSON,
        {"kind": "poisson", "noise_mean": 0.1, "signal_mean": 0.8},
        LAPLACE,
        {"kind": "logistic", "shift": 2},
        {"kind": "radar", "snr_db": 0, "pulses": 10, "swerling": 3},
        {"kind": "cfar", "snr_db": 10, "reference_cells": 8},
    ],
    ids=str,
)
def test_a_beta_off_by_a_fifth_is_detected_in_every_model(model):
    assert (
        run_condition(model=model, trials=10**6, observer={"beta_factor": 1.2})["verdict"] == "inconsistent"
    )


@pytest.mark.parametrize(
    ("model", "observer", "beta"),
    [
        (GAUSSIAN, {}, 2),
        (GAUSSIAN, {"beta_factor": 1.5, "beta_exponent": 0.6}, 2),
        (GAUSSIAN, {"criterion_noise": 1}, 3),
        (UNEQUAL, {"belief": {"sigma": 1}}, 0.5),
        (UNEQUAL, {"criterion_noise": 0.1}, 0.5),
        (POISSON, {"criterion_noise": 0.2}, 0.6),
    ],
    ids=str,
)
def test_the_interval_covers_the_true_slope_and_is_no_wider_than_it_must_be(model, observer, beta):
    seeds, truth = 150, compute_true_slope(model, observer, beta)
    conditions = run_seeds(seeds, model=model, observer=observer, betas=[beta], trials=60_000)
    low, high = np.log([condition["points"][0]["slope_interval"] for condition in conditions]).T
    errors = ((low + high) / 2 - np.log(truth)) / ((high - low) / (2 * 1.96))
    assert abs(errors.mean()) < 0.2 + Z / np.sqrt(seeds)
    assert abs(errors.std() - 1) < Z / np.sqrt(2 * seeds)


def test_sharp_curvature_does_not_bias_a_precise_slope():
    observer = {"criterion_noise": 0.05}
    point = run_condition(model=UNEQUAL, observer=observer, betas=[0.47], trials=10**7)["points"][0]
    error = np.ptp(np.log(point["slope_interval"])) / (2 * 1.96)
    assert abs(np.log(point["slope"] / compute_true_slope(UNEQUAL, observer, 0.47))) < Z * error


def test_the_check_reads_the_slope_from_counts_alone():
    edges = np.linspace(-HALF_WIDTH, HALF_WIDTH, 41)
    noise = np.full((1, 40), 1e4)
    signal = 1.3 * noise * np.exp((edges[1:] + edges[:-1]) / 2) / 2
    grid = CriterionGrid(np.zeros(1), np.full(1, HALF_WIDTH), edges, np.empty(0, dtype=int))
    (check,) = check_curve(grid, GridCounts(signal, noise, signal_trials=10**6, noise_trials=2 * 10**6))
    assert check.points[0].slopes[0].value == pytest.approx(1.3)
    assert (check.beta_factor, check.beta_exponent) == pytest.approx((1.3, 1))
    assert check.verdict == "inconsistent"


def test_a_vertex_reports_its_two_sides_and_no_slope():
    (point,) = run_condition(model=POISSON, betas=[1], trials=400_000)["points"]
    assert point["slope"] is None
    for side, photons in (("lower_side", 3), ("upper_side", 4)):
        ratio = stats.poisson.pmf(photons, 6) / stats.poisson.pmf(photons, 2)
        assert point[side]["beta"] == pytest.approx(ratio, rel=1e-5)
        assert point[side]["slope"] == pytest.approx(ratio, rel=0.05)


def test_lapses_leave_the_curve_but_bias_does_not():
    strict = {"significance": 1e-4}
    lapsing = run_condition(trials=400_000, observer={"lapse_rate": 0.05}, check=strict)
    biased = run_condition(trials=400_000, observer={"beta_factor": 2}, check=strict)
    assert (lapsing["verdict"], lapsing["on_curve"]) == ("consistent", False)
    assert (biased["verdict"], biased["on_curve"]) == ("inconsistent", True)


@pytest.mark.parametrize("trials", [40, 4000])
def test_the_advised_number_of_trials_gives_a_verdict(trials):
    strict = {"significance": 1e-4}
    (point,) = run_condition(betas=[2], trials=trials, check=strict)["points"]
    assert point["verdict"] == "undetermined"
    assert f"{point['trials_needed']:,} trials" in point["reason"]
    assert run_condition(betas=[2], trials=point["trials_needed"], check=strict)["verdict"] == "consistent"
    assert (
        run_condition(betas=[2], trials=point["trials_needed"] // 2, check=strict)["verdict"]
        == "undetermined"
    )


def test_a_beta_that_the_likelihood_ratio_never_reaches_is_undetermined():
    (point,) = run_condition(model=UNEQUAL, betas=[0.1], trials=100_000)["points"]
    assert (point["verdict"], point["slope"], point["trials_needed"]) == ("undetermined", None, None)
    assert point["hit_rate"] == point["false_alarm_rate"] == 1


def test_without_a_signal_only_a_beta_of_one_touches_the_curve():
    condition = run_condition(model={"kind": "gaussian", "d_prime": 0}, betas=FIVE_BETAS)
    assert [point["slope"] for point in condition["points"]] == [None, None, pytest.approx(1), None, None]
    assert condition["verdict"] == "undetermined"


def test_plain_sampling_names_importance_sampling_when_it_cannot_reach_a_rate():
    (point,) = run_condition(false_alarm_rates=[1e-9])["points"]
    assert 'sampling = "importance"' in point["reason"]
