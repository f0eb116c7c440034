"""Placing a logical mesh on one slice or several, and scoring any placement.

The cost is a model of link traffic, which docs/placement.md sets out. It is not a timing.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import as_integers
from ._checks import integer, items, quote, wrong_type
from ._core import Topology
from .errors import ArgumentError
from .multislice import MultiSlice

__all__ = ["AxisScore", "MeshPlan", "MeshScore", "plan_mesh", "score_mesh"]

T = TypeVar("T")
PerAxis: TypeAlias = Mapping[str, T] | Sequence[T]
Collectives: TypeAlias = str | Iterable[str] | None
_Axis: TypeAlias = tuple[int, float | None, tuple[str, ...] | None]  # As the core takes it.

FORMAT = "meshwright.plan"
VERSION = 1


class AxisScore(NamedTuple):
    """The figures of one logical axis. Loads are of the busiest directed link."""

    axis: int
    size: int
    weight: float  # As a share of the whole.
    max_hops: int
    mean_hops: float
    link_load: int  # When every device sends to the next.
    two_way_load: int  # When every device sends to both its neighbours.
    whole_axes: tuple[int, ...]  # Empty unless every group is exactly these physical axes.
    raster: bool
    permute: float
    all_reduce: float
    all_gather: float
    cost: float
    lower_bound: float  # The least that this axis could cost, ignoring the others.


class MeshScore(NamedTuple):
    """A placement's cost, a bound that no placement beats, and its axes larger than 1."""

    cost: float
    lower_bound: float
    axes: tuple[AxisScore, ...]


@dataclass(frozen=True)
class MeshPlan:
    """Which device plays which part of a logical mesh.

    `slice_shape` says how many slices each axis spans. With several slices, the cost is that of
    the mesh within the worst slice, since traffic between slices is not modelled.
    """

    topology: Topology | MultiSlice
    axis_names: tuple[str, ...]
    shape: tuple[int, ...]
    slice_shape: tuple[int, ...]
    cost: float
    _packed_ids: bytes = field(repr=False)
    _axes: tuple[_Axis, ...] = field(repr=False)

    @cached_property
    def score(self) -> MeshScore:
        """The figures behind the cost, axis by axis, and its lower bound."""
        return max(_score(_core.score_mesh(part, self._axes, ids)) for part, ids in self._parts())

    @property
    def ids(self) -> NDArray[np.int32]:
        """The id at each position, with the mesh's shape."""
        return np.frombuffer(self._packed_ids, "<i4").reshape(self.shape)

    @cached_property
    def coords(self) -> NDArray[np.int32]:
        """The (x, y, z, core) at each position, on one more axis."""
        return self._column(self.topology.coords)

    @cached_property
    def hosts(self) -> NDArray[np.int32]:
        """The host at each position."""
        return self._column(self.topology.hosts)

    def link_loads(self, axis: str | int) -> NDArray[np.int32]:
        """Count the messages on each link when every device sends to the next along `axis`.

        The result is indexed by the sending chip's x, y and z from the origin, and then by
        direction: +x, -x, +y, -y, +z, -z. With several slices it is that of the first.
        """
        topology, ids = self.first_slice()
        loads = _core.link_loads(topology, self._axes, ids, _axis_number(axis, self.axis_names))
        return loads.reshape(*topology.bounds[::-1], 6).transpose(2, 1, 0, 3)

    def first_slice(self) -> tuple[Topology, NDArray[np.int32]]:
        """Return the first slice, and the part of `ids` that lies on it."""
        return next(self._parts())

    def to_json(self) -> str:
        first = self.first_slice()[0]
        described = ("generation", "origin", "bounds", "wrap", "twisted", "devices_per_chip")
        axes = [{"name": self.axis_names[a.axis], **a._asdict()} for a in self.score.axes]
        return json.dumps(
            {
                "format": FORMAT,
                "version": VERSION,
                **{name: getattr(first, name) for name in described},
                **{name: getattr(self, name) for name in ("axis_names", "shape", "slice_shape")},
                **self.score._asdict(),
                "axes": axes,
                **{name: getattr(self, name).tolist() for name in ("ids", "coords", "hosts")},
            }
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def _parts(self) -> Iterator[tuple[Topology, NDArray[np.int32]]]:
        places = _block_places(self.slice_shape, [size for size, _, _ in self._axes])
        return (
            (part, self.ids[at]) for part, at in zip(_slices(self.topology), places, strict=True)
        )

    def _column(self, values: NDArray[np.int32]) -> NDArray[np.int32]:
        picked = np.asarray(values[positions(self.topology.ids, self.ids)])
        picked.flags.writeable = False
        return picked


def plan_mesh(
    topology: Topology | MultiSlice,
    mesh: PerAxis[int],
    *,
    weights: PerAxis[float] | None = None,
    collectives: PerAxis[Collectives] | None = None,
    host_blocks: bool = False,
    across: Iterable[str | int] | str | int | None = None,
) -> MeshPlan:
    """Search for the placement of a logical mesh with the least link traffic.

    Args:
        topology: A complete slice, or several of equal size.
        mesh: Sizes, or names and sizes, that multiply to the number of devices. One may be -1.
        weights: How much traffic each axis carries. By default each axis larger than 1 weighs
            four times the one before.
        collectives: What each axis runs, of "permute", "all_reduce" and "all_gather". By default,
            and for an axis left out, all three.
        host_blocks: Make each host's devices a contiguous block of the mesh.
        across: With several slices, the axes that may cross between them; by default the first.
            Slices are the outermost part of those axes.
    """
    slices = _slices(topology)
    names, sizes = _named_sizes(mesh)
    shape = _core.resolve_mesh_shape(sizes, topology.num_devices)
    slice_shape = _deal_slices(slices, shape, names, across)
    inner = [size // count for size, count in zip(shape, slice_shape, strict=True)]
    axes = _axes(inner, names, weights, collectives)
    found = [_core.plan_mesh(part, axes, host_blocks) for part in slices]
    blocks, costs = zip(*found, strict=True)
    ids = tile_blocks(blocks, slice_shape, inner).astype("<i4", copy=False).tobytes()
    return MeshPlan(topology, names, shape, slice_shape, max(costs), ids, tuple(axes))


def score_mesh(
    topology: Topology,
    placement: ArrayLike,
    *,
    weights: Sequence[float] | None = None,
    collectives: Sequence[Collectives] | None = None,
) -> MeshScore:
    """Score an array of ids or of JAX devices, in the mesh's shape, that fills one slice."""
    if isinstance(placement, np.ndarray) and placement.dtype == object:
        listed = [getattr(device, "id", device) for device in placement.flat]
        placement = as_integers(listed, "placement").reshape(placement.shape)
    ids = as_integers(placement, "placement")
    axes = _axes(ids.shape, _named_sizes(ids.shape)[0], weights, collectives)
    return _score(_core.score_mesh(topology, axes, ids))


def positions(known: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    """Return where in `known` each of `wanted` is. They must all be there."""
    order = np.argsort(known, kind="stable")
    if known[order[-1]] - known[order[0]] == len(known) - 1:
        found: NDArray[np.intp] = order[wanted - known[order[0]]]
        return found
    return order[np.searchsorted(known, wanted, sorter=order)]


def tile_blocks(
    blocks: Sequence[NDArray[Any]], outer: Sequence[int], inner: Sequence[int]
) -> NDArray[Any]:
    """Lay blocks of shape `inner` out in a row-major grid of shape `outer`."""
    if len(blocks) == 1:
        return blocks[0].reshape(inner)
    result = np.empty([a * b for a, b in zip(outer, inner, strict=True)], blocks[0].dtype)
    for place, block in zip(_block_places(outer, inner), blocks, strict=True):
        result[place] = block.reshape(inner)
    return result


def _block_places(outer: Sequence[int], inner: Sequence[int]) -> Iterator[Any]:
    for at in np.ndindex(*outer):
        yield (*(slice(i * n, (i + 1) * n) for i, n in zip(at, inner, strict=True)), ...)


def _slices(topology: object) -> Sequence[Topology]:
    if isinstance(topology, Topology):
        return (topology,)
    if not isinstance(topology, MultiSlice):
        raise wrong_type("topology", "a Topology or a MultiSlice", topology)
    return topology.slices


def _named_sizes(mesh: PerAxis[int]) -> tuple[tuple[str, ...], tuple[int, ...]]:
    if isinstance(mesh, Mapping):
        return tuple(mesh), tuple(mesh.values())
    sizes = items(mesh, "mesh")
    return tuple(f"axis{number}" for number in range(len(sizes))), sizes


def _axis_number(axis: object, names: tuple[str, ...]) -> int:
    if axis in names:
        return names.index(axis)
    if not isinstance(axis, str) and -len(names) <= (number := integer(axis, "an axis")) < len(
        names
    ):
        return number % len(names)
    raise ArgumentError(f"the mesh has no axis {quote(axis)}; it has {names}", "unknown_axis")


def _per_axis(given: PerAxis[T] | None, names: tuple[str, ...], what: str) -> Sequence[T | None]:
    if given is None:
        return [None] * len(names)
    if isinstance(given, Mapping):
        numbered = {_axis_number(axis, names): value for axis, value in given.items()}
        return [numbered.get(number) for number in range(len(names))]
    values = items(given, what)
    if len(values) != len(names):
        raise ArgumentError(
            f"{what} has {len(values)} entries for {len(names)} axes", f"bad_{what}"
        )
    return values


def _axes(
    sizes: Sequence[int],
    names: tuple[str, ...],
    weights: PerAxis[float] | None,
    collectives: PerAxis[Collectives] | None,
) -> list[_Axis]:
    axes: list[_Axis] = []
    columns = _per_axis(weights, names, "weights"), _per_axis(collectives, names, "collectives")
    for name, size, weight, runs in zip(names, sizes, *columns, strict=True):
        if weights is not None and weight is None:
            raise ArgumentError(f"weights gives none for {quote(name)}", "bad_weights")
        if runs is not None:
            listed = (
                (runs,) if isinstance(runs, str) else items(runs, "collectives", any_order=True)
            )
            runs = tuple(str(collective).replace("-", "_") for collective in listed)
        axes.append((size, weight, runs))
    return axes


def _deal_slices(
    slices: Sequence[Topology], shape: tuple[int, ...], names: tuple[str, ...], across: Any
) -> tuple[int, ...]:
    """Share the slices among the axes that may cross them, as many as possible to the earliest."""
    if len(slices) == 1 and across is None:
        return (1,) * len(shape)
    if len({part.num_devices for part in slices}) > 1:
        raise ArgumentError("the slices differ in size, so no mesh fits them", "bad_slices")
    if across is None:
        across = range(min(len(shape), 1))
    listed = (across,) if isinstance(across, str | int) else items(across, "across")
    counts, left = [1] * len(shape), len(slices)
    for axis in dict.fromkeys(_axis_number(axis, names) for axis in listed):
        counts[axis] = math.gcd(left, shape[axis])
        left //= counts[axis]
    if left > 1:
        allowed = {names[n]: shape[n] for n in (_axis_number(axis, names) for axis in listed)}
        raise ArgumentError(
            f"{len(slices)} slices cannot be shared among the axes that may cross them, {allowed}; "
            "name others with `across`",
            "slices_do_not_divide",
        )
    return tuple(counts)


def _score(fields: tuple[float, float, list[tuple[Any, ...]]]) -> MeshScore:
    cost, lower_bound, axes = fields
    return MeshScore(cost, lower_bound, tuple(map(AxisScore._make, axes)))
