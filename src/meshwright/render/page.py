"""A sheet to draw on, measured in inches from its top left corner."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from . import canvas

INK = "#22262e"
SLATE = "#4a5160"
GREY = "#b4bac4"
TILE = "#dee4ed"
TWIST = "#b5179e"
RING_COLOURS = ("#d1495b", "#00798c", "#e09f1f", "#6a4c93")

_POINTS = 72  # In an inch.


class Page:
    """Later marks cover earlier ones. A mark's `gid`, if it is given one, is its id in an SVG."""

    def __init__(self, width: float) -> None:
        self.width = width
        self._figure = canvas.new_figure(width, 1, layout="none")
        self._figure.set_facecolor("white")
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()
        self._collections = canvas.matplotlib("collections")

    def text(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        """Write one line as it stands, never as maths or TeX."""
        style = {"color": INK, "va": "center", **style}
        self._axes.text(x, y, text, size=size, parse_math=False, usetex=False, **style)

    def paragraph(
        self, x: float, top: float, width: float, text: str, size: float, **style: Any
    ) -> float:
        """Write text broken into lines of at most `width`, and return where it ends."""
        font = canvas.matplotlib("font_manager").FontProperties(
            size=size, weight=style.get("weight")
        )
        measure = canvas.matplotlib("textpath").text_to_path.get_text_width_height_descent
        room = 0.95 * width * _POINTS  # Hinting widens text by a few per cent.
        lines: list[str] = []
        for word in text.split(" ") if text else ():
            if lines and measure(f"{lines[-1]} {word}", font, False)[0] <= room:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        pitch = 1.45 * size / _POINTS
        for number, line in enumerate(lines):
            self.text(x, top + (number + 0.75) * pitch, line, size, va="baseline", **style)
        return top + len(lines) * pitch

    def lines(self, paths: ArrayLike, colours: Any, width: float, **style: Any) -> None:
        style = {"colors": colours, "linewidths": width * _POINTS, **style}
        self._add(self._collections.LineCollection(paths, **style))

    def shapes(self, outlines: ArrayLike, colour: str, **style: Any) -> None:
        style = {"facecolors": colour, "linewidths": 0, **style}
        self._add(self._collections.PolyCollection(outlines, **style))

    def dots(self, points: Any, colour: str, diameter: float, **style: Any) -> None:
        area = (diameter * _POINTS) ** 2
        self._axes.scatter(*points.T, s=area, c=colour, marker="o", linewidths=0, zorder=1, **style)

    def finish(self, height: float) -> canvas.Picture:
        """Cut the sheet off at `height`."""
        size = round(self.width, 1), round(height, 1)
        self._figure.set_size_inches(size)
        self._axes.set(xlim=(0, size[0]), ylim=(size[1], 0))
        return canvas.Picture(self._figure)

    def _add(self, collection: Any) -> None:
        collection.set_zorder(1)
        self._axes.add_collection(collection, autolim=False)
