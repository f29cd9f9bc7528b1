"""Pictures as files, and as SVG for a web page."""

import io
import os
import re
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.errors import FitlineWarning, InputError
from fitline.output import atomic
from fitline.plot.fonts import fallback_families

# Without a date, the same picture is the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}
# Both matplotlib's settings and the warning filters belong to the whole process. Two threads that
# changed and restored them at once would leave one's changes behind.
_SAVING = threading.Lock()
DPI = 150


def save(picture: Figure | Axes, path: str | os.PathLike[str]) -> None:
    """Write a figure, or the figure of these axes, as PNG, SVG or PDF by the name's suffix.

    A failure leaves an existing file whole.

    >>> import tempfile
    >>> from fitline import plot
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     plot.save(plot.sigmoid_curve(), f"{folder}/sigmoid.svg")
    """
    kind = image_format(path)
    figure = picture.get_figure(root=True) if isinstance(picture, Axes) else picture
    if not isinstance(figure, Figure):
        raise InputError(f"save takes a figure or its axes first, not {type(picture).__name__}.")
    content = _render(figure, kind)
    with atomic(path) as file:
        file.write(content)


def image_format(path: str | os.PathLike[str]) -> str:
    if (kind := Path(path).suffix[1:].lower()) not in _METADATA:
        raise InputError(
            f"Cannot draw to {os.fspath(path)!r}: the name must end in .png, .svg or .pdf."
        )
    return kind


def inline_svg(figure: Figure, name: str, lay_out: Callable[[], object]) -> str:
    """Return an <svg> element whose ids differ from those of a picture of another name."""
    svg = _render(figure, "svg", salt=name, lay_out=lay_out).decode()
    # Nothing refers to the groups' ids, and every picture numbers them alike.
    return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])


def _render(
    figure: Figure, kind: str, salt: str = "fitline", lay_out: Callable[[], object] | None = None
) -> bytes:
    # Labels stay text in an SVG, so its viewer draws any script in its own fonts.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": salt, "svg.image_inline": True}
    content = io.BytesIO()
    with _SAVING, mpl.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        if lay_out is not None:
            lay_out()
        figure.savefig(content, format=kind, dpi=DPI, metadata=_METADATA[kind])
    others = [found for found in caught if not str(found.message).startswith("Glyph")]
    for found in others:
        warnings.warn(found.message, stacklevel=3)
    if len(others) < len(caught) and kind != "svg":
        fallback_families.cache_clear()  # so that the next picture finds one that is installed now
        warnings.warn(
            "No installed font has some characters of the labels, so they show as boxes. "
            "Save as .svg, or for Chinese, Japanese or Korean install Noto Sans CJK.",
            FitlineWarning,
            stacklevel=3,
        )
    return content.getvalue()
