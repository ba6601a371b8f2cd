"""Plots of empirical ROC and precision–recall curves."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import sdt
from sdt.plots.style import render_figure

ROC = sdt.rating_roc(noise=[33, 6, 6, 11, 2], signal=[3, 2, 1, 12, 33])


def test_curve_hull_band_and_iso_cost_line():
    ax = Figure().subplots()
    sdt.plots.empirical_roc(ax, ROC, hull=True, band=True, iso_cost_slope=2)
    curve, hull, line, best = (line.get_xydata() for line in ax.lines)
    assert curve * [58, 51] == approx(np.array([[0, 0], [2, 33], [13, 45], [19, 46], [25, 48], [58, 51]]))
    assert hull == approx(np.delete(curve, 3, axis=0))
    assert best[0] == approx(curve[1])
    assert line[:, 1] - 2 * line[:, 0] == approx(33 / 51 - 2 * 2 / 58)
    assert ax.collections[0].get_paths()[0].contains_points(curve[1:-1]).all()


def test_the_area_under_the_precision_steps_is_the_average_precision():
    ax = Figure().subplots()
    sdt.plots.precision_recall(ax, ROC)
    recall, precision = ax.lines[0].get_path().vertices.T
    assert np.trapezoid(precision, recall) == approx(ROC.average_precision)
    assert ax.lines[1].get_ydata() == approx([51 / 109] * 2)


def test_downsampling_many_scores_preserves_the_curve():
    truth = np.arange(300_000) % 2
    roc = sdt.empirical_roc(truth, np.random.default_rng(0).normal(size=len(truth)) + truth)
    ax = Figure().subplots()
    sdt.plots.empirical_roc(ax, roc)
    x, y = ax.lines[0].get_data()
    assert len(x) < 30_000
    # Along the diagonal the curve is a function, even where it is vertical.
    assert np.abs(np.interp(roc.false_alarm_rate + roc.hit_rate, x + y, y) - roc.hit_rate).max() < 1e-3


@pytest.mark.parametrize("scale", ["linear", "log", "z"])
def test_edges_stay_straight_in_rates_on_any_axes(scale):
    with sdt.plots.paper_style():
        figure = Figure(figsize=(2, 2))
        ax = figure.subplots()
        sdt.plots.roc_axes(ax, scale)
        sdt.plots.empirical_roc(ax, ROC, hull=True, band=True, iso_cost_slope=1, label="$x_")
        sdt.plots.empirical_roc(ax, sdt.empirical_roc([0, 1], [0, 1]), hull=True, band=True)
        ax.legend()
        render_figure(figure, "svg")
    x, y = ax.lines[1].get_data()
    assert y == approx(np.interp(x, ROC.false_alarm_rate, ROC.hit_rate))
    assert (len(x) > 100) == (scale != "linear")
    assert len(ax.collections) == 1
