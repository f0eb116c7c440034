"""A plan, and the call that makes one."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import positions
from .._base.checks import integer, quote, wrong_type
from .._base.files import StrPath, decode, naming, parse_json, read_bytes
from .._core import Mesh, Topology
from ..errors import ArgumentError, CoordinateError, LimitError, MissingExtraError
from ..slices.multislice import MultiSlice, native, slices_of
from . import stored
from .request import (
    Across,
    Axes,
    Collectives,
    MeshLike,
    PerAxis,
    Request,
    axis_number,
    axis_numbers,
    make_request,
    named_sizes,
    names_as_text,
)
from .score import MeshScore, worst_score

if TYPE_CHECKING:
    from .traffic import Traffic

MAX_BATCH = 1 << 30


@dataclass(frozen=True, repr=False)
class MeshPlan:
    """Which device plays which part of a logical mesh.

    `slice_shape` says how many slices each axis spans. With several slices, the cost is that of
    the mesh within the worst slice, since it leaves out traffic between slices. `seconds` is what
    `time_traffic` predicts for the traffic that was planned for, and None without any.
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
    seconds: float | None = None

    @cached_property
    def mesh(self) -> Mesh:
        """The names, sizes and ids alone, which give the groups of any axes."""
        return Mesh(self.ids, names_as_text(self.axis_names))

    @cached_property
    def score(self) -> MeshScore:
        """The figures behind the cost, axis by axis, and its lower bound."""
        return worst_score(self.topology, self.mesh, self._request())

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

    def groups(self, axes: Axes) -> NDArray[np.int32]:
        """Return a row of ids for each set of devices that differ only along these axes.

        `axes` is a name or a number, or several, of which the first varies slowest.
        """
        return self.mesh.groups(axis_numbers(axes, self.axis_names) or ())

    def host_rows(self, host: int, axes: Axes, size: int | None = None) -> NDArray[np.int64]:
        """Return the rows that a host loads of a batch that is sharded over these axes, ascending.

        They are what `jax.make_array_from_process_local_data` expects of that process, in that
        order. The batch has `size` rows, by default one for each shard.
        """
        groups = self.groups(axes)
        held = self.topology.ids[self.topology.hosts == integer(host, "host")]
        if not held.size:
            raise CoordinateError(f"the plan has no host {quote(host)}", "unknown_host")
        shards = groups.shape[1]
        each, rest = divmod(shards if size is None else integer(size, "size", 0), shards)
        if rest or each > MAX_BATCH // shards:
            raise ArgumentError(
                f"size is {quote(size)}; it must be a multiple of the {shards} shards, up to "
                f"{MAX_BATCH}",
                "bad_number",
            )
        firsts = np.flatnonzero(np.isin(groups, held).any(axis=0)) * each
        return np.asarray(np.add.outer(firsts, np.arange(each)), np.int64).ravel()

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
        first = slices_of(self.topology)[0]
        corner: Any = (*(slice(size) for size, _, _ in self._axes), ...)
        return first, self.ids[corner]

    def to_json(self) -> str:
        """Write the versioned JSON form: the slices, the figures, and every device."""
        return stored.to_json(
            self.topology,
            self.axis_names,
            self.slice_shape,
            self._request(),
            self.mesh,
            self.score,
            self.cost,
            self.seconds,
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> MeshPlan:
        """Read what `to_json` or `meshwright plan --output` wrote, in any release."""
        from .loading import from_document  # It brings the catalogue, which most plans do without.

        if not isinstance(text, str | bytes):
            raise wrong_type("text", "text or bytes", text)
        return cls(*from_document(parse_json(decode(text))))

    def _repr_png_(self) -> bytes | None:
        """A notebook shows the plan's picture, or its repr where none can be drawn."""
        render = importlib.import_module("..render", __package__)  # It builds on this module.
        try:
            image: bytes = render.draw_plan(self)._repr_png_()
        except (LimitError, MissingExtraError):
            return None
        return image

    def __repr__(self) -> str:
        axes = ", ".join(
            f"{name}={size}" for name, size in zip(self.axis_names, self.shape, strict=True)
        )
        seconds = "" if self.seconds is None else f", seconds={self.seconds:.4g}"
        return f"<MeshPlan ({axes}), cost={self.cost:.4g}{seconds}, on {self.topology!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def _request(self) -> Request:
        weights = [weight for _, weight, _ in self._axes]
        collectives = [runs for _, _, runs in self._axes]
        return Request(self.mesh.axis_names, self.shape, weights, collectives)

    def _column(self, values: NDArray[np.int32]) -> NDArray[np.int32]:
        picked = np.asarray(values[positions(self.topology.ids, self.ids)])
        picked.flags.writeable = False
        return picked


def load_plan(path: StrPath) -> MeshPlan:
    """Read a saved plan. `meshwright.jax.make_mesh` binds it to live devices."""
    data = read_bytes(path)
    with naming(path):
        return MeshPlan.from_json(data)


def plan_mesh(
    topology: Topology | MultiSlice,
    mesh: MeshLike,
    *,
    weights: PerAxis[float] | None = None,
    collectives: PerAxis[Collectives] | None = None,
    host_blocks: bool = False,
    across: Across = None,
    traffic: Traffic | None = None,
) -> MeshPlan:
    """Search for the placement of a logical mesh with the least link traffic.

    Hosts that have equally many devices stay uniform, so that each can load its own part of any
    array. Without `weights` or `traffic`, a chip's cores go to the last axis that can take them.

    Args:
        topology: A complete slice, or several of equal size.
        mesh: Sizes, or names and sizes, that multiply to the number of devices. One may be -1.
        weights: How much traffic each axis larger than 1 carries. By default each weighs four
            times the one before.
        collectives: What each axis runs, of "permute", "all_reduce", "all_gather",
            "reduce_scatter" and "all_to_all". By default, and for an axis left out, the first
            three.
        host_blocks: Make each host's devices a contiguous block of the mesh.
        across: With several slices, the axes that may cross between them, or a mapping from axes
            to the slices that each spans. By default it is as the traffic was compiled, or else
            the first axis larger than 1. Slices are the outermost part of those axes.
        traffic: The program's collectives. The search is then for the least of their seconds, and
            `weights` and `collectives` only define `cost`.
    """
    job = native(topology)
    names, sizes = named_sizes(mesh)
    request = make_request(names, sizes, weights, collectives, across, host_blocks)
    if traffic is None:
        found, seconds = _core.plan_job(job, request, None, None), None
    else:
        from . import timing  # It brings the catalogue, which other plans do without.

        request = timing.fit_request(request, topology, names, traffic)
        family = timing.rated_generation(topology)
        found = _core.plan_job(job, request, timing.to_native(traffic), family)
        seconds = timing.time_traffic(topology, found["mesh"].ids, traffic).seconds
    placed, slice_shape = found["mesh"], found["slice_shape"]
    shape = placed.shape
    within = [size // count for size, count in zip(shape, slice_shape, strict=True)]
    axes = tuple(zip(within, request.weights, request.collectives, strict=True))
    ids = placed.ids.astype("<i4", copy=False).tobytes()
    return MeshPlan(topology, names, shape, slice_shape, found["cost"], ids, axes, seconds)
