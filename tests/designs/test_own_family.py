"""Blocks from a non-Gaussian model are fitted with that model's own ROC curves."""

import numpy as np
import pytest
from scipy import optimize, stats

import sdt
from experiments import POISSON, build_experiment, is_rate_at_least, is_rate_at_most
from sdt.config.experiment import parse_part
from sdt.fits.own_family import create_own_family

RADAR = {"kind": "radar", "snr_db": 8, "swerling": 1}
MODEL_TABLES = [RADAR, {"kind": "energy", "snr_db": -4, "samples": 32}, {"kind": "laplace", "shift": -2}]
BETAS = [0.6, 1.1, 2, 3.5]


def build_table(model, **keys):
    return build_experiment(model=model, betas=BETAS, design={"kind": "blocks"}, **keys)


@pytest.mark.parametrize("model", MODEL_TABLES, ids=lambda model: model["kind"])
def test_an_ideal_observer_is_consistent_and_a_biased_one_is_rejected(model):
    assert sdt.run(build_table(model, trials=400_000)).verdict == "consistent"
    ideal = sdt.power(build_table(model, trials=4000), runs=400).conditions[0]
    assert is_rate_at_most(ideal.verdicts["inconsistent"], 400, 0.05)
    biased = sdt.power(build_table(model, observer={"beta_factor": 1.3}), runs=40).conditions[0]
    assert is_rate_at_least(biased.verdicts["inconsistent"], 40, 0.99)
    assert is_rate_at_least(round(40 * biased.measures["beta_factor"].coverage), 40, 0.95)


@pytest.mark.parametrize("initial_snr_db", [-3, 8, 20])
def test_the_fit_is_the_maximum_likelihood_wherever_it_starts(initial_snr_db):
    """For one Swerling 1 pulse, H = F^(1 / (1 + SNR))."""
    hits, false_alarms = np.array([800, 700, 520]), np.array([230, 60, 12])

    def compute_cost(values):
        rates = stats.norm.sf(values[1:])
        hit_rates = rates ** (1 / (1 + 10 ** (values[0] / 10)))
        return -stats.binom.logpmf([hits, false_alarms], 1000, [hit_rates, rates]).sum()

    expected = optimize.minimize(compute_cost, [7, 0.7, 1.5, 2.2], tol=1e-9).x
    family = create_own_family(parse_part("model", RADAR | {"snr_db": initial_snr_db}))
    counts = {"misses": 1000 - hits, "correct_rejections": 1000 - false_alarms}
    fit = sdt.fit_blocks(hits=hits, false_alarms=false_alarms, **counts, model=family)
    assert [fit.snr_db, *fit.criteria] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "table",
    [
        *MODEL_TABLES,
        {"kind": "cfar", "snr_db": 10, "reference_cells": 16, "method": "ordered_statistic", "pulses": 2},
        RADAR | {"clutter_shape": 1.5},
    ],
    ids=lambda table: table["kind"],
)
def test_the_interpolated_slope_is_the_likelihood_ratio(table):
    key = "shift" if "shift" in table else "snr_db"
    model = parse_part("model", table | {key: table[key] + 0.11})
    criteria = stats.norm.isf(model.roc(beta=BETAS).false_alarm_rate)
    log_slopes = create_own_family(model).compute_log_slope(criteria, np.array([[getattr(model, key)]]))
    assert log_slopes == pytest.approx(np.log(BETAS), abs=2e-5)


@pytest.mark.parametrize(
    "model", [RADAR | {"snr_db": -60}, RADAR | {"snr_db": 60}, {"kind": "logistic", "shift": 1e6}], ids=str
)
def test_an_extreme_strength_is_not_rejected(model):
    assert sdt.run(build_table(model)).verdict == "undetermined"


def test_a_discrete_model_stays_undetermined_with_the_reason():
    (condition,) = sdt.run(build_table(POISSON)).conditions
    assert (condition.verdict, condition.fit) == ("undetermined", None)
    assert "only a fitted model measures the slope" in condition.points[0].reason
