"""Reads the output of `kubectl get nodes -o json`."""

from __future__ import annotations

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._base.checks import quote
from .._base.files import StrPath, decode, parse_json, read_bytes
from ..catalogue.hardware import Shape, parse_shape
from ..catalogue.registry import find_generation
from ..errors import FormatError
from .inventory import Inventory
from .units import CHIPS_PER_NODE, Unit

_PREFIX = "cloud.google.com/"
_PARTITION = re.compile(r"gke-tpu-(?:partition|slice)-([0-9]+(?:x[0-9]+){1,2})-id")


@dataclass(frozen=True)
class _Node:
    name: str
    labels: dict[str, str]  # Without the prefix.
    chips: int
    usable: bool


def load_inventory(path: StrPath) -> Inventory:
    """Read a file of `kubectl get nodes -o json`. Nodes without TPUs are ignored."""
    return parse_inventory(read_bytes(path))


def parse_inventory(data: str | bytes | Mapping[str, Any]) -> Inventory:
    """Do `load_inventory` on text, or on JSON that is parsed already."""
    document = parse_json(decode(data)) if isinstance(data, str | bytes) else data
    try:
        entries = [document] if document.get("kind") == "Node" else document["items"]
        nodes = [node for node in map(_read_node, entries) if node]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise FormatError(
            f"this is not the output of `kubectl get nodes -o json`: {error!r:.100}", "bad_field"
        ) from None
    nodes.sort(key=lambda node: node.name)
    for node, following in itertools.pairwise(nodes):
        if node.name == following.name:
            raise FormatError(f"the node {quote(node.name)} is listed twice", "contradiction")
    units = [*_partitions(nodes), *_static_slices(nodes)]
    down = [node.name for node in nodes if not node.usable]
    return Inventory(units, down, {node.name: node.chips for node in nodes})


def _read_node(entry: Mapping[str, Any]) -> _Node | None:
    given = entry["metadata"].get("labels") or {}
    labels = {key.lower().removeprefix(_PREFIX): str(value).strip() for key, value in given.items()}
    if "gke-tpu-accelerator" not in labels:
        return None
    status = entry.get("status") or {}
    counts = (
        labels.get("gke-accelerator-count"),
        (status.get("allocatable") or {}).get("google.com/tpu"),
    )
    conditions = {
        c["type"].lower(): str(c["status"]).lower() for c in status.get("conditions") or ()
    }
    cordoned = str((entry.get("spec") or {}).get("unschedulable")).lower() == "true"
    chips = max((int(count) for count in counts if count), default=0) or CHIPS_PER_NODE
    lacks_chips = counts[1] is not None and int(counts[1]) < chips
    usable = conditions.get("ready") == "true" and not cordoned and not lacks_chips
    return _Node(entry["metadata"]["name"].strip(), labels, chips, usable)


def _shared_label(members: list[_Node], label: str) -> str | None:
    first = members[0]
    for node in members:
        if node.labels.get(label) != first.labels.get(label):
            raise FormatError(
                f"{label} is {quote(first.labels.get(label))} on {first.name} but "
                f"{quote(node.labels.get(label))} on {node.name}, in the same slice",
                "contradiction",
            )
    return first.labels.get(label)


def _unit(members: list[_Node], shape: Shape, healthy: bool = True, **names: Any) -> Unit:
    accelerator = _shared_label(members, "gke-tpu-accelerator") or ""
    family = find_generation(accelerator)
    complete = sum(node.chips for node in members) == math.prod(shape)
    nodes = tuple(node.name for node in members)
    return Unit(family.name if family else accelerator, shape, nodes, healthy and complete, **names)


def _partitions(nodes: list[_Node]) -> Iterator[Unit]:
    groups = defaultdict(list)
    for node in nodes:
        for label, value in node.labels.items():
            if value and (match := _PARTITION.fullmatch(label)):
                groups[label, match[1], value].append(node)
    for (label, text, partition_id), members in groups.items():
        shape = parse_shape(text, label)
        family = find_generation(members[0].labels["gke-tpu-accelerator"])
        is_cube = family is not None and shape == (family.cube_size,) * 3
        # Sub-slice labels carry no state. Only a whole cube can route round a degraded link.
        absent = "HEALTHY" if "-slice-" in label else "UNSET"
        states = {n.labels.get(label.removesuffix("id") + "state", absent).upper() for n in members}
        healthy = states <= ({"HEALTHY", "DEGRADED"} if is_cube else {"HEALTHY"})
        domain = None
        if is_cube:
            domain = (
                _shared_label(members, "reservation-name")
                or _shared_label(members, "gce-topology-block")
                or ""
            )
        yield _unit(members, shape, healthy, partition_id=partition_id, domain=domain)


def _static_slices(nodes: list[_Node]) -> Iterator[Unit]:
    pools = defaultdict(list)
    for node in nodes:
        is_dynamic = (
            node.labels.get("gke-accelerator-topology-mode", "").upper() == "PROVISION_ONLY"
        )
        if not is_dynamic and "gke-tpu-topology" in node.labels:
            pools[node.labels.get("gke-nodepool", node.name)].append(node)
    for pool, members in pools.items():
        shape = parse_shape(
            _shared_label(members, "gke-tpu-topology") or "", f"the topology of {pool}"
        )
        # In a pool of one-host slices, each node is a slice.
        single = all(node.chips == math.prod(shape) for node in members)
        for group in [[node] for node in members] if single else [members]:
            yield _unit(group, shape, node_pool=pool)
