"""Sliders, and charts that are redrawn when they move."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from sdt.errors import InputError
from sdt.teaching.chart import Chart
from sdt.teaching.markup import format_minus_signs, get_macros, render_prose
from sdt.teaching.widget import FormWidget, Reply, Request


@dataclass(frozen=True)
class Slider:
    """Selects one of `values`, so any scale works. `text` is a format string, or a function of the value."""

    label: str
    values: Sequence[Any]
    start: Any
    text: str | Callable[[Any], str] = "{:g}"

    def __post_init__(self) -> None:
        if self.start not in self.values:
            raise InputError(f"the slider {self.label} has start={self.start}, which is not in its values")

    def format_values(self) -> list[str]:
        format_value = self.text.format if isinstance(self.text, str) else self.text
        return [format_minus_signs(format_value(value)) for value in self.values]


def steps(low: float, high: float, step: float) -> list[float]:
    """Return evenly spaced values from `low` to `high` inclusive, rounded to nine decimals."""
    return [round(low + index * step, 9) + 0 for index in range(round((high - low) / step) + 1)]


def lab(name: str, draw: Callable[..., Sequence[object]], **sliders: Slider) -> FormWidget:
    """`draw` takes each slider's value by keyword, and returns charts and HTML tables, then a sentence."""

    def render_reply(values: Mapping[str, Any], max_width: int | None = None) -> Reply:
        *items, sentence = draw(**values)
        fragments = (
            item.render_html(max_width) if isinstance(item, Chart) else Markup(item) for item in items
        )
        return Reply(render_prose(str(sentence)), Markup().join(fragments))

    def handle_request(request: Request) -> Reply:
        values = {key: slider.values[int(request[key])] for key, slider in sliders.items()}
        return render_reply(values, request.get("max_width"))

    return FormWidget(
        "lab",
        name,
        handle_request,
        controls=get_macros("forms").render_sliders(sliders),
        initial_reply=render_reply({key: slider.start for key, slider in sliders.items()}),
    )
