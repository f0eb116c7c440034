"""An allocator's grants as Ray placement groups (the `ray` extra). Call `ray.init` first."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ._base.checks import instance, quote, require, seconds
from ._core import Allocator, Grant
from .errors import FormatError, StateError, UnavailableError

__all__ = ["HOST_LABEL", "RayHost", "RayPool", "RaySlice", "read_hosts"]

HOST_LABEL = "meshwright/host"


@dataclass(frozen=True)
class RayHost:
    node_id: str
    address: str
    chips: float  # The node's TPU resource.


def _connected_ray() -> Any:
    ray = require("ray", "ray", "working with a Ray cluster")
    if not ray.is_initialized():
        raise StateError("call ray.init() first", "not_ready")
    return ray


def read_hosts(
    label: str = HOST_LABEL, where: Mapping[str, str] | None = None
) -> dict[int, RayHost]:
    """Return the live nodes by the host number in their `label`.

    `where` keeps only nodes with those labels, such as one `ray.io/tpu-slice-name`. Use
    `ray.io/tpu-worker-id` as the label only if you know that it follows physical position.
    """
    hosts: dict[int, RayHost] = {}
    for node in _connected_ray().nodes():
        labels = node.get("Labels") or {}
        if not (node["Alive"] and label in labels and (where or {}).items() <= labels.items()):
            continue
        if not labels[label].isdecimal():
            raise FormatError(f"{label} is {quote(labels[label])}, not a host number", "bad_field")
        if (number := int(labels[label])) in hosts:
            raise FormatError(
                f"two live nodes have {label}={number}; narrow them with `where`", "contradiction"
            )
        hosts[number] = RayHost(
            node["NodeID"], node["NodeManagerAddress"], node["Resources"].get("TPU", 0)
        )
    return dict(sorted(hosts.items()))


class RaySlice:
    """A grant, and the placement group whose bundle i is on `grant.hosts[i]`."""

    def __init__(self, allocator: Allocator, grant: Grant, placement_group: Any) -> None:
        self.grant, self.placement_group = grant, placement_group
        self._allocator, self._lock, self._is_held = allocator, threading.Lock(), True

    def release(self) -> None:
        """Free the group, and then the grant. Safe to repeat."""
        with self._lock:
            if self._is_held:
                if (ray := require("ray", "ray", "releasing a slice")).is_initialized():
                    ray.util.remove_placement_group(self.placement_group)
                self._is_held = False
                self._allocator.release(self.grant)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.release()


class RayPool:
    """Keeps an allocator in step with a Ray cluster. See `read_hosts` for `label` and `where`."""

    def __init__(
        self, allocator: Allocator, label: str = HOST_LABEL, where: Mapping[str, str] | None = None
    ) -> None:
        self.allocator = instance(allocator, Allocator, "allocator")
        self._label, self._where = label, where
        self._absent: set[int] = set()
        self._lock = threading.Lock()

    def sync(self) -> list[Grant]:
        """Mark hosts without a live node down, and those that return up. Return the grants hit.

        A host that someone else marked down is left down.
        """
        with self._lock:
            live = read_hosts(self._label, self._where)
            absent = set(self.allocator.topology.host_numbers.tolist()) - live.keys()
            self.allocator.mark_up(self._absent - absent)
            self._absent = (self._absent & absent) | (
                absent - set(self.allocator.down_hosts.tolist())
            )
            return self.allocator.mark_down(absent)

    def allocate(
        self,
        shape: Iterable[int],
        timeout: float = 60.0,
        resources: Mapping[str, float] | None = None,
    ) -> RaySlice | None:
        """Sync, allocate and place. Return None if the shape does not fit now."""
        self.sync()
        grant = self.allocator.allocate(shape)
        if grant is None:
            return None
        try:
            return self.place(grant, timeout, resources)
        except BaseException:
            self.allocator.release(grant)
            raise

    def place(
        self, grant: Grant, timeout: float = 60.0, resources: Mapping[str, float] | None = None
    ) -> RaySlice:
        """Pin a bundle to each of a grant's hosts, in rank order.

        Each bundle has `resources`, by default all of its node's TPUs. If Ray cannot place them in
        time, this removes the group and raises UnavailableError; the grant is then still yours.
        """
        ray, live, timeout = (
            _connected_ray(),
            read_hosts(self._label, self._where),
            seconds(timeout, "timeout"),
        )
        numbers = instance(grant, Grant, "grant").hosts.tolist()
        if missing := [number for number in numbers if number not in live]:
            raise UnavailableError(f"hosts {missing} have no live Ray node", "unavailable")
        hosts = [live[number] for number in numbers]
        group = ray.util.placement_group(
            [
                dict(resources or ({"TPU": host.chips} if host.chips else {"CPU": 1}))
                for host in hosts
            ],
            strategy="STRICT_SPREAD",
            bundle_label_selector=[{"ray.io/node-id": host.node_id} for host in hosts],
        )
        try:
            if not group.wait(timeout):
                raise UnavailableError(
                    f"Ray did not place hosts {numbers} within {timeout:g} s; they may be busy",
                    "unavailable",
                )
        except BaseException:
            ray.util.remove_placement_group(group)
            raise
        return RaySlice(self.allocator, grant, group)
