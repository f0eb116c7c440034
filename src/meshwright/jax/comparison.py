"""What JAX's own `create_device_mesh` would do with a slice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import positions
from .._base.checks import require
from .._core import Topology
from ..catalogue.registry import find_generation
from ..errors import MissingExtraError
from ..placement import MeshPlan
from ..slices.multislice import slices_of


@dataclass(frozen=True)
class StandInDevice:
    """The attributes that JAX's placement reads. With these it needs no TPU runtime."""

    id: int
    process_index: int
    coords: tuple[int, ...]
    core_on_chip: int
    device_kind: str
    platform: str = "tpu"


def stand_in_devices(topology: Topology) -> list[StandInDevice]:
    family = find_generation(topology.generation or "")
    kind = family.device_kind if family else ""
    rows = zip(
        topology.ids.tolist(), topology.hosts.tolist(), topology.coords.tolist(), strict=True
    )
    return [StandInDevice(i, host, tuple(at[:3]), at[3], kind) for i, host, at in rows]


def jax_placements(topology: Topology, shape: Sequence[int]) -> dict[str, NDArray[Any] | str]:
    """Return JAX's placement, or the name of what it raised, by default and with split axes."""
    devices = stand_in_devices(topology)
    return {
        name: _ask(shape, devices, allow_split_physical_axes=split)
        for name, split in (("default", False), ("split", True))
    }


def jax_placement(
    shape: Sequence[int], devices: Sequence[Any], contiguous: bool = False
) -> NDArray[Any] | None:
    """Return JAX's placement, with axes split if need be, or None if there is none or no JAX."""
    options = {"allow_split_physical_axes": True, "contiguous_submeshes": contiguous}
    try:
        placed = _ask(shape, devices, **options)
    except MissingExtraError:
        return None
    if isinstance(placed, str):
        return jax_placement(shape, devices) if contiguous else None
    return placed


def as_jax_would_place(
    plan: MeshPlan,
    live: tuple[NDArray[Any], NDArray[np.int32]] | None = None,
    contiguous: bool = False,
) -> list[NDArray[np.int32]] | None:
    """Return each slice's block of the plan's ids in JAX's order, or None if JAX has none.

    `live` is devices in the caller's order, and the plan's id for each. Else stand-ins serve.
    """
    slices, shape = slices_of(plan.topology), plan.first_slice()[1].shape
    if live is None:
        if any(part.generation is None for part in slices):
            return None
        stand_ins = np.array([device for part in slices for device in stand_in_devices(part)])
        order = np.argsort(plan.topology.ids)
        live = stand_ins[order], plan.topology.ids[order]
    devices, ids = live
    blocks = []
    for rows in np.sort(positions(ids, plan.topology.ids).reshape(len(slices), -1)):
        if (placed := jax_placement(shape, devices[rows].tolist(), contiguous)) is None:
            return None
        blocks.append(ids[rows][positions(_ids_of(devices[rows]), _ids_of(placed))])
    return blocks


def tile(outer: Sequence[int], blocks: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Return the mesh that is a row-major grid of these equal blocks, one for each slice."""
    inner = blocks[0].shape
    tiled = np.empty([a * b for a, b in zip(outer, inner, strict=True)], blocks[0].dtype)
    tiled.put(_core.block_positions(outer, inner), np.stack(blocks))
    return tiled


def _ids_of(devices: NDArray[Any]) -> NDArray[np.int32]:
    return np.array([device.id for device in devices.flat], np.int32).reshape(devices.shape)


def _ask(shape: Sequence[int], devices: Sequence[Any], **options: bool) -> NDArray[Any] | str:
    mesh_utils = require("jax.experimental.mesh_utils", "jax", "comparing with JAX")
    try:
        return np.asarray(mesh_utils.create_device_mesh(tuple(shape), list(devices), **options))
    except Exception as error:  # It refuses with several types, assertions among them.
        return type(error).__name__
