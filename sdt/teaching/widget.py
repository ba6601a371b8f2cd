"""The course's only widget: an HTML form whose requests are handled in Python."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any, NamedTuple

import anywidget
import traitlets
from markupsafe import escape

from sdt.teaching.markup import get_macros

type Request = Mapping[str, Any]
"""The form's fields, plus `state`, `max_width` (pixels) and `milliseconds` since the view appeared."""


class Reply(NamedTuple):
    """`status` and `view` are escaped unless they are `Markup`."""

    status: str
    """Announced by screen readers."""
    view: str | None = None
    """None keeps the current view."""
    state: Mapping[str, Any] | None = None
    """Stored by the browser tab across reloads, and sent with each request. None keeps the current state."""


class FormWidget(anywidget.AnyWidget):
    """Calls `handle_request` whenever a slider moves or a button is pressed.

    Forms on one page with the same `state_key` have the same state.
    """

    _esm = (files("sdt.teaching") / "widget.js").read_text(encoding="utf-8")
    _css = (files("sdt.teaching") / "widget.css").read_text(encoding="utf-8")
    html = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        kind: str,
        name: str,
        handle_request: Callable[[Request], Reply],
        *,
        controls: str = "",
        initial_reply: Reply | None = None,
        state_key: str = "",
    ) -> None:
        reply = initial_reply or Reply("")
        super().__init__(html=str(get_macros("forms").render_form(kind, name, state_key, controls, reply)))
        self.handle_request = handle_request
        self.on_msg(self._send_reply)

    def _send_reply(self, _widget: object, request: Request, _buffers: object) -> None:
        try:
            status, view, state = self.handle_request(request)
        except (ValueError, OSError) as error:
            status, view, state = Reply(get_macros("forms").render_error(str(error)))
        self.send({"status": str(escape(status)), "view": view and str(escape(view)), "state": state})
