"""For the ideal observer, in every model and design, each measure's interval covers its `theory`."""

from math import exp, log, sqrt
from pathlib import Path

import pytest
from detectors import D_PRIME, RATIO_MODEL, STATISTIC_MODEL
from scipy import stats

import sdt
from experiments import build_experiment, is_rate_at_least, is_rate_at_most
from sdt.config.design import DESIGNS
from sdt.config.study import Study
from sdt.models.catalog import MODELS
from sdt.simulation.execution import Pool

CASES = Path(__file__).parents[1] / "cases"
RUN_COUNT = 200
MODEL_TABLES = [
    {"kind": "gaussian", "d_prime": 1.5},
    {"kind": "gaussian", "d_prime": 1.2, "sigma": 1.3},
    {"kind": "matched_filter", "snr_db": 1},
    {"kind": "envelope", "snr_db": 4},
    {"kind": "orthogonal", "snr_db": 5, "signals": 8},
    {"kind": "energy", "snr_db": -4, "samples": 32},
    {"kind": "gaussian_signal", "snr_db": 0, "samples": 8},
    {"kind": "radar", "snr_db": 8, "swerling": 1},
    {"kind": "cfar", "snr_db": 10, "reference_cells": 8},
    {"kind": "poisson", "noise_mean": 2, "signal_mean": 5},
    {"kind": "logistic", "shift": 2.5},
    {"kind": "laplace", "shift": 2},
    {"kind": "pair", "noise": {"name": "gamma", "a": 2}, "signal": {"name": "gamma", "a": 4}},
]
BETAS = [0.6, 1.1, 2, 5]
DESIGN_KEYS = {
    "yes_no": {"betas": BETAS},
    "importance": {"false_alarm_rates": [1e-3, 0.05], "sampling": "importance"},
    "blocks": {"betas": BETAS, "design": {"kind": "blocks"}},
    "ratings": {"betas": BETAS, "design": {"kind": "ratings"}},
    "forced_choice": {"design": {"kind": "forced_choice"}},
}
DISCRIMINATION_KINDS = ["same_different", "abx", "oddity"]
THRESHOLD_KINDS = ["constant_stimuli", "staircase", "quest_plus"]
LEVELS = {
    "d_prime": [0.25, 0.5, 0.8, 1.2, 1.8, 2.6],
    "snr_db": [-14, -10, -7, -4, -1, 3],
    "signal_mean": [2.4, 2.9, 3.5, 4.2, 5.2, 7],
    "shift": [0.3, 0.7, 1.2, 1.8, 2.8, 4],
}


def list_exempt_measures(model, design):
    """Straight lines cut corners off a curve, and a binormal fit to other distributions is another family."""
    if design != "ratings":
        return []
    return ["trapezoid_auc", *([] if model["kind"] in ("gaussian", "matched_filter") else ["auc", "beta"])]


def test_every_builtin_model_and_design_is_covered():
    assert {model["kind"] for model in MODEL_TABLES} == set(MODELS.builtins)
    # The confidence design needs equal-variance Gaussian evidence; test_memory_and_confidence.py covers it.
    assert set(DESIGNS.builtins) <= {*DESIGN_KEYS, *THRESHOLD_KINDS, *DISCRIMINATION_KINDS, "confidence"}


@pytest.mark.parametrize("kind", THRESHOLD_KINDS)
@pytest.mark.parametrize("model", MODEL_TABLES[:-1], ids=lambda model: model["kind"])
def test_each_threshold_interval_covers_its_theory(model, kind):
    parameter = next(key for key in LEVELS if key in model)
    levels = [level + model.get("snr_db", 0) for level in LEVELS[parameter]]
    keys = {"step": (levels[-1] - levels[0]) / 16} if kind == "staircase" else {"levels": levels}
    table = build_experiment(model=model, trials=240, design={"kind": kind, "parameter": parameter} | keys)
    recovery = sdt.power(table, runs=RUN_COUNT // 2).conditions[0].measures["threshold"]
    assert is_rate_at_least(round(recovery.coverage * recovery.estimates), RUN_COUNT // 2, 0.945)


@pytest.mark.parametrize("design", DESIGN_KEYS)
@pytest.mark.parametrize(
    "model", MODEL_TABLES, ids=lambda model: "-".join(map(str, list(model.values())[:3]))
)
def test_each_interval_covers_its_theory(model, design):
    table = build_experiment(model=model, trials=6000, **DESIGN_KEYS[design])
    for name, recovery in sdt.power(table, runs=RUN_COUNT).conditions[0].measures.items():
        if recovery.coverage is not None and name not in list_exempt_measures(model, design):
            assert is_rate_at_least(
                round(recovery.coverage * recovery.estimates), recovery.estimates, 0.945
            ), name


@pytest.mark.parametrize("strategy", ["differencing", "independent"])
@pytest.mark.parametrize("kind", DISCRIMINATION_KINDS)
def test_each_interval_of_a_discrimination_task_covers_its_theory(kind, strategy):
    table = build_experiment(trials=2000, design={"kind": kind, "strategy": strategy})
    for name, recovery in sdt.power(table, runs=RUN_COUNT).conditions[0].measures.items():
        assert is_rate_at_least(round(recovery.coverage * RUN_COUNT), RUN_COUNT, 0.945), name


@pytest.mark.parametrize("design", ["yes_no", "blocks", "ratings"])
@pytest.mark.parametrize(("d_prime", "sigma"), [(1.5, 1), (-0.5, 1), (1, 1.6)])
def test_each_interval_covers_its_theory_at_criteria_in_c(d_prime, sigma, design):
    model = {"kind": "gaussian", "d_prime": d_prime, "sigma": sigma}
    table = build_experiment(model=model, trials=6000, criteria=[-0.8, 0.2, 0.9], design={"kind": design})
    for name, recovery in sdt.power(table, runs=RUN_COUNT).conditions[0].measures.items():
        if recovery.coverage is not None and name != "trapezoid_auc":
            assert is_rate_at_least(round(recovery.coverage * RUN_COUNT), RUN_COUNT, 0.945), name


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        (RATIO_MODEL, {"betas": [1.5]}),
        (RATIO_MODEL, {"false_alarm_rates": [0.01]}),
        (STATISTIC_MODEL, {"false_alarm_rates": [0.01]}),
        (STATISTIC_MODEL, {"design": {"kind": "forced_choice"}}),
        (RATIO_MODEL, {"betas": [0.3, 1.5, 4], "design": {"kind": "ratings"}}),
    ],
)
def test_each_interval_of_a_monte_carlo_model_covers_the_gaussian_that_it_equals(model, keys):
    """The model has no theory, so the true values are computed here."""
    threshold = stats.norm.isf(0.01) if "false_alarm_rates" in keys else log(1.5) / D_PRIME + D_PRIME / 2
    area = stats.norm.cdf(D_PRIME / sqrt(2))
    expected = (
        {
            "d_prime": D_PRIME,
            "criterion": threshold - D_PRIME / 2,
            "beta": exp(D_PRIME * (threshold - D_PRIME / 2)),
            "hit_rate": stats.norm.sf(threshold - D_PRIME),
            "false_alarm_rate": stats.norm.sf(threshold),
        }
        | dict.fromkeys(["auc", "proportion_correct"], area)
        | dict.fromkeys(["sigma", "beta_exponent", "beta_factor"], 1)
    )
    plan = Study.from_table({"seed": 1, "trials": 4000, "model": model} | keys).conditions[0].create_plan()
    ((_, totals),) = Pool().execute([(plan, plan.create_batches(plan.stream, 2 * RUN_COUNT))])
    estimates = plan.estimate_measures(totals)
    assert set(plan.theory.values()) == {None}
    for name in plan.theory.keys() - {"trapezoid_auc"}:
        low, high = estimates[name].intervals.T
        covered_count = ((low <= expected[name]) & (expected[name] <= high)).sum()
        assert is_rate_at_least(covered_count, 2 * RUN_COUNT, 0.945), name


def test_the_yes_no_beta_of_a_radar_is_compared_with_the_same_formula_of_its_true_rates():
    recovery = sdt.power(CASES / "radar_beta.toml", runs=400).conditions[0].measures["beta"]
    assert recovery.theory == pytest.approx(1.885, abs=0.02)
    assert is_rate_at_least(round(400 * recovery.coverage), 400, 0.95)
    assert is_rate_at_most(round(400 * recovery.coverage), 400, 0.95)


def test_ratings_are_fitted_with_the_rule_that_drew_them():
    (condition,) = sdt.run(CASES / "ratings_sigma.toml").conditions
    assert condition.fit["model"] == "proper_binormal"
    for name, expected in (("d_prime", 0.6), ("sigma", 1.6)):
        low, high = condition.measures[name].interval
        assert abs(condition.measures[name].value - expected) < high - low


@pytest.mark.parametrize("kind", ["blocks", "ratings"])
@pytest.mark.parametrize(
    ("observer", "expected"),
    [
        ({}, "proper_binormal"),
        ({"belief": {"sigma": 1}}, "unequal_variance"),
        ({"kind": "high_threshold"}, "one_high_threshold"),
    ],
)
def test_the_default_fit_follows_the_observer(kind, observer, expected):
    table = build_experiment(model=MODEL_TABLES[1], observer=observer, betas=BETAS, design={"kind": kind})
    assert sdt.run(table).conditions[0].fit["model"] == expected
