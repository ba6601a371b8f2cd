"""The empirical ROC against worked cases, published values, and brute-force oracles."""

import json
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

import sdt
from sdt.analysis.area import estimate_area

INF = np.inf


def build_trials(signal, noise):
    return [1] * len(signal) + [0] * len(noise), [*signal, *noise]


def generate_small_samples(count=40):
    rng = np.random.default_rng(1)
    for _ in range(count):
        size = rng.integers(4, 40)
        truth = np.r_[True, True, False, False, rng.random(size - 4) < 0.5]
        yield truth, rng.integers(rng.integers(2, 60), size=size) + 2.0 * truth


@pytest.mark.parametrize(
    ("signal", "noise", "area"),
    [
        ([1, 2, 5], [3, 4, 6], 2 / 9),
        ([2, 3, 2], [2, 1, 3, 2], 5 / 8),
        ([3e-200, 5e-200], [1e-200, 4e-200], 3 / 4),
        ([INF, INF, 1], [INF, 0, -INF], 7 / 9),
        ([1, 1, 0.4], [1, 0.2], 2 / 3),
        ([4], [1, 3, 6], 2 / 3),
        ([5, 6, 7], [1, 2], 1),
        ([0.0], [-0.0], 1 / 2),
        ([2**60 + 1], [2**60, 0.5], 1),
    ],
)
def test_known_areas_in_any_row_order(signal, noise, area):
    truth, score = build_trials(signal, noise)
    for seed in range(4):
        order = np.random.default_rng(seed).permutation(len(truth))
        shuffled = [truth[i] for i in order], [score[i] for i in order]
        roc = sdt.empirical_roc(*shuffled)
        assert sdt.auc(*shuffled) == roc.auc == area
        assert roc.false_alarm_rate[[0, -1]].tolist() == roc.hit_rate[[0, -1]].tolist() == [0, 1]


def insert_outliers(values, *outliers):
    values[: 3 * len(outliers)] = outliers * 3
    return values


SCORES = {
    "distinct": lambda x: x,
    "negative": lambda x: -np.exp(-x),
    "tiny": lambda x: x * 1e-310,
    "huge": lambda x: x * 1e307,
    "tiny with a huge outlier": lambda x: insert_outliers(x * 1e-200, 1e200),
    "infinite": lambda x: insert_outliers(x, INF, -INF),
    "both zeros": lambda x: insert_outliers(x, 0.0, -0.0),
    "last digits": lambda x: 1 + (x * 900).round() * 2.0**-52,
    "some ties": lambda x: x.round(3),
    "heavy ties": lambda x: x.round(1),
    "ties and rare values": lambda x: np.where(x < 2, x.round(), x),
    "constant": np.zeros_like,
    "float32": lambda x: x.astype(np.float32),
    "float32 of wide range": lambda x: insert_outliers(x * 1e-30, 1e30).astype(np.float32),
    "float16": lambda x: x.astype(np.float16),
    "long double": lambda x: 1 + x.astype(np.longdouble) * 1e-17,
    "big-endian": lambda x: x.astype(">f8"),
    "boolean": lambda x: x > 0,
    "int8": lambda x: (x * 20).astype(np.int8),
    "big-endian int": lambda x: (x * 20).astype(">i4"),
    "int32": lambda x: (x * 3e8).astype(np.int32),
    "int64": lambda x: (x * 1e3).astype(np.int64) + 2**60,
    "uint64": lambda x: ((x + 9) * 1e3).astype(np.uint64) + np.uint64(2**63),
    "strided": lambda x: np.repeat(x.round(1), 2)[::2],
}


# Each size selects a different sorting code path.
@pytest.mark.parametrize("size", [300, 3000, 40_000])
@pytest.mark.parametrize("kind", SCORES)
def test_every_kind_of_score_against_scipy_ranks(kind, size):
    rng = np.random.default_rng(size)
    truth = rng.random(size) < 0.3
    score = SCORES[kind](rng.normal(size=size) + truth)
    original = score.copy()
    distinct, row = np.unique(score, return_inverse=True)
    signal_count = truth.sum()
    area = (rankdata(row)[truth].sum() - signal_count * (signal_count + 1) / 2) / (
        signal_count * (size - signal_count)
    )
    weights = rng.integers(0, 4, size)
    repeated = sdt.empirical_roc(np.repeat(truth, weights), np.repeat(score, weights))
    for order in (slice(None), row.argsort(), (-row).argsort()):
        roc = sdt.empirical_roc(truth[order], score[order])
        assert sdt.auc(truth[order], score[order]) == roc.auc == area
        assert np.array_equal(roc.counts.scores, distinct)
        assert np.array_equal(roc.counts.signal, np.bincount(row, truth))
        assert np.array_equal(roc.counts.noise, np.bincount(row, ~truth))
        weighted = sdt.empirical_roc(truth[order], score[order], weights=weights[order])
        assert all(map(np.array_equal, weighted.counts, repeated.counts, strict=True))
        assert sdt.auc(truth[order], score[order], weights=weights[order]) == repeated.auc
    assert np.array_equal(score, original)


def test_a_result_does_not_change_with_the_callers_array():
    score = np.arange(5000.0)
    roc = sdt.empirical_roc(score % 2, score)
    score[:] = 0
    assert roc.threshold[1] == 4999


def test_every_measure_against_its_definition():
    for truth, score in generate_small_samples():
        roc = sdt.empirical_roc(truth, score)
        signal, noise = score[truth], score[~truth]
        table = roc.table()
        yes = score >= table["threshold"][:, None]
        cells = {"hits": yes & truth, "false_alarms": yes & ~truth}
        cells |= {"misses": ~yes & truth, "correct_rejections": ~yes & ~truth}
        assert all(np.array_equal(table[name], cell.sum(axis=1)) for name, cell in cells.items())
        comparisons = (signal[:, None] > noise) + (signal[:, None] == noise) / 2
        variance = comparisons.mean(1).var(ddof=1) / len(signal) + comparisons.mean(0).var(ddof=1) / len(
            noise
        )
        assert (
            roc.auc == approx(comparisons.mean()) == approx(np.trapezoid(roc.hit_rate, roc.false_alarm_rate))
        )
        assert roc.auc_standard_error == approx(variance**0.5)
        assert roc.average_precision == approx(np.mean([truth[score >= value].mean() for value in signal]))
        assert roc.precision[1:] == approx([truth[row].mean() for row in yes[1:]])
        for axis in ("false_alarm_rate", "hit_rate"):
            parts = [roc.partial_auc(**{axis: part}) for part in ((0, 0.25), (0.25, 0.61), (0.61, 1))]
            assert sum(parts) == approx(comparisons.mean())


def test_measures_ignore_row_order_and_monotonic_rescaling():
    for truth, score in generate_small_samples():
        order = np.random.default_rng(0).permutation(len(truth))
        rocs = sdt.empirical_roc(truth, score), sdt.empirical_roc(truth[order], np.exp(score[order]) - 7)
        first, second = (
            (
                roc.to_dict(),
                roc.partial_auc(hit_rate=(0.8, 1)),
                roc.convex_hull().auc,
                roc.best_threshold().hit_rate,
                roc.band().low.tolist(),
            )
            for roc in rocs
        )
        assert first == second
        assert sdt.auc(truth, -score) == approx(1 - rocs[0].auc)


def test_hull_is_the_least_concave_curve_above_the_points():
    for truth, score in generate_small_samples():
        roc = sdt.empirical_roc(truth, score)
        vertices = []
        for x, y in zip(roc.false_alarms.tolist(), roc.hits.tolist(), strict=True):
            while len(vertices) > 1:
                (x0, y0), (x1, y1) = vertices[-2:]
                if (x1 - x0) * (y - y0) < (y1 - y0) * (x - x0):
                    break
                vertices.pop()
            vertices.append((x, y))
        hull = roc.convex_hull()
        assert list(zip(hull.false_alarms, hull.hits, strict=True)) == vertices
        assert np.array_equal((score[truth] >= hull.threshold[:, None]).sum(axis=1), hull.hits)


def test_thresholds_against_exhaustive_search():
    for truth, score in generate_small_samples():
        roc = sdt.empirical_roc(truth, score)
        points = [
            (
                threshold,
                *(
                    Fraction(int((part >= threshold).sum()), len(part))
                    for part in (score[~truth], score[truth])
                ),
            )
            for threshold in [INF, *np.unique(score)[::-1]]
        ]
        assert roc.best_threshold().threshold == max(points, key=lambda p: p[2] - p[1])[0]
        min_cost = roc.best_threshold(signal_probability=0.1, miss_cost=6, false_alarm_cost=2)
        assert min_cost.threshold == min(points, key=lambda p: 6 * (1 - p[2]) + 18 * p[1])[0]
        sensitive = min((p for p in points if p[2] >= Fraction(4, 5)), key=lambda p: (p[1], -p[2]))
        assert roc.threshold_for(hit_rate=0.8).threshold == sensitive[0]
        specific = max((p for p in points if p[1] <= Fraction(1, 10)), key=lambda p: (p[2], -p[1]))
        assert roc.threshold_for(false_alarm_rate=1 - 0.9).threshold == specific[0]


def get_operating_point(roc, threshold):
    index = np.flatnonzero(roc.threshold >= threshold)[-1]
    return roc.false_alarm_rate[index], roc.hit_rate[index]


def test_textbook_sweep_and_trapezoid():
    roc = sdt.empirical_roc(*build_trials([0.9, 0.8, 0.7, 0.6, 0.5], [0.4, 0.3, 0.2, 0.1, 0]))
    assert (get_operating_point(roc, 0.65), get_operating_point(roc, 0.35)) == ((0, 0.6), (0.2, 1))
    assert sdt.rating_roc(noise=[5, 3, 2], signal=[2, 2, 6]).auc == approx(0.72)


def test_fawcett_2006_figure_3():
    score = np.array([900, 800, 700, 600, 550, 540, 530, 520, 510, 505, 400, 390, 380, 370, 360, 350, 340])
    roc = sdt.empirical_roc(list(map(int, "11011100101010001010")), np.r_[score, 330, 300, 100] / 1000)
    assert (roc.auc, get_operating_point(roc, 0.54)) == (0.68, (0.1, 0.5))


def test_hanley_and_mcneil_1982():
    roc = sdt.rating_roc(noise=[33, 6, 6, 11, 2], signal=[3, 2, 2, 11, 33])
    assert roc.auc == approx(0.89317, abs=5e-6)
    assert roc.hanley_mcneil_standard_error == approx(0.0320, abs=5e-5)
    assert roc.auc_standard_error == approx(0.0307, abs=5e-5)


def test_large_32_bit_counts():
    noise, signal = np.array([[40000, 20000], [15000, 45000]], dtype=np.int32)
    assert sdt.rating_roc(noise=noise, signal=signal).auc == 17 / 24
    assert sdt.auc([0, 0, 1, 1], [1, 2, 1, 2], weights=np.r_[noise, signal]) == 17 / 24


def test_partial_area_inside_a_tie():
    data = build_trials([7, 5, 5, 2], [5, 1])
    assert sdt.auc(*data, max_false_alarm_rate=0.25) == approx(3 / 32)
    assert sdt.empirical_roc(*data).partial_auc(false_alarm_rate=(0, 0.25), standardized=True) == approx(
        9 / 14
    )


def test_perfect_separation_is_not_certain():
    roc = sdt.empirical_roc(*build_trials([5, 6, 7, 8], [1, 2, 3]))
    assert roc.auc == roc.auc_interval[1] == 1
    assert 0 < roc.auc_interval[0] < 0.8


def test_one_trial_in_a_class_has_no_interval_and_has_a_reason():
    roc = sdt.empirical_roc(*build_trials([4], [1, 3, 6]))
    document = json.loads(json.dumps(roc.to_dict(), allow_nan=False))
    assert document["auc_interval"] is document["auc_standard_error"] is None
    assert "at least two" in document["auc_interval_reason"]
    with pytest.raises(sdt.InputError, match="at least two"):
        roc.band()


@pytest.mark.parametrize("scale", [1e-300, 0.1, 1e200])
def test_the_scale_of_weights_does_not_change_the_curve(scale):
    truth, score = build_trials([2, 3, 2], [2, 1, 3, 2])
    roc = sdt.empirical_roc(truth, score, weights=np.full(7, scale))
    assert roc.auc == approx(5 / 8) == sdt.auc(truth, score, weights=np.full(7, scale))
    assert roc.average_precision == approx(0.5)
    assert roc.convex_hull().auc == approx(5 / 8)
    assert ("not whole" in roc.reason) if scale < 1 else roc.auc_interval == approx([5 / 8, 5 / 8])


def test_batched_areas_equal_single_ones():
    noise, signal = np.random.default_rng(2).integers(1, 9, (2, 3, 4, 5))
    signal[0, 0] = [0, 0, 0, 1, 0]
    areas = estimate_area(noise, signal)
    for index in np.ndindex(3, 4):
        single = sdt.rating_roc(noise=noise[index], signal=signal[index])
        expected = [single.auc, single.auc_standard_error, *single.auc_interval]
        actual = [areas.auc[index], areas.standard_error[index], *areas.interval[index]]
        assert actual == approx(expected, nan_ok=True)
        assert areas.reason[index] == single.reason


@pytest.mark.parametrize("sigma", [1, 2])
@pytest.mark.parametrize(("signal_count", "noise_count"), [(5, 5), (25, 25), (10, 100), (100, 100)])
def test_the_interval_covers_the_true_area(signal_count, noise_count, sigma):
    run_count, truth = 2000, np.arange(signal_count + noise_count) < signal_count
    draws = np.random.default_rng(3).normal(size=(run_count, len(truth))) * np.where(truth, sigma, 1)
    for area in (0.5, 0.76, 0.92, 0.96, 0.998):
        ordered = truth[(draws + ndtri(area) * np.hypot(1, sigma) * truth).argsort()]
        low, high = estimate_area(~ordered, ordered).interval.T
        assert low.min() >= 0 and high.max() <= 1
        # The interval is approximate: allow two points, and three standard errors of this estimate.
        assert np.mean((low <= area) & (area <= high)) > 0.93 - 3 * (0.95 * 0.05 / run_count) ** 0.5


def test_in_a_large_sample_the_interval_is_delongs():
    roc = sdt.rating_roc(noise=[5000, 3000, 2000], signal=[2000, 2000, 6000])
    half_width = 1.96 * roc.auc_standard_error
    assert roc.auc_interval == approx([0.72 - half_width, 0.72 + half_width], abs=half_width / 50)


def test_bands_cover_the_true_curve():
    run_count, rng, truth = 600, np.random.default_rng(4), np.arange(300) < 120
    rates = np.array([0.02, 0.1, 0.3, 0.6])
    true_hit_rates = ndtr(1.2 + ndtri(rates))
    covered = np.zeros((2, run_count, len(rates)), dtype=bool)
    for run in range(run_count):
        roc = sdt.empirical_roc(truth, rng.normal(size=300) + 1.2 * truth)
        for kind, band in enumerate([roc.band(rates), roc.band(rates, simultaneous=True)]):
            covered[kind, run] = (band.low <= true_hit_rates) & (true_hit_rates <= band.high)
    assert covered[0].mean(axis=0) == approx(0.95, abs=0.01 + 3 * (0.95 * 0.05 / run_count) ** 0.5)
    assert covered[1].all(axis=1).mean() >= 0.95


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda roc: roc.partial_auc(), "specify one range"),
        (lambda roc: roc.partial_auc(hit_rate=(0.9, 0.8)), "lower rate to a higher"),
        (lambda roc: roc.threshold_for(hit_rate=90), "hit_rate must be a number between 0 and 1"),
        (lambda roc: roc.threshold_for(), "either"),
        (lambda roc: roc.best_threshold(miss_cost=-1), "miss_cost"),
        (lambda roc: sdt.rating_roc(noise=[1, 2], signal=[1]), "one count per rating"),
        (lambda roc: sdt.rating_roc(noise=[0, 0], signal=[1, 2]), "no noise trials"),
    ],
)
def test_invalid_arguments_are_rejected_with_their_cause(call, message):
    with pytest.raises(sdt.InputError, match=message):
        call(sdt.rating_roc(noise=[5, 3], signal=[2, 6]))


def test_a_table_longer_than_the_cache_has_the_area_and_error_of_its_ranks():
    rng = np.random.default_rng(5)
    noise, signal = rng.normal(size=60_000), rng.normal(1, size=40_000)
    roc = sdt.empirical_roc(np.repeat([0, 1], [60_000, 40_000]), np.r_[noise, signal])
    signal_placements, noise_placements = (
        np.sort(noise).searchsorted(signal) / 60_000,
        np.sort(signal).searchsorted(noise) / 40_000,
    )
    assert roc.auc == pytest.approx(signal_placements.mean(), rel=1e-12)
    variance = signal_placements.var(ddof=1) / 40_000 + noise_placements.var(ddof=1) / 60_000
    assert roc.auc_standard_error == pytest.approx(np.sqrt(variance), rel=1e-9)
