"""Conversions, payoffs, the catalog, root finding, and the parts of `roc` that every model shares."""

import subprocess
import sys
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import sdt
from sdt.models.catalog import MODELS
from sdt.models.roots import invert_monotonic


def test_measures_from_two_rates_match_palamedes():
    point = sdt.operating_point(hit_rate=[0.5, 0.7, 0.9], false_alarm_rate=[0.3, 0.2, 0.1])
    assert point.d_prime == pytest.approx([0.5244, 1.3660, 2.5631], abs=5e-5)
    assert point.criterion == pytest.approx([0.2622, 0.1586, 0], abs=5e-5)
    assert point.log_beta == pytest.approx([0.1375, 0.2167, 0], abs=5e-5)


@pytest.mark.parametrize(
    "known_names", list(combinations(["d_prime", "criterion", "beta", "hit_rate", "false_alarm_rate"], 2))
)
def test_any_two_measures_give_the_rest(known_names):
    point = asdict(sdt.operating_point(hit_rate=0.7, false_alarm_rate=0.05))
    given = {name: point[name] for name in known_names}
    if known_names[0] == "beta":
        with pytest.raises(sdt.InputError, match="two points"):
            sdt.operating_point(**given)
    else:
        assert asdict(sdt.operating_point(**given)) == pytest.approx(point, rel=1e-12)


def test_area_and_d_prime():
    assert sdt.auc_from_d_prime(1.5) == pytest.approx(stats.norm(1.5, 2**0.5).sf(0))
    assert sdt.d_prime_from_auc(sdt.auc_from_d_prime([-1, 0, 3])) == pytest.approx([-1, 0, 3])


def test_the_optimal_beta_maximizes_expected_gain():
    payoffs, betas = sdt.Payoffs(hit=5, miss=-3, false_alarm=-1, correct_rejection=2), np.arange(1, 300) / 100
    points = sdt.Gaussian(d_prime=1).roc(beta=betas)
    gain = payoffs.expected_gain(
        hit_rate=points.hit_rate, false_alarm_rate=points.false_alarm_rate, signal_probability=0.2
    )
    assert sdt.optimal_beta(0.2, payoffs) == pytest.approx(betas[gain.argmax()])
    assert sdt.optimal_beta(0.2) == pytest.approx(4)
    with pytest.raises(sdt.InputError, match="miss: should be below hit"):
        sdt.Payoffs(miss=5)


def test_the_one_threshold_curve_is_straight_on_z_axes_and_below_the_ideal_one():
    model, rate = sdt.Gaussian(d_prime=1, sigma=2), np.array([0.001, 0.3, 0.9])
    hit = model.one_threshold_roc(false_alarm_rate=rate).hit_rate
    assert stats.norm.ppf(hit) == pytest.approx((stats.norm.ppf(rate) + 1) / 2)
    assert (hit < model.roc(false_alarm_rate=rate).hit_rate).all()


@pytest.mark.parametrize(
    "model",
    [
        sdt.Gaussian(d_prime=0),
        sdt.Logistic(shift=0),
        sdt.Laplace(shift=0),
        sdt.Poisson(noise_mean=3, signal_mean=3),
        sdt.DistributionPair(noise=stats.t(3), signal=stats.t(3)),
    ],
    ids=lambda model: model.kind,
)
def test_without_a_signal_every_trial_is_a_tie_and_a_tie_is_a_no(model):
    assert model.roc(beta=[0.999, 1, 1.001]).hit_rate.tolist() == [1, 0, 0]
    assert model.roc(false_alarm_rate=[0.1, 0.6]).hit_rate == pytest.approx([0.1, 0.6])
    assert model.auc() == pytest.approx(0.5)


def test_a_rate_between_two_vertices_lies_on_the_side_that_joins_them():
    counts = np.arange(12)[::-1]
    vertices, rate = [stats.poisson.sf(counts, mean) for mean in (2, 6)], [0.001, 0.1, 0.5]
    points = sdt.Poisson(noise_mean=2, signal_mean=6).roc(false_alarm_rate=rate)
    assert points.hit_rate == pytest.approx(np.interp(rate, *vertices))


def test_coherent_integration_is_one_stronger_pulse():
    train = sdt.Radar(snr_db=0, pulses=10, swerling=1, integration="coherent")
    assert train.roc(false_alarm_rate=1e-4).hit_rate == pytest.approx(1e-4 ** (1 / 11))


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({}, "exactly one"),
        ({"beta": 0}, "beta must be"),
        ({"false_alarm_rate": [0.1, np.nan]}, "between 0 and 1"),
    ],
)
def test_bad_points_are_rejected(criteria, message):
    with pytest.raises(sdt.InputError, match=message):
        sdt.Gaussian(d_prime=1).roc(**criteria)


def test_a_misspelt_kind_gets_a_suggestion():
    with pytest.raises(sdt.InputError, match="Did you mean radar"):
        MODELS.get_class("rader")


def test_finding_the_gaussian_kind_loads_no_other_model():
    code = "import sys, sdt.models.catalog as c; c.MODELS.get_class('gaussian'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "sdt.models.gaussian" in loaded
    assert not {"sdt.models.radar.detectors", "scipy.stats", "scipy.optimize"} & set(loaded)


def test_roots_lie_at_the_upper_end_of_a_constant_interval():
    def compute_ramp(x):
        return np.clip(x, 0, 1) + np.clip(x - 5, 0, 1)

    assert invert_monotonic(compute_ramp, [-1, 0.25, 1, 1.5, 2]) == pytest.approx(
        [-np.inf, 0.25, 5, 5.5, np.inf]
    )
