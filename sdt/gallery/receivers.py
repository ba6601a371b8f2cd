"""Figures of receiver performance by signal uncertainty, pulse count, fluctuation, range and CFAR method."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import sdt
from sdt import plots
from sdt.designs.plan import Row
from sdt.gallery.parts import Z_AXIS_TICKS, draw_curves_with_points
from sdt.plots.layout import draw_horizontal_line
from sdt.plots.roc import draw_estimates, set_probability_scale
from sdt.plots.simulation import get_column
from sdt.plots.sweep import build_series_styles
from sdt.plots.ticks import set_log_ticks

_CFAR_METHOD_NAMES = {
    "cell_averaging": "Cell averaging",
    "greatest_of": "Greatest of",
    "smallest_of": "Smallest of",
    "ordered_statistic": "Ordered statistic",
}


def draw_signal_uncertainty(result: sdt.Result) -> Figure:
    figure, axes = plots.panels(2)
    signals = dict(result.models[2])["signals"]
    names = ["Known exactly", "Unknown phase", f"One of {signals}", "Energy only"]
    plots.roc_axes(axes[0], "log", lowest_rate=3e-4)
    plots.roc_axes(axes[1], "z", lowest_rate=3e-4)
    axes[1].set_xticks(Z_AXIS_TICKS)
    draw_curves_with_points(axes[0], result, [f"_{name}" for name in names])
    draw_curves_with_points(axes[1], result, names)
    return figure


def draw_pulse_integration(result: sdt.Result) -> Figure:
    figure, (ax,) = plots.panels(1, aspect=0.8)
    _draw_detection_curves(ax, result, "pulses", lambda pulses: f"{pulses} pulse{'s' * (pulses > 1)}")
    return figure


def draw_swerling_cases(result: sdt.Result) -> Figure:
    figure, (ax,) = plots.panels(1, aspect=0.8)
    _draw_detection_curves(ax, result, "swerling", lambda case: f"Swerling {case}" if case else "Steady")
    return figure


def draw_detection_range(result: sdt.Result) -> Figure:
    figure, axes = plots.panels(2, aspect=0.8)
    radar = sdt.RadarEquation(frequency=10e9, peak_power=1e6, pulse_width=10e-6, gain_db=20)
    kilometres = np.linspace(15, 70, 111)
    rate = result.document["experiment"]["false_alarm_rates"][0]
    groups = _group_by_model_key(result, "swerling")
    styles = build_series_styles([f"Swerling {case}" if case else "Steady" for case in groups])
    axes[0].set_ylim(-0.02, 1.02)
    set_probability_scale(axes[1], "y", 0.002, 0.9999)
    for (models, points), (line_style, marker_style) in zip(groups.values(), styles, strict=True):
        snr_db = radar.compute_snr_db(1000 * kilometres)
        hit_rates = sdt.compute_detection_curve(models[0], snr_db=snr_db, false_alarm_rate=rate)
        points = [point for point in points if point["theory_hit_rate"] < 0.999]
        x = radar.compute_range(get_column(points, "model.snr_db")) / 1000
        y, intervals = get_column(points, "hit_rate"), get_column(points, "hit_rate_interval")
        for ax, prefix in zip(axes, ("", "_"), strict=True):
            label = {"label": prefix + line_style["label"]}
            ax.plot(kilometres, hit_rates, **line_style | label)
            draw_estimates(ax, x, y, y_interval=intervals, markersize=3, **marker_style | label)
    for ax in axes:
        ax.set(xlabel="Range (km)", ylabel="Hit rate", xlim=kilometres[[0, -1]])
    return figure


def draw_cfar_edge(result: sdt.Result) -> Figure:
    figure, (ax,) = plots.panels(1, aspect=0.8)
    ax.set(yscale="log", ylim=(3e-5, 1.5), xticks=np.unique(get_column(result.points, "model.clutter_cells")))
    ax.set(xlabel="Cells in clutter, of 25", ylabel="Actual false-alarm rate")
    set_log_ticks(ax.yaxis)
    _draw_cfar_methods(ax, result, "model.clutter_cells", "false_alarm_rate")
    draw_horizontal_line(ax, result.document["experiment"]["false_alarm_rates"][0], label="_Design rate")
    return figure


def draw_cfar_masking(result: sdt.Result) -> Figure:
    figure, (ax,) = plots.panels(1, aspect=0.8)
    ax.set(xlabel="Interfering targets", ylabel="Hit rate", ylim=(-0.02, 1.02))
    _draw_cfar_methods(ax, result, "model.interferers", "hit_rate")
    return figure


def _draw_cfar_methods(ax: Axes, result: sdt.Result, swept_key: str, rate_name: str) -> None:
    groups = _group_by_model_key(result, "method")
    styles = build_series_styles([_CFAR_METHOD_NAMES[method] for method in groups])
    for (_, points), (line_style, marker_style) in zip(groups.values(), styles, strict=True):
        x, intervals = get_column(points, swept_key), get_column(points, f"{rate_name}_interval")
        ax.plot(x, get_column(points, f"theory_{rate_name}"), **line_style)
        draw_estimates(ax, x, get_column(points, rate_name), y_interval=intervals, **marker_style)


def _group_by_model_key(result: sdt.Result, key: str) -> dict[Any, tuple[list[sdt.Model], list[Row]]]:
    """Return the models and points for each value of the model's `key`. Each condition has one point."""
    groups = defaultdict[Any, tuple[list[sdt.Model], list[Row]]](lambda: ([], []))
    for model, point in zip(result.models, result.points, strict=True):
        models, points = groups[dict(model)[key]]
        models.append(model)
        points.append(point)
    return groups


def _draw_detection_curves(
    ax: Axes, result: sdt.Result, key: str, format_label: Callable[[int], str]
) -> None:
    """Draw one curve for each value of the model's `key`, omitting points with hit rates near 0 or 1."""
    groups = _group_by_model_key(result, key)
    swept_snr_db = get_column(result.points, "model.snr_db")
    snr_db = np.linspace(swept_snr_db.min() - 1, swept_snr_db.max() + 1, 150)
    rate = result.document["experiment"]["false_alarm_rates"][0]
    for (models, points), (line_style, marker_style) in zip(
        groups.values(), build_series_styles(list(map(format_label, groups))), strict=True
    ):
        points = [point for point in points if 0.01 < point["theory_hit_rate"] < 0.995]
        plots.hit_rate_against_snr(ax, models[0], false_alarm_rate=rate, snr_db=snr_db, **line_style)
        x, y = get_column(points, "model.snr_db"), get_column(points, "hit_rate")
        draw_estimates(
            ax, x, y, y_interval=get_column(points, "hit_rate_interval"), markersize=3, **marker_style
        )
    ax.set_xlim(snr_db[0], snr_db[-1])
