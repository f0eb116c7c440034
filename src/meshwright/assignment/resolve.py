"""From a cluster's device names to the TPUs and hosts that run a replicated computation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from numpy.typing import ArrayLike

from .. import _core
from .._core import DeviceAssignment, DeviceName, Topology


@dataclass(frozen=True)
class ResolvedDevices:
    """Where a computation is compiled and run. `assignment` is None for a full mesh."""

    compilation_device: str
    _devices: tuple[str, ...] = field(repr=False)
    _hosts: tuple[str, ...] = field(repr=False)
    assignment: DeviceAssignment | None

    @cached_property
    def devices(self) -> list[list[str]]:
        """The TPU of each [replica][logical core]."""
        return self._by_replica(self._devices)

    @cached_property
    def hosts(self) -> list[list[str]]:
        """The CPU beside each of those TPUs."""
        return self._by_replica(self._hosts)

    def _by_replica(self, names: tuple[str, ...]) -> list[list[str]]:
        cores = self.assignment.num_cores_per_replica if self.assignment else 1
        return _core.split_rows(names, cores)


def resolve_devices(
    names: Iterable[str | DeviceName],
    num_replicas: int,
    num_cores_per_replica: int,
    topology: bytes | Topology = b"",
    device_assignment: ArrayLike = (),
) -> ResolvedDevices:
    """Do what TensorFlow's GetTPUCompilationAndExecutionDevices does, in linear time.

    Args:
        names: Every device of the cluster, each with a full name, in any order.
        num_replicas: Without a topology, 1 or the number of TPUs.
        num_cores_per_replica: Without a topology, 1.
        topology: A serialized TopologyProto. With none, each TPU is one replica.
        device_assignment: Coordinates by replica and logical core, flat or nested.
    """
    return ResolvedDevices(
        *_core.resolve(names, num_replicas, num_cores_per_replica, topology, device_assignment)
    )
