"""What a view of one slice's layers cannot show: its twist, and the way between slices."""

from __future__ import annotations

import numpy as np

from .._core import Topology
from ..placement import MeshPlan
from ..slices.multislice import MultiSlice
from . import captions
from .links import far_ends, twists
from .page import GREY, SLATE, TILE, TWIST, Page
from .view import PANEL_WIDTH

_MOST_BOXES = 8
_MOST_TWISTED_LINKS = 32


def draw_twist(page: Page, left: float, top: float, topology: Topology) -> float:
    """Draw the wraparound links from one face to the opposite one, and return where that ends."""
    shifts = twists(topology)
    short, long = np.argwhere(shifts)[0][0], np.argwhere(shifts)[-1][1]
    origin, side = topology.origin, topology.bounds[long]
    near = np.zeros((side, 3), int)
    near[:, short], near[:, long] = topology.bounds[short] - 1, range(side)
    near = near[:: -(-side // _MOST_TWISTED_LINKS)]
    far = far_ends(topology, near, int(short))

    top = page.paragraph(left, top, PANEL_WIDTH, "Twisted wraparound", 11, weight="bold")
    caption = captions.twist(topology, near[0], far[0])
    top = page.paragraph(left, top, PANEL_WIDTH, caption, 9) + 0.28
    xs = np.linspace(left + 0.75, left + PANEL_WIDTH - 0.2, side)
    faces = []
    for chips, y in (near, top), (far, top + 0.6):
        page.text(left, y, f"{'xyz'[short]} = {chips[0, short] + origin[short]}", 8)
        faces.append(np.column_stack([xs[chips[:, long]], np.full(len(chips), y)]))
    wires = np.stack(faces, axis=1)
    page.lines(wires, TWIST, 0.008, alpha=0.5, gid="twist")
    page.lines(wires[:1], TWIST, 0.028)
    page.dots(np.concatenate(faces), SLATE, 0.06)
    page.text(left, top - 0.15, "xyz"[long], 7, color=SLATE)
    for place in range(0, side, -(-side // 16)):
        page.text(xs[place], top - 0.15, str(place + origin[long]), 7, color=SLATE, ha="center")
    return top + 0.7


def draw_crossing(page: Page, left: float, top: float, plan: MeshPlan, axis: int) -> float:
    """Draw the slices that an axis's first ring visits, and return where that ends."""
    job = plan.topology
    assert isinstance(job, MultiSlice)
    count = plan.slice_shape[axis]
    within = plan.shape[axis] // count
    ring = np.moveaxis(plan.ids, axis, -1).reshape(-1, plan.shape[axis])[0]
    title, caption = captions.crossing(plan, axis)
    top = page.paragraph(left, top, PANEL_WIDTH, title, 11, weight="bold")
    top = page.paragraph(left, top, PANEL_WIDTH, caption, 9) + 0.08

    turns = [*range(count)] if count <= _MOST_BOXES else [0, 1, 2, 3, None, count - 1]
    pitch = min(PANEL_WIDTH / len(turns), 1.2)
    half = 0.42 * pitch
    xs = left + half + pitch * np.arange(len(turns))
    middle, below = top + 0.25, top + 0.66
    loop = [(xs[0], middle), (xs[-1], middle), (xs[-1], below), (xs[0], below), (xs[0], middle)]
    page.lines([loop], SLATE, 0.016, linestyles=[(0, (2, 1))], gid=f"crossing-{axis}")
    box = np.array([(-half, -0.25), (half, -0.25), (half, 0.25), (-half, 0.25)])
    size = min(9, 13 * pitch)
    for x, turn in zip(xs, turns, strict=True):
        if turn is None:
            page.shapes([box + np.array([x, middle])], "white")
            page.text(x, middle, f"{count - len(turns) + 1} more", size, ha="center")
            continue
        page.shapes([box + np.array([x, middle])], TILE, edgecolors=GREY, linewidths=0.8)
        first = turn * within
        number = job.slice_ids[job.id_to_slice(ring[first])]
        held = f"[{first}:{first + within}]" if within > 1 else f"[{first}]"
        page.text(x, middle - 0.1, f"slice {number}", size, ha="center")
        page.text(x, middle + 0.1, held, size, ha="center", color=SLATE)
    return below + 0.05
