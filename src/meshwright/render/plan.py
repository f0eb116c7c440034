"""A placement: for each logical axis, its rings and the load that they put on the links."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from .._base.checks import instance
from .._base.files import StrPath
from .._core import Topology
from ..errors import LimitError
from ..placement import MeshPlan
from . import canvas, captions, diagrams, panels
from .canvas import Picture
from .links import Links, all_links, busier_way, chips_of, ring_links
from .page import RING_COLOURS, SLATE, Page
from .view import PANEL_WIDTH, View, view_including, view_of_ring

MAX_CHIPS = 32768
_MOST_AXES, _MOST_CROSSINGS, _MOST_COLUMNS = 8, 4, 4
_MARGIN, _GUTTER = 0.3, 0.45  # Inches.
_NARROWEST = 6.4

# Draws from a left and a top edge, and returns its bottom edge.
_Cell = Callable[[float, float], float]


class _Axis(NamedTuple):
    """What is drawn of one logical axis, within the first slice."""

    number: int
    rings: NDArray[Any]  # The ids of the few that are drawn, a row each.
    ring_view: View
    ring_caption: str
    loads: NDArray[Any]  # Of every link.
    load_view: View
    load_caption: str


@overload
def draw_plan(plan: MeshPlan, path: None = None) -> Picture: ...
@overload
def draw_plan(plan: MeshPlan, path: StrPath) -> None: ...
def draw_plan(plan: MeshPlan, path: StrPath | None = None) -> Picture | None:
    """Draw two panels for each axis: a few of its rings, and its link load.

    Chips lie on a tile for each host. A twist, and each axis that crosses slices, has a diagram
    of its own. Of several slices the chips of the first are drawn, and of a large slice only the
    layers that hold a ring and a busiest link; the picture says what it leaves out.

    Args:
        plan: What `plan_mesh` returned.
        path: Where to write a PNG or an SVG. Without it the picture is returned, for a notebook
            to show.
    """
    if path is None:
        return _picture(plan)
    canvas.image_format(path)
    _picture(plan).save(path)
    return None


def _picture(plan: MeshPlan) -> Picture:
    topology, _ = instance(plan, MeshPlan, "plan").first_slice()
    if topology.num_chips > MAX_CHIPS:
        raise LimitError(f"pictures show at most {MAX_CHIPS} chips", "too_many_devices")
    links = all_links(topology)
    by_weight = [score.axis for score in sorted(plan.score.axes, key=lambda score: -score.weight)]
    axes = [_study(plan, axis, links) for axis in sorted(by_weight[:_MOST_AXES])]
    crossings = [axis for axis, count in enumerate(plan.slice_shape) if count > 1]

    bands = math.ceil(len(axes) / _MOST_COLUMNS)
    columns = math.ceil(len(axes) / bands) if axes else 1
    page = Page(max(2 * _MARGIN + columns * (PANEL_WIDTH + _GUTTER) - _GUTTER, _NARROWEST))
    top = _write(page, 0.15, captions.title(plan), 13, weight="bold")
    top = _write(page, top, captions.subtitle(plan), 10)
    left_out = captions.omissions(plan, sorted(by_weight[_MOST_AXES:]), crossings[_MOST_CROSSINGS:])
    top = _write(page, top, left_out, 9, color=SLATE) + 0.15

    cells: list[_Cell] = [
        partial(diagrams.draw_crossing, page, plan=plan, axis=axis)
        for axis in crossings[:_MOST_CROSSINGS]
    ]
    if topology.twisted:
        cells.append(partial(diagrams.draw_twist, page, topology=topology))
    for start in range(0, len(cells), columns):
        top = _draw_row(cells[start : start + columns], top)

    if axes:
        top = _draw_axes(page, top, plan, axes, links, columns)
        views = [axis.ring_view for axis in axes]
    else:
        views = [view_of_ring(topology, np.zeros((1, 3), int))]
        panels.draw_rings(page, views[0].at(_MARGIN, top), np.empty((0, 1), int), "slice")
        top += views[0].height + 0.15
    numbered = any(map(panels.shows_host_numbers, views))
    key = captions.key(topology, views, numbered=numbered, has_rings=bool(axes))
    return page.finish(_write(page, top, key, 9, color=SLATE) + 0.12)


def _study(plan: MeshPlan, axis: int, links: Links) -> _Axis:
    topology, ids = plan.first_slice()
    rings = np.moveaxis(ids, axis, -1).reshape(-1, ids.shape[axis])
    view = view_of_ring(topology, _chips_on_route(topology, rings[0]))
    chosen = _choose_rings(view, rings)
    complete = all(view.shows(_chips_on_route(topology, ring)).all() for ring in chosen)

    loads = busier_way(links, plan.link_loads(axis))
    busiest = loads.max(initial=0)
    steps = topology.hop_distances(rings.ravel(), np.roll(rings, -1, axis=1).ravel())
    return _Axis(
        number=axis,
        rings=chosen,
        ring_view=view,
        ring_caption=captions.rings(plan, axis, len(chosen), len(rings), complete=complete),
        loads=loads,
        load_view=view_including(view, links.near[loads == busiest]),
        load_caption=captions.loads(busiest, steps.max()),
    )


def _choose_rings(view: View, rings: NDArray[Any]) -> NDArray[Any]:
    """Return the first ring, and a few of those that the view shows as much of."""
    seen = view.shows(chips_of(view.topology, rings)).sum(axis=1)
    rings = rings[seen >= seen[0]]
    spread = np.unique(np.linspace(0, len(rings) - 1, len(RING_COLOURS), dtype=int))
    few: NDArray[Any] = rings[spread]
    if len(view.layers) == 1:
        return few
    # Rings that meet cannot be followed from layer to layer.
    apart = []
    taken: set[tuple[int, ...]] = set()
    for ring in few:
        chips = set(map(tuple, _chips_on_route(view.topology, ring).tolist()))
        if taken.isdisjoint(chips):
            apart.append(ring)
            taken |= chips
    return np.array(apart)


def _chips_on_route(topology: Topology, ring: NDArray[Any]) -> NDArray[Any]:
    """Return the chips that a ring touches in order, some more than once."""
    used = ring_links(topology, ring)
    return np.concatenate(
        [chips_of(topology, ring[:1]), np.hstack([used.near, used.far]).reshape(-1, 3)]
    )


def _draw_axes(
    page: Page, top: float, plan: MeshPlan, axes: Sequence[_Axis], links: Links, columns: int
) -> float:
    """Draw each axis's rings above its loads, then the key to loads, and return where that ends."""
    busiest = max(int(axis.loads.max(initial=0)) for axis in axes)

    def rings(axis: _Axis, left: float, top: float) -> float:
        title = captions.axis_title(plan, axis.number)
        top = page.paragraph(left, top, PANEL_WIDTH, title, 11, weight="bold")
        view = _caption_view(page, left, top, axis.ring_view, axis.ring_caption)
        panels.draw_rings(page, view, axis.rings, f"rings-{axis.number}")
        return view.top + view.height

    def loads(axis: _Axis, left: float, top: float) -> float:
        view = _caption_view(page, left, top, axis.load_view, axis.load_caption)
        panels.draw_loads(page, view, links, axis.loads, busiest, f"loads-{axis.number}")
        return view.top + view.height

    for start in range(0, len(axes), columns):
        for draw in rings, loads:
            top = _draw_row([partial(draw, axis) for axis in axes[start : start + columns]], top)
    return panels.draw_load_key(page, _MARGIN, top - 0.1, busiest) if busiest else top


def _caption_view(page: Page, left: float, top: float, view: View, caption: str) -> View:
    """Write a view's captions, and return it placed below them."""
    top = page.paragraph(left, top, PANEL_WIDTH, caption, 10)
    top = page.paragraph(left, top, PANEL_WIDTH, captions.part_shown(view), 8.5, color=SLATE)
    return view.at(left, top)


def _draw_row(cells: Sequence[_Cell], top: float) -> float:
    pitch = PANEL_WIDTH + _GUTTER
    return max(cell(_MARGIN + column * pitch, top) for column, cell in enumerate(cells)) + 0.2


def _write(page: Page, top: float, text: str, size: float, **style: Any) -> float:
    return page.paragraph(_MARGIN, top, page.width - 2 * _MARGIN, text, size, **style)
