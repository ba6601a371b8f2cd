"""Contrasts, shared noise trials, other tasks, stimulus levels and trial order, through `analyze`."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import sdt
from sdt import InputError, analyze
from sdt.output.trial_table import write_trials
from sdt.report.analysis_methods import describe_methods
from sdt.report.analysis_text import describe_analysis
from sdt.tables.request import CELLS

ANSWERS = {"truth": "t", "response": "r"}
CORRECT = {"correct": "c", "count": "n"}


def draw_study(conditions=("a", "b"), participant_count=6, trial_count=100):
    rng = np.random.default_rng(0)
    truth = np.arange(trial_count) % 2
    return pl.concat(
        pl.DataFrame(
            {"t": truth, "r": rng.normal((1 + index / 2) * truth) > 0.6, "id": f"p{number}", "c": condition}
        )
        for number in range(participant_count)
        for index, condition in enumerate(conditions)
    )


def format_text(analysis):
    return "\n".join(map(str, describe_analysis(analysis)))


def get_counts(group):
    return tuple(group[cell] for cell in CELLS)


def build_accuracy_table(correct_count, trial_count):
    return {"c": [1, 0], "n": [correct_count, trial_count - correct_count]}


@pytest.mark.parametrize("paired", [True, False])
def test_contrasts_equal_scipy_t_tests(paired):
    data = draw_study()
    analysis = analyze(
        data if paired else data.with_columns(id=pl.col("id") + pl.col("c")), **ANSWERS, by=["id", "c"]
    )
    contrasts = {contrast.measure: contrast for contrast in analysis.contrasts}
    for measure, transform in (("d_prime", np.asarray), ("beta", np.log)):
        first, second = (transform(analysis.to_frame().filter(c=label)[measure]) for label in "ab")
        expected = (
            stats.ttest_rel(second, first) if paired else stats.ttest_ind(second, first, equal_var=False)
        )
        contrast = contrasts[measure]
        assert (contrast.paired, contrast.first, contrast.second) == (paired, {"c": "a"}, {"c": "b"})
        assert [contrast.t, contrast.p_value, *contrast.interval] == approx(
            [expected.statistic, expected.pvalue, *expected.confidence_interval()]
        )
    assert analysis.to_dict()["contrasts"] == analysis.contrasts
    assert ("paired t tests" if paired else "Welch's t tests") in describe_methods(analysis)


def test_a_participant_without_measures_is_named_and_the_others_are_joined():
    data = draw_study(conditions="abc").remove(id="p0", c="a").remove(id="p1", c="a", t=1)
    analysis = analyze(data, **ANSWERS, by=["id", "c"])
    contrast = analysis.contrasts[0]
    assert (contrast.first, sorted(contrast.left_out), contrast.comparisons) == ({"c": "a"}, ["p0", "p1"], 3)
    assert "Left out of a against b" in format_text(analysis)
    lines = [line.get_ydata().tolist() for line in analysis.figure().axes[-1].lines]
    assert analysis.to_frame().filter(id="p2")["d_prime"].to_list() in lines


@pytest.mark.parametrize("noise_label", ["none", ""])
def test_signal_levels_share_the_noise_trials_of_their_participant(noise_label):
    rows = [("a", "faint", 1, 6, 4), ("a", "loud", 1, 9, 1), ("a", noise_label, 0, 3, 17)]
    rows += [("b", "faint", 1, 5, 5), ("b", "loud", 1, 8, 2), ("b", noise_label, 0, 2, 18)]
    data = pl.DataFrame(
        [
            (*row[:3], response, count)
            for row in rows
            for response, count in zip((1, 0), row[3:], strict=True)
        ],
        schema=["id", "level", "t", "r", "n"],
        orient="row",
    )
    analysis = analyze(data, **ANSWERS, count="n", by=["id", "level"])
    assert list(map(get_counts, analysis.groups)) == [
        (6, 4, 3, 17),
        (9, 1, 3, 17),
        (5, 5, 2, 18),
        (8, 2, 2, 18),
    ]
    assert analysis.contrasts[0].paired and "share the noise trials" in analysis.notes[0]
    assert "80 trials (40 signal, 40 noise)" in describe_methods(analysis)
    # Levels are not independent participants.
    assert analyze(data, **ANSWERS, count="n", by="level").means == []


def test_psychopy_files_give_d_prime_by_level(reference_data):
    paths = sorted(reference_data.glob("raw_psychopy_gabor_*.csv"))
    options = {"truth": "corr_ans", "signal": "up", "response": "trialResp.keys", "yes": "up"}
    groups = analyze(paths, **options, by=["participant", "stim_file"]).groups
    assert [group.false_alarms for group in groups] == [8, 8, 0, 0]
    assert [groups[0].hits + groups[1].hits, groups[2].hits + groups[3].hits] == [57, 48]
    assert groups[0].d_prime < groups[1].d_prime


def test_ratings_take_the_recognition_models():
    data = {
        "t": [0] * 6 + [1] * 6,
        "x": [*range(6)] * 2,
        "n": [397, 551, 523, 304, 185, 115, 93, 144, 172, 226, 248, 505],
    }
    analysis = analyze(data, truth="t", rating="x", count="n", models=["dual_process", "mixture"])
    fits = analysis.groups[0].fits
    assert (fits["dual_process"].recollection, fits["mixture"].attention) == approx(
        (0.21472, 0.70448), abs=1e-4
    )
    table = next(
        block for block in describe_analysis(analysis) if "Recollection" in getattr(block, "headers", "")
    )
    row = dict(zip(table.headers, table.rows[0], strict=True))
    sigma, d_prime = fits["unequal_variance"].sigma, fits["unequal_variance"].d_prime
    assert float(row["z-ROC slope"]) == approx(1 / sigma, abs=0.001)
    assert float(row["dₐ"]) == approx(d_prime * np.sqrt(2 / (1 + sigma**2)), abs=0.01)
    assert "dual-process, mixture" in sdt.html_report(analysis)


def test_confidence_gives_meta_d_prime():
    data = {
        "t": [0] * 6 + [1] * 7,
        "r": [0, 0, 0, 1, 1, 1] * 2 + [1],
        "sure": [3, 2, 1, 1, 2, 3] * 2 + [None],
        "n": [61, 40, 27, 18, 9, 5, 7, 13, 22, 35, 41, 42, 10],
    }
    analysis = analyze(data, **ANSWERS, confidence="sure", count="n")
    fit = analysis.groups[0].metacognition
    assert (fit.d_prime, fit.meta_d_prime) == approx((1.47728, 1.29200), abs=1e-4)
    assert "M-ratio" in format_text(analysis) and "Type-2 area" in format_text(analysis)
    assert analysis.to_frame()["metacognition.m_ratio"][0] == approx(1.292 / 1.47728, abs=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"task": "forced_choice", "alternatives": 4},
        {"task": "oddity", "strategy": "differencing"},
        {"task": "abx", "strategy": "independent"},
        {"task": "same_different", "strategy": "differencing"},
    ],
    ids=str,
)
def test_task_d_prime_inverts_the_proportion_correct(options):
    (group,) = analyze(build_accuracy_table(70, 100), **CORRECT, **options).groups
    assert (group.correct, group.trials) == (70, 100)
    assert sdt.proportion_correct(group.d_prime, **options) == approx(0.7)


def test_choices_are_scored_against_the_truth():
    data = {"t": ["a", "b", "c", "c", "b"], "r": ["A", "c", "c", "c", None]}
    analysis = analyze(data, **ANSWERS, task="oddity", strategy="differencing")
    assert (analysis.groups[0].correct, analysis.groups[0].trials, analysis.unanswered_trials) == (3, 4, 1)
    assert "an oddity task with the differencing strategy" in sdt.html_report(analysis)
    with pytest.raises(InputError, match="'-1' is not among the correct responses"):
        analyze(data | {"r": ["a", "b", "c", "-1", "b"]}, **ANSWERS, task="oddity", strategy="differencing")
    with pytest.raises(InputError, match="the task has 2 alternatives"):
        analyze(data, **ANSWERS, task="abx", strategy="differencing")


def test_a_timeout_code_is_not_scored_as_an_error():
    data = {"c": [1, 1, 0, 0], "r": ["f", "j", "f", "timeout"]}
    options = {"correct": "c", "response": "r", "task": "forced_choice", "alternatives": 2}
    with pytest.raises(InputError, match="'timeout' is not one of the task's responses"):
        analyze(data, **options)
    assert analyze(data, **options, missing="timeout").groups[0].trials == 3


def test_two_response_tasks_allow_for_bias():
    data = {"t": ["left", "left", "right", "right"], "r": ["left", "right"] * 2, "n": [95, 5, 40, 60]}
    (group,) = analyze(data, **ANSWERS, count="n", task="forced_choice", alternatives=2).groups
    first, second = stats.norm.ppf([0.95, 0.6])
    assert (group.d_prime, group.criterion) == approx(((first + second) / np.sqrt(2), (second - first) / 2))
    counts = dict(zip(CELLS, ([80], [20], [20], [80]), strict=True))
    for strategy, expected in (("independent", 2.425), ("differencing", 3.001)):
        (group,) = analyze(counts, task="same_different", strategy=strategy).groups
        assert group.d_prime == approx(expected, abs=0.001)


def test_each_group_has_its_own_psychometric_function():
    levels, successes = np.array([1, 2, 3, 4, 6, 8]), np.array([21, 24, 29, 33, 38, 39])
    data = pl.concat(
        pl.DataFrame({"x": scale * levels, "c": correct, "n": counts, "id": name, "g": condition})
        for name, condition, scale in (("a", "u", 1), ("b", "u", 2), ("a", "v", 3), ("b", "v", 7))
        for correct, counts in ((1, successes), (0, 40 - successes))
    )
    options = CORRECT | {"level": "x", "alternatives": 2, "lapse_rate": 0.02, "by": ["id", "g"]}
    analysis = analyze(data, **options)
    thresholds = [group.psychometric.threshold for group in analysis.groups]
    assert thresholds == approx(3.26139 * np.array([1, 3, 2, 7]), rel=1e-4)
    (contrast,) = analysis.contrasts
    assert (contrast.measure, contrast.difference) == ("threshold", approx(3.5 * 3.26139, rel=1e-4))
    assert "guess rate fixed at 0.5" in sdt.html_report(analysis)
    # A group with fewer levels is in another batch.
    first = analyze(data.remove(id="b", x=2), **options, function="weibull").groups[0]
    assert first.psychometric.threshold == approx(3.18450, rel=1e-4)


def test_an_extrapolated_threshold_is_not_averaged():
    successes = {"a": [2, 10, 18], "b": [3, 9, 17], "c": [1, 3, 6]}
    rows = [
        {"id": name, "x": level, "r": response, "n": count if response else 20 - count}
        for name, counts in successes.items()
        for level, count in enumerate(counts)
        for response in (0, 1)
    ]
    analysis = analyze(
        pl.DataFrame(rows), response="r", level="x", count="n", by="id", guess_rate=0, lapse_rate=0
    )
    assert analysis.groups[2].psychometric.threshold > 2 and analysis.groups[2].psychometric.reason
    assert analysis.means[0].measures["threshold"].n == 2


def test_the_previous_trial_matches_a_loop_and_precedes_the_filter():
    data = draw_study(conditions="a", participant_count=3).with_columns(keep=pl.int_range(pl.len()) % 3 > 0)
    rows = data.to_dicts()
    expected = Counter(
        (row["id"], str(previous["r"]).lower(), row["t"], row["r"])
        for previous, row in pairwise(rows)
        if previous["id"] == row["id"] and row["keep"]
    )
    analysis = analyze(data, **ANSWERS, by="id", previous="r", where={"keep": True})
    assert len(analysis.groups) == 6 and analysis.rows.left_out == {"filtered": 100, "no_previous_trial": 2}
    for group in analysis.groups:
        cells = ((1, True), (1, False), (0, True), (0, False))
        assert get_counts(group) == tuple(expected[*group.by.values(), *cell] for cell in cells)
    assert list(analysis.contrasts[0].first) == ["previous_r"]


def test_the_previous_trial_skips_instructions_and_stays_in_its_file(tmp_path):
    (tmp_path / "a.csv").write_text("t,r\n1,1\n,space\n0,0\n1,\n0,1\n")
    (tmp_path / "b.csv").write_text("t,r\n0,1\n1,0\n")
    analysis = analyze(sorted(tmp_path.iterdir()), **ANSWERS, previous="r")
    assert [(group.group, get_counts(group)) for group in analysis.groups] == [("1", (0, 1, 0, 1))]
    assert analysis.rows.left_out == {"no_truth": 1, "no_previous_trial": 3, "no_response": 1}


def test_time_bins_split_each_participant_in_order():
    data = draw_study(conditions="a", participant_count=2)
    analysis = analyze(data, **ANSWERS, by="id", time_bins=4)
    assert [group.hits for group in analysis.groups] == [
        len(part.filter(t=1, r=True)) for part in data.iter_slices(25)
    ]
    assert [mean.by for mean in analysis.means] == [{"time_bin": label} for label in "1234"]
    assert analyze(data, **ANSWERS, time_bins=4).means == []


def test_two_sessions_under_one_name_get_a_note(tmp_path):
    for session in (1, 2):
        (tmp_path / f"{session}.csv").write_text(f"id,session,t,r\nann,{session},1,1\nann,{session},0,0\n")
    paths = sorted(tmp_path.iterdir())
    (note,) = analyze(paths, **ANSWERS, by="id").notes
    assert "several files are pooled for 'ann'" in note
    assert analyze(paths, **ANSWERS, by=["id", "session"]).notes == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"correct": "c", "task": "forced_choice"}, "requires alternatives="),
        ({"correct": "c", "task": "abx"}, "requires strategy=, independent or differencing"),
        ({"correct": "c", "task": "abx", "strategy": "independent", "alternatives": 3}, "does not apply"),
        ({"correct": "c", "task": "2afc"}, "task= must be forced_choice or"),
        ({"response": "c", "task": "forced_choice", "alternatives": 2}, "task= requires correct="),
        ({"correct": "c", "level": "x", "guess_rate": 50}, "guess_rate= must be from 0"),
        ({"correct": "c", "level": "x", "function": "weibull"}, "row 0, column 'x': a level of the Weibull"),
        ({"correct": "c", "level": "x", "time_bins": 1}, "time_bins= must be an integer from 2"),
        ({"correct": "c", "level": "x", "previous": "c", "count": "n"}, "previous= or count=, not both"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        analyze({"c": [1, 0], "x": [-1, 2], "n": [1, 1]}, **options)


@pytest.mark.parametrize(
    "design",
    [
        {"kind": "forced_choice", "alternatives": 3},
        {"kind": "same_different", "strategy": "independent"},
        {"kind": "abx", "strategy": "differencing"},
        {"kind": "oddity", "strategy": "differencing"},
    ],
    ids=lambda design: design["kind"],
)
def test_the_saved_trials_of_a_task_reproduce_its_run(design, tmp_path):
    result = sdt.run(
        {"seed": 1, "trials": 500, "model": {"kind": "gaussian", "d_prime": 1.5}, "design": design}
    )
    write_trials(result.study, tmp_path / "trials.csv")
    options = {"task" if key == "kind" else key: value for key, value in design.items()}
    (group,) = analyze(tmp_path / "trials.csv", correct="correct", **options).groups
    for name in ("proportion_correct", "d_prime"):
        expected = result.conditions[0].measures[name]
        assert [group[name], *group[f"{name}_interval"]] == approx([expected.value, *expected.interval])
