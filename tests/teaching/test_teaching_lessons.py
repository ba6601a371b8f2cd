"""The notebooks run in this process, and their forms are answered as the browser would."""

import html
import inspect
import json
import os
import re
import runpy
from functools import cache
from itertools import product
from math import prod
from pkgutil import resolve_name
from statistics import NormalDist

import numpy as np
import pytest

pytest.importorskip("marimo")
pytest.importorskip("anywidget")

from sdt.errors import InputError
from sdt.teaching.answers import parse_number
from sdt.teaching.chart import Axis, Chart
from sdt.teaching.course import BUNDLED_DIRECTORY, list_lessons
from sdt.teaching.widget import FormWidget

Z = NormalDist()
LESSONS = list_lessons(BUNDLED_DIRECTORY)


@cache
def load_forms(number):
    outputs, _ = runpy.run_path(str(LESSONS[number - 1].path))["app"].run()
    return {
        html.unescape(re.search('aria-label="(.*?)"', form.html)[1]): form
        for form in outputs
        if isinstance(form, FormWidget)
    }


def strip_markup(markup):
    return html.unescape(re.sub("<.*?>", "", markup)).replace("−", "-")


def parse_sliders(lab):
    matches = re.findall(r'type="range" name="(\w+)".*?value="(\d+)".*?data-texts="(.*?)"', lab.html)
    return {name: (int(start), json.loads(html.unescape(texts))) for name, start, texts in matches}


def get_sentence(number, name, **texts):
    lab = load_forms(number)[name]
    indices = {
        key: labels.index(texts[key]) if key in texts else start
        for key, (start, labels) in parse_sliders(lab).items()
    }
    return strip_markup(lab.handle_request(indices).status)


def list_settings(lab):
    """Return all slider settings if they are few or SDT_ALL_SETTINGS is set, or else corners and a sample."""
    sizes = {name: len(labels) for name, (_, labels) in parse_sliders(lab).items()}
    if os.environ.get("SDT_ALL_SETTINGS") or prod(sizes.values()) <= 70:
        settings = product(*map(range, sizes.values()))
    else:
        sample = np.random.default_rng(0).integers(list(sizes.values()), size=(30, len(sizes)))
        settings = [*product(*((0, size - 1) for size in sizes.values())), *sample]
    return [dict(zip(sizes, indices, strict=True)) for indices in settings]


def count_dots(view, series):
    groups = re.findall(rf'<g data-series="(?:{series})".*?</g>', view)
    return "".join(groups).count("<circle")


def find_integer(pattern, text):
    match = re.search(pattern, text)
    return int(match[1]) if match else 0


def assert_counts_are_drawn(name, view, sentence):
    """For each lab whose sentence counts something, compare that count with the chart."""
    match name:
        case "Two hundred trials and a threshold" | "The threshold sweep":
            hits, signal_count, alarms, noise_count = map(
                int, sum(re.findall(r"(\d+) of (\d+)", sentence)[:2], ())
            )
            counts = [
                count_dots(view, series) for series in ("Hit", "Miss", "False alarm", "Correct rejection")
            ]
            assert counts == [hits, signal_count - hits, alarms, noise_count - alarms]
        case "Twenty laboratories":
            assert count_dots(view, "Measured, with 95% interval") == 20
        case "The slope check":
            unmeasured_count = find_integer(r"\(marked \?\): (\d)", sentence)
            assert view.count(">?</text>") == unmeasured_count
            assert count_dots(view, "Measured, with 95% interval") == 5 - unmeasured_count
            assert count_dots(view, "Rejected") == find_integer(r"rejects (\d)", sentence)
            assert count_dots(view, "Off the ROC") == find_integer(r"ideal ROC: (\d)", sentence)
        case "Measuring a very rare false alarm":
            assert count_dots(view, "Measured, with 95% interval") == 2 - ("none at all" in sentence)


@pytest.mark.parametrize("number", range(1, 8))
def test_every_lab_draws_all_its_points_and_what_its_sentence_counts(number):
    labs = {name: form for name, form in load_forms(number).items() if parse_sliders(form)}
    assert labs
    for name, lab in labs.items():
        for indices in list_settings(lab):
            status, view, _ = lab.handle_request(indices)
            assert 'role="img"' in view
            assert not re.search(r"\b(nan|inf|None)\b|outside the axes", view + status), (name, indices)
            assert_counts_are_drawn(name, view, strip_markup(status))


# Worked by hand, or with the standard library's normal curve. The radar figures are the textbook
# 13.2 dB (steady), 21.1 dB (fluctuating) and 5.3 dB (steady, ten pulses).
ANSWERS = {
    1: [24 / 160, 168 / 200],
    2: [0.99 + 0.50, Z.cdf(1.49 + Z.inv_cdf(0.07))],
    3: [Z.cdf(1 - np.log(3) / 2), 0.005 / 0.002],
    4: [9 * 100 / 300, 90 / 585],
    5: [9 / 12, 2**0.5 * Z.inv_cdf(0.76)],
    6: [2.5 - 0.5, 0.8 + 0.1],
    7: [1 / 0.02, 21.1 - 13.2, 13.2 - 5.3],
    8: [12 / 4],
}


@pytest.mark.parametrize("number", ANSWERS)
def test_exercises_accept_the_right_answer_and_no_other(number):
    numeric_forms = [form for form in load_forms(number).values() if 'name="answer"' in form.html]
    for form, answer in zip(numeric_forms, ANSWERS[number], strict=True):
        assert strip_markup(form.handle_request({"answer": f"{answer:.3g}"}).status).startswith("Right.")
        for wrong in (answer * 0.85, answer * 1.15):
            assert strip_markup(form.handle_request({"answer": str(wrong)}).status).startswith("Not quite.")
    for name, form in load_forms(number).items():
        if name.startswith("Exercise") and form not in numeric_forms:
            replies = [
                strip_markup(form.handle_request({"choice": index}).status)
                for index in range(form.html.count("radio"))
            ]
            assert sum(reply.startswith("Right.") for reply in replies) == 1


def test_a_common_error_gets_its_own_advice():
    check = load_forms(1)["Exercise 1"].handle_request
    assert "divided by all the trials" in check({"answer": "0.12"}).status
    assert "looks like a percentage" in check({"answer": "15"}).status


def test_an_answer_that_differs_in_its_second_digit_is_rejected():
    check = load_forms(4)["Exercise 2"].handle_request
    answers = ["0.144", "0.15", "0.154", "0.16"]
    assert ["Right." in check({"answer": answer}).status for answer in answers] == [False, True, True, False]


def test_a_prediction_can_change_only_until_it_is_revealed():
    predict, reveal = (load_forms(4)[name].handle_request for name in ("Prediction", "Your prediction"))
    assert "Make your prediction first" in reveal({"state": {}}).status
    first = predict({"choice": 1, "state": {}})
    assert "exactly 1" not in first.status
    assert "You were right" in reveal({"state": first.state}).status
    revealed = reveal({"state": predict({"choice": 0, "state": first.state}).state})
    assert "The answer is “exactly 1”" in revealed.status
    with pytest.raises(InputError, match="final"):
        predict({"choice": 1, "state": revealed.state})


def test_the_best_beta_is_on_the_slider_for_every_prior_and_cost():
    name = "The payoff at each β"
    labels = {key: values for key, (_, values) in parse_sliders(load_forms(4)[name]).items()}
    odds = {"20%": 4, "33%": 2, "50%": 1, "67%": 1 / 2, "80%": 1 / 4}
    for prior, miss, alarm in product(labels["prior"], labels["miss_cost"], labels["false_alarm_cost"]):
        beta = f"{odds[prior] * int(alarm) / int(miss):.3g}"
        sentence = get_sentence(4, name, beta=beta, prior=prior, miss_cost=miss, false_alarm_cost=alarm)
        assert "This is the best β" in sentence


def test_the_setting_that_lesson_6_recommends_has_five_intervals():
    sentence = get_sentence(6, "The slope check", beta_factor="× 1.1", trials="2,000")
    assert "Too few trials" not in sentence


def test_lesson_1_predicts_with_the_rates_that_its_lab_shows():
    assert (round(Z.cdf(0.75), 2), round(Z.cdf(-0.75), 2)) == (0.77, 0.23)
    assert re.search("77% of the aircraft.*23%", load_forms(1)["Prediction"].html)
    assert "are 0.77 and 0.23" in get_sentence(1, "Two hundred trials and a threshold", signal_trials="5%")


def test_the_ratio_of_heights_and_the_tangent_equal_beta_at_every_value():
    name = "The ratio of the heights and the slope of the ROC"
    for beta in parse_sliders(load_forms(3)[name])["beta"][1]:
        for d_prime in ("1", "3"):
            matches = re.search(
                r"= ([\d.]+)\. Slope of the tangent: ([\d.]+)\.",
                get_sentence(3, name, beta=beta, d_prime=d_prime),
            )
            assert matches.groups() == (f"{float(beta):.3f}",) * 2


@pytest.mark.parametrize(
    ("number", "name", "texts", "claims"),
    [
        (
            1,
            "Two hundred trials and a threshold",
            {"threshold": "5", "signal_trials": "5%"},
            ["95.0% correct"],
        ),
        (
            2,
            "From two rates to d′ and c",
            {"hit_rate": "0.93", "false_alarm_rate": "0.50"},
            ["d′ = 1.48", "c = -0.74"],
        ),
        (3, "A strip of evidence", {"width": "0.001"}, ["Rise over run: 1.99"]),
        (
            4,
            "The payoff at each β",
            {"beta": "1", "prior": "20%", "miss_cost": "4"},
            ["This is the best β"],
        ),
        (6, "The slope check", {}, ["is consistent", "ideal ROC: 0"]),
        (6, "The slope check", {"beta_factor": "× 1.5"}, ["is inconsistent", "ideal ROC: 0"]),
        (6, "The slope check", {"criterion_noise": "1"}, ["is inconsistent", "ideal ROC: 5"]),
        (6, "The slope check", {"lapse_rate": "20%"}, ["is consistent", "ideal ROC: 5"]),
        (6, "The slope check", {"sigma": "1.6"}, ["is inconsistent"]),
        (6, "The slope check", {"beta_factor": "× 1.5", "trials": "200"}, ["(marked ?): 5"]),
        (4, "Screening for a rare disease", {"ill_count": "1 in 1,000"}, ["finds 90% of the ill"]),
        (7, "Measuring a very rare false alarm", {"false_alarm_rate": "10⁻⁹"}, ["none at all"]),
    ],
)
def test_the_labs_show_what_the_prose_says(number, name, texts, claims):
    sentence = get_sentence(number, name, **texts)
    assert all(claim in sentence for claim in claims), sentence


def test_a_chart_puts_values_where_its_axes_say():
    chart = Chart("<i>", Axis("x", 1, 100, [1, 10, 100], log=True), Axis("y", 0, 2, [0, 1, 2]))
    svg = str(chart.dots([10, 1000], 1, "signal", "<u>"))
    ((x, y),) = re.findall(r'<circle cx="([\d.]+)" cy="([\d.]+)" r="5.5"', svg)
    assert re.search(rf'<text x="{x}"[^>]*>10<', svg)
    assert f" {y}h-4" in svg
    assert "Points outside the axes: 1" in svg
    assert "<i>" not in svg and "<u>" not in svg


@pytest.mark.parametrize(
    "text", ["0.75", " .75 ", "0,75", "0,750", "75%", "75 %", "3/4", "¾", "7.5E-1", "0.75 dB"]
)
def test_numbers_as_students_type_them(text):
    assert parse_number(text) == 0.75
    assert parse_number(f"−{text}") == -0.75


@pytest.mark.parametrize(
    "text", ["", "about 3", "1/0", "nan", "inf", "1,500", "1e999", "2/", "1" * 100, "2 5", "10²", "2 1/0"]
)
def test_what_is_not_one_number_is_rejected(text):
    with pytest.raises(InputError):
        parse_number(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2 1/2", 2.5), ("2½", 2.5), ("−2 1 / 2", -2.5), ("12 1/2%", 0.125), ("1 500", 1500), ("21 / 2", 10.5)],
)
def test_mixed_numbers_and_spaces(text, expected):
    assert parse_number(text) == expected


# What the lessons that version 0.1.0 copied out call, with the keywords that they pass.
RELEASED_CALLS = """
chart:Axis log text; chart:Axis.around; chart:Chart width height; chart:Chart.line width dashed
chart:Chart.area opacity; chart:Chart.dots radius hollow; chart:Chart.note anchor; chart:Chart.level
chart:Chart.upright dashed; console:operator_console practice_trials glimpse_seconds; course:links
lab:Slider; lab:lab; lab:steps; markup:table; questions:choice right; questions:prediction right because
questions:exercise answer within working hint slips; watch:Block; watch:Task model blocks trials_per_block
pictures:add_curve; pictures:add_line_through dashed; pictures:add_measured x_intervals y_intervals
pictures:chord_slope; pictures:count_outcomes; pictures:count_table; pictures:distributions shaded span width
pictures:rate_table; pictures:roc_chart; pictures:roc_with_point; pictures:trial_dots stacked
"""


def test_the_functions_that_released_lessons_call_keep_their_keywords():
    for name, *keywords in map(str.split, re.split("[;\n]", RELEASED_CALLS.strip())):
        assert set(keywords) <= inspect.signature(resolve_name(f"sdt.teaching.{name}")).parameters.keys(), (
            name
        )
    assert len(resolve_name("sdt.teaching.pictures:BETAS")) == 25
    assert resolve_name("sdt.teaching.pictures:CURVE_RATES")[-1] == 1
