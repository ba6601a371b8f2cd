"""Constant stimuli, staircases and QUEST+."""

from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy import stats

import sdt
from experiments import Z, is_near_rate, is_rate_at_least, write_toml
from sdt.errors import InputError

GAUSSIAN = {"kind": "gaussian", "d_prime": 2}
RADAR = {"kind": "radar", "snr_db": 10, "swerling": 1}
STAIRCASE = {"kind": "staircase", "parameter": "d_prime", "step": 0.1}
CONSTANT = {"kind": "constant_stimuli", "parameter": "d_prime", "levels": [0.25, 0.5, 0.8, 1.2, 1.8, 2.6]}
QUEST = {"kind": "quest_plus", "parameter": "d_prime", "levels": [step / 5 for step in range(1, 16)]}
DESIGNS = {design["kind"]: design for design in (STAIRCASE, CONSTANT, QUEST)}


def build_table(design, **keys):
    return {"seed": 1, "trials": 240, "model": GAUSSIAN, "design": design} | keys


def run_design(design, **keys):
    return sdt.run(build_table(design, **keys)).conditions[0]


def compute_d_prime(proportion_correct):
    return np.sqrt(2) * stats.norm.ppf(proportion_correct)


@pytest.mark.parametrize(
    ("design", "keys", "expected"),
    [
        (STAIRCASE, {}, 0.7707),
        (STAIRCASE | {"down": 3}, {}, compute_d_prime(0.5 ** (1 / 3))),
        (STAIRCASE | {"down": 1, "up_step": 0.3}, {}, compute_d_prime(0.75)),
        (STAIRCASE, {"observer": {"lapse_rate": 0.1}}, compute_d_prime((0.5**0.5 - 0.05) / 0.9)),
        (STAIRCASE, {"model": GAUSSIAN | {"d_prime": 0}}, 0.7707),
        (STAIRCASE, {"model": GAUSSIAN | {"d_prime": 10}}, 0.7707),
        (STAIRCASE, {"model": GAUSSIAN | {"d_prime": -2}}, -0.7707),
        (CONSTANT, {"observer": {"lapse_rate": 0.1}}, compute_d_prime(0.75)),
        (QUEST, {}, compute_d_prime(0.75)),
        # For Swerling 1, the proportion correct is (1 + SNR) / (2 + SNR).
        (CONSTANT | {"parameter": "snr_db", "levels": [-5, 0, 5, 10]}, {"model": RADAR}, 10 * np.log10(2)),
    ],
)
def test_theory_is_the_level_at_the_target_rate(design, keys, expected):
    assert run_design(design, trials=12, **keys).measures["threshold"].theory == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(
    "rule", [{}, {"down": 4, "up": 2}, {"down": 1, "up_step": 0.06}, {"alternatives": 4, "down": 1}]
)
def test_a_staircase_converges_on_its_target_rate(rule):
    track = run_design(STAIRCASE | {"step": 0.02} | rule, trials=4000).track
    assert is_near_rate(sum(track.correct[1000:]), 3000, track.target_rate)


@pytest.mark.parametrize(("down", "up", "up_step"), [(2, 1, 0.5), (3, 2, 0.5), (1, 1, 1.25)])
def test_a_track_and_its_threshold_equal_a_scalar_replay(down, up, up_step):
    condition = run_design(STAIRCASE | {"step": 0.5, "down": down, "up": up, "up_step": up_step})
    level, history, moves = 2, [], []
    for actual, is_correct in zip(condition.track.levels, condition.track.correct, strict=True):
        assert actual == level
        history.append(is_correct)
        if history[-down:] == [1] * down or history[-up:] == [0] * up:
            level, history = max(level + (-0.5 if is_correct else up_step), 0), []
    for trial, (before, after) in enumerate(pairwise(condition.track.levels), start=1):
        moves += [(trial, before, after > before)] * (after != before)
    reversals = [move for previous, move in pairwise(moves) if previous[2] != move[2]]
    assert condition.track.reversals == [trial for trial, *_ in reversals]
    used = reversals[-(2 * len(reversals) // 3 // 2 * 2) :]
    assert condition.measures["threshold"].value == pytest.approx(np.mean([level for _, level, _ in used]))


@pytest.mark.parametrize(
    ("model", "parameter", "step", "limits"),
    [
        (GAUSSIAN, "d_prime", 1, (0, np.inf)),
        ({"kind": "radar", "snr_db": -2.5, "pulses": 6}, "pulses", 2, (1, np.inf)),
        ({"kind": "poisson", "noise_mean": 2, "signal_mean": 3.5}, "noise_mean", 0.7, (0, 3.5)),
    ],
)
def test_the_level_stays_in_the_monotonic_range(model, parameter, step, limits):
    levels = run_design(
        STAIRCASE | {"parameter": parameter, "step": step}, model=model, trials=500
    ).track.levels
    assert limits[0] <= min(levels) < limits[0] + 2 * step
    assert max(levels) <= limits[1]


def test_constant_stimuli_are_balanced_shuffled_and_drawn_from_the_model():
    track = run_design(CONSTANT, trials=12_000).track
    levels, correct = np.array(track.levels), np.array(track.correct)
    assert abs(np.corrcoef(levels[1:], levels[:-1])[0, 1]) < Z / np.sqrt(len(levels))
    for level in CONSTANT["levels"]:
        assert (levels == level).sum() == 2000
        assert is_near_rate(correct[levels == level].sum(), 2000, stats.norm.cdf(level / np.sqrt(2)))


def test_quest_plus_equals_a_direct_computation_of_the_expected_entropy():
    shapes, levels = np.array([0.8, 1.3, 2.5]), np.array(QUEST["levels"])
    condition = run_design(QUEST | {"grid_size": 7, "shapes": shapes}, trials=40)
    thresholds = 0.4 + 0.4 * np.arange(7)
    rates = (1 - 0.5 * 0.5 ** ((levels[:, None, None] / thresholds[:, None]) ** shapes)).clip(max=1 - 1e-6)
    posterior = np.full((7, 3), 1 / 21)
    for level, is_correct in zip(condition.track.levels, condition.track.correct, strict=True):
        entropies = [
            sum(
                joint.sum() * stats.entropy(joint.ravel())
                for joint in (posterior * rate, posterior * (1 - rate))
            )
            for rate in rates
        ]
        index = np.argmin(entropies)
        assert level == levels[index]
        posterior *= rates[index] if is_correct else 1 - rates[index]
        posterior /= posterior.sum()
    assert condition.measures["threshold"].value == pytest.approx(
        posterior.sum(axis=1) @ thresholds, rel=1e-5
    )


@pytest.mark.parametrize(
    ("design", "keys"),
    [
        *((design, {}) for design in DESIGNS.values()),
        (STAIRCASE, {"trials": 50}),
        (CONSTANT, {"trials": 12_000}),
        (STAIRCASE | {"parameter": "snr_db", "step": 1}, {"model": RADAR, "observer": {"lapse_rate": 0.05}}),
        (CONSTANT | {"parameter": "snr_db", "levels": [-6, -2, 2, 6, 10, 14]}, {"model": RADAR}),
        (QUEST | {"parameter": "snr_db", "levels": [*range(-10, 21, 2)]}, {"model": RADAR}),
        (QUEST | {"grid_size": 5, "shapes": [3.5]}, {}),
        (QUEST | {"levels": [1.5, 2, 2.5, 3]}, {}),
    ],
)
def test_the_interval_covers_the_threshold(design, keys):
    recovery = sdt.power(build_table(design, **keys), runs=300).conditions[0].measures["threshold"]
    assert recovery.estimates > 290
    assert is_rate_at_least(round(recovery.coverage * recovery.estimates), recovery.estimates, 0.95)


@pytest.mark.parametrize("kind", DESIGNS)
def test_the_spread_falls_with_the_trial_count(kind):
    result = sdt.power(build_table(DESIGNS[kind], sweep={"trials": [150, 600]}), runs=200)
    short, long = (condition.measures["threshold"] for condition in result.conditions)
    assert long.sd < 0.7 * short.sd
    assert abs(long.bias) < long.sd / 2


@pytest.mark.parametrize("kind", DESIGNS)
def test_saved_trials_are_the_stored_track_in_order(kind, cli, tmp_path):
    table = build_table(DESIGNS[kind], trials=60, figure={"formats": ["png"]})
    cli("run", write_toml(tmp_path / "design.toml", table), "--save-trials", "--out", tmp_path / "out")
    stored, trials = (
        sdt.load_result(tmp_path / "out" / "result.json"),
        pl.read_csv(tmp_path / "out" / "trials.csv"),
    )
    assert stored.conditions == sdt.run(table).conditions
    assert trials["trial"].to_list() == [*range(1, 61)]
    assert trials["level"].to_list() == stored.conditions[0].track.levels
    assert trials["correct"].to_list() == stored.conditions[0].track.correct
    assert stored.figure().axes[0].get_xlabel() == "Trial"


def test_an_executor_does_not_change_the_result():
    table = build_table(STAIRCASE, trials=60, group={"participants": 3, "sd": {"model.sigma": 0.05}})
    with ProcessPoolExecutor(1) as executor:
        assert sdt.run(table, executor=executor).conditions == sdt.run(table).conditions


def test_a_track_without_reversals_has_a_reason_and_no_threshold():
    condition = run_design(STAIRCASE, trials=2)
    assert condition.measures["threshold"].value is None
    assert "0 reversals" in condition.reason


def test_a_power_search_stops_at_the_length_limit():
    power = {"measure": "threshold", "null": compute_d_prime(0.75), "target": 0.99, "runs": 4}
    search = sdt.power(build_table(CONSTANT, trials=50_000, power=power)).conditions[0].search
    assert max(step.trials for step in search.curve) == 100_000


@pytest.mark.parametrize(
    ("design", "keys", "message"),
    [
        (STAIRCASE, {"trials": 100_001}, "trials: .* at most 100,000"),
        (STAIRCASE, {"betas": [1]}, "betas: does not apply"),
        (STAIRCASE, {"observer": {"lapse_rate": 0.9}}, "rates only between 0.5 and 0.55"),
        (STAIRCASE | {"parameter": "dprime"}, {}, "design.parameter: .* Did you mean d_prime"),
        (STAIRCASE | {"down": 1}, {}, "design.down: .* not above chance"),
        (STAIRCASE | {"up_step": 0.1823}, {}, "design.up_step: .* nearest valid up_step is 0.1818182"),
        (STAIRCASE | {"step": 1e-5}, {}, "design.step: .* do not bracket"),
        (STAIRCASE | {"parameter": "pulses"}, {"model": RADAR}, "design.step: must be an integer"),
        (CONSTANT | {"levels": [1, 2, 1]}, {}, "design.levels: lists 1 more than once"),
        (CONSTANT | {"levels": [-1, 0.5, 2]}, {}, "design.levels: .* monotonic"),
        (CONSTANT | {"parameter": "sigma", "levels": [-1, 2]}, {}, "design.levels: -1 is not valid"),
        (CONSTANT, {"trials": 5}, "trials: 6 levels"),
        (
            QUEST,
            {"group": {"participants": 2, "sd": {"model.d_prime": 1}}},
            "group.sd.model.d_prime: does not vary",
        ),
    ],
)
def test_invalid_settings_are_rejected(design, keys, message):
    with pytest.raises(InputError, match=message):
        run_design(design, **keys)
