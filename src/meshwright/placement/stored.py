"""The JSON form of a plan."""

from __future__ import annotations

import json

import numpy as np
from numpy.typing import NDArray

from .._core import Topology
from ..slices.stored import describe
from .score import MeshScore

FORMAT = "meshwright.plan"
VERSION = 1


def to_json(
    first_slice: Topology,
    axis_names: tuple[str, ...],
    slice_shape: tuple[int, ...],
    score: MeshScore,
    *,
    ids: NDArray[np.int32],
    coords: NDArray[np.int32],
    hosts: NDArray[np.int32],
) -> str:
    return json.dumps(
        {
            "format": FORMAT,
            "version": VERSION,
            **describe(first_slice),
            "axis_names": axis_names,
            "shape": ids.shape,
            "slice_shape": slice_shape,
            "cost": score.cost,
            "lower_bound": score.lower_bound,
            "axes": [{"name": axis_names[axis.axis], **axis._asdict()} for axis in score.axes],
            "ids": ids.tolist(),
            "coords": coords.tolist(),
            "hosts": hosts.tolist(),
        }
    )
