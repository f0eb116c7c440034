"""The TPU_* variables that start a job on a slice, which env.py reads back."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import numpy as np

from .. import _core
from .._base.checks import instance, items
from .._core import Topology
from ..catalogue.hardware import shape_text
from ..catalogue.registry import find_generation
from ..errors import ArgumentError


def launch_env(
    topology: Topology,
    subslice: Topology | None = None,
    hostnames: Mapping[int, str] | Iterable[str] | None = None,
) -> dict[int, dict[str, str]]:
    """Return the TPU_* variables for each host of a job, by host number in rank order.

    Args:
        topology: The whole slice.
        subslice: The part that the job runs on; by default all of it.
        hostnames: Names by host number, for TPU_WORKER_HOSTNAMES.
    """
    job = instance(topology if subslice is None else subslice, Topology, "subslice")
    part = _core.subslice_of(topology, job.ids)
    if (block := part.chips_per_host_bounds) is None:
        raise ArgumentError("the hosts must be equal blocks of chips", "bad_host_bounds")
    grid = [side // length for side, length in zip(part.bounds, block, strict=True)]
    hosts = part.hosts_in_order().tolist()
    shared = {
        **_names(part),
        "TPU_HOST_BOUNDS": _listed(grid),
        "TPU_CHIPS_PER_HOST_BOUNDS": _listed(block),
        "TPU_PROCESS_BOUNDS": _listed(grid),
        "TPU_CHIPS_PER_PROCESS_BOUNDS": _listed(block),
        "TPU_TOPOLOGY_WRAP": _listed(part.wrap).lower(),
        "TPU_TOPOLOGY_ALT": str(part.twisted).lower(),
    }
    if hostnames is not None:
        shared["TPU_WORKER_HOSTNAMES"] = _listed(_hostnames(hostnames, hosts))
    elif len(hosts) == 1:
        shared["TPU_WORKER_HOSTNAMES"] = "localhost"
    if part.num_devices < len(topology.host_to_ids(hosts[0])):
        chips = np.unique(topology.ids_to_ordinals(part.ids) // topology.devices_per_chip)
        shared["TPU_VISIBLE_CHIPS"] = _listed(chips)
    return {host: {**shared, "TPU_WORKER_ID": str(rank)} for rank, host in enumerate(hosts)}


def _listed(values: Iterable[object]) -> str:
    return ",".join(map(str, values))


def _names(part: Topology) -> dict[str, str]:
    if not (family := find_generation(part.generation or "")):
        return {"TPU_TOPOLOGY": shape_text(part.bounds)}
    cores = math.prod(part.bounds) * family.cores_per_chip
    return {
        "TPU_ACCELERATOR_TYPE": f"{family.cloud_name or family.name}-{cores}",
        "TPU_TOPOLOGY": family.slice_name(part.bounds).rpartition(":")[2],
    }


def _hostnames(given: Mapping[int, str] | Iterable[str], hosts: list[int]) -> list[str]:
    names = given if isinstance(given, Mapping) else dict(enumerate(items(given, "hostnames")))
    for host in hosts:
        name = names.get(host)
        if not isinstance(name, str) or name.replace(",", " ").split() != [name]:
            raise ArgumentError(f"host {host} needs a name without commas or spaces", "bad_name")
    return [names[host] for host in hosts]
