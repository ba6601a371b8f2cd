import json
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import stats

import sdt
from experiments import POISSON, Z, build_experiment, is_near_rate, is_rate_at_least, run_condition, run_seeds
from sdt.observers.base import Observer
from sdt.observers.responder import Responder
from sdt.simulation.streams import Stream
from sdt.simulation.trials import YesNoTrials

MODELS = [
    {"kind": "gaussian", "d_prime": -1, "sigma": 0.6},
    {"kind": "matched_filter", "snr_db": 0, "waveform": "barker"},
    {"kind": "envelope", "snr_db": 5},
    {"kind": "energy", "snr_db": -3, "samples": 16},
    {"kind": "gaussian_signal", "snr_db": 0, "samples": 8},
    {"kind": "orthogonal", "snr_db": 4, "signals": 8},
    *({"kind": "radar", "snr_db": 0, "pulses": 5, "swerling": case} for case in range(5)),
    {"kind": "cfar", "snr_db": 10, "reference_cells": 8},
    POISSON,
    {"kind": "logistic", "shift": 2},
    {"kind": "laplace", "shift": 2},
    {"kind": "pair", "noise": {"name": "t", "df": 3}, "signal": {"name": "t", "df": 3, "loc": 2}},
]


def assert_rates(point, hit_rate, false_alarm_rate):
    assert is_near_rate(point["hits"], point["hits"] + point["misses"], hit_rate)
    assert is_near_rate(
        point["false_alarms"], point["false_alarms"] + point["correct_rejections"], false_alarm_rate
    )


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_model_runs_agrees_with_its_theory_and_repeats_from_its_result(model):
    result = sdt.run(build_experiment(model=model, trials=200_000, check={"significance": 1e-4}))
    (actual,) = result.conditions
    for point in actual["points"]:
        assert_rates(point, point["theory_hit_rate"], point["theory_false_alarm_rate"])
    area = actual["measures"]["auc"]
    assert abs(area["value"] - area["theory"]) < Z * np.ptp(area["interval"]) / (2 * 1.96)
    assert actual["verdict"] != "inconsistent"
    assert actual["on_curve"]
    assert sdt.run(json.loads(json.dumps(result.to_dict()))).to_dict() == result.to_dict()


@pytest.mark.parametrize("model", [model for model in MODELS if "waveform" not in model], ids=str)
def test_importance_sampling_measures_every_models_rare_false_alarms(model):
    actual = run_condition(
        model=model, false_alarm_rates=[1e-4, 1e-12], sampling="importance", trials=400_000
    )
    for point in actual["points"]:
        rate, error = point["theory_false_alarm_rate"], point["false_alarm_rate_standard_error"]
        assert point["false_alarms"] is None
        assert abs(point["false_alarm_rate"] - rate) <= Z * error
        assert error <= 0.02 * rate


def test_importance_sampling_finds_a_sliver_of_yes_in_the_body_of_the_noise():
    model = {"kind": "gaussian", "d_prime": 0.8, "sigma": 0.6}
    (point,) = run_condition(model=model, false_alarm_rates=[1e-9], sampling="importance")["points"]
    assert abs(point["false_alarm_rate"] - 1e-9) < Z * point["false_alarm_rate_standard_error"] < 1e-10


@pytest.mark.parametrize("d_prime", [0.5, 7])
def test_a_rate_of_one_in_a_million_million_is_measured_to_one_percent(d_prime):
    keys = {
        "model": {"kind": "gaussian", "d_prime": d_prime},
        "false_alarm_rates": [1e-12],
        "sampling": "importance",
    }
    (point,) = run_condition(trials=2 * 10**6, **keys)["points"]
    assert point["false_alarm_rate_standard_error"] < 1e-14
    intervals = [
        actual["points"][0]["false_alarm_rate_interval"] for actual in run_seeds(100, trials=2000, **keys)
    ]
    assert is_rate_at_least(sum(low <= 1e-12 <= high for low, high in intervals), 100, 0.95)


def test_imperfect_observers_have_the_rates_that_their_definitions_give():
    d, beta, jitter, lapses = 1.5, 2, 0.8, 0.1
    observer = {"beta_factor": 1.3, "beta_exponent": 0.7, "criterion_noise": jitter, "lapse_rate": lapses}
    (point,) = run_condition(betas=[beta], trials=10**6, observer=observer)["points"]
    attentive = stats.norm.sf(np.log(1.3 * beta**0.7), [d * d / 2, -d * d / 2], np.hypot(d, jitter))
    assert_rates(point, *((1 - lapses) * attentive + lapses / 2))


def test_a_wrong_belief_moves_the_threshold():
    (point,) = run_condition(betas=[2], trials=400_000, observer={"belief": {"d_prime": 0.5}})["points"]
    assert_rates(point, *stats.norm.sf(np.log(2) / 0.5 + 0.25, [1.5, 0]))


def test_a_high_threshold_observer_lies_on_a_straight_line():
    actual = run_condition(trials=200_000, observer={"kind": "high_threshold", "detection_rate": 0.6})
    for point in actual["points"]:
        guess = 1 / (1 + point["beta"])
        assert_rates(point, 0.6 + 0.4 * guess, guess)


def test_a_likelihood_ratio_equal_to_beta_is_a_no():
    (point,) = run_condition(model={"kind": "gaussian", "d_prime": 0}, betas=[1])["points"]
    assert point["hits"] == point["false_alarms"] == 0
    (point,) = run_condition(model=POISSON, betas=[1], trials=200_000)["points"]
    assert_rates(point, *stats.poisson.sf(3, [6, 2]))


@pytest.mark.parametrize("threshold_count", [0, 5])
def test_counting_matches_plain_comparison_even_between_single_precision_numbers(threshold_count):
    rng = np.random.default_rng(0)
    scores = np.round(rng.normal(size=(3, 2000)), 1) + rng.choice([-1e-12, 0, 1e-12], (3, 2000))
    thresholds = np.array([0.3, -1.0, 0.3 + 1e-12, 50.0, -50.0])
    responder = Responder.from_observer(sdt.Gaussian(d_prime=1), Observer())
    batch = YesNoTrials(responder, Stream(), 2000, 3, True, thresholds, np.linspace(-1, 1, threshold_count))
    assert (batch.count_above(scores)[:, :5] == (scores[..., None] > thresholds).sum(axis=1)).all()


def test_points_keep_the_order_of_betas_and_share_their_trials():
    unsorted, alone = run_condition(betas=[4, 0.5, 4, 1])["points"], run_condition(betas=[0.5])["points"]
    assert [point["beta"] for point in unsorted] == [4, 0.5, 4, 1]
    assert unsorted[0] == unsorted[2]
    assert unsorted[1]["hits"] == alone[0]["hits"]


def test_the_signal_probability_sets_the_two_class_sizes():
    point = run_condition(signal_probability=0.1, trials=1000)["points"][0]
    assert (point["hits"] + point["misses"], point["false_alarms"] + point["correct_rejections"]) == (
        100,
        900,
    )


@pytest.mark.parametrize("keys", [{}, {"sampling": "importance"}], ids=str)
def test_workers_and_executors_change_nothing(keys):
    table = build_experiment(trials=700_001, observer={"criterion_noise": 0.3}, **keys)
    alone = sdt.run(table, workers=1).to_dict()
    assert sdt.run(table, workers=3).to_dict() == alone
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        assert sdt.run(table, executor=processes).to_dict() == alone
    assert sdt.run(table, seed=2).conditions != alone["conditions"]


def test_a_drawn_seed_is_recorded_and_repeats_the_run():
    first, second = (sdt.run(build_experiment(seed=None)).to_dict() for _ in range(2))
    assert first["experiment"]["seed"] != second["experiment"]["seed"]
    assert sdt.run(first["experiment"]).to_dict() == first


def test_memory_does_not_grow_with_the_trials():
    def measure_peak_bytes(trials):
        tracemalloc.start()
        sdt.run(build_experiment(trials=trials), workers=1)
        actual = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return actual

    assert measure_peak_bytes(2 * 10**7) < 1.5 * measure_peak_bytes(10**6)


@pytest.mark.parametrize("design", ["yes_no", "blocks", "ratings"])
@pytest.mark.parametrize(
    "keys",
    [
        {"model": {"kind": "gaussian", "d_prime": 0}},
        {"model": {"kind": "gaussian", "d_prime": 40}},
        {"model": {"kind": "gaussian", "d_prime": 1e6, "sigma": 1e-3}},
        {"model": {"kind": "radar", "snr_db": -300, "pulses": 10}},
        {"model": {"kind": "radar", "snr_db": 60, "swerling": 1}},
        {"observer": {"beta_factor": 1e300, "beta_exponent": 1000}},
        {"observer": {"lapse_rate": 1, "criterion_noise": 1000}},
        {"trials": 6, "signal_probability": 1e-9},
    ],
    ids=str,
)
def test_extreme_values_give_no_nan_and_no_warning(design, keys):
    if design == "ratings":
        # Without criterion noise, these criteria are rejected for leaving a rating unusable.
        keys = keys | {"observer": {"criterion_noise": 1e-9} | keys.get("observer", {})}
    result = sdt.run(build_experiment(design={"kind": design}, betas=[1e-300, 1, 1e300], **keys))
    json.dumps(result.to_dict(), allow_nan=False)
    assert result.verdict != "consistent"
    assert all(0 <= point["theory_hit_rate"] <= 1 for point in result.points)


def test_a_fault_in_a_models_sampler_is_caught():
    class WrongVariance(sdt.Gaussian):
        def draw(self, rng, size, *, signal):
            return rng.normal(self.d_prime * signal, 1.1 if signal else 1, size)

    table = build_experiment(model=WrongVariance(d_prime=1), trials=400_000, sweep={"model.d_prime": [1.5]})
    (actual,) = sdt.run(table).conditions
    assert (actual["verdict"], actual["on_curve"]) == ("inconsistent", False)
