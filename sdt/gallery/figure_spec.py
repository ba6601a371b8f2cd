"""The specification of one figure: its name, title, caption and drawing function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure


@dataclass(frozen=True)
class FigureSpec:
    name: str
    """The stem of its files."""
    title: str
    caption: str
    draw: Callable[[], Figure]
    """Runs any simulation and draws the figure. Call it inside `paper_style()`."""
    arguments: Sequence[str]
    """The arguments of `sdt figures` that reproduce it."""
    formats: Sequence[str] = ("png", "pdf")
