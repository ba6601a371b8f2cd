"""Helpers shared by the gallery's figures."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from sdt.designs.plan import Row
from sdt.plots.roc import roc_curve
from sdt.plots.simulation import get_column, simulated_roc
from sdt.plots.sweep import build_series_styles
from sdt.results.run import Result

Z_AXIS_TICKS = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)


def get_condition_points(result: Result) -> list[list[Row]]:
    return [condition["points"] for condition in result.conditions]


def get_counts(points: list[Row]) -> dict[str, Any]:
    return {key: get_column(points, key) for key in ("hits", "misses", "false_alarms", "correct_rejections")}


def draw_curves_with_points(ax: Axes, result: Result, labels: Sequence[str]) -> None:
    """Draw each condition's theoretical ROC and its simulated points."""
    for model, points, (line_style, marker_style) in zip(
        result.models, get_condition_points(result), build_series_styles(labels), strict=True
    ):
        roc_curve(ax, model, **line_style)
        simulated_roc(ax, points, **marker_style)


def annotate_point(
    ax: Axes, text: str, position: Sequence[Any], offset: tuple[float, float] = (0, 0), **style: Any
) -> None:
    """Add a label at `offset` points from `position`, which is in data coordinates."""
    text_style: dict[str, Any] = {"fontsize": 7, "ha": "left", "va": "center"} | style
    ax.annotate(text, (position[0], position[1]), xytext=offset, textcoords="offset points", **text_style)
