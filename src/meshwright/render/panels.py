"""The marks in a view of a slice: hosts, chips, rings and loaded links."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import canvas, captions
from .links import Links, chips_of, ring_links, twists
from .page import GREY, RING_COLOURS, SLATE, TILE, TWIST, Page
from .view import LABEL_HEIGHT, View

_TILE_REACH = 0.38  # From a chip to the edge of its host's tile, in chips.
_NUMBERED_SCALE = 0.26  # The least at which a host's number fits between its chips.
_LOAD_RAMP = ("#2a9d8f", "#e9b44c", "#c1121f")
_MOST_SWATCHES = 6


def draw_rings(page: Page, view: View, rings: NDArray[Any], gid: str) -> None:
    """Draw the routes of a few rings. In one layer they may share links, so each is nudged."""
    _draw_ground(page, view, f"{gid}-hosts")
    for turn, (ring, colour) in enumerate(zip(rings, RING_COLOURS, strict=False)):
        nudge = 0.075 * view.scale * (turn - (len(rings) - 1) / 2) * (len(view.layers) == 1)
        strokes, _ = _strokes(view, ring_links(view.topology, ring))
        width = max(0.07 * view.scale, 0.014)
        page.lines(strokes + nudge, colour, width, capstyle="round", gid=f"{gid}-route-{turn}")
    _draw_chips(page, view, f"{gid}-chips")
    for turn, (ring, colour) in enumerate(zip(rings, RING_COLOURS, strict=False)):
        page.shapes(_discs(view, ring), colour, gid=f"{gid}-members-{turn}")


def draw_loads(
    page: Page, view: View, links: Links, loads: NDArray[Any], busiest: int, gid: str
) -> None:
    """Colour each link by its load, on a scale that ends at `busiest`."""
    _draw_ground(page, view, f"{gid}-hosts")
    strokes, rows = _strokes(view, links)
    load = loads[rows]
    page.lines(strokes[load == 0], GREY, 0.007, gid=f"{gid}-idle")
    colours = _load_colours(load[load > 0], busiest)
    width = max(0.1 * view.scale, 0.02)
    page.lines(strokes[load > 0], colours, width, capstyle="round", gid=f"{gid}-busy")
    _draw_chips(page, view, f"{gid}-chips")


def draw_load_key(page: Page, left: float, top: float, busiest: int) -> float:
    """Draw what the colours of links mean, and return where that ends."""
    levels = np.unique(np.linspace(1, busiest, _MOST_SWATCHES).round().astype(int))
    middle = top + 0.12
    page.text(left, middle, "messages on a link", 9)
    colours = [GREY, *_load_colours(levels, busiest)]
    for place, (level, colour) in enumerate(zip([0, *levels], colours, strict=True)):
        x = left + 1.35 + 0.62 * place
        page.lines([[(x, middle), (x + 0.2, middle)]], [colour], 0.05 if level else 0.007)
        page.text(x + 0.24, middle, str(level), 9)
    return top + 0.28


def _load_colours(loads: NDArray[Any], busiest: int) -> Any:
    ramp = canvas.matplotlib("colors").LinearSegmentedColormap.from_list("", _LOAD_RAMP)
    return ramp((loads - 1) / max(busiest - 1, 1))


def _strokes(view: View, links: Links) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a half-stroke for each end of a link that is shown, and the link that each is of.

    Halves meet within a layer, and stick out as stubs at its edge. Links between layers slant.
    """
    halves = np.full((3, 2), (0.3, -0.3))
    halves[view.plane] = (0.5, 0), (0, -0.5)
    strokes, rows = [], []
    for chips, sign in (links.near, 1), (links.far, -1):
        shown = np.flatnonzero(view.shows(chips))
        points = view.points(chips[shown])
        tips = points + sign * view.scale * halves[links.axes[shown]]
        strokes.append(np.stack([points, tips], axis=1))
        rows.append(shown)
    return np.concatenate(strokes), np.concatenate(rows)


def _discs(view: View, ids: NDArray[Any]) -> NDArray[Any]:
    """Return the outline of each device's sector of a disc on its chip."""
    topology = view.topology
    parts = captions.sectors(topology)
    cores = topology.ids_to_coords(ids)[:, 3] % parts
    places = np.unique(np.column_stack([chips_of(topology, ids), cores]), axis=0)
    places = places[view.shows(places[:, :3])]
    angles = (places[:, 3:] + np.linspace(0, 1, 25)) * 2 * np.pi / parts
    rim = max(0.19 * view.scale, 0.04) * np.stack([-np.sin(angles), -np.cos(angles)], axis=-1)
    centres = view.points(places[:, None, :3])
    return np.concatenate([centres, centres + rim], axis=1)


def _draw_chips(page: Page, view: View, gid: str) -> None:
    points = view.points(view.chips).reshape(-1, 2)
    page.dots(points, SLATE, max(0.15 * view.scale, 0.028), gid=gid)


def _draw_ground(page: Page, view: View, gid: str) -> None:
    _draw_hosts(page, view, gid)
    for layer, chips in zip(view.layers, view.chips, strict=True):
        _label_layer(page, view, layer, view.points(chips))


def _draw_hosts(page: Page, view: View, gid: str) -> None:
    """Lay a tile under each chip, and under each 2x1, 1x2 or 2x2 block of one host's chips.

    They overlap to make a tile of whatever shape the host has.
    """
    topology = view.topology
    chips = view.chips.reshape(-1, 3) + topology.origin
    first_devices = topology.coords_to_ids(np.pad(chips, ((0, 0), (0, 1))))
    hosts = topology.ids_to_hosts(first_devices).reshape(view.chips.shape[:-1])
    points = view.points(view.chips)
    joins_right, joins_above = np.zeros((2, *hosts.shape), bool)
    joins_right[:, :-1] = hosts[:, :-1] == hosts[:, 1:]
    joins_above[:, :, :-1] = hosts[:, :, :-1] == hosts[:, :, 1:]
    square = joins_right & joins_above & np.roll(joins_above, -1, axis=1)
    everywhere = np.ones_like(square)
    blocks = (everywhere, 0, 0), (joins_right, 1, 0), (joins_above, 0, 1), (square, 1, 1)
    tiles = []
    for where, across, up in blocks:
        low, right, high = -_TILE_REACH, across + _TILE_REACH, up + _TILE_REACH
        outline = np.array([(low, low), (right, low), (right, high), (low, high)]) * (1, -1)
        tiles.append(points[where][:, None] + view.scale * outline)
    page.shapes(np.concatenate(tiles), TILE, gid=gid)
    if shows_host_numbers(view):
        firsts = ~np.roll(joins_right, 1, axis=1) & ~np.roll(joins_above, 1, axis=2)
        # A number goes amid the first four chips of its tile, or else beside the first.
        offsets = np.where(square[firsts][:, None], (0.5, -0.5), (0.22, 0.27)) * view.scale
        for (x, y), host in zip(points[firsts] + offsets, hosts[firsts], strict=True):
            page.text(x, y, str(host), min(8, 22 * view.scale), ha="center", color="#7b8494")


def shows_host_numbers(view: View) -> bool:
    return view.scale >= _NUMBERED_SCALE


def _label_layer(page: Page, view: View, layer: int, points: NDArray[Any]) -> None:
    """Name a layer, and say at each twisted edge where its links land."""
    topology = view.topology
    left, top = points[0, -1] - view.scale / 2
    right, bottom = points[-1, 0] + view.scale / 2
    across, up = twists(topology)[view.plane]
    style = {"color": TWIST, "ha": "center"}
    if across.any():
        text = captions.landing(view, layer, across)
        page.text(right + 0.09, (top + bottom) / 2, text, 7, rotation=90, **style)
    if up.any():
        page.text((left + right) / 2, top - 0.08, captions.landing(view, layer, up), 7, **style)
    if topology.bounds[view.cut] > 1:
        name = f"{'xyz'[view.cut]} = {layer + topology.origin[view.cut]}"
        page.text(left + 0.1 * view.scale, top - 0.11 - 0.7 * LABEL_HEIGHT * up.any(), name, 8)
