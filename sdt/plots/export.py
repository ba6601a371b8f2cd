"""Renders a figure to file contents, by file name."""

from collections.abc import Iterable

from matplotlib.figure import Figure

from sdt.plots.style import render_figure


def export_figure(stem: str, figure: Figure, formats: Iterable[str]) -> dict[str, bytes]:
    return {f"{stem}.{suffix}": render_figure(figure, suffix) for suffix in formats}
