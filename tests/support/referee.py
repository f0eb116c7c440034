"""The reference for the placement cost, in plain NumPy.

This is a model of link traffic, not a hardware timing. It covers one untwisted
slice that the mesh fills completely. Lower costs are better.

Routing: a message moves along x, then y, then z, each time the shorter way
round. When both ways are equally long it goes in the positive direction if its
coordinate on that axis is even, and in the negative direction if it is odd.
Devices of one chip are 0 hops apart and use no link.

A group is the set of devices that differ only along one logical axis. Its ring
follows the logical order and is closed. Times are in units of one message
crossing one link, with all groups of the axis active together:

    permute    = link_load + HOP_COST * max_hops
    ring       = two_way_load / 2 + HOP_COST * max_hops
    plane      = groups per chip / ports + HOP_COST
    all_reduce = plane if the groups are whole physical axes, else ring
    all_gather = plane if the groups are two or more whole physical axes in
                 raster order, else ring
    axis cost  = mean of permute, all_reduce and all_gather

A whole axis gives 2 ports if it wraps and 1 if it does not. The cost of a mesh
is the weighted mean over its axes larger than 1, each of which weighs
AXIS_WEIGHT times the one before it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

IntArray = NDArray[np.int64]

HOP_COST = 0.1  # About 1 us per hop, against 10 us for 1 MB at 100 GB/s.
AXIS_WEIGHT = 4.0


@dataclass(frozen=True)
class AxisScore:
    """The figures of one logical axis."""

    axis: int
    size: int
    max_hops: int
    mean_hops: float
    link_load: int  # Busiest directed link when all send to the next device.
    two_way_load: int  # The same when all send to the next and the previous.
    whole_axes: tuple[int, ...]  # Empty unless each group is exactly these axes.
    raster: bool  # The groups are whole axes, visited in ascending raster order.
    permute: float
    all_reduce: float
    all_gather: float
    cost: float


@dataclass(frozen=True)
class MeshScore:
    """The figures of a placement. Axes of size 1 are left out."""

    cost: float
    lower_bound: float
    axes: tuple[AxisScore, ...]


def score_mesh(bounds: Sequence[int], wrap: Sequence[bool], coords: ArrayLike) -> MeshScore:
    """Score a placement.

    Args:
        bounds: Chips along each physical axis.
        wrap: Whether each physical axis has wraparound links.
        coords: Integers of shape ``(*mesh_shape, len(bounds))``, the chip of each
            device. A further last column (core on chip) is allowed; it only
            serves to check that no device is used twice.

    Raises:
        ValueError: If the placement does not use each device of the slice once.
    """
    chips = _checked_chips(bounds, wrap, coords)
    shape = chips.shape[:-1]
    axes = tuple(
        _score_axis(bounds, wrap, np.moveaxis(chips, axis, -2).reshape(-1, size, len(bounds)), axis)
        for axis, size in enumerate(shape)
        if size > 1
    )
    return MeshScore(
        cost=_weighted_mean([axis.cost for axis in axes]),
        lower_bound=lower_bound(bounds, wrap, shape),
        axes=axes,
    )


def lower_bound(bounds: Sequence[int], wrap: Sequence[bool], mesh_shape: Sequence[int]) -> float:
    """Return a cost that no placement can beat. It is not always attainable.

    Each logical axis either stays on one chip, or is a set of whole physical
    axes, or is some other ring. The bound takes the best figures possible for
    each kind and minimises over the combinations that can exist together.
    """
    per_chip = _devices_per_chip(bounds, wrap, math.prod(mesh_shape))
    sizes = [size for size in mesh_shape if size > 1]
    best = math.inf
    for on_chip in itertools.product((False, True), repeat=len(sizes)):
        # Devices joined by on-chip axes all send along the same routes.
        bundle = math.prod(size for size, inside in zip(sizes, on_chip, strict=True) if inside)
        if per_chip % bundle:
            continue
        options = [
            [((), 0.0)] if inside else list(_axis_bounds(bounds, wrap, size, per_chip, bundle))
            for size, inside in zip(sizes, on_chip, strict=True)
        ]
        for choice in itertools.product(*options):
            # Groups of two logical axes meet in one device at most, so they
            # cannot both cover a physical axis longer than a chip has devices.
            taken = [dim for dims, _ in choice for dim in dims if bounds[dim] > per_chip]
            if len(taken) == len(set(taken)):
                best = min(best, _weighted_mean([cost for _, cost in choice]))
    return best


def _axis_bounds(
    bounds: Sequence[int], wrap: Sequence[bool], size: int, per_chip: int, bundle: int
) -> Iterator[tuple[tuple[int, ...], float]]:
    """Yield (whole axes, least cost) for each form an off-chip axis can take."""
    # A closed walk on a bipartite graph has even length.
    bipartite = all(
        extent % 2 == 0 or not wraps for extent, wraps in zip(bounds, wrap, strict=True)
    )
    hops = 2 if size % 2 and bipartite and per_chip == bundle else 1
    two_way = bundle * (2 if size == 2 else 1)  # In a pair, next is also previous.
    ring = _ring(two_way, hops)
    yield (), (_permute(bundle, hops) + 2 * ring) / 3

    long_axes = [dim for dim, extent in enumerate(bounds) if extent > 1]
    for count in range(1, len(long_axes) + 1):
        for dims in itertools.combinations(long_axes, count):
            cores, rest = divmod(size, math.prod(bounds[dim] for dim in dims))
            if rest or (per_chip // bundle) % cores:
                continue
            sharing = per_chip // cores
            plane = _plane(wrap, dims, sharing)
            if count == 1 and not wrap[dims[0]]:
                # A ring on an open line crosses every link in both directions.
                far = 2 if cores == 1 and size > 2 else 1
                yield dims, (_permute(sharing, far) + plane + _ring(2 * sharing, far)) / 3
                continue
            yield dims, (_permute(bundle, hops) + plane + ring) / 3
            if count > 1:
                # The step that closes a raster goes from end to end of each axis.
                closing = sum(1 if wrap[dim] else bounds[dim] - 1 for dim in dims)
                yield dims, (_permute(bundle, closing) + 2 * plane) / 3


def _score_axis(
    bounds: Sequence[int], wrap: Sequence[bool], groups: IntArray, axis: int
) -> AxisScore:
    """Score one logical axis, given as chips of shape (groups, size, dims)."""
    count, size, ndim = groups.shape
    here = groups.reshape(-1, ndim)
    following = np.roll(groups, -1, axis=1).reshape(-1, ndim)
    hops, forward = _route(bounds, wrap, here, following)
    _, backward = _route(bounds, wrap, following, here)
    max_hops = int(hops.max())
    link_load = int(forward.max())
    two_way_load = int((forward + backward).max())

    permute = _permute(link_load, max_hops)
    all_reduce = all_gather = _ring(two_way_load, max_hops)
    dims = _whole_axes(bounds, groups)
    raster = bool(dims) and _is_raster(bounds, groups, dims)
    if dims:
        sharing = count * math.prod(bounds[dim] for dim in dims) // math.prod(bounds)
        all_reduce = _plane(wrap, dims, sharing)
        if raster and len(dims) > 1:
            all_gather = all_reduce
    return AxisScore(
        axis=axis,
        size=size,
        max_hops=max_hops,
        mean_hops=float(hops.mean()),
        link_load=link_load,
        two_way_load=two_way_load,
        whole_axes=dims,
        raster=raster,
        permute=permute,
        all_reduce=all_reduce,
        all_gather=all_gather,
        cost=(permute + all_reduce + all_gather) / 3,
    )


def _route(
    bounds: Sequence[int], wrap: Sequence[bool], source: IntArray, target: IntArray
) -> tuple[IntArray, IntArray]:
    """Return the hops of each message and the load of each directed link."""
    chips = math.prod(bounds)
    hops = np.zeros(len(source), dtype=np.int64)
    loads = np.zeros((len(bounds), 2 * chips), dtype=np.int64)
    position = np.ravel_multi_index(tuple(source.T), tuple(bounds))
    for dim, extent in enumerate(bounds):
        stride = math.prod(bounds[dim + 1 :])
        start = source[:, dim]
        offset = target[:, dim] - start
        travel = offset
        if wrap[dim]:
            ahead = offset % extent
            go_back = (2 * ahead > extent) | ((2 * ahead == extent) & (start % 2 == 1))
            travel = ahead - extent * go_back
        length = np.abs(travel)
        # One entry per hop: its message, and how many hops that has already made.
        message = np.repeat(np.arange(len(source)), length)
        done = np.arange(len(message)) - (np.cumsum(length) - length)[message]
        sign = np.sign(travel)[message]
        along = (start[message] + sign * done) % extent
        chip = position[message] + (along - start[message]) * stride
        loads[dim] = np.bincount(2 * chip + (sign < 0), minlength=2 * chips)
        hops += length
        position = position + offset * stride
    return hops, loads


def _whole_axes(bounds: Sequence[int], groups: IntArray) -> tuple[int, ...]:
    """Return the physical axes that every group covers exactly and evenly, if any."""
    varies = (groups != groups[:, :1]).any(axis=(0, 1))
    dims = tuple(int(dim) for dim in np.flatnonzero(varies))
    extents = tuple(bounds[dim] for dim in dims)
    cores, rest = divmod(groups.shape[1], math.prod(extents))
    if not dims or rest:
        return ()
    index = np.ravel_multi_index(tuple(groups[..., dim] for dim in dims), extents)
    return dims if (np.sort(index, axis=1) == np.arange(groups.shape[1]) // cores).all() else ()


def _is_raster(bounds: Sequence[int], groups: IntArray, dims: tuple[int, ...]) -> bool:
    """Tell whether all groups count upwards through dims, in one nesting order."""
    chips = math.prod(bounds[dim] for dim in dims)
    steps = np.arange(groups.shape[1])
    cores_inside, cores_outside = steps // (len(steps) // chips), steps % chips
    for order in itertools.permutations(dims):
        index = np.ravel_multi_index(
            tuple(groups[..., dim] for dim in order), tuple(bounds[dim] for dim in order)
        )
        if (index == cores_inside).all() or (index == cores_outside).all():
            return True
    return False


def _permute(link_load: int, max_hops: int) -> float:
    return link_load + HOP_COST * max_hops


def _ring(two_way_load: int, max_hops: int) -> float:
    return two_way_load / 2 + HOP_COST * max_hops


def _plane(wrap: Sequence[bool], dims: Sequence[int], sharing: int) -> float:
    return sharing / sum(2 if wrap[dim] else 1 for dim in dims) + HOP_COST


def _weighted_mean(costs: Sequence[float]) -> float:
    weights = [AXIS_WEIGHT**rank for rank in range(len(costs))]
    return sum(w * c for w, c in zip(weights, costs, strict=True)) / sum(weights) if costs else 0.0


def _devices_per_chip(bounds: Sequence[int], wrap: Sequence[bool], devices: int) -> int:
    if not len(bounds) or len(bounds) != len(wrap) or min(bounds) < 1:
        raise ValueError("bounds must be positive, with one wrap flag each")
    per_chip, rest = divmod(devices, math.prod(bounds))
    if rest or per_chip < 1:
        raise ValueError(f"{devices} devices do not fill {math.prod(bounds)} chips evenly")
    return per_chip


def _checked_chips(bounds: Sequence[int], wrap: Sequence[bool], coords: ArrayLike) -> IntArray:
    """Validate a placement and return its chip coordinates."""
    array = np.asarray(coords)
    ndim = len(bounds)
    if array.dtype.kind not in "iu" or array.ndim < 2 or array.shape[-1] not in (ndim, ndim + 1):
        raise ValueError(f"coords must be integers of shape (*mesh_shape, {ndim} or {ndim + 1})")
    array = array.astype(np.int64)
    rows = array.reshape(-1, array.shape[-1])
    limits = (*bounds, _devices_per_chip(bounds, wrap, len(rows)))[: rows.shape[1]]
    if (rows < 0).any() or (rows >= limits).any():
        raise ValueError("a coordinate lies outside the slice")
    uses = np.bincount(np.ravel_multi_index(tuple(rows.T), limits), minlength=math.prod(limits))
    if uses.min() != uses.max():
        raise ValueError("each device of the slice must appear exactly once")
    return array[..., :ndim]
