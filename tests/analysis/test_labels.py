"""Validation of the supported column types."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sdt

LABELS = ["present", "silent", "present", "silent", "present"]
IS_SIGNAL = [label == "present" for label in LABELS]
SCORES = [8, 3, 4, 5, 9]


@pytest.mark.parametrize(
    "make_column",
    [
        list,
        tuple,
        np.array,
        pl.Series,
        pl.DataFrame,
        pd.DataFrame,
        lambda values: pd.Series(values, index=[4, 2, 0, 1, 3]),
        lambda values: pd.Series(values).convert_dtypes(),
        lambda values: pd.Series(values, dtype="category"),
        lambda values: np.array(values, dtype=object),
    ],
)
def test_every_column_type_gives_the_same_area(make_column):
    assert sdt.auc(make_column(LABELS), make_column(SCORES), signal="present") == 5 / 6
    assert sdt.auc(make_column(LABELS), make_column(SCORES), signal="silent") == 1 / 6
    assert sdt.auc(make_column(IS_SIGNAL), make_column(SCORES), weights=make_column([2] * 5)) == 5 / 6
    assert sdt.auc(make_column([1.0, 0.0, 1.0, 0.0, 1.0]), make_column(list(map(Decimal, SCORES)))) == 5 / 6
    assert sdt.auc_by_group(make_column(IS_SIGNAL), make_column(SCORES), make_column(["a"] * 5)).auc == {
        "a": 5 / 6
    }


@pytest.mark.parametrize("function", [sdt.auc, sdt.empirical_roc])
@pytest.mark.parametrize(
    ("truth", "score", "options", "message"),
    [
        (LABELS, SCORES, {}, "'present', 'silent': specify the signal label"),
        ([1, 2, 1, 2, 1], SCORES, {}, "1, 2: specify the"),
        ([1, -1, 1, -1, 1], SCORES, {}, "1, -1: specify the"),
        (LABELS, SCORES, {"signal": "Present"}, "not in truth, which contains 'present', 'silent'"),
        ([0, 1, 2, 0, 1], SCORES, {"signal": 1}, "two labels.*0, 1, 2"),
        ([1] * 5, SCORES, {}, "no noise trials"),
        ([0] * 5, SCORES, {}, "no signal trials"),
        (IS_SIGNAL, SCORES, {"weights": [1, 0, 1, 0, 1]}, "no noise trials"),
        (IS_SIGNAL, SCORES, {"weights": [0] * 5}, "no signal trials"),
        (IS_SIGNAL, SCORES, {"weights": [1, -1, 1, 1, 1]}, "each weight"),
        (IS_SIGNAL, [8, 3, np.nan, 5, 9], {}, "score has a missing value.* index 2"),
        (IS_SIGNAL, [8, None, 4, None, 9], {}, "index 1, and 1 more"),
        (IS_SIGNAL, pl.Series([8, 3, 4, None, 9]), {}, "missing value.* index 3"),
        (IS_SIGNAL, np.ma.masked_equal(SCORES, 5), {}, "missing value.* index 3"),
        (pd.array([True, None, True, False, True]), SCORES, {}, "truth has a missing value.* index 1"),
        ([1, 0, np.nan, 0, 1], SCORES, {}, "truth has a missing value.* index 2"),
        (["a", np.nan, "a", np.nan, "a"], SCORES, {"signal": "a"}, "missing value.* index 1"),
        (IS_SIGNAL, ["8", "3", "4", "5", "9"], {}, "must contain numbers.*'8'"),
        (IS_SIGNAL, SCORES[:4], {}, "4 values, but there are 5"),
        (IS_SIGNAL, np.ones((5, 2)), {}, r"shape \(5, 2\)"),
        ([], [], {}, "no trials"),
    ],
)
def test_an_invalid_column_is_rejected_with_its_cause(function, truth, score, options, message):
    with pytest.raises(sdt.InputError, match=message):
        function(truth, score, **options)


GRADES = ["mild", "mild", "moderate", "moderate", "grave", "grave"]
ORDER = ["mild", "moderate", "grave"]


@pytest.mark.parametrize(
    "make_column",
    [
        lambda values: pd.Categorical(values, ORDER, ordered=True),
        lambda values: pd.Series(pd.Categorical(values, ORDER, ordered=True)),
        lambda values: pl.Series(values, dtype=pl.Enum(ORDER)),
    ],
)
def test_an_ordered_dtype_defines_the_order_of_scores(make_column):
    truth, grades = [0, 0, 0, 1, 1, 1], make_column(GRADES)
    assert sdt.auc(truth, grades) == sdt.compare_auc(truth, grades, truth).first_auc == 17 / 18
    assert sdt.empirical_roc(truth, grades).threshold.tolist() == [np.inf, 3, 2, 1]
    for role in ("score", "rating"):
        (group,) = sdt.analyze({"t": truth, "g": grades}, truth="t", **{role: "g"}).groups
        assert group["auc"] == pytest.approx(17 / 18)
    with pytest.raises(sdt.InputError, match=r"missing value.* index 5"):
        sdt.auc(truth, make_column([*GRADES[:5], None]))


def test_ordered_numeric_categories_follow_the_dtype():
    assert sdt.auc([0, 1], pd.Categorical([30, 10], [30, 20, 10], ordered=True)) == 1
    assert sdt.empirical_roc([0, 1], pd.Categorical([10, 30], ordered=True)).threshold[1] == 30
    with pytest.raises(sdt.InputError, match="must contain numbers"):
        sdt.auc([0, 1], pd.Categorical(["mild", "grave"]))


MASKED = np.ma.array([12, 3], mask=[False, True])
OTHER_COUNTS = {"misses": 3, "false_alarms": 2, "correct_rejections": 13}


@pytest.mark.parametrize(
    "call",
    [
        lambda: sdt.yes_no(hits=MASKED, **OTHER_COUNTS),
        lambda: sdt.yes_no(hits=[MASKED, MASKED], **OTHER_COUNTS),
        lambda: sdt.yes_no(hits=np.ma.masked, **OTHER_COUNTS),
        lambda: sdt.forced_choice(correct=MASKED, trials=20, alternatives=2),
        lambda: sdt.rating_roc(noise=MASKED, signal=[1, 2]),
        lambda: sdt.fit_ratings(noise=MASKED, signal=[1, 2]),
        lambda: sdt.auc([0, 1], list(MASKED)),
        lambda: sdt.auc([0, 1], [1, 2], weights=MASKED),
        lambda: sdt.auc_by_group([0, 1], [1, 2], MASKED),
        lambda: sdt.auc_from_d_prime(MASKED),
        lambda: sdt.optimal_beta(MASKED / 20),
    ],
)
def test_a_masked_value_is_rejected(call):
    with pytest.raises(sdt.InputError, match=r"missing value \(masked\)"):
        call()


def test_analyze_treats_masked_values_as_missing():
    scores = np.ma.masked_equal([2, 1, 0, 9], 9)
    analysis = sdt.analyze({"t": [1, 0, 0, 0], "s": scores}, truth="t", score="s")
    assert (analysis.groups[0]["auc"], analysis.rows["left_out"]) == (1, {"no_score": 1})
    assert sdt.auc([0, 1], np.ma.array([1, 2], mask=False)) == 1


@pytest.mark.parametrize(
    "make_column",
    [
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pd.array(values, dtype="UInt64"),
        lambda values: pd.Series(values, dtype="Int64").astype("category"),
        lambda values: [np.nan if value is None else value for value in values],
        pl.Series,
    ],
)
def test_large_integer_ids_with_a_missing_value_stay_distinct(make_column):
    ids = [2**53, 2**53, 2**53 + 1, 2**53 + 1, None]
    data = {"t": [0, 1, 0, 1, 1], "s": [1, 2, 2, 1, 1], "id": make_column(ids)}
    analysis = sdt.analyze(data, truth="t", score="s", by="id")
    assert {group["group"]: group["auc"] for group in analysis.groups} == {str(ids[0]): 1, str(ids[2]): 0}
    assert analysis.rows["left_out"] == {"no_group": 1}
