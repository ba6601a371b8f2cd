"""Real data sets, against what pROC, scikit-learn and R's qnorm compute from them."""

import json

import polars as pl
import pytest
from pytest import approx

import sdt


@pytest.fixture(scope="module")
def expected(reference_data):
    return json.loads((reference_data / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def patients(reference_data):
    return pl.read_csv(reference_data / "scores_asah.csv", infer_schema_length=None)


def assert_area_matches(roc, reference):
    assert (roc.signal_trials, roc.noise_trials) == (reference["n_signal"], reference["n_noise"])
    assert (roc.auc, roc.auc_standard_error) == approx((reference["auc"], reference["se_delong"]), abs=1e-12)


@pytest.mark.parametrize("marker", ["s100b", "ndka", "wfns"])
def test_marker_measures_match_proc(expected, patients, marker):
    reference = expected["scores"]["scores_asah.csv"]["markers"][marker]
    roc = sdt.empirical_roc(patients["truth"], patients[marker])
    assert_area_matches(roc, reference)
    assert roc.average_precision == approx(reference["average_precision"], abs=1e-12)
    for part in reference["partial_auc"]:
        limits = {part["axis"].replace("fa_", "false_alarm_"): (part["from"], part["to"])}
        assert roc.partial_auc(**limits) == approx(part["raw"], abs=1e-12)
        if standardized := part["mcclish"] or part.get("mcclish_sklearn"):
            assert roc.partial_auc(**limits, standardized=True) == approx(standardized, abs=1e-12)
    for case in [{"cost": 1, "prevalence": 0.5, "best": reference["youden"]}, *reference["weighted"]]:
        best = roc.best_threshold(signal_probability=case["prevalence"], miss_cost=case["cost"])
        assert best.threshold == max(point["lowest_yes_score"] or float("inf") for point in case["best"])
    groups = sdt.auc_by_group(patients["truth"], patients[marker], patients["gender"])
    for name, group in reference["groups"].items():
        assert_area_matches(groups.rocs[name], group)
    test = reference["unpaired_delong"]
    actual = groups.compare(test["a"], test["b"])
    assert (actual.statistic, actual.degrees_of_freedom, actual.p_value) == approx(
        (test["statistic"], test["df"], test["p"]), abs=1e-9
    )


def test_paired_comparisons_match_proc(expected, patients):
    for reference in expected["scores"]["scores_asah.csv"]["paired_delong"]:
        actual = sdt.compare_auc(patients["truth"], patients[reference["a"]], patients[reference["b"]])
        assert (actual.difference, actual.statistic, actual.p_value, *actual.interval) == approx(
            (reference["difference"], reference["z"], reference["p"], *reference["ci95"]), abs=1e-12
        )


def test_rating_areas_match_proc(expected, reference_data):
    for file, references in expected["ratings"].items():
        rows = pl.read_csv(reference_data / file)
        for participant, reference in references.items():
            participant_rows = rows if participant == "all" else rows.filter(participant=participant)
            assert_area_matches(
                sdt.empirical_roc(
                    participant_rows["truth"], participant_rows["rating"], weights=participant_rows["count"]
                ),
                reference["empirical"],
            )


@pytest.mark.parametrize(
    ("correction", "key"),
    [("none", "uncorrected"), ("log_linear", "loglinear"), ("half_trial", "half_count")],
)
def test_yes_no_measures_match_r(expected, correction, key):
    rows = [row for row in expected["yesno"]["yesno_broeder_schuetz_2009.csv"]["rows"] if row[key]]
    cells = {
        name: [row[name] for row in rows] for name in ("hits", "misses", "false_alarms", "correct_rejections")
    }
    actual = sdt.yes_no(**cells, correction=correction)
    for attribute, reference_key in (("d_prime", "dprime"), ("criterion", "c"), ("beta", "beta")):
        assert getattr(actual, attribute) == approx([row[key][reference_key] for row in rows], abs=1e-11)


def test_forced_choice_d_prime_matches_r(expected):
    grid = expected["mafc"]["grid"]
    correct = [round(row["pc"] * 10**6) for row in grid]
    actual = sdt.forced_choice(correct=correct, trials=10**6, alternatives=[row["m"] for row in grid])
    assert actual.d_prime == approx([row["dprime_precise"] for row in grid], abs=1e-9)
