"""Which shape of slice suits a program."""

from __future__ import annotations

import math

from .._base.checks import instance, integer
from .._core import Topology, can_twist
from ..catalogue.slices import parse_name, topology
from ..errors import ArgumentError
from ..slices.multislice import MultiSlice
from .plan import MeshPlan, plan_mesh
from .request import Across
from .traffic import Traffic


def rank_slices(
    name: str,
    traffic: Traffic,
    *,
    num_slices: int | None = None,
    host_blocks: bool = False,
    across: Across = None,
) -> list[MeshPlan]:
    """Plan a program on each legal shape of a slice's size, twisted and not, fastest first.

    Each plan has its `topology` and its predicted `seconds`. Of two that are equally fast, the
    more usual shape comes first, and untwisted before twisted.

    Args:
        name: Such as v5p-512. Only its generation and size count.
        traffic: As for `plan_mesh`, on its own mesh.
        num_slices: By default as many as the traffic was compiled for.
        host_blocks: As for `plan_mesh`.
        across: As for `plan_mesh`.
    """
    instance(traffic, Traffic, "traffic")
    count = traffic.num_slices if num_slices is None else integer(num_slices, "num_slices", 1)
    offered = _alternatives(name, count)
    if (wanted := math.prod(traffic.shape)) != offered[0].num_devices:
        raise ArgumentError(
            f"the traffic is for {wanted} devices, but {count} of {name} "
            f"{'has' if count == 1 else 'have'} {offered[0].num_devices}",
            "mesh_size_mismatch",
        )
    plans = [
        plan_mesh(job, traffic, traffic=traffic, host_blocks=host_blocks, across=across)
        for job in offered
    ]
    return sorted(plans, key=lambda plan: float(f"{plan.seconds:.9e}"))  # Rounding breaks no tie.


def _alternatives(name: str, num_slices: int) -> list[Topology | MultiSlice]:
    parsed = parse_name(name)
    family, named = parsed.family, parsed.resolve()
    hosts = topology(name).chips_per_host_bounds if parsed.host_chips else None
    found = []
    for shape in family.shapes(math.prod(named)):
        of_cubes = family.cube_size > 0 and all(side % family.cube_size == 0 for side in shape)
        for twisted in (False, True) if of_cubes and can_twist(shape) else (False,):
            found.append(
                topology(
                    family.slice_name(shape),
                    twisted=twisted,
                    chips_per_host_bounds=hosts,
                    num_slices=num_slices,
                )
            )
    if not found:
        raise ArgumentError(f"{family.name} has no slice of {math.prod(named)} chips", "bad_shape")
    return found
