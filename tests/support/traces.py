"""Seeded synthetic job traces for testing a TPU slice allocator.

Columns: arrival and duration in seconds, then the slice shape x, y, z in chips.

Sourced:
  * Pod sizes of 4096 (v4) and 8960 (v5p) chips, and 16x16x24 as the largest
    v5p slice: the Cloud TPU v4 and v5p documentation.
  * The legal shapes (2x2x1, 2x2x2, 2x2x4, 2x4x4, then ordered multiples of 4;
    a fixed list for v5e) and the 2x2x1 host: the tables of xpk and MaxText.

Assumed:
  * Every weight. The v4 mix is meant to resemble the slice-popularity table of
    Jouppi et al., "TPU v4" (ISCA 2023, arXiv:2304.01433), but was not checked
    against the paper: do not cite it as published data. No published mix was
    found for v5p or v5e. Weights are shares of jobs, not of chip time.
  * Poisson arrivals; log-normal durations (median one hour, sigma 1.2, clipped
    to one minute .. two days) that do not depend on the shape.
  * No failures, priorities, twisted tori or slices smaller than a host.

Every shape fits its pod as a box. Real v4 and v5p pods join any free 4x4x4
cubes through optical switches, so they also serve shapes such as 4x4x32 and do
not need a contiguous box; those long shapes are left out so that one trace
serves both kinds of allocator.

Offered load is requested chip-seconds over the pod's chip-seconds up to the
last arrival. Arrivals are scaled so that each trace meets it, up to rounding.
NumPy does not promise the same random stream across releases: keep the CSV if
a result must be repeated exactly.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Shape = tuple[int, int, int]

MEDIAN_SECONDS = 3600.0
LOG_SIGMA = 1.2
MIN_SECONDS = 60.0
MAX_SECONDS = 2 * 86400.0


class Job(NamedTuple):
    """One request for a slice of x by y by z chips."""

    arrival: float
    duration: float
    x: int
    y: int
    z: int


@dataclass(frozen=True)
class Pod:
    """A pod's extent, one host's extent and the relative weight of each shape."""

    shape: Shape
    host: Shape
    mix: Mapping[Shape, float]


_V4_MIX: dict[Shape, float] = {
    (2, 2, 1): 9,
    (2, 2, 2): 5,
    (2, 2, 4): 6,
    (2, 4, 4): 9,
    (4, 4, 4): 14,
    (4, 4, 8): 18,
    (4, 4, 12): 1,
    (4, 4, 16): 1,
    (4, 8, 8): 11,
    (4, 8, 16): 2,
    (8, 8, 8): 11,
    (8, 8, 12): 1,
    (8, 8, 16): 4,
    (8, 16, 16): 2,
    (12, 16, 16): 6,
}
_V5P_MIX: dict[Shape, float] = {
    **_V4_MIX,
    (12, 16, 16): 2,
    (16, 16, 16): 3,
    (16, 16, 24): 1,
}
_V5E_MIX: dict[Shape, float] = {
    (2, 2, 1): 25,
    (2, 4, 1): 25,
    (4, 4, 1): 20,
    (4, 8, 1): 12,
    (8, 8, 1): 10,
    (8, 16, 1): 5,
    (16, 16, 1): 3,
}

PODS: Mapping[str, Pod] = {
    "v4": Pod((16, 16, 16), (2, 2, 1), _V4_MIX),
    "v5p": Pod((16, 20, 28), (2, 2, 1), _V5P_MIX),
    "v5e": Pod((16, 16, 1), (2, 2, 1), _V5E_MIX),
}


def generate(
    pod: str,
    jobs: int = 4000,
    load: float = 0.9,
    seed: int = 0,
    max_chips: int | None = None,
) -> list[Job]:
    """Return `jobs` requests for the named pod, in order of arrival.

    A `load` above 1 keeps the queue full, which measures the most that an
    allocator can sustain. `max_chips` drops larger shapes from the mix. Changing
    only `load` changes only the arrival times.
    """
    if pod not in PODS:
        raise ValueError(f"unknown pod {pod!r}; choose from {', '.join(PODS)}")
    if jobs < 1:
        raise ValueError(f"jobs must be at least 1, got {jobs}")
    if not (math.isfinite(load) and load > 0):
        raise ValueError(f"load must be positive and finite, got {load}")
    if seed < 0:
        raise ValueError(f"seed must not be negative, got {seed}")
    spec = PODS[pod]
    shapes = [s for s in spec.mix if max_chips is None or math.prod(s) <= max_chips]
    if not shapes:
        raise ValueError(f"no {pod} shape has at most {max_chips} chips")

    rng = np.random.default_rng(seed)
    weights = np.array([spec.mix[s] for s in shapes], dtype=np.float64)
    picks = rng.choice(len(shapes), size=jobs, p=weights / weights.sum())
    extents = np.array(shapes)[picks]
    durations = rng.lognormal(math.log(MEDIAN_SECONDS), LOG_SIGMA, jobs)
    durations = durations.clip(MIN_SECONDS, MAX_SECONDS).round(3)
    span = (extents.prod(axis=1) * durations).sum() / (load * math.prod(spec.shape))
    arrivals = rng.exponential(size=jobs).cumsum()
    arrivals = (arrivals * (span / arrivals[-1])).round(3)
    return [
        Job(float(arrival), float(duration), int(x), int(y), int(z))
        for arrival, duration, (x, y, z) in zip(arrivals, durations, extents, strict=True)
    ]
