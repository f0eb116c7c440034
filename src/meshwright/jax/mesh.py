"""Planned meshes of JAX devices."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, KeysView, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, cast, overload

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import positions
from .._base.checks import items, wrong_type
from .._core import Topology
from ..errors import ArgumentError, ArgumentTypeError
from ..placement import MeshPlan
from ..slices.multislice import MultiSlice
from .binding import bind_plan, given_or_all, import_jax
from .choice import Known, arrange, whole_sizes
from .comparison import tile

if TYPE_CHECKING:
    import jax

    from ..placement.traffic import Traffic


def create_device_mesh(
    mesh_shape: Sequence[int],
    devices: Sequence[Any] | None = None,
    *,
    contiguous_submeshes: bool = False,
    allow_split_physical_axes: bool = False,
) -> NDArray[Any]:
    """Stand in for `jax.experimental.mesh_utils.create_device_mesh`.

    It returns JAX's own mesh, unless another is predicted to be quicker with no axis's all-reduce,
    all-gather, reduce-scatter or all-to-all slower. Devices show no twist, so on a twisted slice
    use `make_mesh` with `topology`.

    Axes go from the least traffic to the most. `contiguous_submeshes` makes each host's devices a
    block of the mesh. Physical axes are always split where that helps, so
    `allow_split_physical_axes` has no effect.
    """
    options = {"host_blocks": bool(contiguous_submeshes)}
    return arrange(mesh_shape, given_or_all(devices), options=options)


def create_hybrid_device_mesh(
    mesh_shape: Sequence[int],
    dcn_mesh_shape: Sequence[int],
    devices: Sequence[Any] | None = None,
    *,
    process_is_granule: bool = False,
    should_sort_granules_by_key: bool = True,
    allow_split_physical_axes: bool = False,
) -> NDArray[Any]:
    """Stand in for JAX's function of this name: a `dcn_mesh_shape` grid of placed slices.

    The result's shape is the elementwise product of the two shapes. The shorter of them gains
    leading axes of size 1.
    """
    key = "process_index" if process_is_granule else "slice_index"
    granules: dict[int, list[Any]] = {}
    for device in given_or_all(devices):
        if not hasattr(device, key):
            raise ArgumentError(
                f"the devices have no {key}; process_is_granule=True groups them by process",
                "bad_slices",
            )
        granules.setdefault(getattr(device, key), []).append(device)
    outer = _core.resolve_mesh_shape(dcn_mesh_shape, len(granules))
    order = sorted(granules) if should_sort_granules_by_key else granules
    inner, known = items(mesh_shape, "mesh_shape"), Known()
    blocks = [arrange(inner, granules[number], known=known) for number in order]
    if len({block.shape for block in blocks}) > 1:
        raise ArgumentError("the slices need equally many devices", "bad_mesh")
    rank = max(len(outer), blocks[0].ndim)
    padded = [np.array(block, ndmin=rank) for block in blocks]
    return tile((1,) * (rank - len(outer)) + outer, padded)


class MakeMesh(Protocol):
    """The two ways to call `make_mesh`."""

    @overload
    def __call__(
        self,
        mesh: Mapping[str, int] | MeshPlan,
        devices: Sequence[Any] | None = None,
        *,
        topology: Topology | MultiSlice | None = None,
        axis_types: Any = None,
        traffic: Traffic | None = None,
        **options: Any,
    ) -> jax.sharding.Mesh: ...
    @overload
    def __call__(
        self,
        axis_shapes: Sequence[int],
        axis_names: Sequence[str],
        axis_types: Any = None,
        *,
        devices: Sequence[Any] | None = None,
        topology: Topology | MultiSlice | None = None,
        traffic: Traffic | None = None,
        **options: Any,
    ) -> jax.sharding.Mesh: ...


def _also_called_as_jaxs(ours: Callable[..., jax.sharding.Mesh]) -> MakeMesh:
    """JAX's second argument is the names where ours is the devices, so no one signature serves."""

    def as_jaxs(
        axis_shapes: Any = None,
        axis_names: Any = None,
        axis_types: Any = None,
        *,
        devices: Sequence[Any] | None = None,
        **options: Any,
    ) -> jax.sharding.Mesh:
        given = options.pop("axis_sizes", axis_shapes)  # As later releases of JAX call it.
        if given is None or axis_names is None:
            raise ArgumentTypeError(
                "make_mesh takes a mapping of names to sizes, a plan, or sizes and then names",
                "bad_type",
            )
        sizes = whole_sizes(items(given, "axis_shapes"))
        names = (
            (axis_names,)
            if isinstance(axis_names, str)
            else items(axis_names, "axis_names", any_order=isinstance(axis_names, KeysView))
        )
        if not len(sizes) == len(names) == len(set(names)):
            raise ArgumentError(f"{len(sizes)} axes need as many distinct names", "bad_mesh")
        listed = given_or_all(devices)
        if min(sizes, default=1) > 0:
            listed = listed[: math.prod(sizes)]
        if axis_types is None:
            axis_types = (import_jax("make_mesh").sharding.AxisType.Explicit,) * len(sizes)
        return ours(dict(zip(names, sizes, strict=True)), listed, axis_types=axis_types, **options)

    @functools.wraps(ours)
    def either(*args: Any, **keywords: Any) -> jax.sharding.Mesh:
        is_ours = isinstance(args[0], Mapping | MeshPlan) if args else "mesh" in keywords
        return (ours if is_ours else as_jaxs)(*args, **keywords)

    return cast(MakeMesh, either)


@_also_called_as_jaxs
def make_mesh(
    mesh: Mapping[str, int] | MeshPlan,
    devices: Sequence[Any] | None = None,
    *,
    topology: Topology | MultiSlice | None = None,
    axis_types: Any = None,
    traffic: Traffic | None = None,
    **options: Any,
) -> jax.sharding.Mesh:
    """Return a `jax.sharding.Mesh` with these axis names and sizes, or that follows a plan.

    It can also be called as `jax.make_mesh` is, with sizes and then names. Axes are then Explicit
    by default, and spare devices are left out; otherwise axes are Auto.

    Args:
        mesh: Names and sizes, of which one may be -1; or a plan, which `bind_plan` binds.
        devices: By default all of them.
        topology: What the devices cannot say, such as a twist. It also lets devices without
            coordinates, such as CPUs, stand for a slice's: in ascending id order or, with several
            processes, a process for each host.
        axis_types: As for JAX's Mesh.
        traffic: The program's collectives, to plan for.
        options: The other keywords of `plan_mesh`. With none of `traffic`, `weights` and
            `collectives`, the devices are placed as by `create_device_mesh`. Hosts that are blocks
            in JAX's mesh stay blocks, unless `host_blocks=False` is given.
    """
    listed = given_or_all(devices)
    if isinstance(mesh, MeshPlan):
        if options or topology is not None or traffic is not None:
            raise ArgumentTypeError("a plan goes with only devices and axis_types", "bad_type")
        names, ids = mesh.axis_names, np.array([device.id for device in listed])
        rows = positions(ids, bind_plan(mesh, listed).ids.ravel())
        placed = np.fromiter(listed, object, len(listed))[rows].reshape(mesh.shape)
    elif isinstance(mesh, Mapping):
        names, placed = tuple(mesh), arrange(mesh, listed, topology, options | {"traffic": traffic})
    else:
        raise wrong_type("mesh", "a Mapping or a MeshPlan", mesh)
    try:
        result: jax.sharding.Mesh = import_jax("make_mesh").sharding.Mesh(placed, names, axis_types)
    except TypeError as error:
        raise ArgumentTypeError(f"JAX refuses the mesh: {error}", "bad_type") from None
    except ValueError as error:
        raise ArgumentError(f"JAX refuses the mesh: {error}", "bad_mesh") from None
    return result
