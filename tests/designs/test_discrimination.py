import csv
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import sdt
from experiments import build_experiment, is_near_rate, is_rate_at_least, run_condition

ROWS = list(csv.DictReader((Path(__file__).parents[1] / "reference" / "tasks.csv").read_text().splitlines()))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join(list(row.values())[:3]))
def test_theory_inversion_and_drawn_trials_match_the_reference_table(row):
    task, strategy, d_prime, expected = (
        row["task"],
        row["strategy"],
        float(row["d_prime"]),
        float(row["proportion_correct"]),
    )
    assert sdt.proportion_correct(d_prime, task=task, strategy=strategy) == approx(expected, rel=1e-10)
    assert sdt.d_prime_from_proportion_correct(expected, task=task, strategy=strategy) == approx(
        d_prime, rel=1e-8
    )
    condition = run_condition(
        model={"kind": "gaussian", "d_prime": d_prime},
        design={"kind": task, "strategy": strategy},
        trials=100_000,
    )
    assert is_near_rate(round(100_000 * condition.measures["proportion_correct"].value), 100_000, expected)


def test_inversion_is_zero_at_or_below_chance_and_infinite_at_one():
    options = {"task": "oddity", "strategy": "differencing"}
    assert sdt.d_prime_from_proportion_correct([0, 0.2, 1 / 3, 1], **options).tolist() == [0, 0, 0, np.inf]
    assert sdt.proportion_correct([0, np.inf], **options) == approx([1 / 3, 1])


@pytest.mark.parametrize(("strategy", "expected"), [("independent", 2.425), ("differencing", 3.001)])
def test_a_same_different_table_gives_the_reference_d_prime(strategy, expected):
    result = sdt.measure_same_different(
        hits=80, misses=20, false_alarms=20, correct_rejections=80, strategy=strategy
    )
    assert result.d_prime == approx(expected, abs=5e-4)
    assert result.d_prime_interval[0] < expected < result.d_prime_interval[1]


@pytest.mark.parametrize(("criterion", "trial_count"), [(1.2, 40), (2.5, 200), (3.5, 40)])
def test_the_differencing_interval_covers_a_biased_observer(criterion, trial_count):
    rng, difference = np.random.default_rng(1), stats.foldnorm([np.sqrt(2), 0], scale=np.sqrt(2))
    hits, false_alarms = rng.binomial(trial_count, difference.sf(criterion), (1000, 2)).T
    low, high = sdt.measure_same_different(
        hits=hits,
        misses=trial_count - hits,
        false_alarms=false_alarms,
        correct_rejections=trial_count - false_alarms,
        strategy="differencing",
    ).d_prime_interval.T
    assert is_rate_at_least(np.sum((low <= 2) & (high >= 2)), 1000, 0.94)


def test_lapses_are_random_responses():
    design = {"kind": "oddity", "strategy": "independent"}
    accuracy = run_condition(design=design, observer={"lapse_rate": 1}).measures["proportion_correct"].value
    assert is_near_rate(round(20_000 * accuracy), 20_000, 1 / 3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"design": {"kind": "abx"}}, "design.strategy: this key is required"),
        ({"model": {"kind": "logistic", "shift": 1}}, "model: the abx design needs Gaussian"),
        ({"observer": {"criterion_noise": 1}}, "only lapse_rate applies"),
    ],
)
def test_unsupported_settings_are_rejected(keys, message):
    with pytest.raises(sdt.InputError, match=message):
        sdt.run(build_experiment(**{"design": {"kind": "abx", "strategy": "independent"}} | keys))
