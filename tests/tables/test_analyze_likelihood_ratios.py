"""The slope check through `analyze`."""

import json
from html import unescape

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit, logit

import sdt
from sdt import InputError, analyze
from sdt.analysis.likelihood_ratios import check_slope
from sdt.report.analysis_text import describe_analysis

RATIO = {"truth": "t", "log_likelihood_ratio": "x"}
PROBABILITY = {"truth": "t", "probability": "x"}


def draw_ratios(size=8000):
    """Return the classes, a quarter of them signal, and their true log likelihood ratios for d′ = 1.5."""
    truth = np.arange(size) % 4 == 0
    return truth, 1.5 * (np.random.default_rng(0).normal(1.5 * truth) - 0.75)


def test_each_group_has_the_check_of_its_own_trials(cli, tmp_path):
    truth, ratios = draw_ratios()
    claims = {"doubled": 2 * ratios, "exact": ratios}
    frames = [pl.DataFrame({"t": truth, "x": x / np.log(10), "g": name}) for name, x in claims.items()]
    pl.concat(frames).write_csv(tmp_path / "a.csv")
    options = "--truth t --log-likelihood-ratio x --log-base 10 --by g --out out"
    assert "the likelihood ratios are too extreme" in cli("analyze", "a.csv", *options.split()).stdout
    document = json.loads((tmp_path / "out" / "analysis.json").read_text())
    assert document["columns"] == RATIO and document["settings"] == {"log_base": 10}
    for group, x, exponent in zip(document["groups"], claims.values(), (0.5, 1), strict=True):
        check, expected = group["slope_check"], check_slope(truth, x)
        for name in ("p_value", "cllr", "min_cllr", "beta_factor", "beta_exponent"):
            assert check[name] == approx(getattr(expected, name))
        assert check["beta_exponent"] == approx(exponent, abs=np.ptp(check["beta_exponent_interval"]))
    assert pl.read_csv(tmp_path / "out" / "groups.csv")["slope_check.verdict"][0] == "inconsistent"


def test_probabilities_assume_the_stated_prior_or_else_the_signal_fraction():
    truth, ratios = draw_ratios()
    expected = check_slope(truth, ratios).cllr
    for assumed, prior in ((0.25, None), (0.6, 0.6)):
        analysis = analyze({"t": truth, "x": expit(ratios + logit(assumed))}, **PROBABILITY, prior=prior)
        check = analysis.groups[0].slope_check
        assert (check.prior, check.cllr) == approx((assumed, expected))
        assert analysis.obtained == () and "Prior" in str(list(describe_analysis(analysis)))


def test_the_report_opens_with_the_direction_of_the_error():
    truth, ratios = draw_ratios()
    analysis = analyze({"t": truth, "x": ratios + 1}, **RATIO)
    verdict = unescape(sdt.html_report(analysis)).partition('id="verdict">')[2].partition("</p>")[0]
    assert "inconsistent" in verdict and "ratios are too high" in verdict
    assert [ax.get_ylabel() for ax in analysis.figure().axes][1:] == ["Measured slope / β", "Miss rate"]


def test_a_count_column_equals_repeated_rows():
    data = {"t": [1, 1, 0, 0], "x": [1.0, -1, 1, -1]}
    counts = [70, 30, 25, 75]
    repeated = {name: np.repeat(values, counts) for name, values in data.items()}
    first, second = analyze(data | {"n": counts}, **RATIO, count="n"), analyze(repeated, **RATIO)
    assert first.groups[0].slope_check == second.groups[0].slope_check


@pytest.mark.parametrize(("options", "high", "low"), [(RATIO, "inf", "-inf"), (PROBABILITY, "1", "0")])
def test_certainty_is_rejected_only_on_the_wrong_class(tmp_path, options, high, low):
    path = tmp_path / "a.csv"
    path.write_text(f"t,x\n1,{high}\n1,0.6\n0,0.4\n0,{low}\n")
    assert analyze(path, **options).groups[0].slope_check.verdict == "undetermined"
    path.write_text(f"t,x\n1,{high}\n1,0.6\n0,0.4\n0,{high}\n")
    analysis = analyze(path, **options)
    assert analysis.groups[0].slope_check.verdict == "inconsistent"
    assert "row 5, column 'x'" in analysis.notes[0]
    assert "∞" in sdt.html_report(analysis)


def test_a_missing_value_is_an_error_unless_declared(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("t,x\n1,1\n1,\n0,-1\n")
    with pytest.raises(InputError, match="row 3, column 'x': the value is missing"):
        analyze(path, **RATIO)
    assert analyze(path, **RATIO, missing="NA").rows.left_out == {"no_score": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (PROBABILITY, "row 1, column 'x': 55 is not a probability"),
        (PROBABILITY | {"prior": "t"}, "prior= must be one number"),
        (PROBABILITY | {"log_base": 10}, "log_base= requires log_likelihood_ratio="),
        (RATIO | {"log_base": 1}, "log_base= must be a number above 1"),
        (RATIO | {"prior": 0.5}, "prior= requires"),
        (RATIO | {"score": "x"}, "not both"),
    ],
)
def test_invalid_claims_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        analyze({"t": [1, 0], "x": [0.5, 55]}, **options)
