"""Digests of plans and grants, for later commits to be held to."""

import hashlib
import itertools
import json
import random

import meshwright as mw
from meshwright.allocation.replay import Failures, replay
from meshwright.allocation.trace import read_trace

from . import ROOT, outcome, recorded
from .clusters import cube_nodes
from .programs import programs


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _plan(topology, mesh, **options):
    def planned():
        plan = mw.plan_mesh(topology, mesh, **options)
        return [plan.cost, plan.ids.tolist(), plan.score]

    return digest(outcome(planned))


def plans():
    """Each recorded mesh as it is and with each option; twisted slices, several, and programs."""
    found = {}
    for case in recorded("jax_meshes"):
        name, mesh = f"{case['generation']}:{case['topology']}", case["mesh_shape"]
        topo = mw.topology(name, devices_per_chip=case["devices_per_chip"], wrap=case["wrap"])
        found[case["name"]] = " ".join(
            (
                _plan(topo, mesh),
                _plan(topo, mesh, host_blocks=True),
                _plan(topo, mesh, weights=range(len(mesh), 0, -1)),
                _plan(topo, mesh, collectives={-1: "permute"}),
            )
        )
    names = ("v5p:4x4x8_twisted", "tpu7x:4x4x8_twisted", "v4:4x8x8_twisted", "v5e-64")
    meshes = ((-1,), (-1, 4), (12, -1), (4, -1, 8), (2, 2, -1, 2))
    for name, count, mesh in itertools.product(names, (1, 6), meshes):
        topo, across = mw.topology(name, num_slices=count), range(len(mesh))
        found[f"{count} of {name}/{mesh}"] = " ".join(
            _plan(topo, mesh, across=across, host_blocks=blocks) for blocks in (False, True)
        )
    for name, case in programs().items():
        found[name] = _plan(case.topology, case.mesh, traffic=case.traffic)
    return found


class _Logged:
    """Passes for an allocator, and notes each place that it gives."""

    def __init__(self, pool):
        self.pool, self.log = pool, []

    def __getattr__(self, name):
        return getattr(self.pool, name)

    def allocate(self, shape, end=None):
        if grant := self.pool.allocate(shape, end):
            self.log.append((grant.id, grant.hosts.tolist(), grant.axes))
            if grant.id % 16 == 0:
                victims = self.pool.cheapest_eviction((8, 8, 8)) or ()
                self.log.append(([victim.id for victim in victims], self.pool.to_bytes().hex()))
        return grant


def replays():
    """The sample trace under each model and policy, with hosts failing."""
    found, jobs = {}, read_trace(ROOT / "examples/trace.csv")
    for (model, cross_seam), backfill in itertools.product(
        (("box", False), ("box", True), ("cube", False)), (False, True)
    ):
        pool = _Logged(mw.Allocator(mw.topology("v4-8192"), model, cross_seam=cross_seam))
        result = replay(pool, jobs, backfill=backfill, failures=Failures(per_day=10))
        name = f"{model}{' across seams' * cross_seam}{' with backfill' * backfill}"
        found[name] = f"{digest(pool.log)}, {result.utilisation():.2%} busy"
    return found


def inventories():
    """Random requests, releases and failures on clusters with some unhealthy partitions."""
    found = {}
    shapes = ("2x2x1", "2x2x1", "2x2x2", "2x2x4", "2x4x4", "4x4x4", "4x4x8", "4x8x8", "2x2x8")
    for seed in range(8):
        rng, nodes, log, held = random.Random(seed), [], [], []
        for cube in "abcdefghi":
            states = {f"of{rng.choice([2, 8, 16, 99])}": rng.choice(["DEGRADED", "UNHEALTHY"])}
            nodes += list(cube_nodes(cube, rng.choice("xy"), **states))[rng.random() < 0.2 :]
        inventory = mw.parse_inventory({"items": nodes})
        for _ in range(300):
            shape, node = rng.choice(shapes), rng.choice(inventory.nodes)
            log.append(inventory.explain(shape).message)
            if grant := inventory.allocate(shape):
                held.append(grant)
                log.append((grant.id, grant.nodes, grant.partition_ids))
            if held and rng.random() < 0.5:
                inventory.release(held.pop(rng.randrange(len(held))))
            mark = inventory.mark_down if rng.random() < 0.1 else inventory.mark_up
            log.append([hit.id for hit in mark([node])])
        found[f"seed {seed}"] = digest(log)
    return found
