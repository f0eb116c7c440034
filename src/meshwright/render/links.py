"""A slice's links. Chips are counted from its origin; a link is a chip and the axis it leads up."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import Topology


class Links(NamedTuple):
    """Links as rows: from the chip `near`, up the physical axis `axes`, to the chip `far`."""

    near: NDArray[Any]
    axes: NDArray[Any]
    far: NDArray[Any]


def chips_of(topology: Topology, ids: NDArray[Any]) -> NDArray[Any]:
    """Return each device's chip, on one more axis."""
    chips: NDArray[Any] = topology.ids_to_coords(ids.ravel())[:, :3] - topology.origin
    return chips.reshape(*ids.shape, 3)


def twists(topology: Topology) -> NDArray[Any]:
    """Return, in row `a`, how far the wraparound link of axis `a` also moves along x, y and z."""
    bounds = np.array(topology.bounds)
    long = bounds == bounds.max()
    short = ~long & topology.wrap & topology.twisted
    return np.outer(short, long * bounds // 2)


def far_ends(topology: Topology, chips: NDArray[Any], axes: NDArray[Any] | int) -> NDArray[Any]:
    """Return where the link up an axis leads from each chip, taking the axis to wrap."""
    far: NDArray[Any] = chips + np.eye(3, dtype=int)[axes]
    far += (far == topology.bounds) @ twists(topology)
    far %= topology.bounds
    return far


def all_links(topology: Topology) -> Links:
    chips = np.indices(topology.bounds).reshape(3, -1).T
    bounds = np.array(topology.bounds)
    rows, axes = np.nonzero((chips < bounds - 1) | ((bounds > 1) & topology.wrap))
    return Links(chips[rows], axes, far_ends(topology, chips[rows], axes))


def busier_way(links: Links, loads: NDArray[Any]) -> NDArray[Any]:
    """Return the load on each link's busier direction, from `MeshPlan.link_loads`."""
    up, down = loads[(*links.near.T, 2 * links.axes)], loads[(*links.far.T, 2 * links.axes + 1)]
    busier: NDArray[Any] = np.maximum(up, down)
    return busier


def ring_links(topology: Topology, ring: NDArray[Any]) -> Links:
    """Return the links used when each of these devices sends to the next, and the last closes."""
    following = np.roll(ring, -1)
    apart = topology.hop_distances(ring, following) > 0
    routes = [topology.route(a, b) for a, b in zip(ring[apart], following[apart], strict=True)]
    none = np.empty((0, 3), int)
    starts = np.concatenate([none, *(route[:-1] for route in routes)]) - topology.origin
    ends = np.concatenate([none, *(route[1:] for route in routes)]) - topology.origin
    # A twisted link also moves along the long axes, but belongs to the shortest that changes.
    axes = np.where(starts != ends, topology.bounds, np.inf).argmin(axis=1)
    up = (far_ends(topology, starts, axes) == ends).all(axis=1)
    down = (far_ends(topology, ends, axes) == starts).all(axis=1)
    # On a side of two chips either way arrives, and the way that does not wrap is the one drawn.
    forward = (up & (~down | ((ends - starts).sum(axis=1) > 0)))[:, None]
    return Links(np.where(forward, starts, ends), axes, np.where(forward, ends, starts))
