"""The `[figure]` keys for authors, and the ticks and limit arrows of probability and decibel axes."""

import numpy as np
import pytest
from figure_checks import find_layout_faults
from scipy.stats import norm

import sdt
from experiments import build_experiment
from sdt import plots
from sdt.plots.style import render_figure

LONG_MATHTEXT = r"Probability of a detection in one dwell, $P_\mathrm{D} = 1 - P_\mathrm{M}$"


@pytest.fixture(scope="module")
def result():
    table = {"seed": 1, "trials": 2000, "false_alarm_rates": [0.01, 0.1], "model": {"kind": "radar"}}
    return sdt.run(table | {"sweep": {"model.snr_db": [0, 6, 12, 18]}})


@pytest.mark.parametrize("kind", ["run", "power"])
def test_font_and_grid_apply_to_every_panel(kind):
    experiment = build_experiment(trials=500, title="d′", figure={"font": "dejavu serif", "grid": True})
    figure = (sdt.run(experiment) if kind == "run" else sdt.power(experiment, runs=10)).figure()
    pdf = render_figure(figure, "pdf")
    assert b"DejaVuSerif" in pdf and b"DejaVuSans" not in pdf
    assert all(line.get_visible() for ax in figure.axes for line in ax.get_ygridlines())


def test_missing_font_warns_and_uses_the_default(result):
    with pytest.warns(UserWarning, match="'No Such Font' is not installed"):
        figure = result.figure(panels="roc", font="No Such Font")
    assert b"DejaVuSans" in render_figure(figure, "pdf")


@pytest.mark.parametrize("mathtext", [False, True])
def test_mathtext_is_opt_in_and_not_wrapped(result, mathtext):
    figure = result.figure(panels="roc", mathtext=mathtext, axes={"roc": {"x_label": LONG_MATHTEXT}})
    label = figure.axes[0].xaxis.label
    assert label.get_parse_math() == mathtext
    assert (label.get_text() == LONG_MATHTEXT) == mathtext
    assert (b"DejaVuSans-Oblique" in render_figure(figure, "pdf")) == mathtext


def test_invalid_mathtext_warns_and_is_printed_as_typed(result):
    with pytest.warns(UserWarning, match="not valid mathtext"):
        figure = result.figure(panels="roc", mathtext=True, axes={"roc": {"x_label": "$x_$"}})
    assert b"<!-- $x_$ -->" in render_figure(figure, "svg")


def test_probability_scale_spaces_hit_rates_in_normal_deviates(result):
    figure = result.figure(panels=["roc", "measures"], measures="hit_rate", hit_rate_scale="z")
    assert find_layout_faults(figure) == []
    for ax in figure.axes:
        rates = np.array([0.01, 0.5, 0.9])
        assert ax.yaxis.get_transform().transform(rates) == pytest.approx(norm.ppf(rates))
        assert "Lower limit" in ax.get_legend_handles_labels()[1]
        y = np.concatenate([np.asarray(bars.lines[0].get_ydata(), float) for bars in ax.containers])
        low, high = ax.get_ylim()
        assert np.count_nonzero((low < y) & (y < high)) == len(result.points)
    chance = figure.axes[0].lines[0]
    assert len(chance.get_xdata()) > 100


@pytest.mark.parametrize("name", ["roc", "hit_rate"])
def test_probability_scale_rejects_limits_of_zero_and_one(result, name):
    with pytest.raises(sdt.InputError, match="above 0 and below 1"):
        result.figure(measures="hit_rate", hit_rate_scale="z", axes={name: {"y_limits": [0, 1]}})


def test_z_roc_draws_a_hit_rate_of_one_at_its_lower_limit(result):
    (ax,) = result.figure(panels="z_roc").axes
    y = np.concatenate([np.asarray(bars.lines[0].get_ydata(), float) for bars in ax.containers])
    assert result.points[-1]["hit_rate"] == 1
    assert result.points[-1]["hit_rate_interval"][0] in y
    assert np.nanmax(y) < ax.get_ylim()[1]


@pytest.mark.parametrize("panel_count", [1, 3])
@pytest.mark.parametrize("lowest_rate", [5e-3, 3e-4, 1e-7, 1e-13])
def test_z_ticks_are_symmetric_and_do_not_overlap(panel_count, lowest_rate):
    with plots.paper_style():
        figure, axes = plots.panels(panel_count)
        for ax in axes:
            plots.roc_axes(ax, "z", lowest_rate=lowest_rate)
    assert find_layout_faults(figure) == []
    for axis in (axes[0].xaxis, axes[0].yaxis):
        deviates = norm.ppf(axis.get_majorticklocs())
        assert deviates[-1] > 0.6 * norm.isf(lowest_rate)
        assert deviates[0] < -0.6 * norm.isf(lowest_rate)


def test_snr_axis_has_a_tick_every_two_decibels(result):
    (ax,) = result.figure(panels="measures").axes
    assert set(np.diff(ax.get_xticks())) == {2}


def test_criteria_and_conditions_have_different_colors(result):
    roc_ax, measure_ax = result.figure(panels=["roc", "measures"]).axes
    condition_colors, criterion_colors = (
        {bars.lines[0].get_color() for bars in ax.containers} for ax in (roc_ax, measure_ax)
    )
    assert (len(condition_colors), len(criterion_colors)) == (4, 2)
    assert not condition_colors & criterion_colors
