"""Writing the JSON form of a plan."""

from __future__ import annotations

import json

import numpy as np

from .._base.arrays import positions
from .._core import Mesh, Topology
from ..slices.multislice import MultiSlice
from ..slices.stored import describe, settings_of
from .request import Request
from .score import MeshScore

FORMAT = "meshwright.plan"
VERSION = 1


def to_json(
    topology: Topology | MultiSlice,
    axis_names: tuple[str, ...],
    slice_shape: tuple[int, ...],
    request: Request,
    mesh: Mesh,
    score: MeshScore,
    cost: float,
    seconds: float | None,
) -> str:
    job = MultiSlice([topology]) if isinstance(topology, Topology) else topology
    rows = positions(job.ids, mesh.ids)
    return json.dumps(
        {
            "format": FORMAT,
            "version": VERSION,
            **describe(job[0]),
            "axis_names": axis_names,
            "shape": mesh.shape,
            "slice_shape": slice_shape,
            "cost": cost,
            "lower_bound": score.lower_bound,
            "axes": [{"name": axis_names[axis.axis], **axis._asdict()} for axis in score.axes],
            "ids": mesh.ids.tolist(),
            "coords": job.coords[rows].tolist(),
            "hosts": job.hosts[rows].tolist(),
            "ordinals": np.concatenate([part.ordinals for part in job])[rows].tolist(),
            "seconds": seconds,
            "weights": [None if weight is None else float(weight) for weight in request.weights],
            "collectives": request.collectives,
            "slices": [
                {"slice_id": number, **settings_of(part)}
                for number, part in zip(job.slice_ids, job, strict=True)
            ],
        }
    )
