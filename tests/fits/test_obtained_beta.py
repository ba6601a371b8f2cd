import json

import numpy as np
import pytest
from block_studies import draw_blocks
from matplotlib.figure import Figure
from pytest import approx

import sdt
from sdt.fits import FIT_MODELS
from sdt.plots.style import render_figure

BETAS = np.array([1 / 9, 1 / 3, 1, 3, 9])
GAUSSIAN = sdt.Gaussian(d_prime=1.5)


def build_counts(hits, false_alarms, signal, noise):
    return {
        "hits": hits,
        "misses": signal - hits,
        "false_alarms": false_alarms,
        "correct_rejections": noise - false_alarms,
    }


def draw_counts(true_model, effective_betas, trials, runs=None, seed=0):
    """Draw blocks whose signal fractions are the priors that make `effective_betas` optimal."""
    rng, points = np.random.default_rng(seed), true_model.roc(beta=effective_betas)
    size = (runs, len(effective_betas)) if runs else None
    signal = np.round(trials / (1 + np.asarray(effective_betas))).astype(int)
    hits = rng.binomial(signal, points.hit_rate, size)
    return build_counts(
        hits, rng.binomial(trials - signal, points.false_alarm_rate, size), signal, trials - signal
    )


def compute_tolerance(runs):
    return 3.5 * np.sqrt(0.05 * 0.95 / runs)


def compute_coverage(interval, truth):
    return np.mean((interval[..., 0] <= truth) & (truth <= interval[..., 1]))


@pytest.mark.parametrize("trials", [10, 60, 1000, 10**9])
@pytest.mark.parametrize(
    ("true_model", "betas", "model", "runs"),
    [
        (GAUSSIAN, BETAS, "equal_variance", 2000),
        (GAUSSIAN, BETAS, "unequal_variance", 1000),
        (sdt.Gaussian(d_prime=1, sigma=1.3), [0.8, 1, 1.25], "proper_binormal", 200),
        (sdt.Laplace(shift=1.5), [0.3, 1, 3], None, 2000),
        # Blocks at one β coincide, so that every pair lies on the very edge of the null hypothesis.
        (GAUSSIAN, [2, 2], None, 4000),
        (GAUSSIAN, [1] * 8, None, 2000),
    ],
)
def test_an_ideal_observer_is_rarely_rejected(true_model, betas, model, runs, trials):
    result = sdt.obtained_beta(
        **draw_counts(true_model, betas, trials, runs), optimal_beta=betas, model=model
    )
    assert np.mean(result.verdict == "inconsistent") <= 0.05 + compute_tolerance(runs)


@pytest.mark.parametrize("trials", [80, 400, 10**6])
@pytest.mark.parametrize("rule", ["ratio", "threshold"])
@pytest.mark.parametrize(("d_prime", "sigma"), [(1.5, 1.15), (1.5, 1.3), (0.7, 1.3)])
def test_the_default_rarely_rejects_an_ideal_observer_with_unequal_variance(d_prime, sigma, rule, trials):
    blocks = draw_blocks(
        np.random.default_rng(0), 300, trials=trials, d_prime=d_prime, sigma=sigma, rule=rule
    )
    assert np.mean(sdt.obtained_beta(**blocks).verdict == "inconsistent") <= 0.05 + compute_tolerance(300)


def test_the_second_criterion_excuses_only_an_ideal_observer():
    options = {"trials": 10**8, "d_prime": 1, "d_prime_sd": 0, "sigma": 1.3, "priors": (0.3, 0.6)}
    ideal, conservative = (
        sdt.obtained_beta(**draw_blocks(np.random.default_rng(0), 1, exponent=exponent, **options))[0]
        for exponent in (1, 0.9)
    )
    assert ideal.verdict == "undetermined" and "proper_binormal" in ideal.reason
    assert conservative.verdict == "inconsistent"


@pytest.mark.parametrize("model", ["equal_variance", "unequal_variance"])
def test_intervals_cover_a_conservative_observer(model):
    effective_betas = 1.2 * BETAS**0.5
    result = sdt.obtained_beta(
        **draw_counts(GAUSSIAN, effective_betas, 1000, 1000), optimal_beta=BETAS, model=model
    )
    for interval, truth in (
        (result.beta_interval, effective_betas),
        (result.exponent_interval, 0.5),
        (result.factor_interval, 1.2),
    ):
        assert compute_coverage(interval, truth) == approx(0.95, abs=compute_tolerance(1000))
    assert np.mean(result.verdict == "inconsistent") > 0.95


def test_one_block_gives_the_published_beta():
    result = sdt.obtained_beta(
        **build_counts(np.array([700]), np.array([200]), 1000, 1000), optimal_beta=1, model="equal_variance"
    )
    assert result.log_beta == approx([0.2167], abs=1e-4)
    assert np.isnan(result.exponent)


def test_a_match_needs_enough_trials():
    few, many = (
        sdt.obtained_beta(**draw_counts(GAUSSIAN, BETAS, trials), optimal_beta=BETAS)
        for trials in (300, 10**5)
    )
    assert few.verdict == "undetermined" and "too few trials" in few.reason
    assert (many.verdict, many.reason) == ("consistent", None)


def test_chords_catch_a_wrong_beta_without_a_model():
    result = sdt.obtained_beta(
        **draw_counts(GAUSSIAN, [0.7, 1, 1.4], 10**5), optimal_beta=[0.7, 1, 0.3], model=None
    )
    assert result.verdicts.tolist() == ["undetermined", "undetermined", "inconsistent"]
    assert result.chords.beaten_by.tolist() == [-1, -1, 0]
    assert result.chords.blocks.tolist() == [[2, 0], [0, 1]]
    assert 0.7 < result.chords.slope[1] < 1
    record = result.to_dict()
    assert record["model_dependent"] is None and record["verdict_depends_on_model"] is False


def test_a_model_that_does_not_fit_is_undetermined():
    betas = [0.5, 1, 2, 4]
    counts = draw_counts(sdt.Gaussian(d_prime=2, sigma=1.6), betas, 10**6)
    result = sdt.obtained_beta(**counts, optimal_beta=betas, model="equal_variance")
    assert result.verdict == "undetermined" and "does not fit" in result.reason


@pytest.mark.parametrize("model", [None, *FIT_MODELS])
def test_sparse_batches_are_json_and_can_be_indexed_and_drawn(model):
    counts = draw_counts(GAUSSIAN, BETAS, 4, 12)
    batch = sdt.obtained_beta(**counts, optimal_beta=BETAS, model=model)
    json.dumps(batch.to_dict(), allow_nan=False)
    single = sdt.obtained_beta(
        **{name: cells[3] for name, cells in counts.items()}, optimal_beta=BETAS, model=model
    )
    assert batch[3].reasons.tolist() == single.reasons.tolist()
    assert batch[3].beta == approx(single.beta, nan_ok=True)
    with sdt.plots.paper_style():
        figure = Figure(dpi=30)
        left, right = figure.subplots(1, 2)
        sdt.plots.obtained_beta(left, single)
        if model:
            sdt.plots.fitted_roc(right, single.fit, scale="z")
        assert render_figure(figure, "svg")


def test_plots_show_the_numbers():
    counts = draw_counts(GAUSSIAN, BETAS, 1000)
    result = sdt.obtained_beta(**counts, optimal_beta=BETAS)
    left, right = Figure().subplots(1, 2)
    sdt.plots.obtained_beta(left, result)
    sdt.plots.fitted_roc(right, result.fit)
    np.testing.assert_allclose(left.containers[0][0].get_xydata().T, [BETAS, result.beta])
    observed = counts["hits"] / (counts["hits"] + counts["misses"])
    np.testing.assert_allclose(right.containers[0][0].get_xydata()[:, 1], observed)


def test_people_in_broeder_and_schuetz_are_conservative(reference_data):
    rows = np.genfromtxt(
        reference_data / "yesno_broeder_schuetz_2009.csv", delimiter=",", names=True
    ).reshape(40, 5)
    counts = {
        name: rows[name].sum(axis=0) for name in ("hits", "misses", "false_alarms", "correct_rejections")
    }
    result = sdt.obtained_beta(**counts, optimal_beta=1 / rows["p_signal"][0] - 1)
    # The ratio of the two densities at the criteria that MPTinR fits.
    criteria, mean, sd = np.array([1.406474, 1.170526, 0.796748, 0.430830, 0.227903]), 1.709835, 1.376596
    expected = (criteria**2 - ((criteria - mean) / sd) ** 2) / 2 - np.log(sd)
    assert result.log_beta == approx(expected, abs=1e-4)
    assert result.exponent == approx(np.polyfit(np.log(result.optimal_beta), expected, 1)[0], abs=1e-4)
    assert result.exponent_interval[1] < 0.5 and result.verdict == "inconsistent"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"optimal_beta": [1, 2]}, "one β a block"),
        ({"optimal_beta": 0}, "optimal_beta must be"),
        ({"significance": 5}, "significance"),
        ({"precision": [0.1, 0.2]}, "one number"),
        ({"model": "gaussian"}, "model must be"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(sdt.InputError, match=message):
        sdt.obtained_beta(**draw_counts(GAUSSIAN, BETAS, 60) | {"optimal_beta": BETAS} | change)
