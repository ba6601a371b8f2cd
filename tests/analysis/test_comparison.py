"""Differences between areas."""

import json

import numpy as np
import pytest
from pytest import approx

import sdt


def test_paired_where_low_means_signal():
    first, second = np.array([[4, 3, 1, 6, 9, 5, 8, 7], [5, 8, 2, 7, 6, 4, 9, 3]])
    result = sdt.compare_auc([1] * 4 + [0] * 4, -first, -second)
    assert (result.first_auc, result.second_auc) == (15 / 16, 1 / 2)
    assert result.statistic == approx(1.9668302043215573, rel=1e-13)


@pytest.mark.parametrize("size", [40, 2500])
def test_paired_against_all_pairs(size):
    rng = np.random.default_rng(size)
    truth, weights = rng.random(size) < 0.4, rng.integers(0, 3, size)
    first = rng.normal(size=size) + truth
    second = (first + rng.normal(size=size)).round(1)
    labels, *scores = (np.repeat(values, weights) for values in (truth, first, second))
    comparisons = [np.sign(score[labels, None] - score[~labels]) / 2 for score in scores]
    differences = comparisons[0] - comparisons[1]
    error = np.sqrt(
        sum(means.var(ddof=1) / len(means) for means in (differences.mean(0), differences.mean(1)))
    )
    for result in (sdt.compare_auc(truth, first, second, weights=weights), sdt.compare_auc(labels, *scores)):
        assert (result.difference, result.standard_error) == approx((differences.mean(), error), rel=1e-11)
        assert result.interval == approx(differences.mean() + np.array([-1, 1]) * 1.959963984540054 * error)


@pytest.mark.parametrize("paired", [True, False])
def test_equal_areas_are_rejected_at_the_nominal_rate(paired):
    run_count, rng, truth = 1000, np.random.default_rng(5), np.arange(120) < 50
    scores = rng.normal(size=(run_count, 2, 120)) + paired * rng.normal(size=(run_count, 1, 120)) + truth
    options = {} if paired else {"second_truth": truth}
    rejected = [sdt.compare_auc(truth, *pair, **options).p_value < 0.05 for pair in scores]
    assert np.mean(rejected) == approx(0.05, abs=3 * (0.05 * 0.95 / run_count) ** 0.5)


@pytest.mark.parametrize(
    ("truth", "second", "options", "reason"),
    [
        ([0, 1, 0, 1], [10, 20, 30, 40], {}, "same on every trial"),
        ([0, 0, 1, 1], [4, 3, 2, 1], {}, "same on every trial"),
        ([0, 0, 1, 1], [1, 2, 3, 4], {"second_truth": [0, 0, 1, 1]}, "same on every trial"),
        ([0, 0, 1, 0], [4, 1, 2, 3], {}, "at least two"),
        ([0, 1, 0, 1], [4, 1, 2, 3], {"second_truth": [0, 0, 1, 0]}, "at least two"),
        ([0, 1, 0, 1], [4, 1, 2, 3], {"weights": [1.5] * 4}, "not whole"),
    ],
)
def test_a_comparison_without_a_standard_error_has_a_reason(truth, second, options, reason):
    result = sdt.compare_auc(truth, [1, 2, 3, 4], second, **options)
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert document["p_value"] is document["standard_error"] is None
    assert reason in document["reason"]


@pytest.mark.parametrize("names", [[7, 3, 5], ["b", "=1+1", "a"], [0.5, -1.0, 2.0]])
def test_each_group_matches_a_separate_analysis(names):
    rng = np.random.default_rng(6)
    code, truth = np.r_[0, 1, 2, rng.integers(3, size=2997)], rng.random(3000) < 0.5
    score = rng.normal(size=3000) + truth * (1 + code / 8)
    result = sdt.auc_by_group(truth, score, np.array(names)[code])
    assert list(result.auc.items()) == [
        (names[i], sdt.auc(truth[code == i], score[code == i])) for i in range(3)
    ]
    pairs = result.differences()
    for row, (i, j) in enumerate([(0, 1), (0, 2), (1, 2)]):
        expected = sdt.compare_auc(
            truth[code == i], score[code == i], score[code == j], second_truth=truth[code == j]
        )
        assert result.compare(names[i], names[j]).to_dict() == expected.to_dict()
        assert (pairs["first"][row], pairs["second"][row]) == (names[i], names[j])
        assert (pairs["low"][row], pairs["p_value"][row]) == approx((expected.interval[0], expected.p_value))
    smallest, middle, largest = np.sort(pairs["p_value"])
    holm = [3 * smallest, max(3 * smallest, 2 * middle), max(3 * smallest, 2 * middle, largest)]
    assert np.sort(pairs["holm_p_value"]) == approx(np.minimum(holm, 1))


def test_a_group_of_one_class_is_named_and_the_rest_are_kept():
    result = sdt.auc_by_group([0, 1, 1, 1], [1, 2, 3, 4], ["a", "a", "b", "b"])
    assert result.auc == {"a": 1}
    assert "no noise trials" in result.left_out["b"]
    assert len(result.differences()["p_value"]) == 0
    with pytest.raises(sdt.InputError, match="'b' has no ROC"):
        result.compare("a", "b")
    with pytest.raises(sdt.InputError, match="no group 'c'"):
        result.compare("a", "c")


def test_invalid_groups_are_rejected_with_their_cause():
    with pytest.raises(sdt.InputError, match=r"group has a missing value.* index 1"):
        sdt.auc_by_group([0, 1], [1, 2], [1, np.nan])
    with pytest.raises(sdt.InputError, match="no group has both"):
        sdt.auc_by_group([0, 1], [1, 2], [1, 2])
    rows = np.arange(4002)
    with pytest.raises(sdt.InputError, match="2,001 groups have too many pairs"):
        sdt.auc_by_group(rows % 2, rows, rows // 2).differences()
