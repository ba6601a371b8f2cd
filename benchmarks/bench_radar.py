"""Radar detectors: curves against SciPy's quad on their definitions, and trials against their draws."""

from math import exp, lgamma, log

import numpy as np
from harness import Case, Scaled
from scipy import integrate, optimize, special

import sdt
from sdt.models import orthogonal, tabulated
from sdt.models.radar import binary, clutter, window
from sdt.models.radar.curves import compute_detection_curve

RATE = 1e-6
PEER_POINT_COUNT = 10
OS_CFAR = sdt.Cfar(snr_db=8, reference_cells=24, method="ordered_statistic", rank=18, pulses=4, swerling=0)
GO_CFAR = sdt.Cfar(snr_db=8, reference_cells=24, method="greatest_of", pulses=4, swerling=0)
K_CLUTTER = sdt.Radar(snr_db=13, pulses=3, swerling=2, clutter_shape=1.5)
BINARY = sdt.Radar(snr_db=12, pulses=5, swerling=1, integration="binary", required_detections=3)


def clear_caches():
    for module in (orthogonal, tabulated, binary, clutter, window):
        for function in vars(module).values():
            getattr(function, "cache_clear", lambda: None)()


def compute_gamma_density(x, shape):
    return exp((shape - 1) * log(x) - x - lgamma(shape))


def compute_steady_tail(threshold, pulses, snr):
    return 1 - special.chndtr(2 * threshold, 2 * pulses, 2 * pulses * snr)


def integrate_ordered_statistic(factor, snr):
    def compute_integrand(x):
        below = special.gammainc(4, x)
        density = 18 * 134_596 * below**17 * (1 - below) ** 6 * compute_gamma_density(x, 4)
        return density * compute_steady_tail(factor * x, 4, snr)

    return integrate.quad(compute_integrand, 0, 30, epsabs=0, epsrel=1e-8)[0]


def integrate_greatest_of(factor, snr):
    def compute_integrand(x):
        density = 2 * special.gammainc(48, x) * compute_gamma_density(x, 48)
        return density * compute_steady_tail(factor * x / 12, 4, snr)

    return integrate.quad(compute_integrand, 0, 150, epsabs=0, epsrel=1e-8)[0]


def integrate_k_clutter(threshold, snr):
    def compute_integrand(x):
        return compute_gamma_density(x, 1.5) * special.gammaincc(3, threshold / (x / 1.5 + snr))

    return integrate.quad(compute_integrand, 0, np.inf, epsabs=0, epsrel=1e-8)[0]


def integrate_binary(threshold, snr):
    def compute_integrand(x):
        return exp(-x) * special.betainc(3, 3, compute_steady_tail(threshold, 1, snr * x))

    return integrate.quad(compute_integrand, 0, np.inf, epsabs=0, epsrel=1e-8)[0]


def solve_threshold(integrate_rate, rate, guess):
    """The peer starts from a bracket within a factor of 1.5 of the answer."""
    return optimize.brentq(lambda x: log(integrate_rate(x, 0) / rate), guess / 1.5, guess * 1.2, rtol=1e-8)


def build_snr_case(name, model, integrate_rate):
    def build(size):
        snr_db, threshold = np.linspace(0, 20, size), float(model.threshold_for(np.array(RATE)))

        def run_ours():
            clear_caches()
            return compute_detection_curve(model, snr_db=snr_db, false_alarm_rate=RATE)

        def run_peer():
            return [integrate_rate(threshold, 10 ** (x / 10)) for x in snr_db[:: size // PEER_POINT_COUNT]]

        assert np.allclose(run_ours()[:: size // PEER_POINT_COUNT], run_peer(), rtol=1e-6, atol=0)
        return run_ours, {"quad, given the threshold": Scaled(run_peer, size / PEER_POINT_COUNT)}

    return Case(f"Hit rates by SNR, {name}", build, 1000, target=50, grows=False)


def build_roc_case(name, model, integrate_rate):
    def build(size):
        rates, snr = np.geomspace(1e-6, 0.5, size), 10 ** (model.snr_db / 10)
        points = list(zip(rates, model.threshold_for(rates), strict=True))[:: size // PEER_POINT_COUNT]

        def run_ours():
            clear_caches()
            return model.roc(false_alarm_rate=rates).hit_rate

        def run_peer():
            return [integrate_rate(solve_threshold(integrate_rate, *point), snr) for point in points]

        assert np.allclose(run_ours()[:: size // PEER_POINT_COUNT], run_peer(), rtol=1e-6, atol=0)
        return run_ours, {"quad and brentq": Scaled(run_peer, size / PEER_POINT_COUNT)}

    return Case(f"Hit rates by false-alarm rate, {name}", build, 1000, target=50, grows=False)


def build_draw_case(name, model, normals=0, exponentials=0, gammas=()):
    """The floor draws the variates of one signal trial. `gammas` lists (shape, count) pairs."""

    def build(size):
        rng = np.random.Generator(np.random.SFC64(1))

        def draw_variates():
            rng.standard_normal(size * normals)
            rng.standard_exponential(size * exponentials)
            for shape, count in gammas:
                rng.standard_gamma(shape, size * count)

        return lambda: model.draw(rng, size, signal=True), {"its random numbers": draw_variates}

    return Case(f"Signal trials, {name}", build, 2**15, target=1 / 3, grows=False)


CURVES = [
    ("ordered-statistic CFAR", OS_CFAR, integrate_ordered_statistic),
    ("greatest-of CFAR", GO_CFAR, integrate_greatest_of),
    ("K clutter", K_CLUTTER, integrate_k_clutter),
    ("3 of 5, Swerling 1", BINARY, integrate_binary),
]
WINDOW = {"snr_db": 15, "reference_cells": 24}
CASES = [
    *(build_case(*curve) for build_case in (build_snr_case, build_roc_case) for curve in CURVES),
    build_draw_case("greatest-of CFAR", GO_CFAR, normals=1, gammas=[(3.5, 1), (48, 2)]),
    build_draw_case(
        "ordered-statistic CFAR", sdt.Cfar(**WINDOW, method="ordered_statistic"), exponentials=25
    ),
    build_draw_case(
        "CFAR with 2 interferers",
        sdt.Cfar(**WINDOW, interferers=2, interferer_snr_db=20),
        exponentials=3,
        gammas=[(22, 1)],
    ),
    build_draw_case(
        "CFAR in K clutter", sdt.Cfar(**WINDOW, clutter_shape=1.5), exponentials=25, gammas=[(1.5, 25)]
    ),
    build_draw_case("K clutter", K_CLUTTER, gammas=[(1.5, 1), (3, 1)]),
    build_draw_case("3 of 5, Swerling 1", BINARY, normals=10, exponentials=1),
    build_draw_case(
        "ideal receiver, one of 32", sdt.Orthogonal(snr_db=7, signals=32, rule="ideal"), normals=32
    ),
]
