"""What must hold for every model. A kind that is added to the package needs only a line in EXAMPLES."""

import json
import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

from sdt.models.catalog import MODELS
from sdt.parameters import ConfigKeyError


def build_pair_config(noise, signal, **parameters):
    return {"noise": {"name": noise} | parameters.get("a", {}), "signal": {"name": signal} | parameters["b"]}


EXAMPLES = {
    "gaussian": [{"d_prime": 1.3}, {"d_prime": 1, "sigma": 1.6}, {"d_prime": -0.8, "sigma": 0.6}],
    "radar": [
        *({"snr_db": 6 - 5 * np.log10(n), "pulses": n, "swerling": s} for s in range(5) for n in (1, 2, 9)),
        *({"snr_db": -12, "pulses": 1000, "swerling": s} for s in range(5)),
        {"snr_db": -3, "pulses": 8, "swerling": 3, "integration": "coherent"},
        {"snr_db": -3, "pulses": 4, "integration": "coherent", "phase": "known"},
        *(
            {"snr_db": 3, "pulses": n, "swerling": s, "integration": "binary", "required_detections": m}
            for m, n, s in ((3, 5, 0), (2, 2, 1), (1, 9, 2), (4, 9, 3), (2, 3, 4))
        ),
        {"snr_db": 6, "swerling": 1, "clutter_shape": 1.5},
        {"snr_db": 2, "pulses": 2, "swerling": 2, "clutter_shape": 4},
        {"snr_db": 6, "swerling": 1, "clutter": "weibull", "clutter_shape": 2},
    ],
    "cfar": [
        {"snr_db": 8, "reference_cells": 1},
        {"snr_db": 5, "reference_cells": 16},
        *(
            {"snr_db": 4, "reference_cells": 8} | keys
            for keys in (
                {"swerling": 0},
                {"method": "greatest_of", "pulses": 3, "swerling": 3},
                {"method": "smallest_of", "pulses": 2, "swerling": 4},
                {"method": "ordered_statistic", "pulses": 4},
                {"method": "ordered_statistic", "pulses": 2, "reference_cells": 300, "rank": 100},
                {"method": "smallest_of", "clutter_cells": 6, "clutter_edge_db": 5},
                {"method": "ordered_statistic", "interferers": 1, "interferer_snr_db": 3},
                {"clutter_shape": 3, "pulses": 2, "swerling": 2},
            )
        ),
    ],
    "energy": [{"snr_db": 4, "samples": 1}, {"snr_db": -3, "samples": 13}, {"snr_db": -26, "samples": 10**6}],
    "gaussian_signal": [{"snr_db": 7, "samples": 1}, {"snr_db": -2, "samples": 15}],
    "matched_filter": [{"snr_db": 1}],
    "envelope": [{"snr_db": 4}],
    "orthogonal": [
        *({"snr_db": 3, "signals": m} for m in (1, 3, 200)),
        *({"snr_db": 3, "signals": m, "rule": "ideal"} for m in (1, 11)),
    ],
    "poisson": [
        {"noise_mean": 2, "signal_mean": 6},
        {"noise_mean": 0.01, "signal_mean": 0.7},
        {"noise_mean": 9, "signal_mean": 4},
        {"noise_mean": 4e6, "signal_mean": 4.003e6},
    ],
    "logistic": [{"shift": 2}, {"shift": -0.7}],
    "laplace": [{"shift": 1.5}, {"shift": -1}],
    "pair": [
        build_pair_config("gamma", "gamma", a={"a": 2}, b={"a": 4}),
        build_pair_config("cauchy", "cauchy", b={"loc": 2}),
        build_pair_config("laplace", "laplace", b={"loc": 1.5}),
        build_pair_config("expon", "expon", b={"loc": 0.5, "scale": 0.6}),
        build_pair_config("uniform", "uniform", b={"loc": 0.3}),
        build_pair_config("poisson", "nbinom", a={"mu": 4}, b={"n": 2, "p": 0.3}),
        build_pair_config("binom", "binom", a={"n": 12, "p": 0.3}, b={"n": 12, "p": 0.5}),
    ],
}

EXTREME_VALUES = {"d_prime": [0, 40], "snr_db": [-300, -50, 60, 100], "shift": [0, 1e-15, 800]}
EXTREMES = [
    *(
        (kind, keys | {key: value})
        for kind, examples in EXAMPLES.items()
        for keys in examples
        if keys.get("pulses") not in (2, 9) and "rule" not in keys
        for key, values in EXTREME_VALUES.items()
        for value in values
        if key in keys
    ),
    *(("orthogonal", {"snr_db": snr_db, "signals": 5, "rule": "ideal"}) for snr_db in (-60, 30)),
    *(("poisson", {"noise_mean": a, "signal_mean": b}) for a, b in ((3, 3), (1e-12, 1e9), (1e9, 1e-12))),
]


def parametrize_fixture(cases):
    names = [f"{kind} {' '.join(map(str, keys.values()))}" for kind, keys in cases]
    return pytest.fixture(params=cases, ids=names, scope="module")


@parametrize_fixture([(kind, keys) for kind, examples in EXAMPLES.items() for keys in examples])
def model(request):
    return MODELS.get_class(request.param[0])(**request.param[1])


@parametrize_fixture(EXTREMES)
def extreme(request):
    return MODELS.get_class(request.param[0])(**request.param[1])


BUILTIN_MODELS = {kind: MODELS.get_class(kind) for kind in MODELS.list_kinds()}
RATES = np.r_[0, ndtr(np.linspace(-6, 4, 41)), 1]


def test_every_kind_has_an_example():
    assert set(BUILTIN_MODELS) == set(EXAMPLES)


@pytest.mark.parametrize("kind", BUILTIN_MODELS)
def test_every_key_is_described_and_every_number_has_a_range(kind):
    for key, schema in BUILTIN_MODELS[kind].model_json_schema()["properties"].items():
        assert schema["description"], key
        for option in schema.get("anyOf", [schema]):
            if option.get("type") in ("number", "integer"):
                with pytest.raises(ConfigKeyError, match=f"^{key}: should be at least .* and at most"):
                    BUILTIN_MODELS[kind](
                        **EXAMPLES[kind][0] | {key: 2 * option.get("maximum", option.get("le"))}
                    )


def test_json_and_pickle_round_trip(model):
    restored = type(model)(**json.loads(json.dumps(model.model_dump())))
    for copy in (restored, pickle.loads(pickle.dumps(model)), type(model)(**dict(model))):
        assert copy == model
        assert copy.roc(beta=1.2) == model.roc(beta=1.2)


def test_the_curve_is_concave_and_its_chords_lie_between_its_betas(model):
    points = model.roc(false_alarm_rate=RATES)
    assert points.hit_rate[-1] == 1
    assert points.hit_rate + points.miss_rate == pytest.approx(1, abs=1e-12)
    assert (points.hit_rate >= RATES - 1e-12).all()
    rise, run = np.diff(points.hit_rate), np.diff(RATES)
    assert (rise >= -1e-12).all()
    assert (rise >= points.beta[1:] * run * (1 - 1e-8) - 1e-11).all()
    assert (rise <= points.beta[:-1] * run * (1 + 1e-8) + 1e-11).all()


def test_the_derivative_is_beta(model):
    rate = np.array([1e-4, 0.0123, 0.21, 0.57, 0.87])
    below, at, above = model.roc(false_alarm_rate=rate * np.array([[1 - 1e-5], [1], [1 + 1e-5]])).hit_rate
    assert below.shape == at.shape
    assert (above - below) / (2e-5 * rate) == pytest.approx(model.roc(false_alarm_rate=rate).beta, rel=1e-4)


def test_a_point_by_beta_comes_back_by_its_false_alarm_rate(model):
    points = model.roc(log_beta=np.linspace(-3.1, 6, 14))
    restored = model.roc(false_alarm_rate=points.false_alarm_rate)
    assert restored.hit_rate == pytest.approx(points.hit_rate, rel=1e-8, abs=1e-12)


def test_the_threshold_splits_the_evidence_as_the_likelihood_ratio_does(model):
    rng = np.random.default_rng(1)
    evidence = np.r_[model.draw(rng, 300, signal=False), model.draw(rng, 300, signal=True)]
    log_ratio = model.log_likelihood_ratio(evidence)
    ties = log_ratio[:5] if model.discrete or model.kind == "laplace" else []
    levels = np.r_[-2.1, -0.4, 0.3, 1.7, ties]
    for level, threshold in zip(levels, model.threshold(levels), strict=True):
        yes = log_ratio > level
        assert ((model.statistic(evidence) > threshold) == yes).all()
        inside = sum((evidence > low) & (evidence < high) for low, high in model.yes_region(threshold))
        assert (inside == yes).all()


def test_draws_agree_with_the_rates_and_the_area(model):
    rng, trials = np.random.default_rng(2), 40_000
    noise, signal = (model.statistic(model.draw(rng, trials, signal=signal)) for signal in (False, True))
    thresholds = model.threshold_for(np.array([0.002, 0.03, 0.2, 0.5, 0.9]))
    for scores, rates in zip((noise, signal), model.rates(thresholds), strict=False):
        counts = (scores > thresholds[:, None]).sum(axis=1)
        # About 800 comparisons in all, so a correct model fails one in under 1% of seeds.
        low, high = stats.binom.interval(1 - 1e-5, trials, rates)
        assert ((low <= counts) & (counts <= high)).all()
    wins = (signal > noise) + (signal == noise) / 2
    assert model.auc() == pytest.approx(wins.mean(), abs=4.5 * wins.std() / np.sqrt(trials))


def test_the_densities_hold_the_mass_that_the_quantiles_say(model):
    for index, (low, high) in enumerate((model.noise_range(0.05), model.signal_range(0.05))):
        if model.discrete:
            mass = model.densities(np.arange(low, high + 1))[index]
            assert mass[1:-1].sum() <= 0.9 <= mass.sum()
        else:
            x = low + (high - low) * np.linspace(0, 1, 4001) ** 2
            assert np.trapezoid(model.densities(x)[index], x) == pytest.approx(0.9, abs=1e-5)


def test_quantiles_reach_far_into_both_tails(model):
    tails = 10.0 ** -np.array([1, 5, 20, 100, 300])
    upper, lower = (model.noise_quantile(tails, upper=upper) for upper in (True, False))
    assert np.isfinite([upper, lower]).all()
    assert (np.diff(np.r_[lower[::-1], upper]) >= 0).all()
    attained = model.rates(model.threshold_for(tails))[0]
    assert (attained <= tails * (1 + 1e-8)).all()
    if not model.discrete and model.kind != "pair" and getattr(model, "sigma", 1) >= 1:
        assert attained == pytest.approx(tails, rel=1e-8, abs=0)


def assert_valid_roc(model):
    levels = np.r_[-np.inf, -700:-10:30, -10:10:0.25, 10:701:30, np.inf]
    by_beta, by_rate = model.roc(log_beta=levels), model.roc(false_alarm_rate=np.r_[RATES[::-4], 1e-300, 0])
    for points in (by_beta, by_rate):
        assert not np.isnan(list(vars(points).values())).any()
        assert (points.threshold[1:] >= points.threshold[:-1]).all()
        for rates in (points.false_alarm_rate, points.hit_rate, 1 - points.miss_rate):
            assert ((rates >= 0) & (rates <= 1)).all()
            assert (np.diff(rates) <= 1e-11).all()
        assert (points.hit_rate >= points.false_alarm_rate * (1 - 1e-9)).all()
    # Every yes has Λ above β, and every no has Λ at or below it.
    beta = by_beta.beta[1:-1]
    assert (by_beta.hit_rate[1:-1] >= beta * by_beta.false_alarm_rate[1:-1] * (1 - 1e-8) - 1e-30).all()
    assert (by_beta.miss_rate[1:-1] <= beta * (1 + 1e-8) + 1e-30).all()
    return by_rate


def test_any_beta_and_any_rate_give_valid_rates(model):
    assert assert_valid_roc(model).hit_rate[0] == 1


def test_extreme_signals_give_valid_rates(extreme):
    points = assert_valid_roc(extreme)
    keys = dict(extreme)
    if keys.get("snr_db") == -300 or keys.get("shift", 1) < 1e-9:
        assert points.hit_rate[:-2] == pytest.approx(points.false_alarm_rate[:-2], rel=1e-9, abs=0)
        assert extreme.auc() == pytest.approx(0.5, abs=1e-9)
    elif keys.get("snr_db") == 100:
        assert extreme.auc() > 0.9999
    evidence = extreme.draw(np.random.default_rng(3), 2000, signal=True)
    low, high = extreme.signal_range(0.1)
    assert np.isfinite(extreme.log_likelihood_ratio(evidence)).all()
    assert ((evidence >= low) & (evidence <= high)).mean() > 0.8 - 5 * np.sqrt(0.16 / 2000)
    assert ((evidence > low) & (evidence < high)).mean() < 0.8 + 5 * np.sqrt(0.16 / 2000)


@pytest.mark.parametrize("method", ["densities", "log_likelihood_ratio", "log_noise_density"])
def test_masked_evidence_is_rejected(model, method):
    with pytest.raises(ValueError, match="masked"):
        getattr(model, method)(np.ma.array([1.0, 2.0], mask=[False, True]))
