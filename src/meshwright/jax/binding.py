"""Matching JAX's devices with those of a topology or a plan."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import positions
from .._base.checks import instance, require
from .._core import Mesh, Topology
from ..errors import ArgumentError, CoordinateError
from ..placement import MeshPlan
from ..readers.devices import list_devices, read_live
from ..slices.multislice import MultiSlice, native, slices_of
from ..slices.stored import settings_of


def import_jax(purpose: str) -> Any:
    return require("jax", "jax", purpose)


def given_or_all(devices: Iterable[Any] | None) -> Sequence[Any]:
    return list_devices(import_jax("finding devices").devices() if devices is None else devices)


def is_tpu(device: Any) -> bool:
    """GPUs have coords too."""
    return hasattr(device, "coords") and getattr(device, "platform", "tpu") == "tpu"


def bind_devices(
    topology: Topology | MultiSlice, devices: Sequence[Any], *, same_hardware: bool = False
) -> NDArray[np.int32]:
    """Return the topology's id for each device, as `make_mesh` describes.

    With `same_hardware`, TPUs must also be of its generation, and have the links that it uses.
    """
    native(topology)
    if len(devices) != topology.num_devices:
        raise ArgumentError(
            f"the topology has {topology.num_devices} devices, but JAX has {len(devices)}",
            "mesh_size_mismatch",
        )
    if not is_tpu(devices[0]):
        places = np.array([(device.id, device.process_index) for device in devices])
        ids = topology.ids if np.ptp(places[:, 1]) else np.sort(topology.ids)
        return ids[np.argsort(np.lexsort(places.T))]
    live, ids = read_live(devices)
    ours, theirs = slices_of(topology), slices_of(live)
    if len(ours) != len(theirs):
        raise ArgumentError("the topology and the devices differ in slices", "bad_slices")
    bound = []
    for wanted, found in zip(ours, theirs, strict=True):
        if (wanted.bounds, wanted.devices_per_chip) != (found.bounds, found.devices_per_chip) and (
            wanted.is_complete
        ):
            raise _other_slice(wanted, found)
        shift = np.subtract(wanted.origin, found.origin) * wanted.is_complete
        bound.append(wanted.coords_to_ids(found.coords + np.append(shift, 0)))
    if same_hardware:
        _check_hardware(topology, live)
    return np.concatenate(bound)[positions(live.ids, ids)]


def bind_plan(plan: MeshPlan, devices: Sequence[Any] | None = None) -> MeshPlan:
    """Return the plan with the ids and process numbers of live devices, by default all of them.

    Each position keeps its coordinates, since a real slice may number its devices and hosts
    otherwise than the one that was planned for. CPU devices stand in as for `make_mesh`.
    """
    listed = given_or_all(devices)
    planned = bind_devices(instance(plan, MeshPlan, "plan").topology, listed, same_hardware=True)
    live = np.array([(device.id, device.process_index) for device in listed], np.int32)
    parts = []
    for part in slices_of(plan.topology):
        ids, hosts = live[positions(planned, part.ids)].T
        order = np.argsort(ids)
        parts.append(
            Topology.from_arrays(ids[order], part.coords[order], hosts[order], **settings_of(part))
        )
    placed = live[positions(planned, plan.ids)]
    if has_uniform_hosts(plan.hosts) and not has_uniform_hosts(placed[..., 1]):
        raise ArgumentError(
            "these devices' hosts hold other chips than the plan's, and could not each load their "
            "own part of an array; plan again, on topology_from_devices(devices)",
            "bad_host_bounds",
        )
    return dataclasses.replace(
        plan,
        topology=(
            MultiSlice(parts, plan.topology.slice_ids)
            if isinstance(plan.topology, MultiSlice)
            else parts[0]
        ),
        _packed_ids=placed[..., 0].astype("<i4").tobytes(),
    )


def has_uniform_hosts(hosts: NDArray[np.int32]) -> bool:
    return _core.judge_hosts(Mesh(hosts))["uniform"]


def _check_hardware(planned: Topology | MultiSlice, live: Topology | MultiSlice) -> None:
    """Devices show no twist, and a plan may have been told of links that the catalogue lacks."""
    for wanted, found in zip(slices_of(planned), slices_of(live), strict=True):
        usual = Topology(found.bounds, cube_size=found.cube_size, wrap_extent=found.wrap_extent)
        wraps = zip(wanted.wrap, usual.wrap, found.wrap, strict=True)
        generations = {wanted.generation, found.generation} - {None}
        if len(generations) > 1 or any(used and sold and not has for used, sold, has in wraps):
            raise _other_slice(wanted, found)


def _other_slice(wanted: Topology, found: Topology) -> CoordinateError:
    return CoordinateError(f"this is for {wanted!r}, but the devices are {found!r}", "bad_slices")
