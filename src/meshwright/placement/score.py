"""The figures of any placement."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.arrays import as_array, as_integers
from .._core import Mesh, Topology
from ..slices.multislice import MultiSlice, native
from .request import Across, Collectives, PerAxis, Request, make_request, names_as_text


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

    def __repr__(self) -> str:
        costs = ", ".join(f"{axis.cost:.4g}" for axis in self.axes)
        total = f"cost={self.cost:.4g}, lower_bound={self.lower_bound:.4g}"
        return f"<MeshScore {total}, by axis ({costs})>"


class NamedDevices(Protocol):
    """What is read from a `jax.sharding.Mesh`."""

    @property
    def devices(self) -> Any: ...
    @property
    def axis_names(self) -> tuple[Any, ...]: ...


class HasMesh(Protocol):
    """A plan."""

    @property
    def mesh(self) -> Mesh: ...


Placed: TypeAlias = "ArrayLike | Mesh | NamedDevices | HasMesh"


def score_mesh(
    topology: Topology | MultiSlice,
    placement: Placed,
    *,
    weights: PerAxis[float] | None = None,
    collectives: PerAxis[Collectives] | None = None,
    across: Across = None,
) -> MeshScore:
    """Score a placement that fills one slice or several. Several score as the worst of them.

    Args:
        topology: As for `plan_mesh`.
        placement: Ids or JAX devices in the mesh's shape; or a `Mesh`, ours or JAX's, whose axis
            names the other arguments may then use. Each slice must hold a block of it.
        weights: As for `plan_mesh`.
        collectives: As for `plan_mesh`.
        across: If given, it is an error for any other axis to cross between slices.
    """
    mesh = read_mesh(placement)
    names = tuple(getattr(placement, "axis_names", mesh.axis_names))
    return worst_score(
        topology, mesh, make_request(names, mesh.shape, weights, collectives, across)
    )


def worst_score(topology: Topology | MultiSlice, mesh: Mesh, request: Request) -> MeshScore:
    return max(
        MeshScore(
            cost=found["cost"],
            lower_bound=found["lower_bound"],
            axes=tuple(AxisScore(**figures) for figures in found["axes"]),
        )
        for found in _core.score_job(native(topology), mesh, request)
    )


def read_mesh(placement: Any) -> Mesh:
    if isinstance(mesh := getattr(placement, "mesh", placement), Mesh):
        return mesh
    names = None
    if isinstance(placement, list | tuple):
        array = as_array(placement, "placement")
        placement = array if array.dtype == object else placement
    if hasattr(placement, "axis_names") and hasattr(placement, "devices"):
        placement, names = placement.devices, names_as_text(tuple(placement.axis_names))
    if isinstance(placement, np.ndarray) and placement.dtype == object:
        listed = [getattr(device, "id", device) for device in placement.flat]
        placement = as_integers(listed, "placement").reshape(placement.shape)
    return Mesh(as_integers(placement, "placement"), names)
