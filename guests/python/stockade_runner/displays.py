"""Rich results: sends figures, images, tables and whatever has a `_repr_*_` method as displays."""

from __future__ import annotations

import binascii
import io
import json
import sys
from weakref import WeakSet

from . import host
from .protocol import DISPLAY, MAX_MESSAGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# An object is shown in the first of these forms that it has.
_FORMS = {
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/svg+xml": "_repr_svg_",
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "application/json": "_repr_json_",
    "application/pdf": "_repr_pdf_",
}
_BINARY = ("image/png", "image/jpeg", "application/pdf")

_shown_figures: WeakSet[Any] = WeakSet()


def display(item: object) -> None:
    # A model reads the output, and would learn nothing from a table that only the host sees.
    if not show(item).startswith("image/"):
        print(item if isinstance(item, str) else repr(item))


def show(item: object) -> str:
    """Sends the item's richest form, if it has one, and returns that MIME type."""
    try:
        mime, data = _richest_form(item)
    except Exception as error:
        _warn(item, f"{type(error).__name__}: {error}")
        return ""
    if mime and not host.send(DISPLAY, 0, mime.encode(), data):
        _warn(item, f"it is larger than {MAX_MESSAGE}")
        return ""
    return mime


def _warn(item: object, reason: str) -> None:
    print(f"warning: a {type(item).__name__} could not be displayed: {reason}", file=sys.stderr)


def _richest_form(item: Any) -> tuple[str, bytes]:
    if isinstance(item, getattr(sys.modules.get("matplotlib.figure"), "Figure", ())):
        return "image/png", _draw(item)
    bundle = _ask(item, "_repr_mimebundle_", include=None, exclude=None) or {}
    for mime, method in _FORMS.items():
        data = bundle[mime] if mime in bundle else _ask(item, method)
        if data is not None:
            return mime, _as_bytes(mime, data)
    return "", b""


def _ask(item: object, method: str, **arguments: None) -> Any:
    # Asking the class passes over both classes themselves and objects that claim every attribute.
    if not callable(getattr(type(item), method, None)):
        return None
    try:
        answer = getattr(item, method)(**arguments)
    except NotImplementedError:
        return None
    # The second of a pair is metadata.
    return answer[0] if isinstance(answer, tuple) and len(answer) == 2 else answer


def _as_bytes(mime: str, data: Any) -> bytes:
    if isinstance(data, str):
        return binascii.a2b_base64(data) if mime in _BINARY else data.encode(errors="replace")
    if mime == "application/json" and not isinstance(data, bytes):
        return json.dumps(data, allow_nan=False).encode()
    return bytes(memoryview(data))


def _draw(figure: Any) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight")
    # matplotlib sets this again at any change.
    figure.stale = False
    _shown_figures.add(figure)
    return image.getvalue()


def close_figures(*, show: bool) -> None:
    """Closes pyplot's figures as a notebook does, so that the next plot starts afresh."""
    pyplot = sys.modules["matplotlib.pyplot"]
    try:
        for number in pyplot.get_fignums() if show else ():
            figure = pyplot.figure(number)
            # Its background is always among its children.
            is_blank = len(figure.get_children()) == 1
            if not is_blank and (figure.stale or figure not in _shown_figures):
                display(figure)
    finally:
        pyplot.close("all")
