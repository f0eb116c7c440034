"""The seconds that a program's collectives keep the network busy, on a placement."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.checks import instance
from .._core import Mesh, Topology
from ..catalogue.hardware import Generation
from ..catalogue.registry import find_generation
from ..errors import ArgumentError
from ..slices.multislice import MultiSlice, native, slices_of
from .request import Request, default_names
from .score import Placed, read_mesh
from .traffic import Traffic, table_key

MAX_TIMED_DEVICES = 1 << 16  # In one slice, as in the core.


@dataclass(frozen=True, repr=False)
class TrafficTime:
    """Predicted seconds of a busy network, much of which a real step hides behind computation.

    `by_collective` follows `traffic.collectives`, with all the runs of each. Permutes that are in
    flight together share their time by their bytes.
    """

    traffic: Traffic
    by_collective: tuple[float, ...]

    @property
    def seconds(self) -> float:
        return math.fsum(self.by_collective)

    @property
    def by_axis(self) -> dict[str, float]:
        """The seconds of each axis. A collective over several gives each an equal part."""
        sizes = dict(zip(self.traffic.axis_names, self.traffic.shape, strict=True))
        totals = dict.fromkeys(sizes, 0.0)
        for one, seconds in zip(self.traffic.collectives, self.by_collective, strict=True):
            axes = [axis for axis in one.axes if sizes[axis] > 1] or one.axes
            for axis in axes:
                totals[axis] += seconds / len(axes)
        return totals

    def __repr__(self) -> str:
        axes = ", ".join(f"{name}={part:.3g}" for name, part in self.by_axis.items() if part)
        return f"<TrafficTime {self.seconds:.4g} s, by axis ({axes})>"


class NativeCollective(NamedTuple):
    kind: str
    bytes: int
    times: int
    table: int
    wave: int | None


class NativeTraffic(NamedTuple):
    """The core's Traffic, in which collectives share tables of groups."""

    tables: list[NDArray[np.int32]]
    collectives: list[NativeCollective]


def time_traffic(
    topology: Topology | MultiSlice, placement: Placed, traffic: Traffic
) -> TrafficTime:
    """Predict how long the network is busy with a program's collectives. This is not step time.

    Args:
        topology: A slice whose generation has rates in the catalogue, or several alike.
        placement: Ids or JAX devices in the mesh's shape, a `Mesh` of ours or JAX's, or a plan.
            It need not use every device.
        traffic: From `read_traffic`, or written by hand.
    """
    job = native(topology)
    mesh = read_mesh(placement)
    instance(traffic, Traffic, "traffic")
    if mesh.shape != (math.prod(traffic.shape),):  # A flat list goes by position.
        check_same_mesh(traffic, tuple(getattr(placement, "axis_names", ())), mesh.shape)
    _check_slices(topology, mesh, traffic)
    seconds = _core.time_traffic(job, mesh, to_native(traffic), rated_generation(topology))
    return TrafficTime(traffic, tuple(seconds.tolist()))


def to_native(traffic: Traffic) -> NativeTraffic:
    numbers: dict[Any, int] = {}
    result = NativeTraffic([], [])
    for one in traffic.collectives:
        table = numbers.setdefault(table_key(one.groups), len(numbers))
        if table == len(result.tables):
            result.tables.append(one.groups)
        kind = one.kind.removeprefix("ragged-")
        result.collectives.append(NativeCollective(kind, one.bytes, one.times, table, one.wave))
    return result


def find_rates(topology: Topology) -> Generation | None:
    """Return the slice's generation, if the catalogue has its rates."""
    family = find_generation(topology.generation or "")
    return family if family and family.link_rate and family.network_rate else None


def rated_generation(topology: Topology | MultiSlice) -> Generation:
    first = slices_of(topology)[0]
    if family := find_rates(first):
        return family
    if first.generation is None:
        raise ArgumentError(
            "seconds depend on the generation, and this topology names none; read it with "
            "generation= or --generation",
            "unknown_generation",
        )
    raise ArgumentError(
        f"the catalogue has no link_rate and network_rate for {first.generation}; "
        "register_generation or --catalogue gives them",
        "no_rates",
    )


def check_same_mesh(traffic: Traffic, names: tuple[str, ...], shape: tuple[int, ...]) -> None:
    """Axes of size 1 change no position, and names count only if both sides have some."""
    unnamed = names == default_names(len(names)) or traffic.axis_names == default_names(
        len(traffic.shape)
    )
    ours = list(zip(names or default_names(len(shape)), shape, strict=True))
    theirs = list(zip(traffic.axis_names, traffic.shape, strict=True))
    kept = [[(unnamed or name, n) for name, n in axes if n > 1] for axes in (ours, theirs)]
    if kept[0] != kept[1]:
        texts = [", ".join(f"{name}={n}" for name, n in axes) for axes in (ours, theirs)]
        raise ArgumentError(
            f"the mesh is ({texts[0]}), but the traffic is for ({texts[1]})", "mesh_size_mismatch"
        )


def _check_num_slices(traffic: Traffic, count: int) -> None:
    if traffic.num_slices not in (1, count):
        each = math.prod(traffic.shape) // traffic.num_slices
        raise ArgumentError(
            f"the traffic is for {traffic.num_slices} slices of {each} devices, not for {count}; "
            "check the mesh that it was read with, or give the topology that many slices",
            "bad_slices",
        )


def _check_slices(topology: Topology | MultiSlice, mesh: Mesh, traffic: Traffic) -> None:
    count = len(slices_of(topology))
    if count < traffic.num_slices or mesh.ids.size == topology.num_devices:
        _check_num_slices(traffic, count)


def fit_request(
    request: Request, topology: Topology | MultiSlice, names: tuple[str, ...], traffic: Traffic
) -> Request:
    """Check a request against the traffic's mesh, and have slices lie as they were compiled."""
    instance(traffic, Traffic, "traffic")
    shape = _core.resolve_mesh_shape(request.sizes, topology.num_devices)
    check_same_mesh(traffic, names, shape)
    _check_num_slices(traffic, len(slices_of(topology)))
    if traffic.num_slices == 1:
        return request
    counts = iter(n for n, size in zip(traffic.slice_shape, traffic.shape, strict=True) if size > 1)
    spans = tuple(next(counts) if size > 1 else 1 for size in shape)
    if request.across is not None and (
        any(n > 1 and axis not in request.across for axis, n in enumerate(spans))
        or request.slice_shape not in ((), spans)
    ):
        crossing = {name: n for name, n in zip(names, spans, strict=True) if n > 1}
        raise ArgumentError(
            f"the traffic was read with slices across {crossing}; give read_traffic the same "
            "`across`",
            "bad_slices",
        )
    return request._replace(slice_shape=spans)
