import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from typing import Literal

import numpy as np
import polars as pl
import pytest
from detectors import D_PRIME, RATIO_MODEL, SAMPLERS, STATISTIC_MODEL
from scipy import stats

import sdt
from experiments import Z, is_near_rate, is_rate_at_least, is_rate_at_most, write_toml
from sdt.models.monte_carlo import MonteCarloModel
from sdt.observers.responder import Responder
from sdt.simulation import calibration
from sdt.simulation.streams import Stream

PLUGIN = """
from typing import Literal
from sdt.models.monte_carlo import MonteCarloModel

class Shift(MonteCarloModel):
    kind: Literal["shift"] = "shift"
    shift: float

    def draw_noise(self, rng, size):
        return rng.normal(0, 1, (size, 2))

    def draw_signal(self, rng, size):
        return rng.normal(self.shift, 1, (size, 2))

    def log_likelihood_ratio(self, evidence):
        return self.shift * (evidence.sum(axis=1) - self.shift)
"""


class Counts(MonteCarloModel):
    kind: Literal["test_counts"] = "test_counts"
    signal_mean: float = 5.0

    def draw_noise(self, rng, size):
        return rng.poisson(2, size)

    def draw_signal(self, rng, size):
        return rng.poisson(self.signal_mean, size)

    def log_likelihood_ratio(self, evidence):
        return evidence * np.log(self.signal_mean / 2) - (self.signal_mean - 2)


def build_table(model, **keys):
    return {"seed": 1, "trials": 20_000, "model": model} | keys


def reject_draw(*arguments):
    raise AssertionError("a sampler was called")


def test_a_true_ratio_is_consistent_and_has_no_theory():
    (condition,) = sdt.run(build_table(RATIO_MODEL, betas=[0.5, 2], trials=200_000)).conditions
    assert (condition.verdict, condition.on_curve) == ("consistent", None)
    assert {measure.theory for measure in condition.measures.values()} == {None}
    for point in condition.points:
        assert (point.theory_hit_rate, point.theory_false_alarm_rate) == (None, None)
        assert is_near_rate(point.hits, 100_000, stats.norm.sf(point.log_beta / D_PRIME - D_PRIME / 2))


@pytest.mark.parametrize("model", [RATIO_MODEL, Counts()], ids=["continuous", "discrete"])
@pytest.mark.parametrize("keys", [{"betas": [0.5, 1, 2]}, {"false_alarm_rates": [0.02, 0.2]}], ids=str)
def test_a_true_ratio_is_rejected_at_the_significance_level(model, keys):
    verdicts = sdt.power(build_table(model, trials=4000, **keys), runs=400).conditions[0].verdicts
    assert is_rate_at_most(verdicts["inconsistent"], 400, 0.05)


@pytest.mark.parametrize(
    ("model", "observer"),
    [
        (MonteCarloModel(**SAMPLERS, log_likelihood_ratio=lambda x: x.sum(axis=1) - 0.8), {}),
        (RATIO_MODEL, {"criterion_noise": 0.8}),
        (Counts(), {"belief": {"signal_mean": 6.0}}),
    ],
)
def test_a_wrong_ratio_is_rejected(model, observer):
    verdicts = sdt.power(build_table(model, betas=[1], observer=observer), runs=40).conditions[0].verdicts
    assert is_rate_at_least(verdicts["inconsistent"], 40, 0.99)


def test_infinite_ratios_are_valid_scores():
    model = MonteCarloModel(
        draw_noise=lambda rng, size: rng.uniform(0, 2, size),
        draw_signal=lambda rng, size: rng.uniform(1, 3, size),
        log_likelihood_ratio=lambda x: np.select([x < 1, x > 2], [-np.inf, np.inf], 0.0),
    )
    (condition,) = sdt.run(build_table(model, betas=[2])).conditions
    assert condition.verdict != "inconsistent"
    assert condition.points[0].false_alarms == 0
    assert is_near_rate(condition.points[0].hits, 10_000, 0.5)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-60, 0), (1, 1e10)])
def test_a_statistic_of_any_scale_gets_an_roc_and_no_verdict(scale, offset):
    model = MonteCarloModel(**SAMPLERS, statistic=lambda x: scale * x.sum(axis=1) + offset)
    result = sdt.run(build_table(model, false_alarm_rates=[0.01, 0.1]))
    (condition,) = result.conditions
    assert (result.verdict, condition.points[0].beta, condition.points[0].slope) == (None, None, None)
    area, curve = condition.measures["auc"], condition["empirical_roc"]
    assert abs(area.value - stats.norm.cdf(1)) < Z * np.ptp(area.interval) / (2 * 1.96)
    assert np.trapezoid(curve["hit_rate"], curve["false_alarm_rate"]) == pytest.approx(area.value, abs=1e-3)


def test_intervals_include_the_error_of_the_threshold():
    table = build_table(STATISTIC_MODEL, false_alarm_rates=[0.01], trials=4000, sweep={"seed": range(300)})
    points, deviate = sdt.run(table).points, stats.norm.isf(0.01)
    expected = {"hit_rate": stats.norm.sf(deviate - D_PRIME), "threshold": deviate * D_PRIME}
    for name, value in expected.items():
        low, high = np.array([point[f"{name}_interval"] for point in points]).T
        assert is_rate_at_least(((low <= value) & (value <= high)).sum(), 300, 0.95), name
    # The binomial interval alone covers far less often, and the false alarms are not the calibration's own.
    binomial = [stats.binomtest(point.hits, 2000, expected["hit_rate"]).pvalue > 0.05 for point in points]
    assert np.mean(binomial) < 0.7
    assert np.var([point.false_alarms for point in points]) > 20


def test_streamed_thresholds_are_the_order_statistics_of_the_trials(monkeypatch):
    monkeypatch.setattr(calibration, "MAX_TAIL_COUNT", 4096)
    responder = Responder.from_observer(STATISTIC_MODEL, sdt.Observer())
    thresholds = calibration.estimate_thresholds(responder, [0.25, 0.001], 400_000, 1, Stream(b"seed"))
    scores = SAMPLERS["draw_noise"](Stream(b"seed").create_generator(), 400_000).sum(axis=1)
    assert thresholds[0, 0].tolist() == [np.sort(scores[:16_384])[-4096], np.sort(scores)[-400]]


def test_memory_is_bounded_for_long_rows():
    model = MonteCarloModel(
        draw_noise=lambda rng, size: rng.random((size, 4000)),
        draw_signal=lambda rng, size: rng.random((size, 4000)) + 0.01,
        statistic=lambda x: x.sum(axis=1),
    )
    table = build_table(model, false_alarm_rates=[0.1], trials=4000)
    sdt.run(table | {"model": STATISTIC_MODEL})
    tracemalloc.start()
    sdt.run(table, workers=1)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 4000 * 4000 * 8 / 10


def test_a_process_pool_gives_the_same_result():
    table = build_table(RATIO_MODEL, false_alarm_rates=[0.1], sweep={"model": [RATIO_MODEL, STATISTIC_MODEL]})
    with ProcessPoolExecutor(1) as executor:
        assert sdt.run(table, executor=executor) == sdt.run(table)


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        (RATIO_MODEL, {"betas": [0.5, 2]}),
        (RATIO_MODEL, {"design": {"kind": "blocks", "signal_probabilities": [0.3, 0.6]}}),
        (STATISTIC_MODEL, {"thresholds": [0, 1, 2], "design": {"kind": "ratings"}}),
        (STATISTIC_MODEL, {"false_alarm_rates": [0.01, 0.1], "sweep": {"trials": [2000, 4000]}}),
        (STATISTIC_MODEL, {"design": {"kind": "forced_choice", "alternatives": 3}}),
    ],
)
def test_a_result_opens_without_its_functions(model, keys, tmp_path):
    result = sdt.run(build_table(model, **keys))
    (tmp_path / "result.json").write_text(sdt.serialization.format_json(result.document), encoding="utf-8")
    stored = sdt.load_result(tmp_path)
    assert stored == result
    assert 'id="methods"' in sdt.html_report(stored)
    with pytest.raises(sdt.InputError, match="Pass an instance from Python"):
        sdt.run(tmp_path)


def test_a_plugin_is_swept_from_the_command_line(cli, tmp_path):
    (tmp_path / "shift.py").write_text(PLUGIN, encoding="utf-8")
    table = build_table({"kind": "shift"}, false_alarm_rates=[0.1], sweep={"model.shift": [0.5, 1.0]})
    write_toml(tmp_path / "shift.toml", table)
    cli("run", "shift.toml", "--plugin", "shift.py", "--out", "out", "--save-trials")
    trials = pl.read_csv(tmp_path / "out" / "trials.csv").filter(stimulus=1)
    for point in sdt.load_result(tmp_path / "out").points:
        expected = stats.norm.sf(stats.norm.isf(0.1) - point["model.shift"] * D_PRIME)
        assert abs(point.hit_rate - expected) < Z * np.ptp(point.hit_rate_interval) / (2 * 1.96)
        assert (
            trials.filter(condition=point["condition"])["response_false_alarm_rate_0.1"].sum() == point.hits
        )


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("draw_noise", lambda rng, size: rng.random((2, size)), r"returned shape \(2, 7\) for 7 trials"),
        ("draw_noise", lambda rng, size: rng.random((7, size)), "returned shape"),
        ("draw_noise", lambda rng, size: rng.random(), r"returned shape \(\)"),
        ("draw_noise", lambda rng, size: None, "must return an array of numbers, not None"),
        ("draw_noise", lambda rng, size: np.random.default_rng(1).random((size, 2)), "returned the same"),
        ("draw_signal", lambda rng, size: rng.random((size, 3)), "returned shape"),
        ("draw_signal", lambda rng, size: np.where(rng.random((size, 2)) < 1e-3, np.nan, 1), "returned NaN"),
        ("log_likelihood_ratio", lambda x: x, "returned shape"),
        ("log_likelihood_ratio", lambda x: x.sum(), "returned shape"),
        ("log_likelihood_ratio", lambda x: np.where(x[:, 0] > 3, np.nan, 0), "returned NaN"),
        ("log_likelihood_ratio", lambda x: x[:, 0] * 1j, "must return real numbers"),
    ],
)
def test_invalid_output_names_its_function(name, function, message):
    model = MonteCarloModel(**SAMPLERS | {"log_likelihood_ratio": lambda x: x[:, 0], name: function})
    with pytest.raises(sdt.InputError, match=f"MonteCarloModel.{name} {message}"):
        sdt.run(build_table(model, betas=[1]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"statistic": sum}, "draw_noise: this function"),
        (SAMPLERS, "exactly one"),
        (SAMPLERS | {"statistic": sum, "log_likelihood_ratio": sum}, "exactly one"),
        (SAMPLERS | {"statistic": 3}, "statistic: should be callable"),
    ],
)
def test_missing_functions_are_named(arguments, message):
    with pytest.raises(sdt.InputError, match=message):
        MonteCarloModel(**arguments)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"betas": [1]}, "betas: needs a criterion in β"),
        ({"criteria": [0]}, "criteria: c needs a Gaussian model"),
        ({"thresholds": [0], "sampling": "importance"}, "sampling: .* noise density"),
        ({"thresholds": [0], "observer": {"beta_factor": 2}}, "observer.beta_factor: needs"),
        ({"thresholds": [0], "observer": {"kind": "high_threshold"}}, "observer.detection_rate"),
        ({"thresholds": [0], "observer": {"belief": {"kind": "gaussian"}}}, "observer.belief.kind"),
        ({"thresholds": [0], "design": {"kind": "blocks"}}, "design.kind: needs a criterion in β"),
        ({"false_alarm_rates": [0.1], "design": {"kind": "ratings"}}, "only the yes_no design"),
        ({"false_alarm_rates": [0.1, 1e-6]}, "at least 10,000,000, not 20,000"),
    ],
)
def test_impossible_settings_are_rejected_before_any_draw(keys, message):
    model = MonteCarloModel(draw_noise=reject_draw, draw_signal=reject_draw, statistic=reject_draw)
    with pytest.raises(sdt.InputError, match=message):
        sdt.run(build_table(model, **keys))
