"""Making and saving figures."""

from __future__ import annotations

import io
import os
import threading
from typing import Any

from .._base.checks import require
from .._base.files import StrPath, write_bytes
from ..errors import ArgumentError

_DPI = 110

# Text stays text, and equal figures give equal files. matplotlib reads these only from its global
# settings, so they are changed for the length of one save. The lock keeps one thread from taking
# another's change for the user's own setting.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "plan"}
_saving = threading.Lock()


class Picture:
    """A drawing that a notebook shows as a cell's result. `draw_plan` makes one."""

    def __init__(self, figure: Any) -> None:
        self._figure = figure

    def save(self, path: StrPath) -> None:
        """Write a PNG or an SVG, as the name's ending says, whole or not at all."""
        save(self._figure, path)

    def _repr_png_(self) -> bytes:
        return _encode(self._figure, "png")

    def __repr__(self) -> str:
        width, height = self._figure.get_size_inches()
        return f"<Picture, {width:g} by {height:g} inches>"


def image_format(path: StrPath) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in (".png", ".svg"):
        raise ArgumentError(f"{os.fspath(path)} should end in .png or .svg", "bad_image_format")
    return suffix[1:]


def matplotlib(module: str) -> Any:
    return require(f"matplotlib.{module}", "plot", "drawing")


def new_figure(width: float, height: float, layout: str = "constrained") -> Any:
    return matplotlib("figure").Figure(figsize=(width, height), layout=layout)


def save(figure: Any, path: StrPath) -> None:
    write_bytes(path, _encode(figure, image_format(path)))


def _encode(figure: Any, kind: str) -> bytes:
    image = io.BytesIO()
    settings = require("matplotlib", "plot", "drawing").rcParams
    changes = _SVG_SETTINGS if kind == "svg" else {}
    with _saving:
        before = {key: settings[key] for key in changes}
        settings.update(changes)
        try:
            figure.savefig(image, format=kind, dpi=_DPI, metadata={"Date": None})
        finally:
            settings.update(before)
    return image.getvalue()
