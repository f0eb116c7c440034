"""A plan, and the call that makes one."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import positions
from .._core import Mesh, Topology
from ..slices.multislice import MultiSlice, native
from . import stored
from .request import (
    Across,
    Collectives,
    PerAxis,
    Request,
    axis_number,
    make_request,
    named_sizes,
    names_as_text,
)
from .score import MeshScore, worst_score


@dataclass(frozen=True, repr=False)
class MeshPlan:
    """Which device plays which part of a logical mesh.

    `slice_shape` says how many slices each axis spans. With several slices, the cost is that of
    the mesh within the worst slice, since traffic between slices is not modelled.
    """

    # Stored pickles pass these by position, so a new field goes last and has a default.
    topology: Topology | MultiSlice
    axis_names: tuple[str, ...]
    shape: tuple[int, ...]
    slice_shape: tuple[int, ...]
    cost: float
    _packed_ids: bytes = field(repr=False)
    # For each axis, its size within a slice, its weight and its collectives.
    _axes: tuple[tuple[int, float | None, tuple[str, ...] | None], ...] = field(repr=False)

    @cached_property
    def mesh(self) -> Mesh:
        """The names, sizes and ids alone, which give the groups of any axes."""
        return Mesh(self.ids, names_as_text(self.axis_names))

    @cached_property
    def score(self) -> MeshScore:
        """The figures behind the cost, axis by axis, and its lower bound."""
        weights = [weight for _, weight, _ in self._axes]
        collectives = [runs for _, _, runs in self._axes]
        request = Request(self.mesh.axis_names, self.shape, weights, collectives)
        return worst_score(self.topology, self.mesh, request)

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
        loads = _core.link_loads(topology, ids, axis_number(axis, self.axis_names))
        return loads.reshape(*topology.bounds[::-1], 6).transpose(2, 1, 0, 3)

    def first_slice(self) -> tuple[Topology, NDArray[np.int32]]:
        """Return the first slice, and the part of `ids` that lies on it."""
        first = self.topology if isinstance(self.topology, Topology) else self.topology[0]
        corner: Any = (*(slice(size) for size, _, _ in self._axes), ...)
        return first, self.ids[corner]

    def to_json(self) -> str:
        """Write the versioned JSON form: the first slice, the figures, and every device."""
        return stored.to_json(
            self.first_slice()[0],
            self.axis_names,
            self.slice_shape,
            self.score,
            ids=self.ids,
            coords=self.coords,
            hosts=self.hosts,
        )

    def __repr__(self) -> str:
        axes = ", ".join(
            f"{name}={size}" for name, size in zip(self.axis_names, self.shape, strict=True)
        )
        return f"<MeshPlan ({axes}), cost={self.cost:.4g}, on {self.topology!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in self.__dataclass_fields__)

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
    across: Across = None,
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
    job = native(topology)
    names, sizes = named_sizes(mesh)
    request = make_request(names, sizes, weights, collectives, across, host_blocks)
    found = _core.plan_job(job, request)
    placed, slice_shape = found["mesh"], found["slice_shape"]
    shape = placed.shape
    within = [size // count for size, count in zip(shape, slice_shape, strict=True)]
    axes = tuple(zip(within, request.weights, request.collectives, strict=True))
    ids = placed.ids.astype("<i4", copy=False).tobytes()
    return MeshPlan(topology, names, shape, slice_shape, found["cost"], ids, axes)
