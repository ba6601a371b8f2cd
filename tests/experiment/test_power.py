import itertools

import numpy as np
import pytest
from scipy import stats

import sdt
from experiments import FIVE_BETAS, Z, build_experiment, is_rate_at_least, is_rate_at_most


def run_power(runs, **keys):
    return sdt.power(build_experiment(**keys), runs=runs).conditions[0]


def test_bias_and_error_match_an_exact_sum_over_every_possible_table():
    counts, rates = np.arange(11), stats.norm.cdf([0.75, -0.75])
    chances, estimates = [], []
    for hits, false_alarms in itertools.product(counts, counts):
        if 0 < hits + false_alarms < 20:
            chances.append(stats.binom.pmf([hits, false_alarms], 10, rates).prod())
            estimates.append(-np.diff(stats.norm.ppf((np.array([hits, false_alarms]) + 0.5) / 11))[0])
    errors = np.array(estimates) - 1.5
    actual = run_power(4000, trials=20, betas=[1], design={"correction": "log_linear"})["measures"]["d_prime"]
    assert abs(actual["bias"] - np.average(errors, weights=chances)) < Z * actual["bias_standard_error"]
    assert (
        abs(actual["rmse"] - np.average(errors**2, weights=chances) ** 0.5)
        < Z * actual["rmse_standard_error"]
    )
    assert actual["bias_standard_error"] == pytest.approx(
        np.sqrt(np.cov(errors, aweights=chances, ddof=0) / 4000), rel=0.05
    )


def test_every_run_ends_in_one_verdict_and_workers_change_nothing():
    table = build_experiment(trials=30_000)
    actual = sdt.power(table, runs=150, workers=1)
    assert sum(actual.conditions[0]["verdicts"].values()) == actual.conditions[0]["runs"] == 150
    assert sdt.power(actual.to_dict(), workers=2).to_dict() == actual.to_dict()


def test_rating_fits_cover_the_truth():
    model = {"kind": "gaussian", "d_prime": 1.5, "sigma": 1.25}
    actual = run_power(
        1000, model=model, trials=1000, design={"kind": "ratings"}, betas=[0.3, *FIVE_BETAS[1:]]
    )
    assert actual["verdicts"] == {}
    # Straight lines between few points cut corners off the curve.
    assert not is_rate_at_least(round(1000 * actual["measures"]["trapezoid_auc"]["coverage"]), 1000, 0.95)
    for name in ("d_prime", "sigma", "beta", "auc"):
        assert is_rate_at_least(round(1000 * actual["measures"][name]["coverage"]), 1000, 0.94)
        assert is_rate_at_most(round(1000 * actual["measures"][name]["coverage"]), 1000, 0.96)


@pytest.mark.parametrize(
    ("observer", "model"), [({}, "equal_variance"), ({"kind": "high_threshold"}, "one_high_threshold")]
)
def test_the_fit_picks_the_model_that_made_the_data(observer, model):
    contest = run_power(100, trials=4000, design={"kind": "ratings"}, betas=FIVE_BETAS, observer=observer)[
        "model_recovery"
    ]
    assert contest["generating_model"] == model
    assert is_rate_at_least(round(100 * contest["bic"][model]["share"]), 100, 0.95)
    assert sum(fraction["share"] for fraction in contest["aic"].values()) == pytest.approx(1)


def test_the_trials_needed_give_the_target_power_on_new_seeds():
    table = build_experiment(
        trials=100, observer={"beta_exponent": 0.7}, design={"kind": "blocks"}, betas=[0.3, 1, 3]
    )
    needed = sdt.power(table, runs=1000, target=0.8).conditions[0]["search"]["trials_needed"]
    again = sdt.power(table, runs=1000, trials=needed, seed=2).conditions[0]["verdict_shares"]["inconsistent"]
    assert abs(again["share"] - 0.8) < 0.02 + Z * np.sqrt(2 * 0.8 * 0.2 / 1000)


def test_a_power_out_of_reach_is_reported():
    table = build_experiment(
        trials=100, power={"runs": 20, "target": 0.9, "verdict": "inconsistent", "most_trials": 2000}
    )
    search = sdt.power(table).conditions[0]["search"]
    assert (search["trials_needed"], search["curve"][-1]["trials"]) == (None, 2000)


def test_a_design_without_a_verdict_has_no_power_to_find():
    with pytest.raises(ValueError, match=r"power\.target: the forced_choice design has no verdict"):
        sdt.power(build_experiment(design={"kind": "forced_choice"}), target=0.8)


def test_a_groups_power_is_that_of_students_test_on_new_participants():
    # With this many trials, a participant's d′ is all but known, and the spread is the group's own.
    group = {"participants": 8, "sd": {"model.d_prime": 0.3}}
    options = {"measure": "d_prime", "null": 1.25}
    actual = run_power(1000, trials=10_000, betas=[1], design={"kind": "blocks"}, group=group, power=options)
    hit = stats.norm.cdf(0.75)
    sd = np.sqrt(0.3**2 + 2 * hit * (1 - hit) / (5000 * stats.norm.pdf(0.75) ** 2))
    limit, shift = stats.t.ppf(0.975, 7), 0.25 / (sd / 8**0.5)
    expected = stats.nct.sf(limit, 7, shift) + stats.nct.cdf(-limit, 7, shift)
    assert abs(actual["test"]["share"] - expected) < Z * actual["test"]["standard_error"]
    mean = actual["measures"]["d_prime"]
    assert mean["theory"] == pytest.approx(1.5)
    assert abs(mean["rmse"] - sd / 8**0.5) < Z * mean["rmse_standard_error"]
    assert abs(mean["coverage"] - 0.95) < Z * np.sqrt(0.95 * 0.05 / 1000)
    assert sum(actual["verdicts"].values()) == 8000


def test_a_conservative_group_is_tested_on_its_mean_exponent():
    keys = {"trials": 600, "design": {"kind": "blocks"}, "observer": {"beta_exponent": 0.5}}
    test = run_power(20, betas=FIVE_BETAS, group={"participants": 12}, **keys)["test"]
    assert (test["measure"], test["null"], test["share"]) == ("beta_exponent", 1, 1)


def test_ratings_get_a_target_from_a_measure():
    model = {"kind": "gaussian", "d_prime": 1.5, "sigma": 1.25}
    keys = {"model": model, "design": {"kind": "ratings"}, "betas": [0.3, *FIVE_BETAS[1:]]}
    options = {"measure": "sigma"}
    needed = run_power(400, trials=500, power=options | {"target": 0.8}, **keys)["search"]["trials_needed"]
    again = run_power(400, trials=needed, seed=2, power=options, **keys)["test"]
    assert abs(again["share"] - 0.8) < Z * np.sqrt(2 * 0.8 * 0.2 / 400)
    with pytest.raises(sdt.InputError, match=r"no interval for earnings\. Choose from: d_prime"):
        run_power(2, trials=500, power={"measure": "earnings", "null": 0}, **keys)
