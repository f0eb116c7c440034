"""Planned meshes of JAX devices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import positions
from .._base.checks import instance, require
from .._core import Topology
from ..errors import ArgumentError
from ..placement import plan_mesh
from ..readers.devices import list_devices, read_live
from ..slices.multislice import MultiSlice

if TYPE_CHECKING:
    import jax


def import_jax(purpose: str) -> Any:
    return require("jax", "jax", purpose)


def create_device_mesh(
    mesh_shape: Sequence[int],
    devices: Sequence[Any] | None = None,
    *,
    contiguous_submeshes: bool = False,
    allow_split_physical_axes: bool = False,
) -> NDArray[Any]:
    """Stand in for `jax.experimental.mesh_utils.create_device_mesh`.

    Axes go from the least traffic to the most. `contiguous_submeshes` makes each host's devices a
    block of the mesh. Physical axes are always split where that helps, so
    `allow_split_physical_axes` has no effect. Devices without coordinates keep their order.
    """
    return arrange(mesh_shape, _listed(devices), host_blocks=contiguous_submeshes)


def create_hybrid_device_mesh(
    mesh_shape: Sequence[int],
    dcn_mesh_shape: Sequence[int],
    devices: Sequence[Any] | None = None,
    *,
    process_is_granule: bool = False,
    should_sort_granules_by_key: bool = True,
    allow_split_physical_axes: bool = False,
) -> NDArray[Any]:
    """Stand in for JAX's function of this name: a `dcn_mesh_shape` grid of planned slices.

    The result's shape is the elementwise product of the two shapes.
    """
    key = "process_index" if process_is_granule else "slice_index"
    granules: dict[int, list[Any]] = {}
    for device in _listed(devices):
        if not hasattr(device, key):
            raise ArgumentError(
                f"the devices have no {key}; process_is_granule=True groups them by process",
                "bad_slices",
            )
        granules.setdefault(getattr(device, key), []).append(device)
    outer = _core.resolve_mesh_shape(dcn_mesh_shape, len(granules))
    order = sorted(granules) if should_sort_granules_by_key else granules
    blocks = [arrange(mesh_shape, granules[number]) for number in order]
    if len({block.shape for block in blocks}) > 1 or blocks[0].ndim != len(outer):
        raise ArgumentError(
            "mesh_shape and dcn_mesh_shape need as many axes, and the slices as many devices",
            "bad_mesh",
        )
    inner = blocks[0].shape
    tiled = np.empty([a * b for a, b in zip(outer, inner, strict=True)], object)
    tiled.put(_core.block_positions(outer, inner), np.stack(blocks))
    return tiled


def make_mesh(
    mesh: Mapping[str, int],
    devices: Sequence[Any] | None = None,
    *,
    topology: Topology | MultiSlice | None = None,
    **options: Any,
) -> jax.sharding.Mesh:
    """Return a planned `jax.sharding.Mesh` with these axis names and sizes.

    `topology` says what the devices cannot, such as a twist. It also lets devices without
    coordinates, such as CPUs, stand for a slice's: in ascending id order or, with several
    processes, a process for each host. Other keywords go to `plan_mesh`.
    """
    names = tuple(instance(mesh, Mapping, "mesh"))  # type: ignore[type-abstract]
    placed = arrange(mesh, _listed(devices), topology, **options)
    result: jax.sharding.Mesh = import_jax("make_mesh").sharding.Mesh(placed, names)
    return result


def arrange(
    mesh: Mapping[str, int] | Sequence[int],
    devices: Sequence[Any],
    topology: Topology | MultiSlice | None = None,
    **options: Any,
) -> NDArray[Any]:
    """Return the devices in planned order, in the mesh's shape."""
    array = np.fromiter(devices, object, len(devices))
    if topology is not None:
        ids = bind_devices(topology, devices)
    elif hasattr(devices[0], "coords"):
        topology, ids = read_live(devices)
    else:
        sizes = mesh.values() if isinstance(mesh, Mapping) else mesh
        return array.reshape(_core.resolve_mesh_shape(sizes, len(devices)))
    plan = plan_mesh(topology, mesh, **options)
    return array[positions(ids, plan.ids.ravel())].reshape(plan.shape)


def bind_devices(topology: Topology | MultiSlice, devices: Sequence[Any]) -> NDArray[np.int32]:
    """Return the topology's id for each device, as `make_mesh` describes."""
    if len(devices) != topology.num_devices:
        raise ArgumentError(
            f"the topology has {topology.num_devices} devices, but JAX has {len(devices)}",
            "mesh_size_mismatch",
        )
    if not hasattr(devices[0], "coords"):
        places = np.array([(device.id, device.process_index) for device in devices])
        ids = topology.ids if np.ptp(places[:, 1]) else np.sort(topology.ids)
        return ids[np.argsort(np.lexsort(places.T))]
    live, ids = read_live(devices)
    pairs = [(part,) if isinstance(part, Topology) else part for part in (topology, live)]
    if len(pairs[0]) != len(pairs[1]):
        raise ArgumentError("the topology and the devices differ in slices", "bad_slices")
    bound = [ours.coords_to_ids(theirs.coords) for ours, theirs in zip(*pairs, strict=True)]
    return np.concatenate(bound)[positions(live.ids, ids)]


def _listed(devices: Iterable[Any] | None) -> Sequence[Any]:
    return list_devices(import_jax("finding devices").devices() if devices is None else devices)
