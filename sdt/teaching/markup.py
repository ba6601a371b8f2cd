"""HTML rendering. Jinja escapes every value that is not `Markup`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape


def format_minus_signs(text: str) -> str:
    """Replace the hyphen of each negative number with U+2212."""
    return re.sub(r"(?<!\w)-(?=\d)", "−", text)


def render_prose(text: str) -> Markup:
    """Escape an author's `text`, and render its **bold** spans. Do not pass a student's name."""
    return Markup(re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", escape(format_minus_signs(" ".join(text.split())))))


_ENVIRONMENT = Environment(
    loader=PackageLoader("sdt.teaching"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENVIRONMENT.filters |= {"prose": render_prose, "minus_signs": format_minus_signs}


def get_macros(template_name: str) -> Any:
    """Return the macros of templates/NAME.html as attributes. Each returns `Markup`."""
    return _ENVIRONMENT.get_template(f"{template_name}.html").module


def table(caption: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Render an HTML table. The first cell of each row is its header."""
    return str(get_macros("tables").render_table(caption, headers, rows))
