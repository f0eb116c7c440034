"""Which chips of a slice a panel shows, and where.

A slice is cut into layers that lie side by side, so that no chip hides another. If they all fit,
the cut is along z. Otherwise it is whichever shows most of a ring: on 16x20x28, a ring in the
plane x = 3 would be scattered over 28 layers of z, but lies whole in one layer of x.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Topology

# In inches. At the smallest scale a chip has 12 pixels, the least in which its tile, its dot and
# its slanted links can be told apart.
PANEL_WIDTH = 4.4
_PANEL_HEIGHT = 5.8
_SMALLEST_SCALE, _LARGEST_SCALE = 0.11, 0.52
_GAP, LABEL_HEIGHT = 0.2, 0.17

_MOST_COLUMNS = 6  # Of layers, so that their labels stay apart.
_MOST_LAYERS = 12  # Of a slice that does not fit. A ring is lost among more.
_WIDEST = (40, 48)  # Chips across and up one layer, at the smallest scale.


@dataclass(frozen=True)
class View:
    """Some `layers` along the axis `cut`, each cropped to a rectangle that starts at `corner`."""

    topology: Topology
    cut: int
    layers: tuple[int, ...]
    corner: tuple[int, ...] = (0, 0)
    left: float = 0
    top: float = 0

    @property
    def plane(self) -> list[int]:
        """The axis that runs across a layer, and the one that runs up it."""
        return [axis for axis in range(3) if axis != self.cut]

    @cached_property
    def size(self) -> NDArray[Any]:
        """The chips across and up each layer."""
        size: NDArray[Any] = np.minimum(np.take(self.topology.bounds, self.plane), _WIDEST)
        return size

    @cached_property
    def chips(self) -> NDArray[Any]:
        """The chips shown, indexed by layer, across and up."""
        layer, *within = np.indices((len(self.layers), *self.size))
        chips = np.empty((*layer.shape, 3), int)
        chips[..., self.cut] = np.take(self.layers, layer)
        chips[..., self.plane] = np.stack(within, axis=-1) + self.corner
        return chips

    @property
    def is_whole(self) -> bool:
        return bool(len(self.layers) * self.size.prod() == self.topology.num_chips)

    @cached_property
    def scale(self) -> float:
        """Inches from a chip to the next."""
        return self._scale_with(self._columns)

    @property
    def height(self) -> float:
        return float(math.ceil(len(self.layers) / self._columns) * self._pitch[1])

    def at(self, left: float, top: float) -> View:
        return replace(self, left=left, top=top)

    def shows(self, chips: NDArray[Any]) -> NDArray[Any]:
        within = chips[..., self.plane] - self.corner
        inside = ((within >= 0) & (within < self.size)).all(axis=-1)
        shown: NDArray[Any] = inside & np.isin(chips[..., self.cut], self.layers)
        return shown

    def points(self, chips: NDArray[Any]) -> NDArray[Any]:
        """Return where on the page these chips are. All must be shown."""
        rows, columns = np.divmod(np.searchsorted(self.layers, chips[..., self.cut]), self._columns)
        start = np.array([self.left, self.top + self._headroom + self.size[1] * self.scale])
        within = (chips[..., self.plane] - self.corner + 0.5) * self.scale * (1, -1)
        points: NDArray[Any] = start + np.stack([columns, rows], axis=-1) * self._pitch + within
        return points

    @property
    def _headroom(self) -> float:
        """The room above a layer for its name, and for where its twisted links lead."""
        return 0.1 + LABEL_HEIGHT * ((self.topology.bounds[self.cut] > 1) + self.topology.twisted)

    @cached_property
    def _columns(self) -> int:
        return max(range(min(len(self.layers), _MOST_COLUMNS), 0, -1), key=self._scale_with)

    @property
    def _pitch(self) -> NDArray[Any]:
        across, up = self.size * self.scale
        return np.array([max(across + _GAP, PANEL_WIDTH / _MOST_COLUMNS), up + self._headroom])

    def _scale_with(self, columns: int) -> float:
        rows = math.ceil(len(self.layers) / columns)
        across = (PANEL_WIDTH - _GAP * (columns - 1)) / (columns * self.size[0])
        up = (_PANEL_HEIGHT - self._headroom * rows) / (rows * self.size[1])
        return float(min(across, up, _LARGEST_SCALE))


def view_of_ring(topology: Topology, chips: NDArray[Any]) -> View:
    """Return the whole slice if it fits, or else the fewest layers that show most of `chips`."""
    whole = View(topology, 2, tuple(range(topology.bounds[2])))
    if whole.is_whole and whole.scale >= _SMALLEST_SCALE:
        return whole
    views = [_layers_through(topology, cut, chips) for cut in (2, 1, 0)]
    return max(views, key=lambda view: (view.shows(chips).sum(), -len(view.layers)))


def view_including(view: View, chips: NDArray[Any]) -> View:
    """Return `view` if it shows any of `chips`, or else one like it that shows the first."""
    if not len(chips) or view.shows(chips).any():
        return view
    layer = int(chips[0, view.cut])
    layers = view.layers if layer in view.layers else tuple(sorted((*view.layers[:-1], layer)))
    return _cropped_around(replace(view, layers=layers), chips[0])


def _layers_through(topology: Topology, cut: int, chips: NDArray[Any]) -> View:
    """Take the layers in the order that `chips` reaches them, for as long as they fit."""
    first, *others = dict.fromkeys(chips[:, cut].tolist())
    view = _cropped_around(View(topology, cut, (first,)), chips[0])
    for layer in others[: _MOST_LAYERS - 1]:
        larger = replace(view, layers=tuple(sorted((*view.layers, layer))))
        if larger.scale < _SMALLEST_SCALE:
            break
        view = larger
    return view


def _cropped_around(view: View, chip: NDArray[Any]) -> View:
    last = np.take(view.topology.bounds, view.plane) - view.size
    corner = np.clip(chip[view.plane] - view.size // 2, 0, last)
    return replace(view, corner=tuple(corner.tolist()))
