"""Small SVG charts. matplotlib renders too slowly to follow a slider."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from sdt.arrays import Floats
from sdt.plots.style import COLORS, number_label
from sdt.teaching.markup import get_macros

_MAX_COORDINATE = 1e4
"""Pixel coordinates, including infinite ones, are clipped to this magnitude."""
_MIN_WIDTH = 200


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[float] = ()
    log: bool = False
    text: Callable[[float], str] = number_label

    @classmethod
    def around(cls, label: str, values: ArrayLike) -> Self:
        """Return an axis with round ticks that contains all of `values`."""
        array = np.asarray(values)
        ticks = list(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(array.min(), array.max()))
        return cls(label, ticks[0], ticks[-1], ticks)

    def normalize_values(self, values: ArrayLike) -> Floats:
        """Map `low` to 0 and `high` to 1."""
        array, limits = np.atleast_1d(np.asarray(values, dtype=float)), np.array([self.low, self.high])
        if self.log:
            array, limits = np.log(np.maximum(array, 1e-300)), np.log(limits)
        return (array - limits[0]) / (limits[1] - limits[0])


class _Mark(NamedTuple):
    kind: Literal["polyline", "polygon", "circle", "text"]
    """The SVG element."""
    points: Floats
    """Normalized (x, y) rows."""
    label: str
    attributes: Mapping[str, object]
    radius: float = 0


class _Box(NamedTuple):
    """The size of the SVG, and the edges of its axes, in pixels."""

    width: int
    height: int
    left: int
    right: int
    top: int
    bottom: int

    def convert_to_pixels(self, points: Floats) -> Floats:
        pixels = points * [self.right - self.left, self.top - self.bottom] + [self.left, self.bottom]
        return pixels.clip(-_MAX_COORDINATE, _MAX_COORDINATE).round(1)


class Chart:
    """In each method, `concept` is a key of `sdt.plots.COLORS`, and a `label` adds a legend entry.

    `description` is the text for screen readers. `str(chart)` is the HTML.
    """

    def __init__(self, description: str, x: Axis, y: Axis, *, width: int = 440, height: int = 300) -> None:
        self.description, self.x, self.y, self.width, self.height = description, x, y, width, height
        self._marks: list[_Mark] = []

    def _normalize_points(self, x: ArrayLike, y: ArrayLike) -> Floats:
        points = np.stack(
            np.broadcast_arrays(self.x.normalize_values(x), self.y.normalize_values(y)), axis=-1
        )
        return points[~np.isnan(points).any(axis=-1)]

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        concept: str,
        label: str = "",
        *,
        width: float = 2,
        dashed: bool = False,
        css_class: str = "line",
    ) -> Self:
        attributes = {
            "class": css_class,
            "fill": "none",
            "stroke": COLORS[concept],
            "stroke-width": width,
            "stroke-linejoin": "round",
            "stroke-dasharray": "6 4" if dashed else None,
        }
        self._marks.append(_Mark("polyline", self._normalize_points(x, y), label, attributes))
        return self

    def upright(self, x: float, concept: str, label: str = "", *, dashed: bool = False) -> Self:
        """Draw a vertical line at `x`."""
        return self.line(x, [self.y.low, self.y.high], concept, label, dashed=dashed)

    def level(self, y: float, concept: str, label: str = "", *, dashed: bool = False) -> Self:
        """Draw a horizontal line at `y`."""
        return self.line([self.x.low, self.x.high], y, concept, label, dashed=dashed)

    def area(
        self, x: ArrayLike, y: ArrayLike, concept: str, label: str = "", *, opacity: float = 0.55
    ) -> Self:
        """Fill the region between the curve and the bottom of the axes."""
        xs, ys = np.broadcast_arrays(x, y)
        if xs.size:
            outline = self._normalize_points(np.r_[xs[0], xs, xs[-1]], np.r_[self.y.low, ys, self.y.low])
            self._marks.append(
                _Mark("polygon", outline, label, {"fill": COLORS[concept], "fill-opacity": opacity})
            )
        return self

    def dots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        concept: str,
        label: str = "",
        *,
        radius: float = 5.5,
        hollow: bool = False,
    ) -> Self:
        """Draw a circle at each point. The legend counts those outside the axes."""
        color = COLORS[concept]
        attributes = {"fill": "none", "stroke": color, "stroke-width": "2"} if hollow else {"fill": color}
        self._marks.append(_Mark("circle", self._normalize_points(x, y), label, attributes, radius))
        return self

    def note(self, x: float, y: float, text: str, *, anchor: str = "middle", x_offset: float = 0) -> Self:
        """Draw `text` at a point, shifted right by `x_offset` pixels."""
        attributes = {"text-anchor": anchor, "dx": x_offset}
        self._marks.append(_Mark("text", self._normalize_points(x, y), text, attributes))
        return self

    def render_html(self, max_width: int | None = None) -> Markup:
        """Lay the chart out in at most `max_width` pixels, without scaling its text."""
        width = min(self.width, max(max_width or self.width, _MIN_WIDTH))
        box = _Box(width, self.height, 58 if self.y.ticks else 26, width - 20, 12, self.height - 42)
        marks, omitted_count = [], 0
        for mark in self._marks:
            points = mark.points
            if mark.kind == "circle":
                points = points[(np.abs(points - 0.5) <= 0.5 + 1e-4).all(axis=1)]
                omitted_count += len(mark.points) - len(points)
            marks.append((mark, box.convert_to_pixels(points)))
        x_pixels = box.convert_to_pixels(self._normalize_points(self.x.ticks, self.y.low))[:, 0].tolist()
        y_pixels = box.convert_to_pixels(self._normalize_points(self.x.low, self.y.ticks))[:, 1].tolist()
        legend = {mark.label: mark for mark in self._marks if mark.label and mark.kind != "text"}
        return get_macros("chart").render_chart(
            self,
            box,
            list(zip(x_pixels, map(self.x.text, self.x.ticks), strict=True)),
            list(zip(y_pixels, map(self.y.text, self.y.ticks), strict=True)),
            marks,
            legend.values(),
            omitted_count,
        )

    def __str__(self) -> str:
        return str(self.render_html())
