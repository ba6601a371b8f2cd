"""CFAR, clutter, binary integration and the ideal orthogonal receiver, against independent oracles."""

from math import comb

import numpy as np
import pytest
from scipy import integrate, special, stats

import sdt
from sdt.models.radar.curves import compute_detection_curve, replace_keys, solve_snr_db
from sdt.models.radar.sizing import optimize_required_detections

METHODS = ["cell_averaging", "greatest_of", "smallest_of", "ordered_statistic"]
TRIAL_COUNT = 20_000


def draw_complex_noise(rng, shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def draw_background(rng, shape, keys):
    """Draw complex samples of mean power 1, with the pulses along the last axis."""
    family, parameter = keys.get("clutter", "k"), keys.get("clutter_shape")
    noise = draw_complex_noise(rng, shape)
    if parameter is None:
        return noise
    if family == "k":
        return noise * np.sqrt(rng.gamma(parameter, 1 / parameter, (*shape[:-1], 1)))
    amplitude = (stats.weibull_min if family == "weibull" else stats.lognorm)(parameter)
    return noise / np.abs(noise) * amplitude.rvs(shape, random_state=rng) / np.sqrt(amplitude.moment(2))


def draw_target(rng, snr_db, pulses, swerling):
    shape = (TRIAL_COUNT, pulses if swerling in (2, 4) else 1)
    order = (swerling + 1) // 2
    power = 10 ** (snr_db / 10) * (rng.gamma(order, 1 / order, shape) if order else 1)
    return np.sqrt(power) * np.exp(2j * np.pi * rng.random((TRIAL_COUNT, pulses)))


def simulate_complex_pulses(rng, keys, *, signal):
    """Return the evidence of a fixed threshold, or of CFAR with 8 cells, from every complex sample."""
    pulses, is_cfar = keys.get("pulses", 1), "method" in keys
    samples = draw_background(rng, (TRIAL_COUNT, 9 if is_cfar else 1, pulses), keys)
    test_index = 4 * is_cfar
    if signal:
        samples[:, test_index] += draw_target(rng, keys["snr_db"], pulses, keys["swerling"])
    for index in range(keys.get("interferers", 0)):
        samples[:, index] += draw_target(rng, keys["interferer_snr_db"], pulses, 1)
    powers = (np.abs(samples) ** 2).sum(axis=2)
    if not is_cfar:
        return powers[:, 0]
    powers[:, : keys.get("clutter_cells", 0)] *= 10 ** (keys.get("clutter_edge_db", 0) / 10)
    halves = powers[:, :4].mean(axis=1), powers[:, 5:].mean(axis=1)
    ordered = np.sort(np.delete(powers, 4, axis=1))[:, 5]
    levels = np.mean(halves, axis=0), np.maximum(*halves), np.minimum(*halves), ordered
    return powers[:, 4] / levels[METHODS.index(keys["method"])]


ENVIRONMENTS = [
    {"swerling": 3, "pulses": 2, "interferers": 3, "interferer_snr_db": 8},
    {"swerling": 0, "pulses": 2, "clutter_cells": 3, "clutter_edge_db": 10},
    {"swerling": 1, "clutter_cells": 5, "clutter_edge_db": 10},
    {"swerling": 1, "clutter_cells": 7, "clutter_edge_db": 6, "clutter": "weibull", "clutter_shape": 1.2},
    {"swerling": 4, "pulses": 2, "clutter_shape": 0.8, "interferers": 1, "interferer_snr_db": 10},
]
FIXED_THRESHOLD_CLUTTER = [
    *({"swerling": case, "pulses": 3, "clutter_shape": 0.6} for case in range(5)),
    {"swerling": 0, "clutter_shape": 0.1},
    {"swerling": 1, "clutter": "weibull", "clutter_shape": 0.7},
    {"swerling": 1, "clutter": "log_normal", "clutter_shape": 0.9},
]


@pytest.mark.parametrize(
    "keys",
    [
        *({"method": method, "reference_cells": 8} | keys for method in METHODS for keys in ENVIRONMENTS),
        *FIXED_THRESHOLD_CLUTTER,
    ],
    ids=lambda keys: " ".join(map(str, keys.values())),
)
def test_theory_and_draws_match_a_simulation_of_complex_pulses(keys):
    keys = keys | {"snr_db": 6}
    model, rng = (sdt.Cfar if "method" in keys else sdt.Radar)(**keys), np.random.default_rng(1)
    thresholds = model.threshold_for(np.array([0.002, 0.03, 0.2, 0.5, 0.9]))
    for signal, rates in zip((False, True), model.rates(thresholds), strict=False):
        # 560 comparisons in all, so correct code fails one in under 0.6% of seeds.
        low, high = stats.binom.interval(1 - 1e-5, TRIAL_COUNT, rates)
        oracle = simulate_complex_pulses(rng, keys, signal=signal)
        for evidence in (oracle, model.draw(rng, TRIAL_COUNT, signal=signal)):
            counts = (evidence > thresholds[:, None]).sum(axis=1)
            assert ((low <= counts) & (counts <= high)).all()


@pytest.mark.parametrize("design_rate", [0.1, 1e-6, 1e-30])
@pytest.mark.parametrize(
    ("keys", "cell_powers"),
    [
        ({"interferers": 5, "interferer_snr_db": 20}, [101] * 5 + [1] * 19),
        ({"clutter_cells": 12, "clutter_edge_db": 30}, [1000] * 12 + [1] * 12),
        ({"clutter_cells": 13, "clutter_edge_db": 30}, [1] * 12 + [0.001] * 12),
    ],
)
def test_cell_averaging_in_a_nonuniform_window_is_a_product_of_laplace_transforms(
    design_rate, keys, cell_powers
):
    model = sdt.Cfar(snr_db=10, reference_cells=24, **keys)
    factor = model.threshold_for_design_rate(np.array(design_rate))
    assert factor == pytest.approx(24 * (design_rate ** (-1 / 24) - 1))
    expected = [np.prod(1 / (1 + factor * np.array(cell_powers) / 24 / power)) for power in (1, 11)]
    assert model.rates(factor)[:2] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(("cells", "rank"), [(1, 1), (24, 1), (24, 18), (24, 24), (100_000, 75_000)])
def test_the_ordered_statistic_matches_its_product_formula_in_far_tails(cells, rank):
    model = sdt.Cfar(snr_db=10, reference_cells=cells, method="ordered_statistic", rank=rank)
    points = model.roc(false_alarm_rate=[0.5, 1e-6, 1e-100, 1e-290])
    for rates, power in ((points.false_alarm_rate, 1), (points.hit_rate, 11)):
        log_expected = -np.log1p(points.threshold[:, None] / power / (cells - np.arange(rank))).sum(axis=1)
        assert rates == pytest.approx(np.exp(log_expected), rel=1e-8, abs=0)


@pytest.mark.parametrize("cells", [1, 16, 100_000])
@pytest.mark.parametrize("pulses", [2, 1000, 100_000])
def test_cell_averaging_on_many_pulses_has_an_f_distribution(cells, pulses):
    model = sdt.Cfar(
        snr_db=10 * np.log10(5 / np.sqrt(pulses)), reference_cells=cells, pulses=pulses, swerling=2
    )
    points = model.roc(false_alarm_rate=[0.3, 1e-8])
    for rates, power in ((points.false_alarm_rate, 1), (points.hit_rate, 1 + 5 / np.sqrt(pulses))):
        fraction = points.threshold / power / (points.threshold / power + cells)
        assert rates == pytest.approx(special.betaincc(pulses, cells * pulses, fraction), rel=1e-8, abs=0)


@pytest.mark.parametrize("shape", [0.05, 0.5, 1.5, 30])
def test_k_clutter_has_a_bessel_tail(shape):
    rates = np.array([0.5, 1e-6, 1e-40])
    y = shape * sdt.Radar(snr_db=0, swerling=1, clutter_shape=shape).threshold_for(rates)
    expected = 2 * y ** (shape / 2) * special.kv(shape, 2 * np.sqrt(y)) / special.gamma(shape)
    assert rates == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("shape", [0.1, 0.7, 5])
@pytest.mark.parametrize("threshold", [12, 40])
def test_a_steady_target_in_k_clutter_matches_quadrature_over_the_texture(shape, threshold):
    def compute_integrand(log_texture):
        texture = np.exp(log_texture)
        miss = special.chndtr(2 * threshold / texture, 4, 40 / texture)
        return stats.gamma.pdf(texture, shape, scale=1 / shape) * texture * (miss - (threshold > 20))

    expected = (threshold > 20) + integrate.quad(compute_integrand, -7, 7, epsabs=1e-13, epsrel=1e-11)[0]
    model = sdt.Radar(snr_db=10, pulses=2, clutter_shape=shape)
    assert model.rates(np.array(float(threshold)))[2] == pytest.approx(expected, rel=1e-8)


def test_the_false_alarm_rate_of_cfar_in_k_clutter_is_an_average_over_the_test_cell_texture():
    shape, factor = 1.5, 400.0

    def compute_integrand(texture):
        # The Laplace transform of one reference cell is a confluent hypergeometric function.
        z = shape * texture * 8 / factor
        return (
            stats.gamma.pdf(texture, shape, scale=1 / shape)
            * (z**shape * special.hyperu(shape, shape, z)) ** 8
        )

    expected = integrate.quad(compute_integrand, 0, 60, epsabs=0, epsrel=1e-9)[0]
    actual = sdt.Cfar(snr_db=10, reference_cells=8, clutter_shape=shape).rates(np.array(factor))[0]
    assert actual == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    "keys",
    [
        {"swerling": 1, "clutter_shape": 0.7},
        {"swerling": 0, "pulses": 4, "clutter_shape": 0.9},
        {"swerling": 1, "clutter": "log_normal", "clutter_shape": 1},
    ],
)
def test_a_nonmonotonic_ratio_rejects_beta_and_accepts_false_alarm_rates(keys):
    model = sdt.Radar(snr_db=5, **keys)
    assert not model.has_monotonic_ratio
    assert (np.diff(model.roc(false_alarm_rate=np.geomspace(0.9, 1e-30, 200)).log_beta) < -1e-4).any()
    with pytest.raises(sdt.InputError, match="not monotonic"):
        model.roc(beta=2)


def test_gaussian_clutter_disregards_the_shape():
    model = sdt.Radar(snr_db=5, clutter="gaussian", clutter_shape=0.5)
    assert model.roc(beta=2) == sdt.Radar(snr_db=5).roc(beta=2)


def test_binary_integration_of_exponential_pulses_is_a_binomial_sum():
    model = sdt.Radar(snr_db=10, pulses=7, swerling=2, integration="binary", required_detections=3)
    thresholds = np.array([0.01, 2, 200])
    for rates, power in zip(model.rates(thresholds), (1, 11), strict=False):
        p = np.exp(-thresholds / power)
        expected = sum(comb(7, k) * p**k * (1 - p) ** (7 - k) for k in range(3, 8))
        assert rates == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("swerling", range(5))
@pytest.mark.parametrize("pulses", [1, 2, 7, 20])
def test_the_best_m_matches_an_exhaustive_search(swerling, pulses):
    keys = {"false_alarm_rate": 1e-6, "pulses": pulses, "swerling": swerling}
    candidates = [keys | {"integration": "binary", "required_detections": m + 1} for m in range(pulses)]
    snrs = [sdt.required_snr_db(hit_rate=0.9, **each) for each in candidates]
    assert optimize_required_detections(hit_rate=0.9, **keys) == np.argmin(snrs) + 1
    hit_rates = [sdt.radar_hit_rate(snr_db=4, **each) for each in candidates]
    assert optimize_required_detections(snr_db=4, **keys) == np.argmax(hit_rates) + 1


def test_a_known_phase_is_a_matched_filter_on_all_pulses():
    model = sdt.Radar(snr_db=2.4, pulses=10, integration="coherent", phase="known")
    expected = stats.norm.sf(stats.norm.isf(1e-6) - np.sqrt(2 * 10**1.24))
    assert model.roc(false_alarm_rate=1e-6).hit_rate == pytest.approx(expected, rel=1e-12)


def test_the_ideal_orthogonal_receiver_slightly_exceeds_the_max_rule():
    models = (sdt.Orthogonal(snr_db=7, signals=32, rule=rule) for rule in ("ideal", "max"))
    assert [model.roc(false_alarm_rate=0.1).hit_rate for model in models] == pytest.approx(
        [0.708, 0.705], abs=5e-4
    )


def test_the_ideal_receiver_for_two_signals_matches_quadrature():
    beta, d = 3.0, 2.0

    def compute_no_rate(mean):
        def compute_integrand(x):
            limit = (np.log(2 * beta - np.exp(d * x - d * d / 2)) + d * d / 2) / d
            return stats.norm.pdf(x - mean) * stats.norm.cdf(limit)

        return integrate.quad(compute_integrand, -10, np.log(2 * beta) / d + d / 2, epsabs=1e-12)[0]

    point = sdt.Orthogonal(snr_db=10 * np.log10(d * d / 2), signals=2, rule="ideal").roc(beta=beta)
    expected = 1 - compute_no_rate(0), compute_no_rate(d)
    assert (point.false_alarm_rate, point.miss_rate) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        sdt.Cfar(snr_db=0, reference_cells=16, method="smallest_of", pulses=3, swerling=0),
        sdt.Cfar(snr_db=0, reference_cells=2, pulses=2, swerling=3),
        sdt.Cfar(snr_db=0, reference_cells=16, interferers=1, interferer_snr_db=0),
        sdt.Radar(snr_db=0, pulses=6, swerling=1, integration="binary", required_detections=3),
        sdt.Radar(snr_db=0, pulses=2, swerling=2, clutter_shape=2),
        sdt.Radar(snr_db=0, pulses=3, swerling=1, integration="coherent", clutter_shape=0.1),
        sdt.Radar(snr_db=0, pulses=2, swerling=3, clutter_shape=2),
        sdt.Orthogonal(snr_db=0, signals=2, rule="ideal"),
    ],
    ids=lambda model: model.kind,
)
def test_the_solved_snr_attains_the_hit_rate(model):
    hit_rates = np.array([1e-5, 0.5, 0.9999])
    snrs = solve_snr_db(model, hit_rates, 1e-6)
    assert compute_detection_curve(model, snr_db=snrs, false_alarm_rate=1e-6) == pytest.approx(
        hit_rates, 1e-7
    )
    for snr, expected in zip(snrs, hit_rates, strict=True):
        solved = replace_keys(model, snr_db=snr)
        rates = solved.rates(solved.threshold_for_design_rate(np.array(1e-6)))[1:]
        assert rates == pytest.approx((expected, 1 - expected), rel=1e-7)


def test_the_cfar_loss_of_each_method_is_positive_and_least_for_cell_averaging():
    keys = {"hit_rate": 0.9, "false_alarm_rate": 1e-6, "reference_cells": [16, 64]}
    losses = np.array([sdt.cfar_loss_db(method=method, **keys) for method in METHODS])
    assert losses[0] == pytest.approx(sdt.cfar_loss_db(**keys), abs=1e-9)
    assert (losses[1:] > losses[0]).all()
    assert (losses[:, 0] > losses[:, 1]).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_cfar_trace_ends_on_finite_evidence(method):
    model = sdt.Cfar(snr_db=10, reference_cells=4, method=method, pulses=2, waveform=[1, -1])
    assert np.isfinite(model.trace(np.random.default_rng(1), signal=True).output).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"reference_cells": 7, "method": "greatest_of"}, "reference_cells: should be even"),
        ({"reference_cells": 8, "rank": 4}, "rank: applies only"),
        ({"reference_cells": 8, "method": "ordered_statistic", "rank": 9}, "rank: should be at most 8"),
        (
            {"reference_cells": 8, "interferers": 5, "interferer_snr_db": 0},
            "interferers: should be at most 4",
        ),
        ({"reference_cells": 8, "interferers": 1}, "interferer_snr_db: this key is required"),
        ({"reference_cells": 8, "clutter_cells": 1}, "clutter_edge_db: this key is required"),
        ({"reference_cells": 2000, "clutter_shape": 1}, "reference_cells: should be at most 1024"),
        ({"reference_cells": 8, "clutter_shape": 1, "waveform": "tone"}, "waveform: is not supported"),
        ({"integration": "binary"}, "required_detections: this key is required"),
        ({"integration": "binary", "required_detections": 2}, r"at most pulses \(1\)"),
        ({"required_detections": 1}, "required_detections: applies only"),
        ({"phase": "known"}, "phase: a known phase needs"),
        (
            {"integration": "coherent", "phase": "known", "clutter_shape": 1},
            "clutter_shape: is not supported",
        ),
        ({"clutter": "weibull", "clutter_shape": 1}, "clutter: weibull clutter needs"),
        ({"clutter": "log_normal", "swerling": 1}, "clutter_shape: should be from 0.05 to 2"),
        ({"signals": 4, "rule": "ideal", "snr_db": 50}, "snr_db: should be from -60 to 30"),
    ],
)
def test_invalid_keys_are_named(keys, message):
    model_class = (
        sdt.Cfar if "reference_cells" in keys else sdt.Orthogonal if "signals" in keys else sdt.Radar
    )
    with pytest.raises(sdt.InputError, match=message):
        model_class(**{"snr_db": 0} | keys)
