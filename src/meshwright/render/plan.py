"""A placement: for each logical axis, its rings and the load that they put on the links."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.checks import instance
from .._base.files import StrPath
from .._core import Topology
from ..errors import LimitError
from ..placement import AxisScore, MeshPlan
from . import canvas

MAX_CHIPS = 32768
_GREY = "#c3c8cf"
_RING_COLOURS = ("#d1495b", "#00798c", "#edae49", "#6a4c93")


class Projection:
    """Lays a slice's z layers side by side, so that no chip hides another."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        x, y, z = topology.bounds
        self.columns = min(z, math.ceil(math.sqrt(z * (y + 1.5) / (x + 1.5))))
        self.pitch = np.array([x + 1.5, -(y + 1.5)])
        self.size = abs(self.pitch) * [self.columns, math.ceil(z / self.columns)]
        self.chips = np.indices(topology.bounds).reshape(3, -1).T

    def __call__(self, chips: NDArray[Any]) -> NDArray[Any]:
        rows, columns = np.divmod(chips[..., 2].astype(int), self.columns)
        points: NDArray[Any] = chips[..., :2] + np.stack([columns, rows], axis=-1) * self.pitch
        return points

    def far_ends(self, chips: NDArray[Any], axis: int) -> NDArray[Any]:
        """Return the chip that the link up `axis` leads to, from each of these."""
        bounds = np.array(self.topology.bounds)
        far: NDArray[Any] = chips + np.eye(3, dtype=int)[axis]
        if self.topology.twisted and bounds[axis] < bounds.max():
            far += np.outer(far[:, axis] == bounds[axis], bounds // 2 * (bounds == bounds.max()))
        far %= bounds
        return far

    def strokes(self, chips: NDArray[Any], axis: int) -> NDArray[Any]:
        """Return two half-strokes for the link that leads up `axis` from each chip.

        Halves meet within a layer, and stick out as stubs at a seam. Links along z are slanted.
        """
        half = ((0.5, 0), (0, 0.5), (0.3, 0.3))[axis]
        near_points, far_points = self(chips), self(self.far_ends(chips, axis))
        halves = [(near_points, near_points + half), (far_points, far_points - half)]
        return np.concatenate([np.stack(pair, axis=1) for pair in halves])


def draw_plan(plan: MeshPlan, path: StrPath) -> None:
    """Write a PNG or SVG with two panels for each axis: a few of its rings, and its link load.

    With several slices it shows the first.
    """
    canvas.image_format(path)
    topology, ids = instance(plan, MeshPlan, "plan").first_slice()
    if topology.num_chips > MAX_CHIPS:
        raise LimitError(f"pictures show at most {MAX_CHIPS} chips", "too_many_devices")
    view = Projection(topology)
    scale = min(max(0.3, 4.2 / view.size.max()), 9 / view.size.max())  # Inches a chip.
    width, height = np.maximum(view.size * scale, (4.2, 1.5))
    count = max(1, len(plan.score.axes))
    figure = canvas.new_figure(count * width + 1, 2 * height + 1.4)
    panels = figure.subplots(2, count, squeeze=False)
    for panel in panels.flat:
        _draw_chips(panel, view, scale)
    busiest = max((axis.link_load for axis in plan.score.axes), default=0)
    lines = None
    for axis, (top, bottom) in zip(plan.score.axes, panels.T, strict=False):
        _draw_rings(top, view, np.moveaxis(ids, axis.axis, -1).reshape(-1, axis.size), scale)
        lines = _draw_loads(bottom, view, plan.link_loads(axis.axis), busiest, scale)
        _add_titles(top, bottom, plan.axis_names[axis.axis], axis, topology.num_devices)
    if lines is not None:
        ticks = canvas.matplotlib("ticker").MaxNLocator(integer=True, min_n_ticks=1)
        figure.colorbar(lines, ax=panels[1], ticks=ticks, shrink=0.7, label="messages on a link")
    note = "; slanted strokes are links along z" if topology.bounds[2] > 1 else ""
    figure.suptitle(
        f"cost {plan.cost:.3f}, lower bound {plan.score.lower_bound:.3f}{note}", size=10
    )
    canvas.save(figure, path)


def _add_titles(top: Any, bottom: Any, name: str, axis: AxisScore, devices: int) -> None:
    rings = devices // axis.size
    shown = min(rings, len(_RING_COLOURS))
    top.set_title(**canvas.plain(f"{name} = {axis.size}: {shown} of {rings} rings"), size=11)
    bottom.set_title(f"link load {axis.link_load}, longest step {axis.max_hops}", size=11)


def _draw_chips(panel: Any, view: Projection, scale: float) -> None:
    panel.set_aspect("equal")
    panel.set_axis_off()
    panel.scatter(*view(view.chips).T, s=(12 * scale) ** 2, c="#4a5160", linewidths=0, zorder=3)
    _, height, layers = view.topology.bounds
    for z in range(layers if layers > 1 else 0):
        x, y = view(np.array([-0.4, height - 0.35, z]))
        panel.text(x, y, f"z = {z}", size=min(9, 45 * scale), color="#4a5160")


def _add_lines(panel: Any, segments: Any, **style: Any) -> Any:
    lines = canvas.matplotlib("collections").LineCollection(segments, **style)
    panel.add_collection(lines)
    panel.autoscale_view()
    return lines


def _draw_rings(panel: Any, view: Projection, rings: NDArray[Any], scale: float) -> None:
    """Draw the routes of a few rings, each nudged aside so that shared links show."""
    topology = view.topology
    chosen = np.unique(np.linspace(0, len(rings) - 1, len(_RING_COLOURS)).astype(int))
    for turn, (ring, colour) in enumerate(zip(rings[chosen], _RING_COLOURS, strict=False)):
        nudge = 0.07 * (turn - (len(chosen) - 1) / 2) * np.array([1, -1])
        routes = [topology.route(a, b) for a, b in zip(ring, np.roll(ring, -1), strict=True)]
        starts, ends = (np.concatenate([r[part] for r in routes]) for part in np.s_[:-1, 1:])
        moved = ends - starts
        # A twisted link also moves along the long axes, but belongs to the shortest that changes.
        axes = np.where(moved != 0, topology.bounds, np.inf).argmin(axis=1)
        along = moved[np.arange(len(moved)), axes]
        lower = np.where(((along == 1) | (along < -1))[:, None], starts, ends) - topology.origin
        for axis in range(3):
            strokes = view.strokes(lower[axes == axis], axis) + nudge
            _add_lines(panel, strokes, colors=colour, linewidths=6 * scale)
        members = view(topology.ids_to_coords(ring)[:, :3] - topology.origin) + nudge
        panel.scatter(*members.T, s=(24 * scale) ** 2, c=colour, linewidths=0, zorder=4)


def _draw_loads(
    panel: Any, view: Projection, loads: NDArray[Any], busiest: int, scale: float
) -> Any:
    """Colour each link by the busier of its two directions."""
    topology = view.topology
    strokes, values = [], []
    for axis, side in enumerate(topology.bounds):
        wraps = topology.wrap[axis] and side > 1
        chips = view.chips[view.chips[:, axis] < side - (not wraps)]
        far = view.far_ends(chips, axis)
        load = np.maximum(loads[(*chips.T, 2 * axis)], loads[(*far.T, 2 * axis + 1)])
        strokes.append(view.strokes(chips, axis))
        values.append(np.tile(load, 2))
    segments, load = np.concatenate(strokes), np.concatenate(values)
    _add_lines(panel, segments[load == 0], colors=_GREY, linewidths=1.5 * scale)
    levels = max(busiest, 1)
    colours = canvas.matplotlib("colors")
    ramp = colours.LinearSegmentedColormap.from_list(
        "", ["#2a9d8f", "#e9b44c", "#c1121f"], max(levels, 2)
    )
    norm = colours.Normalize(0.5, max(levels, 2) + 0.5)
    style = {"array": load[load > 0], "cmap": ramp, "norm": norm, "linewidths": 8 * scale}
    return _add_lines(panel, segments[load > 0], **style)
