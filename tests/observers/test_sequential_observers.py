"""Observers with state, and the intervals of their responses."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import sdt
from experiments import Z, build_experiment, is_near_rate, is_rate_at_least, is_rate_at_most, write_toml
from sdt.analysis.dependence import estimate_design_effect
from sdt.config.design import DESIGNS
from sdt.config.study import Study
from sdt.errors import InputError
from sdt.observers.sequential import SequentialObserver
from sdt.simulation.execution import Pool

PRIORS = [0.25, 0.5, 0.75]
BLOCKS = {"kind": "blocks", "signal_probabilities": PRIORS}


def build_table(observer, **keys):
    return build_experiment(**{"observer": observer, "design": BLOCKS, "trials": 1500} | keys)


def create_plan(observer, **keys):
    return Study.from_table(build_table(observer, **keys)).conditions[0].create_plan()


def draw_single_block(observer, trials):
    (columns,) = create_plan(
        observer, design={"kind": "blocks"}, betas=[1], trials=trials
    ).iter_trial_columns()
    return columns


@pytest.mark.parametrize(
    ("observer", "update_shift"),
    [
        ({"kind": "error_correction"}, lambda shift, signal, yes: shift + 0.05 * (yes - signal)),
        (
            {"kind": "response_attraction", "attraction": 0.4, "retention": 0.5},
            lambda shift, signal, yes: shift / 2 + (-0.4 if yes else 0.4),
        ),
        ({"kind": "drift", "criterion_drift": 0.99}, lambda shift, signal, yes: shift + 0.01),
    ],
)
def test_saved_trials_replay_in_order_and_give_the_stored_counts(observer, update_shift, cli, tmp_path):
    table = build_table(observer | {"beta_factor": 2}, trials=300, figure={"formats": ["png"]})
    cli("run", write_toml(tmp_path / "observer.toml", table), "--save-trials", "--out", tmp_path / "out")
    stored, trials = (
        sdt.load_result(tmp_path / "out" / "result.json"),
        pl.read_csv(tmp_path / "out" / "trials.csv"),
    )
    assert stored.conditions == sdt.run(table).conditions
    for prior, point, block in zip(PRIORS, stored.points, trials.partition_by("block"), strict=True):
        shift = 0
        for signal, evidence, yes in block.select("stimulus", "evidence", "response").iter_rows():
            assert yes == (1.5 * evidence - 1.125 > np.log(2 * (1 - prior) / prior) + shift)
            shift = update_shift(shift, signal, yes)
        assert block["stimulus"].sum() == 100 * prior
        assert point.hits == block.filter(stimulus=1)["response"].sum()
        assert point.false_alarms == block.filter(stimulus=0)["response"].sum()


def test_error_correction_matches_probabilities_and_is_conservative():
    (condition,) = sdt.run("error_correction").conditions
    for point in condition.points:
        prior = point.signal_probability
        assert is_near_rate(point.hits + point.false_alarms, 3000, prior)
        criterion = optimize.brentq(
            lambda x, prior=prior: prior * stats.norm.cdf(x - 1.2) - (1 - prior) * stats.norm.sf(x), -5, 5
        )
        standard_error = np.ptp(np.log(point.slope_interval)) / (2 * 1.96)
        assert abs(np.log(point.slope) - 1.2 * (criterion - 0.6)) < Z * standard_error
    assert condition.verdict == "inconsistent"
    assert condition.measures["beta_exponent"].interval[1] < 0.7


def test_sensitivity_drifts_linearly_and_has_no_single_theory():
    observer = {"kind": "drift", "sensitivity_drift": -1}
    columns = draw_single_block(observer, 20_000)
    is_signal = columns["stimulus"] == 1
    line = stats.linregress(columns["trial"][is_signal] / 20_000, columns["evidence"][is_signal])
    assert abs(line.slope + 1) < Z * line.stderr
    assert abs(line.intercept - 1.5) < Z * line.intercept_stderr
    assert create_plan(observer).theory["d_prime"] is None


def test_lapses_apply_to_an_observer_with_state():
    columns = draw_single_block({"kind": "error_correction", "learning_rate": 0, "lapse_rate": 0.4}, 4000)
    correct_count = (columns["stimulus"] == columns["response"]).sum()
    assert is_near_rate(correct_count, 4000, 0.2 + 0.6 * stats.norm.cdf(0.75))


@pytest.mark.parametrize(
    ("observer", "undercovers_if_binomial"),
    [
        ({"kind": "error_correction", "learning_rate": 0.5}, False),
        ({"kind": "response_attraction", "attraction": 0.2, "retention": 0.8}, True),
        ({"kind": "response_attraction", "attraction": 1}, True),
        ({"kind": "drift", "criterion_drift": 1, "sensitivity_drift": -0.5}, False),
    ],
)
def test_intervals_cover_the_values_of_the_pooled_runs(observer, undercovers_if_binomial):
    plan, run_count = create_plan(observer), 600
    ((_, totals),) = Pool(1).execute([(None, plan.create_batches(plan.stream, run_count))])
    counts = plan.count_outcomes(totals)
    options = {"optimal_beta": [3, 1, 1 / 3], "model": "equal_variance"}
    pooled = sdt.obtained_beta(**{name: values.sum(axis=0) for name, values in counts.items()}, **options)

    def is_coverage_nominal(intervals, value):
        return is_rate_at_least(
            ((intervals[:, 0] <= value) & (value <= intervals[:, 1])).sum(), run_count, 0.95
        )

    estimates = plan.estimate_measures(totals)
    expected = {"d_prime": pooled.fit.d_prime, "beta_exponent": pooled.exponent, "beta_factor": pooled.factor}
    assert [
        name for name in expected if not is_coverage_nominal(estimates[name].intervals, expected[name])
    ] == []
    binomial = sdt.obtained_beta(**counts, **options)
    assert estimates["d_prime"].values == pytest.approx(binomial.fit.d_prime)
    assert is_coverage_nominal(binomial.factor_interval, pooled.factor) != undercovers_if_binomial


def test_a_criterion_that_is_right_on_average_is_rarely_rejected():
    observer = {"kind": "response_attraction", "attraction": 0.25, "retention": 0.8}
    table = build_table(observer, design={"kind": "blocks"}, betas=[1])
    assert is_rate_at_most(sdt.power(table, runs=1000).conditions[0].verdicts["inconsistent"], 1000, 0.05)


def test_repeating_each_trial_multiplies_the_design_effect():
    yes_counts = np.random.default_rng(1).binomial(50, [0.2, 0.7], (500, 20, 2))
    counts = np.stack([50 - yes_counts, yes_counts], axis=-1)
    effects = estimate_design_effect(counts)
    assert estimate_design_effect(9 * counts)[effects > 1] == pytest.approx(9 * effects[effects > 1])
    assert 1 < effects.mean() < 1.5
    assert estimate_design_effect(np.tile([[5, 0], [0, 5]], (20, 1, 1))) == 1


def test_a_subclass_sees_the_feedback_and_its_own_response():
    class RepeatStimulus(SequentialObserver):
        def update_state(self, state, *, signal, response, rng):
            return np.where(signal, -np.inf, np.inf)

    columns = draw_single_block(RepeatStimulus(), 200)
    assert columns["response"][1:].tolist() == columns["stimulus"][:-1].tolist()


@pytest.mark.parametrize("state", [None, np.zeros(7), np.nan])
def test_an_invalid_shift_names_the_hook(state):
    class Invalid(SequentialObserver):
        def update_state(self, previous, **trial):
            return state

    with pytest.raises(InputError, match=r"Invalid\.compute_criterion_shift"):
        sdt.run(build_table(Invalid()))


@pytest.mark.parametrize("kind", sorted(DESIGNS.builtins.keys() - {"blocks"}))
def test_every_other_design_rejects_an_observer_with_state(kind):
    required = {"parameter": "d_prime", "levels": [1, 2], "step": 0.1, "strategy": "independent"}
    design = {key: required[key] for key in required if key in DESIGNS.get_class(kind).model_fields}
    with pytest.raises(InputError, match=r'design\.kind: .* kind = "blocks"'):
        sdt.run(build_table({"kind": "error_correction"}, design=design | {"kind": kind}))


@pytest.mark.parametrize(
    ("observer", "keys", "message"),
    [
        ({"kind": "error_correction"}, {"trials": 100_001}, "trials: .* at most 100,000"),
        (
            {"kind": "error_correction"},
            {"design": {"kind": "blocks"}, "criteria": [0]},
            "criteria: .* Use betas",
        ),
        ({"kind": "drift", "sensitivity_drift": -2}, {}, "observer.sensitivity_drift: changes the sign"),
        ({"kind": "drift", "sensitivity_drift": -2, "parameter": "sigma"}, {}, "range of model.sigma"),
        ({"kind": "drift", "sensitivity_drift": 1, "parameter": "snr_db"}, {}, "observer.parameter"),
    ],
)
def test_invalid_settings_are_rejected(observer, keys, message):
    with pytest.raises(InputError, match=message):
        sdt.run(build_table(observer, **keys))
