"""What JAX's own `create_device_mesh` would do with a slice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.checks import require
from .._core import Topology
from ..catalogue.registry import find_generation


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
    mesh_utils = require("jax.experimental.mesh_utils", "jax", "comparing with JAX")
    devices = stand_in_devices(topology)
    results: dict[str, NDArray[Any] | str] = {}
    for name, split in (("default", False), ("split", True)):
        try:
            placed = mesh_utils.create_device_mesh(shape, devices, allow_split_physical_axes=split)
            results[name] = np.asarray(placed)
        except Exception as error:  # It refuses with several types, assertions among them.
            results[name] = type(error).__name__
    return results
