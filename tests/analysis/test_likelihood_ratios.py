"""`check_slope` on recorded likelihood ratios."""

import json
import math
from itertools import pairwise

import numpy as np
import pytest

from experiments import is_rate_at_least, is_rate_at_most
from sdt.analysis.likelihood_ratios import check_slope, convert_to_log_likelihood_ratio
from sdt.errors import InputError


def draw_gaussian(rng, trials, d_prime=1.5, signal_probability=0.5):
    truth = np.arange(trials) < trials * signal_probability
    return truth, d_prime * rng.normal(d_prime * (truth - 0.5))


def draw_poisson(rng, trials):
    truth = np.arange(trials) % 2 == 1
    return truth, rng.poisson(np.where(truth, 6, 2)) * np.log(3) - 4


def draw_with_certainty(rng, trials):
    """Half the signal trials are recognised for certain, which halves the ratio of the others."""
    truth, scores = draw_gaussian(rng, trials)
    return truth, np.where(truth & (rng.random(trials) < 0.5), np.inf, scores + np.log(0.5))


def compute_reference_cllr(truth, scores):
    return np.mean([np.logaddexp(0, -scores[truth]).mean(), np.logaddexp(0, scores[~truth]).mean()]) / np.log(
        2
    )


def compute_reference_hull_measures(truth, scores):
    """Return minimum Cllr and the equal error rate, by pooling adjacent violators one pair at a time."""
    blocks = [np.flatnonzero(scores == value) for value in np.unique(scores)]
    while violations := [i for i, (a, b) in enumerate(pairwise(blocks)) if truth[a].mean() > truth[b].mean()]:
        blocks[violations[0] : violations[0] + 2] = [
            np.concatenate(blocks[violations[0] : violations[0] + 2])
        ]
    signal, noise = (np.array([y[block].sum() for block in blocks]) / y.sum() for y in (truth, ~truth))
    calibrated = np.empty(len(scores))
    with np.errstate(divide="ignore"):
        for block, value in zip(blocks, np.log(signal) - np.log(noise), strict=True):
            calibrated[block] = value
    misses, false_alarms = np.r_[0, signal.cumsum()], 1 - np.r_[0, noise.cumsum()]
    return compute_reference_cllr(truth, calibrated), np.interp(0, misses - false_alarms, misses)


@pytest.mark.parametrize("seed", range(40))
def test_the_measures_match_a_slow_reference(seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.r_[True, False, rng.random(rng.integers(60)) < 0.4])
    scores = (rng.normal(truth * rng.uniform(-1, 4)) * rng.choice([0.1, 1, 400])).round(rng.integers(3))
    scores[rng.random(len(scores)) < rng.choice([0, 0.1])] = rng.choice([-np.inf, np.inf])
    check = check_slope(truth, scores)
    assert check.cllr == pytest.approx(compute_reference_cllr(truth, scores), abs=1e-12)
    expected = compute_reference_hull_measures(truth, scores)
    assert (check.min_cllr, check.equal_error_rate) == pytest.approx(expected, abs=1e-12)
    assert (check.verdict == "inconsistent") == (check.p_value < 0.05)
    json.dumps(check.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: draw_gaussian(rng, 40),
        lambda rng: draw_gaussian(rng, 5000, 3, 0.05),
        lambda rng: draw_poisson(rng, 3000),
        lambda rng: draw_with_certainty(rng, 3000),
    ],
    ids=["small", "unbalanced", "tied", "infinite"],
)
def test_true_ratios_are_rejected_at_most_at_the_significance_level(draw):
    rng = np.random.default_rng(1)
    rejection_count = sum(check_slope(*draw(rng)).verdict == "inconsistent" for _ in range(200))
    assert is_rate_at_most(rejection_count, 200, 0.05)


def test_a_factor_of_1_1_is_detected_with_5000_trials():
    rng = np.random.default_rng(1)
    samples = (draw_gaussian(rng, 5000) for _ in range(100))
    checks = [check_slope(truth, scores - np.log(1.1)) for truth, scores in samples]
    assert is_rate_at_least(sum(check.verdict == "inconsistent" for check in checks), 100, 0.95)


@pytest.mark.parametrize(
    ("scale", "shift", "phrase"),
    [
        (1, -0.5, "too low"),
        (1, 30, "too high"),
        (1.5, 0, "too extreme"),
        (1000, 0, "too extreme"),
        (0.01, 0, "too moderate"),
        (-1, 0, "wrong class"),
    ],
)
def test_the_line_recovers_a_linear_distortion(scale, shift, phrase):
    truth, scores = draw_gaussian(np.random.default_rng(1), 50_000)
    check = check_slope(truth, scale * scores + shift)
    assert check.verdict == "inconsistent"
    assert phrase in check.reason
    log_slope, standard_error = check.line.predict_log_slope([shift, shift + scale])
    assert (np.abs(log_slope - [0, 1]) < 4 * standard_error).all()
    assert (standard_error < 0.02).all()


@pytest.mark.parametrize(
    ("scores", "phrase"),
    [
        ([-0.1, 0.1], "too moderate"),
        ([0.1, -0.1], "wrong class"),
        ([2, 2], "too high"),
        ([-2, -2], "too low"),
    ],
)
def test_ratios_without_a_finite_fit_are_still_rejected(scores, phrase):
    check = check_slope([0, 1] * 100, scores * 100)
    assert (check.verdict, check.beta_exponent_interval) == ("inconsistent", None)
    assert phrase in check.reason


def test_consistent_needs_the_line_without_betas_and_each_slope_with_them():
    trials = draw_gaussian(np.random.default_rng(1), 10_000)
    assert check_slope(*trials, significance=1e-4).verdict == "consistent"
    assert check_slope(*trials, significance=1e-4, precision=0.01).verdict == "undetermined"
    check = check_slope(*trials, significance=1e-4, betas=[3, 1])
    assert check.verdict == "undetermined"
    assert [point["beta"] for point in check.points] == [3, 1]
    assert check.points[0]["hit_rate"] == np.mean(trials[1][trials[0]] > np.log(3))
    assert check_slope(*trials, significance=1e-4, betas=[3, 1], precision=0.3).verdict == "consistent"


def test_scores_tied_up_to_rounding_error_are_sides_of_the_roc():
    rng = np.random.default_rng(1)
    truth, scores = draw_poisson(rng, 200_000)
    check = check_slope(truth, scores + rng.normal(0, 1e-13, len(scores)), betas=1, significance=1e-4)
    (point,) = check.points
    assert (check.verdict, point["slope"]) == ("consistent", None)
    for side, count in (("lower_side", 3), ("upper_side", 4)):
        assert point[side]["beta"] == pytest.approx(3**count * math.exp(-4), rel=1e-5)
        assert point[side]["slope"] == pytest.approx(point[side]["beta"], rel=0.06)


def test_an_infinite_ratio_on_the_wrong_class_is_a_rejection():
    scores = convert_to_log_likelihood_ratio([0, 0.2, 1, 0.9, 1], prior=0.5)
    check = check_slope(["no", "no", "no", "yes", "yes"], scores, signal="yes")
    assert (check.verdict, check.p_value, check.cllr) == ("inconsistent", 0, np.inf)
    assert "noise trial at index 2" in check.reason


def test_a_huge_ratio_on_the_correct_class_is_as_harmless_as_an_infinite_one():
    truth, scores = draw_gaussian(np.random.default_rng(1), 5000)
    huge, infinite = (check_slope(truth, np.r_[value, scores[1:]]) for value in (1e308, np.inf))
    assert (huge.p_value, huge.beta_exponent) == pytest.approx(
        (infinite.p_value, infinite.beta_exponent), rel=1e-3
    )


def test_ratios_that_are_all_certain_and_correct_are_undetermined():
    check = check_slope([0, 1], [-np.inf, np.inf])
    assert (check.verdict, check.cllr, check.equal_error_rate) == ("undetermined", 0, 0)


def test_probabilities_are_converted_at_the_given_prior():
    scores = convert_to_log_likelihood_ratio([0, 0.2, 0.5, 1], prior=0.2)
    assert scores == pytest.approx([-np.inf, 0, np.log(4), np.inf])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: check_slope([0, 1, 1], [0, np.nan, 1]),
            "log_likelihood_ratio has a missing value.* index 1",
        ),
        (lambda: check_slope([0, 1, None], [0, 1, 1]), "truth has a missing value.* index 2"),
        (lambda: check_slope([1, 1], [0, 1]), "no noise trials"),
        (lambda: check_slope([0, 1], [0, 1], betas=[0]), "betas"),
        (lambda: check_slope([0, 1], [0, 1], betas=[]), "betas"),
        (lambda: check_slope([0, 1], [0, 1], significance=5), "significance"),
        (lambda: convert_to_log_likelihood_ratio([0.5, None], prior=0.5), "missing value.* index 1"),
        (lambda: convert_to_log_likelihood_ratio([0.5, 80], prior=0.5), "index 1 is 80"),
        (lambda: convert_to_log_likelihood_ratio([0.5], prior=1), "prior"),
    ],
)
def test_invalid_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
