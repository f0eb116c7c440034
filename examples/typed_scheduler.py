"""A short, fully typed program. The tests run it, and CI checks it with mypy and pyright."""

from pathlib import Path
from typing import TypeVar

import numpy as np

import meshwright as mw

GrantT = TypeVar("GrantT")


def fill(pool: mw.Pool[GrantT], shape: tuple[int, int, int]) -> list[GrantT]:
    """Take every slice of this shape that the pool has, whichever kind of pool it is."""
    grants: list[GrantT] = []
    while (grant := pool.allocate(shape)) is not None:
        grants.append(grant)
    return grants


# A reader may find several slices. This program wants one, and says so.
topo = mw.one_slice(mw.topology_from_env({"TPU_ACCELERATOR_TYPE": "v6e-32"}))
print(topo.bounds, topo.hop_distance(0, topo.coord_to_id(3, 7, 0)))

plan = mw.plan_mesh(topo, {"data": -1, "model": 4}, weights={"data": 1, "model": 8})
rings = plan.mesh.groups("model")
print(rings.shape, f"{mw.score_mesh(topo, plan.mesh).cost:.2f}")

for grant in fill(mw.Allocator(topo), (4, 4, 1)):
    print(grant.id, grant.hosts.tolist(), mw.launch_env(grant.topology)[0]["TPU_TOPOLOGY"])
for node_grant in fill(mw.load_inventory(Path(__file__).with_name("nodes.json")), (2, 4, 1)):
    print(node_grant.id, node_grant.hosts, node_grant.node_pool)

padded, sizes = mw.shapes.pad([np.arange(3), np.arange(5)], mw.shapes.Buckets.doubling(4, 64))
print(padded.shape, mw.shapes.mask(sizes, 8).sum())
