"""The charts and tables that several lessons use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

import sdt
from sdt.analysis.yes_no import YesNo
from sdt.arrays import Floats
from sdt.plots.style import COLORS
from sdt.teaching.chart import Axis, Chart
from sdt.teaching.markup import get_macros

OUTCOMES = {
    "hit": "Hit",
    "miss": "Miss",
    "false_alarm": "False alarm",
    "correct_rejection": "Correct rejection",
}

CURVE_RATES = np.r_[0, ndtr(np.linspace(-4.5, 3.5, 80)), 1]
"""False-alarm rates at which an ROC looks smooth."""

BETAS = [0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3]
BETAS += [4, 5, 6, 8, 10]
"""Round values, about evenly spaced on a log scale."""

_CLASSES = (("noise", "correct_rejection", "false_alarm"), ("signal", "miss", "hit"))


def _create_evidence_axis(low: int, high: int) -> Axis:
    return Axis("Evidence", low, high, range(low, high + 1, 1 if high - low < 10 else 2))


def distributions(
    model: sdt.Model,
    threshold: float,
    *,
    shaded: bool = True,
    span: tuple[int, int] = (-4, 7),
    width: int = 440,
) -> Chart:
    """Plot both densities. With `shaded`, fill the four outcomes at `threshold`."""
    description = f"The noise and signal distributions, with the threshold at {threshold:.2f}"
    chart = Chart(description, _create_evidence_axis(*span), Axis("Density", 0, 0.47), width=width)
    boundary = float(np.clip(threshold, *span))
    evidence = np.sort(np.r_[np.linspace(*span, 140), boundary])
    densities = model.densities(evidence)
    if shaded:
        for (_, no, _), density in zip(_CLASSES, densities, strict=True):
            chart.area(evidence[evidence <= boundary], density[evidence <= boundary], no)
        for (_, _, yes), density in zip(_CLASSES[::-1], densities[::-1], strict=True):
            chart.area(evidence[evidence >= boundary], density[evidence >= boundary], yes, opacity=0.7)
    for (name, *_), density in zip(_CLASSES, densities, strict=True):
        chart.line(evidence, density, name, name.capitalize())
    return _add_threshold(chart, threshold)


def _add_threshold(chart: Chart, threshold: float) -> Chart:
    chart.upright(threshold, "criterion", "Threshold")
    if chart.x.low <= threshold <= chart.x.high:
        top = chart.y.high - 0.03 * (chart.y.high - chart.y.low)
        chart.note(threshold, top, "← no", anchor="end", x_offset=-6)
        chart.note(threshold, top, "yes →", anchor="start", x_offset=6)
    return chart


def trial_dots(noise: Floats, signal: Floats, threshold: float, *, stacked: bool) -> Chart:
    """Plot each trial in the colour of its outcome. With `stacked`, stack them in bins of width 0.25."""
    description = f"{len(noise)} noise and {len(signal)} signal trials, with the threshold at {threshold:.2f}"
    low, high, height = (-4, 5, 380) if stacked else (-2, 4, 300)
    chart = Chart(
        description,
        _create_evidence_axis(low, high),
        Axis("", -31 if stacked else -18, 18),
        width=640,
        height=height,
    )
    for (name, no, yes), evidence, sign in zip(_CLASSES, (noise, signal), (-1, 1), strict=True):
        x, y = np.sort(evidence), np.full(len(evidence), 3.0)
        responses = x > threshold
        if stacked:
            bins = np.floor(4 * x)
            x, y = (bins + 0.5) / 4, 1.1 * (1 + np.arange(len(bins)) - np.searchsorted(bins, bins))
        for outcome, mask in ((no, ~responses), (yes, responses)):
            size = 3.7 if stacked else 6
            chart.dots(x[mask], sign * y[mask], outcome, OUTCOMES[outcome], radius=size)
        chart.note(low, sign * 12, f"{len(evidence)} {name} trials", anchor="start")
    return _add_threshold(chart.line([low, high], 0, "guide", width=0.7), threshold)


def count_outcomes(noise: Floats, signal: Floats, threshold: float) -> YesNo:
    """Count the four outcomes when the response is yes above `threshold`."""
    hits, false_alarms = np.count_nonzero(signal > threshold), np.count_nonzero(noise > threshold)
    return sdt.yes_no(
        hits=hits,
        misses=len(signal) - hits,
        false_alarms=false_alarms,
        correct_rejections=len(noise) - false_alarms,
    )


def render_outcome_table(caption: str, cells: Sequence[str]) -> str:
    """`cells` are for hits, misses, false alarms and correct rejections."""
    outcomes = zip(OUTCOMES.values(), map(COLORS.get, OUTCOMES), cells, strict=True)
    return get_macros("tables").render_outcome_table(caption, *outcomes)


def count_table(counts: YesNo) -> str:
    cells = (counts.hits, counts.misses, counts.false_alarms, counts.correct_rejections)
    return render_outcome_table("Number of trials", [f"{cell:,}" for cell in cells])


def rate_table(point: Any) -> str:
    """Render the four rates of `point`, which has `hit_rate` and `false_alarm_rate`."""
    rates = (point.hit_rate, 1 - point.hit_rate, point.false_alarm_rate, 1 - point.false_alarm_rate)
    return render_outcome_table("Rates: each row sums to 1", [f"{rate:.3f}" for rate in rates])


def roc_chart(
    description: str, model: sdt.Model | None = None, label: str = "ROC", *, size: int = 300
) -> Chart:
    """Create square axes with the chance line and, if `model` is given, its ideal ROC."""
    ticks = [0, 0.25, 0.5, 0.75, 1]
    axes = Axis("False-alarm rate", 0, 1, ticks), Axis("Hit rate", 0, 1, ticks)
    chart = Chart(description, *axes, width=size + 24, height=size).line([0, 1], [0, 1], "guide", width=0.7)
    return chart if model is None else add_curve(chart, model, "theory", label)


def add_curve(chart: Chart, model: sdt.Model, concept: str, label: str, *, dashed: bool = False) -> Chart:
    curve = model.roc(false_alarm_rate=CURVE_RATES)
    return chart.line(curve.false_alarm_rate, curve.hit_rate, concept, label, dashed=dashed)


def roc_with_point(model: sdt.Model, point: Any, *, size: int = 300) -> Chart:
    position = f"false-alarm rate {point.false_alarm_rate:.3f} and hit rate {point.hit_rate:.3f}"
    chart = roc_chart(f"The ROC, with the observer at {position}", model, size=size)
    return chart.dots(point.false_alarm_rate, point.hit_rate, "criterion", "The observer")


def add_line_through(
    chart: Chart, point: Any, slope: float, concept: str, label: str, *, dashed: bool = False
) -> Chart:
    """Draw a line with `slope` through `point` on an ROC chart."""
    offsets = np.array([-2, 2]) / np.hypot(1, slope)
    return chart.line(
        point.false_alarm_rate + offsets, point.hit_rate + slope * offsets, concept, label, dashed=dashed
    )


def add_measured(
    chart: Chart,
    x: ArrayLike,
    y: ArrayLike,
    label: str,
    *,
    x_intervals: Sequence[Any] = (),
    y_intervals: Sequence[Any] = (),
) -> Chart:
    """Draw measured points, with their intervals as error bars."""
    for interval, height in zip(x_intervals, np.atleast_1d(y), strict=False):
        chart.line(interval, height, "measured", width=1.5)
    for interval, position in zip(y_intervals, np.atleast_1d(x), strict=False):
        chart.line(position, interval, "measured", width=1.5)
    return chart.dots(x, y, "measured", label, radius=4.5)


def chord_slope(model: sdt.Model, low: float, high: float) -> float:
    """Return the ROC's slope between thresholds `low` and `high`, without using the likelihood ratio."""
    false_alarm_rates, hit_rates, _ = model.rates(np.array([high, low]))
    return float(np.diff(hit_rates)[0] / np.diff(false_alarm_rates)[0])
