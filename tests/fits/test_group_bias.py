import numpy as np
import pytest
from block_studies import FIVE_PRIORS, draw_blocks
from pytest import approx
from scipy import stats

import sdt
from sdt.fits.binomial_quantile import compute_binomial_quantile
from sdt.fits.group_bias import estimate_group_bias
from sdt.tables.request import CELLS

SHORT_BLOCKS = {"priors": FIVE_PRIORS, "trials": 60}
VARYING_BIAS = {"exponent_sd": 0.2, "log_factor_sd": 0.3}


def draw_study(participant_count=24, **options):
    return draw_blocks(np.random.default_rng(0), participant_count, **options)


@pytest.mark.parametrize("trials", [0, 1, 6, 7, 20, 54, 1000, 10**9])
def test_binomial_quantiles_have_the_binomial_distribution(trials):
    uniform = (np.arange(4000) + 0.5) / 4000
    for rate in (0, 1e-9, 0.01, 0.06, 0.16, 0.45, 0.5, 0.9, 1):
        counts = compute_binomial_quantile(
            np.full(4000, float(trials)), np.full(4000, float(rate)), uniform, stats.norm.ppf(uniform)
        )
        assert (uniform < stats.binom.cdf(counts, trials, rate) + 0.01).all()
        assert (uniform > stats.binom.cdf(counts - 1, trials, rate) - 0.01).all()


@pytest.mark.parametrize(
    ("participant_count", "options"),
    [
        (24, {"sigma": 1.25}),
        (40, SHORT_BLOCKS),
        (100, SHORT_BLOCKS | {"sigma": 1.3}),
        (100, SHORT_BLOCKS | VARYING_BIAS | {"sigma": 1.15, "rule": "threshold"}),
        (20, {"trials": 400, "sigma": 1.25, "exponent": 0.6, "factor": 1.3} | VARYING_BIAS),
        (4, {"trials": 400, "sigma": 1.25} | VARYING_BIAS),
    ],
)
def test_intervals_cover_the_population_means(participant_count, options):
    rng, study_count = np.random.default_rng(0), 100
    results = [
        estimate_group_bias(**draw_blocks(rng, participant_count, **options)) for _ in range(study_count)
    ]
    for name, expected in ({"exponent": 1, "factor": 1, "sigma": 1, "d_prime": 1.5} | options).items():
        if name in ("exponent", "factor", "sigma", "d_prime"):
            low, high = np.transpose([getattr(result, f"{name}_interval") for result in results])
            assert np.sum((low < expected) & (expected < high)) >= stats.binom.ppf(0.001, study_count, 0.95)
            assert np.median(high - low) < 4 / np.sqrt(participant_count)


def test_a_conservative_group_is_detected():
    result = estimate_group_bias(**draw_study(sigma=1.25, exponent=0.6))
    assert 0.4 < result.exponent_interval[0] < result.exponent_interval[1] < 0.8


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("equal_variance", {}),
        ("unequal_variance", {"sigma": 1.3, "rule": "threshold"}),
        ("proper_binormal", {"sigma": 1.3}),
    ],
)
def test_long_blocks_give_the_t_interval_of_individual_fits(model, options):
    blocks = draw_study(12, trials=10**7, exponent=0.6, d_prime=2, **options, **VARYING_BIAS)
    result, fits = estimate_group_bias(**blocks, model=model), sdt.obtained_beta(**blocks, model=model)
    for interval, values in (
        (result.exponent_interval, fits.exponent),
        (result.d_prime_interval, fits.fit.d_prime),
        (np.log(result.factor_interval), np.log(fits.factor)),
        (np.log(result.predict_beta(blocks["optimal_beta"])[1][0]), fits.log_beta[:, 0]),
    ):
        assert interval == approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=0.02)
    assert result.sigma == approx(options.get("sigma", 1), abs=0.005)


def test_equal_variance_fixes_sigma():
    assert estimate_group_bias(**draw_study(sigma=1.3), model="equal_variance").sigma == 1


@pytest.mark.parametrize("trials", [80, 4000])
@pytest.mark.parametrize(
    ("hit_rate", "false_alarm_rate"),
    [(1, 0), (1, 1), (0.5, 0.5), (0.9, 0), ([0.6, 0.2, 0.05], [0.95, 0.8, 0.4]), (0.5, [0, 0.5, 0.98])],
)
def test_one_degenerate_participant_has_bounded_influence(hit_rate, false_alarm_rate, trials):
    blocks = draw_study(trials=trials, sigma=1.25)
    expected = estimate_group_bias(**blocks)
    for yes, no, rate in (
        ("hits", "misses", hit_rate),
        ("false_alarms", "correct_rejections", false_alarm_rate),
    ):
        total = blocks[yes][0] + blocks[no][0]
        blocks[yes][0] = np.round(total * rate)
        blocks[no][0] = total - blocks[yes][0]
    result = estimate_group_bias(**blocks)
    assert (result.exponent, result.factor) == approx((expected.exponent, expected.factor), abs=0.15)


def test_the_order_of_participants_has_no_effect():
    blocks = draw_study()
    expected = estimate_group_bias(**blocks)
    result = estimate_group_bias(**blocks | {name: blocks[name][::-1] for name in CELLS})
    assert result.factor_interval == approx(expected.factor_interval, rel=1e-9)


def test_participants_may_have_different_blocks():
    rng, options = np.random.default_rng(0), {"trials": 10**6, "exponent": 0.6, "factor": 1.2}
    parts = [draw_blocks(rng, 3, priors, **options) for priors in ((0.2, 0.4, 0.5), (0.5, 0.6, 0.8))]
    blocks = {name: np.vstack([np.broadcast_to(part[name], (3, 3)) for part in parts]) for name in parts[0]}
    for name in CELLS:
        blocks[name][0], blocks[name][1, 0] = 0, 0
    result = estimate_group_bias(**blocks)
    assert (result.exponent, result.factor, result.participant_count) == approx((0.6, 1.2, 5), abs=0.01)


def test_undetermined_values_are_nan():
    for result in (
        estimate_group_bias(**draw_study(1)),
        estimate_group_bias(**draw_study(), model="two_high_threshold"),
        estimate_group_bias(**draw_study(priors=[0.5])),
        estimate_group_bias(**draw_study() | {name: np.zeros((24, 3)) for name in CELLS}),
    ):
        assert np.isnan([result.exponent, result.factor, result.sigma, *result.factor_interval]).all()
    one_block = estimate_group_bias(**draw_study(priors=[0.25], trials=10**5), model="equal_variance")
    assert np.isnan([one_block.exponent, one_block.factor]).all()
    assert one_block.predict_beta(3)[0] == approx(3, rel=0.02)


def test_a_constant_criterion_gives_the_exponent_without_sigma():
    blocks = draw_study()
    result = estimate_group_bias(**blocks | {name: blocks[name][:, [1, 1, 1]] for name in CELLS})
    assert result.exponent == approx(0, abs=np.ptp(result.exponent_interval) / 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"optimal_beta": [1, 2]}, "one β a block"),
        ({"model": "gaussian"}, "model must be"),
        (dict.fromkeys(CELLS, (5, 5, 5)), "participants, blocks"),
    ],
)
def test_invalid_input_is_named(change, message):
    with pytest.raises(sdt.InputError, match=message):
        estimate_group_bias(**draw_study() | change)
