"""The reference for the seconds that collectives take on a placement, in plain NumPy.

Each collective becomes the messages of the algorithm that libtpu picks for its groups. The
messages are routed, and the time is a latency plus the busiest link's bytes over its rate. A
program's time is the sum: how long the network is busy, not how much the step is delayed.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# Bytes a second, one way: a link, and a chip's share of the network of slices.
LINK_RATE = {"v4": 50e9, "v5e": 50e9, "v5p": 100e9, "v6e": 100e9, "tpu7x": 100e9}
NETWORK_RATE = {"v4": 6.25e9, "v5e": 3.125e9, "v5p": 6.25e9, "v6e": 12.5e9, "tpu7x": 12.5e9}
ON_CHIP_SPEEDUP = 6.0  # Between the two devices of a chip, against a link.
HOP_SECONDS = 1e-6
# Fitted, to the measurements marked "fit".
LINK_EFFICIENCY = 0.87
LAUNCH_SECONDS = 3e-6
OFFLOADED_HOP_SECONDS = 5e-6  # Ring collectives on tpu7x, which run on its SparseCores.
NETWORK_EFFICIENCY = 0.33

PERMUTE = "collective-permute"


@dataclass(frozen=True)
class Slice:
    """One slice's links. With several slices, all are alike."""

    generation: str
    bounds: tuple[int, int, int]
    wrap: tuple[bool, bool, bool]
    twisted: bool = False

    @cached_property
    def twist(self) -> Ints:
        """Row i is the sideways move of the wraparound link of axis i."""
        bounds = np.array(self.bounds)
        short = bounds == bounds.min()
        return np.asarray(np.outer(short, ~short) * bounds.min() * self.twisted)

    @cached_property
    def laps(self) -> Ints:
        """The short moves that end where they began."""
        counts = [range(-1 - self.twisted, 2 + self.twisted) if w else [0] for w in self.wrap]
        once_round = np.diag(self.bounds) + self.twist
        return np.asarray(np.array(list(itertools.product(*counts))) @ once_round)

    def chip(self, position: Ints) -> Ints:
        """Number the chips at positions that may have run over an edge."""
        inside = (position + position // self.bounds @ self.twist) % self.bounds
        return np.asarray(np.ravel_multi_index(tuple(inside.T), self.bounds))


@dataclass(frozen=True, eq=False)
class Collective:
    """`groups` holds flat mesh positions, one group a row; for a permute, (source, target) rows."""

    kind: str
    bytes: int  # On one device; docs/traffic.md says which side counts for each kind.
    groups: Ints
    times: int = 1
    wave: int | None = None  # Permutes of one wave are in flight together.


def route(links: Slice, source: Ints, target: Ints) -> tuple[Floats, Ints]:
    """Send one byte for each row. Return the load of each chip's 7 ports, and the rows' hops.

    Routes run along x, then y, then z. Equally short ways share a message equally. The seventh
    port joins the devices of one chip; its load is the mean of both ways, scaled by its speed.
    """
    moves = (target - source)[:, None, :3] + links.laps
    lengths = np.abs(moves).sum(axis=2)
    hops = lengths.min(axis=1)
    message, lap = np.nonzero(lengths == hops[:, None])
    share = 1 / np.bincount(message)[message]
    position, moves = source[message, :3], moves[message, lap]
    loads: Floats = np.zeros(7 * math.prod(links.bounds))
    for dim, unit in enumerate(np.eye(3, dtype=np.int64)):
        length = np.abs(moves[:, dim])
        way = np.repeat(np.arange(len(length)), length)  # One entry for each hop.
        done = np.arange(len(way)) - (np.cumsum(length) - length)[way]
        sign = np.sign(moves[way, dim])
        sender = links.chip(position[way] + np.outer(sign * done, unit))
        loads = loads + np.bincount(7 * sender + 2 * dim + (sign < 0), share[way], len(loads))
        position[:, dim] += moves[:, dim]
    local = source[(hops == 0) & (source[:, 3] != target[:, 3]), :3]
    on_chip = np.bincount(7 * links.chip(local) + 6, minlength=len(loads))
    return loads + on_chip / (2 * ON_CHIP_SPEEDUP), hops


def whole_axes(links: Slice, groups: Ints) -> tuple[int, ...]:
    """Return the physical axes that every group covers exactly, if there are any."""
    dims = tuple(d for d in range(3) if (groups[..., d] != groups[:, :1, d]).any())
    cores = 1 + int((groups[..., 3] != groups[:, :1, 3]).any())
    return dims if groups.shape[1] == cores * math.prod(links.bounds[d] for d in dims) else ()


def in_raster_order(groups: Ints, dims: Sequence[int]) -> bool:
    """Tell whether all groups count upwards through `dims` and the cores, nested in one order."""
    for order in itertools.permutations((*dims, 3)):
        index = groups[..., order] @ 1000 ** np.arange(len(order))
        if (np.diff(index, axis=1) > 0).all():
            return True
    return False


def algorithm(links: Slice, kind: str, groups: Ints) -> str:
    """Name libtpu's choice: "planes", "ring" (in logical order), "reordered" or "as-reduce"."""
    size, dims = groups.shape[1], whole_axes(links, groups)
    chips = math.prod(links.bounds)
    flat, offloaded = links.generation in ("v5e", "v6e"), links.generation == "tpu7x"
    wide = len(dims) > 1 and not (flat and size <= 8)
    raster = wide and not links.twisted and in_raster_order(groups, dims)
    torus = all(links.wrap[d] for d in dims)
    if kind == "all-reduce":
        return "planes" if wide else "reordered" if flat and size > 8 else "ring"
    if kind == "all-gather":
        if raster and (torus or offloaded):
            return "planes"
        if wide and torus and size == chips and not offloaded:
            return "as-reduce"  # An all-reduce of a buffer that is mostly zeros.
        return "reordered" if flat or (offloaded and size <= 16) else "ring"
    if offloaded:
        return "planes" if raster and (groups[..., 3] == groups[:, :1, 3]).all() else "ring"
    if wide and size == chips and not (flat and links.bounds[0] != links.bounds[1]):
        return "as-reduce"  # Each device then keeps its part.
    if raster and torus and len({links.bounds[d] for d in dims}) == 1:
        return "planes"
    return "reordered" if links.generation == "v5e" and chips > 16 else "ring"


def ring(links: Slice, groups: Ints) -> tuple[Floats, float]:
    """Gather one byte round each row, half each way. Return loads, and hops in sequence."""
    count, size, columns = groups.shape
    here, following = groups.reshape(-1, columns), np.roll(groups, -1, 1).reshape(-1, columns)
    loads, hops = route(links, np.vstack([here, following]), np.vstack([following, here]))
    return loads * (size - 1) / size / 2, hops.reshape(2 * count, size).sum(axis=1).max() / 2


def best_tour(groups: Ints) -> Ints:
    """Reorder each group as a closed tour: up and down the columns of its grid, then home."""
    rank = np.stack([np.unique(groups[0, :, d], return_inverse=True)[1] for d in range(3)])
    sides = rank.max(axis=1) + 1
    across = max(range(3), key=lambda d: (sides[d] % 2 == 0, sides[d]))
    a, b = (d for d in range(3) if d != across)
    column = rank[across]
    row = rank[a] * sides[b] + np.where(rank[a] % 2, sides[b] - 1 - rank[b], rank[b])
    keys = np.where(column % 2, -row, row), np.where(row == 0, -column, column), row == 0
    return groups[:, np.lexsort(keys)]


def planes(links: Slice, groups: Ints) -> tuple[Floats, float]:
    """Gather one byte along one axis after another. Each axis goes last for an equal part."""
    dims = whole_axes(links, groups)
    sides = [links.bounds[d] for d in dims]
    if links.twisted and len(dims) == 3:  # Rings of double length use every link evenly.
        load = len(groups) * (1 - 1 / math.prod(sides)) / 6
        return np.full(7 * math.prod(sides), load), (sum(sides) + min(sides)) / 2
    index = np.ravel_multi_index(tuple(np.moveaxis(groups[..., dims], -1, 0)), sides)
    grid = np.take_along_axis(groups, np.argsort(index, kind="stable")[..., None], axis=1)
    grid = grid.reshape(len(groups), *sides, -1, groups.shape[2])[..., 0, :]  # One device a chip.
    loads, hops = np.zeros(7 * math.prod(links.bounds)), 0.0
    for at, side in enumerate(sides):
        lines = np.moveaxis(grid, 1 + at, -2).reshape(-1, side, groups.shape[2])
        line_loads, line_hops = ring(links, lines)
        parts = 1 / np.cumprod([1, *np.roll(sides, -at)[1:]])
        loads, hops = loads + line_loads * parts.mean(), hops + line_hops
    return loads, hops


def within_slice(links: Slice, kind: str, groups: Ints) -> tuple[Floats, float]:
    """Return the loads for one byte of a collective, and its latency in seconds."""
    _, size, columns = groups.shape
    if kind == PERMUTE:
        loads, far = route(links, groups[:, 0], groups[:, 1])
        return loads, HOP_SECONDS * far.max()
    if kind.endswith("all-to-all"):  # A ragged one is taken as full and even.
        source, target = np.broadcast_arrays(groups[:, :, None], groups[:, None, :])
        loads, far = route(links, source.reshape(-1, columns), target.reshape(-1, columns))
        return loads / size, HOP_SECONDS * far.max()
    chosen = algorithm(links, kind, groups)
    if chosen == "as-reduce":
        return within_slice(links, "all-reduce", groups)
    loads, hops = planes(links, groups) if chosen == "planes" else ring(links, groups)
    if chosen == "reordered":
        tour = ring(links, best_tour(groups))
        loads, hops = min((loads, hops), tour, key=lambda found: (found[0].max(), found[1]))
    passes = 2 if kind == "all-reduce" else 1
    hop = OFFLOADED_HOP_SECONDS if links.generation == "tpu7x" else HOP_SECONDS
    return passes * loads, passes * hops * hop


def unit_cost(links: Slice, places: Ints, kind: str, members: Ints) -> tuple[Floats, float, float]:
    """For one byte: link loads, latency, and bytes that a chip sends to other slices."""
    groups, leaving = places[members], 0.0
    spanned = len(np.unique(groups[0, :, 4]))
    part = 1.0
    if kind == PERMUTE:
        crossing = groups[:, 0, 4] != groups[:, 1, 4]
        groups, leaving = groups[~crossing], float(crossing.any())
    elif spanned > 1:  # Each slice works on its own members, and each of those with its peers.
        order = np.argsort(groups[..., 4], axis=1, kind="stable")[..., None]
        groups = np.take_along_axis(groups, order, axis=1).reshape(len(groups) * spanned, -1, 5)
        leaving = (1 - 1 / spanned) * (2 if kind == "all-reduce" else 1)
        if kind.endswith("all-to-all"):
            part = 1 / spanned
        else:
            leaving /= groups.shape[1]
    loads, latency = np.zeros(7 * math.prod(links.bounds)), 0.0
    for number in np.unique(groups[:, 0, 4]) if groups.shape[1] > 1 else ():
        found, wait = within_slice(links, kind, groups[groups[:, 0, 4] == number])
        loads, latency = np.maximum(loads, part * found), max(latency, wait)
    return loads, latency, leaving * (1 + places[:, 3].max())


def comm_time(links: Slice, placement: ArrayLike, collectives: Iterable[Collective]) -> float:
    """Return seconds. `placement` has (x, y, z, core, slice) for each mesh position, in order."""
    places = np.asarray(placement, dtype=np.int64).reshape(-1, 5)
    if (places < 0).any() or (places[:, :3] >= links.bounds).any():
        raise ValueError("a coordinate lies outside the slice")
    if len(np.unique(places, axis=0)) < len(places):
        raise ValueError("a device is used twice")
    waves: dict[object, list[Collective]] = {}
    for number, c in enumerate(collectives):
        waves.setdefault(("alone", number) if c.wave is None else c.wave, []).append(c)
    known: dict[object, tuple[Floats, float, float]] = {}
    total = 0.0
    for wave in waves.values():
        loads, latency, leaving = np.zeros(1), 0.0, 0.0
        for c in wave:
            key = c.kind, c.groups.shape, c.groups.tobytes()
            if key not in known:
                known[key] = unit_cost(links, places, c.kind, c.groups)
            unit, wait, out = known[key]
            loads, latency = loads + c.bytes * unit, max(latency, wait)
            leaving += c.bytes * out
        seconds = loads.max() / (LINK_RATE[links.generation] * LINK_EFFICIENCY)
        seconds += leaving / (NETWORK_RATE[links.generation] * NETWORK_EFFICIENCY)
        total += wave[0].times * (LAUNCH_SECONDS + latency + seconds)
    return float(total)


def read_case(case: Mapping[str, Any]) -> tuple[Slice, list[Collective]]:
    """Take the slice and the collectives from a recorded program or measurement."""
    links = Slice(case["generation"], tuple(case["bounds"]), tuple(case["wrap"]), case["twisted"])
    tables = [np.array(table, dtype=np.int64) for table in case["groups"]]
    return links, [
        Collective(c["kind"], c["bytes"], tables[c["groups"]], c["times"], c.get("wave"))
        for c in case["collectives"]
    ]
