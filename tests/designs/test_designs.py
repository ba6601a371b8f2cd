import csv
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import sdt
from experiments import (
    FIVE_BETAS,
    POISSON,
    Z,
    build_experiment,
    is_near_rate,
    is_rate_at_least,
    is_rate_at_most,
    run_condition,
)

MAFC = list(csv.DictReader((Path(__file__).parents[1] / "reference" / "mafc.csv").read_text().splitlines()))
COUNTS = ("hits", "misses", "false_alarms", "correct_rejections")


def is_within_error(measure, truth):
    return abs(measure["value"] - truth) < Z * np.ptp(measure["interval"]) / (2 * 1.96)


@pytest.mark.parametrize(
    "row", [row for row in MAFC if int(row["m"]) <= 32 and float(row["d_prime"]) >= 0][::3], ids=str
)
def test_forced_choice_accuracy_agrees_with_the_reference_table(row):
    design = {"kind": "forced_choice", "alternatives": int(row["m"])}
    actual = run_condition(model={"kind": "gaussian", "d_prime": float(row["d_prime"])}, design=design)
    assert actual["verdict"] is None
    assert is_near_rate(actual["correct"], 20_000, float(row["proportion_correct"]))
    assert actual["measures"]["proportion_correct"]["theory"] == pytest.approx(
        float(row["proportion_correct"])
    )


def test_forced_choice_breaks_ties_between_counts_fairly():
    counts = np.arange(60)
    below, equal = stats.poisson.cdf(counts - 1, 2), stats.poisson.pmf(counts, 2)
    accuracy = stats.poisson.pmf(counts, 6) @ (below**2 + 2 * below * equal / 2 + equal**2 / 3)
    actual = run_condition(model=POISSON, design={"kind": "forced_choice", "alternatives": 3}, trials=400_000)
    assert is_near_rate(actual["correct"], 400_000, accuracy)
    assert actual["measures"]["proportion_correct"]["theory"] == pytest.approx(accuracy, abs=1e-5)


def test_the_area_theorem_holds_for_a_noisy_lapsing_observer_up_to_its_lapses():
    actual = run_condition(design={"kind": "forced_choice"}, observer={"criterion_noise": 1}, trials=200_000)
    truth = stats.norm.cdf(1.5**2 / np.sqrt(2 * (1.5**2 + 1)))
    assert is_within_error(actual["measures"]["proportion_correct"], truth)
    assert is_within_error(actual["measures"]["auc"], truth)
    lapsing = run_condition(design={"kind": "forced_choice"}, observer={"lapse_rate": 0.5}, trials=200_000)
    assert is_near_rate(lapsing["correct"], 200_000, 0.25 + stats.norm.cdf(1.5 / np.sqrt(2)) / 2)


def test_ratings_get_the_same_fit_as_real_data_and_recover_the_model():
    model = {"kind": "gaussian", "d_prime": 1.5, "sigma": 1.25}
    actual = run_condition(model=model, design={"kind": "ratings"}, betas=[2, 0.5, 1, 4, 1], trials=100_000)
    assert [sum(table) for table in actual["ratings"].values()] == [50_000, 50_000]
    assert len(actual["ratings"]["noise"]) == 5
    assert (
        actual["measures"]["d_prime"]["value"]
        == sdt.fit_ratings(**actual["ratings"], model="proper_binormal").d_prime
    )
    assert is_within_error(actual["measures"]["d_prime"], 1.5)
    assert is_within_error(actual["measures"]["sigma"], 1.25)


def test_priors_and_payoffs_set_each_blocks_beta_and_earnings():
    payoffs = [
        {"hit": 3, "miss": -1, "false_alarm": -2, "correct_rejection": 0},
        dict(sdt.Payoffs(false_alarm=-5)),
    ]
    design = {"kind": "blocks", "signal_probabilities": [0.2, 0.5], "payoffs": payoffs}
    first, second = run_condition(design=design, trials=2001)["points"]
    assert (first["beta"], second["beta"]) == pytest.approx((4 * 2 / 4, 6 / 2))
    assert [sum(point[key] for key in COUNTS) for point in (first, second)] == [1001, 1000]
    assert first["hits"] + first["misses"] == 200
    assert first["earnings"] == 3 * first["hits"] - first["misses"] - 2 * first["false_alarms"]
    hit, false_alarm = stats.norm.sf(np.log(2) / 1.5 + 0.75, [1.5, 0])
    assert first["ideal_earnings"] == pytest.approx(200 * (4 * hit - 1) - 801 * 2 * false_alarm)


def test_blocks_with_the_same_beta_have_their_own_trials():
    points = run_condition(design={"kind": "blocks"}, betas=[1] * 4, trials=400_000)["points"]
    assert len({(point["hits"], point["false_alarms"]) for point in points}) == 4


@pytest.mark.parametrize("model", [{"kind": "gaussian", "d_prime": 1.2, "sigma": 1.5}, POISSON], ids=str)
def test_blocks_do_not_condemn_the_ideal_observer_but_catch_a_biased_one(model):
    table = build_experiment(model=model, design={"kind": "blocks"}, betas=FIVE_BETAS[1:], trials=40_000)
    ideal = sdt.power(table, runs=200).conditions[0]
    biased = sdt.power(table | {"observer": {"beta_factor": 4}}, runs=40).conditions[0]
    assert is_rate_at_most(ideal["verdicts"]["inconsistent"], 200, 0.05)
    assert is_rate_at_least(biased["verdicts"]["inconsistent"], 40, 0.95)


def test_participants_vary_as_asked_and_are_summed_up():
    group = {"participants": 200, "sd": {"model": {"d_prime": 0.3}, "observer.lapse_rate": 0.01}}
    result = sdt.run(build_experiment(group=group, trials=2000, betas=[1]))
    drawn = np.array(
        [
            [actual["parameters"][f"participant.{key}"] for key in ("model.d_prime", "observer.lapse_rate")]
            for actual in result.conditions
        ]
    )
    assert abs(drawn[:, 0].mean() - 1.5) < Z * 0.3 / np.sqrt(200)
    assert abs(drawn[:, 0].std() - 0.3) < Z * 0.3 / np.sqrt(400)
    assert (drawn[:, 1] > 0).all()
    measured = [actual["measures"]["d_prime"]["value"] for actual in result.conditions]
    summary = result.to_dict()["groups"][0]["measures"]["d_prime"]
    assert summary["interval"] == pytest.approx(stats.ttest_1samp(measured, 0).confidence_interval())
    fewer = sdt.run(build_experiment(group=group | {"participants": 3}, trials=2000, betas=[1]))
    assert fewer.conditions == result.conditions[:3]
