"""The dual-process and mixture observers, and the confidence design."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

import sdt
from sdt.errors import InputError
from sdt.output.trial_table import write_trials

CRITERIA = np.array([-0.9, -0.3, 0.2, 0.7, 1.3])
D_PRIME = 1.5
DUAL_PROCESS = {"observer": {"kind": "dual_process", "recollection": 0.3}}
MIXTURE = {"observer": {"kind": "mixture", "attention": 0.7}}
CONFIDENCE = {"design": {"kind": "confidence", "m_ratio": 0.6}}
RUN_COUNT = 100


def build_table(**keys):
    model = {"kind": "gaussian", "d_prime": D_PRIME}
    table = {"seed": 1, "trials": 4000, "model": model, "criteria": CRITERIA.tolist()}
    return table | {"design": {"kind": "ratings"}} | keys


def compute_confidence_rates(mean):
    """Return the rates above each criterion for the class at `mean` · d′, on the centred meta-d′ axis."""
    c, meta_mean = CRITERIA[2], 0.6 * D_PRIME * mean
    boundaries = 0.6 * c + CRITERIA - c
    yes_rate = norm.sf(c, D_PRIME * mean)
    above = yes_rate * norm.sf(boundaries, meta_mean) / norm.sf(0.6 * c, meta_mean)
    below = (1 - yes_rate) * norm.cdf(boundaries, meta_mean) / norm.cdf(0.6 * c, meta_mean)
    return np.where(c < CRITERIA, above, 1 - below)


NOISE_RATES, SIGNAL_RATES = norm.sf(CRITERIA, -D_PRIME / 2), norm.sf(CRITERIA, D_PRIME / 2)


@pytest.mark.parametrize(
    ("keys", "false_alarm_rates", "hit_rates"),
    [
        (DUAL_PROCESS, NOISE_RATES, 0.3 + 0.7 * SIGNAL_RATES),
        (MIXTURE, NOISE_RATES, 0.7 * SIGNAL_RATES + 0.3 * NOISE_RATES),
        (CONFIDENCE, compute_confidence_rates(-0.5), compute_confidence_rates(0.5)),
    ],
)
def test_the_drawn_rates_match_the_definition(keys, false_alarm_rates, hit_rates):
    points = sdt.run(build_table(trials=400_000, **keys)).points
    for name, expected in (("false_alarm_rate", false_alarm_rates), ("hit_rate", hit_rates)):
        errors = np.array([point[name] for point in points]) - expected
        assert (np.abs(errors) < 4.5 * np.sqrt(expected * (1 - expected) / 200_000)).all()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (DUAL_PROCESS, {"recollection": 0.3, "auc": 0.3 + 0.7 * norm.cdf(D_PRIME / 2**0.5)}),
        (MIXTURE, {"attention": 0.7, "auc": 0.15 + 0.7 * norm.cdf(D_PRIME / 2**0.5)}),
        (MIXTURE | {"design": {"kind": "blocks"}}, {"attention": 0.7}),
        (CONFIDENCE, {"meta_d_prime": 0.9, "m_ratio": 0.6}),
    ],
)
def test_the_intervals_cover_the_true_parameters(keys, expected):
    condition = sdt.power(build_table(**keys), runs=RUN_COUNT).conditions[0]
    for name, value in (expected | {"d_prime": D_PRIME}).items():
        assert condition.measures[name].theory == approx(value)
        assert condition.measures[name].coverage > 0.95 - 4 * np.sqrt(0.95 * 0.05 / RUN_COUNT)
    if "observer" in keys:
        recovery = condition["model_recovery"]
        assert recovery["generating_model"] == condition["fit_model"] == keys["observer"]["kind"]
        assert {"dual_process", "mixture"} <= set(recovery["aic"])


@pytest.mark.parametrize(
    ("keys", "fit", "expected"),
    [
        (DUAL_PROCESS, "mixture", {"d_prime": None, "attention": None}),
        (MIXTURE, "unequal_variance", {"d_prime": None, "sigma": None}),
        ({}, "dual_process", {"d_prime": D_PRIME, "recollection": 0}),
        ({"model": {"kind": "gaussian", "d_prime": 1, "sigma": 1.3}}, "mixture", {"d_prime": None}),
    ],
)
def test_the_theory_of_another_fit_is_null_unless_it_includes_the_rule(keys, fit, expected):
    measures = sdt.run(build_table(design={"kind": "ratings", "fit": fit}, **keys)).conditions[0].measures
    assert {name: measures[name].theory for name in expected} == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (MIXTURE | {"model": {"kind": "logistic", "shift": 1}, "criteria": None, "betas": [1]}, "Gaussian"),
        (
            MIXTURE | {"model": {"kind": "gaussian", "d_prime": 0}, "criteria": None, "betas": [2]},
            "never used",
        ),
        ({"observer": {"kind": "mixture"}}, "observer.attention"),
        ({"observer": DUAL_PROCESS["observer"] | {"belief": {"d_prime": 1}}}, "observer.belief"),
        (CONFIDENCE | {"model": {"kind": "gaussian", "d_prime": 1, "sigma": 2}}, "sigma = 1"),
        (CONFIDENCE | {"model": {"kind": "gaussian", "d_prime": 0}}, "d′ ≠ 0"),
        (CONFIDENCE | {"criteria": [-1, 0, 1, 2]}, "odd number"),
        (CONFIDENCE | MIXTURE, "only beta_factor"),
    ],
)
def test_invalid_combinations_are_rejected(keys, message):
    with pytest.raises(InputError, match=message):
        sdt.run(build_table(**keys))


@pytest.mark.parametrize("keys", [DUAL_PROCESS, MIXTURE, CONFIDENCE])
def test_the_saved_trials_reproduce_the_run(keys, tmp_path):
    result, path = sdt.run(build_table(**keys)), tmp_path / "trials.csv"
    write_trials(result.study, path)
    if keys is CONFIDENCE:
        (group,) = sdt.analyze(path, truth="stimulus", response="response", confidence="confidence").groups
        fit, names = group["metacognition"], ["d_prime", "meta_d_prime", "m_ratio"]
    else:
        kind = keys["observer"]["kind"]
        (group,) = sdt.analyze(path, truth="stimulus", rating="rating", models=[kind]).groups
        fit, names = group["fits"][kind], ["d_prime", "auc"]
    assert [fit[name] for name in names] == approx(
        [result.conditions[0].measures[name].value for name in names]
    )


def test_the_m_ratio_can_vary_between_participants():
    group = {"participants": 200, "sd": {"design.m_ratio": 0.1}}
    conditions = sdt.run(build_table(trials=400, group=group, **CONFIDENCE)).conditions
    m_ratios = np.array([condition.measures["m_ratio"].theory for condition in conditions])
    assert m_ratios.mean() == approx(0.6, abs=4 * 0.1 / np.sqrt(200))
    assert m_ratios.std() == approx(0.1, abs=4 * 0.1 / np.sqrt(400))
