"""Making and saving figures."""

from __future__ import annotations

import io
import os
from typing import Any

from .._base.checks import require
from .._base.files import StrPath, write_bytes
from ..errors import ArgumentError


def image_format(path: StrPath) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in (".png", ".svg"):
        raise ArgumentError(f"{os.fspath(path)} should end in .png or .svg", "bad_image_format")
    return suffix[1:]


def matplotlib(module: str) -> Any:
    return require(f"matplotlib.{module}", "plot", "drawing")


def new_figure(width: float, height: float) -> Any:
    return matplotlib("figure").Figure(figsize=(width, height), layout="constrained")


def plain(text: str) -> dict[str, Any]:
    """Return title keywords under which a user's text stays text, and is never read as maths."""
    return {"label": "".join(c if c.isprintable() else "?" for c in text), "parse_math": False}


def save(figure: Any, path: StrPath) -> None:
    image = io.BytesIO()
    figure.savefig(image, format=image_format(path), dpi=110)
    write_bytes(path, image.getvalue())
