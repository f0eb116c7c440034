"""The JSON form of an assignment."""

from __future__ import annotations

import json

from .._core import DeviceAssignment
from ..slices.stored import describe, device_records

FORMAT = "meshwright.assignment"
VERSION = 1


def to_json(made: DeviceAssignment) -> str:
    devices, cores = device_records(made), made.num_cores_per_replica
    return json.dumps(
        {
            "format": FORMAT,
            "version": VERSION,
            "topology": describe(made.topology, without=["origin"]),
            "num_replicas": made.num_replicas,
            "num_cores_per_replica": cores,
            "replicas": [devices[start : start + cores] for start in range(0, len(devices), cores)],
        }
    )
