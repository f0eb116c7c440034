"""The two rules that every plan keeps: uniform hosts, and a chip's cores on one axis."""

import itertools
import math
import random

import numpy as np
import pytest

import meshwright as mw
from meshwright import _core
from support import recorded, refused
from support.hosts import are_blocks, are_uniform
from support.programs import random_shape, random_traffic

RUNS = ("permute", "all_reduce", "all_gather", "reduce_scatter", "all_to_all")


def keeps_cores_together(topo, ids):
    cores = topo.devices_per_chip
    able = [axis for axis, size in enumerate(ids.shape) if size % cores == 0]
    if cores == 1 or not able:
        return True
    chips = mw.Mesh(ids // cores).groups(able[-1])
    return all(len(set(group)) * cores == len(group) for group in chips.tolist())


def test_the_recorded_meshes():
    for case in recorded("jax_meshes"):
        name = f"{case['generation']}:{case['topology']}"
        topo = mw.topology(name, devices_per_chip=case["devices_per_chip"], wrap=case["wrap"])
        plan = mw.plan_mesh(topo, case["mesh_shape"])
        assert are_uniform(plan.hosts), case["name"]
        assert keeps_cores_together(topo, plan.ids), case["name"]


@pytest.mark.parametrize("seed", range(30))
def test_plans_keep_the_rules_and_cost_no_more_than_plain_order(seed):
    rng = random.Random(seed)
    for _ in range(20):
        bounds = [rng.choice([1, 2, 4, 8] if seed % 2 else [1, 2, 3, 4, 6]) for _ in range(3)]
        topo = mw.Topology(bounds, rng.choice([1, 2]), [rng.random() < 0.5 for _ in range(3)])
        shape = random_shape(rng, topo.num_devices, rng.randint(1, 5))
        options = {}
        if rng.random() < 0.4:
            options["weights"] = [rng.randint(1, 9) for _ in shape]
        if rng.random() < 0.4:
            options["collectives"] = [rng.sample(RUNS, rng.randint(1, 3)) for _ in shape]
        hosts_are_equal = len(set(np.bincount(topo.hosts))) == 1

        def keeps_rules(ids, topo=topo, options=options, hosts_are_equal=hosts_are_equal):
            return (are_uniform(topo.ids_to_hosts(ids)) or not hosts_are_equal) and (
                "weights" in options or keeps_cores_together(topo, ids)
            )

        plan = mw.plan_mesh(topo, shape, **options)
        assert keeps_rules(plan.ids), (topo, shape, options)
        for plain in (topo.ids.reshape(shape), np.sort(topo.ids).reshape(shape)):
            if keeps_rules(plain):
                assert plan.cost <= mw.score_mesh(topo, plain, **options).cost + 1e-9


@pytest.mark.parametrize("seed", range(30))
def test_hosts_that_are_no_blocks_of_chips(seed):
    rng, grid = random.Random(seed), mw.topology("tpu7x:2x2x6")
    hosts = np.array(rng.sample(range(48), 48)) // rng.choice([2, 3, 4, 8])
    topo = mw.Topology.from_arrays(grid.ids, grid.coords, hosts, generation="tpu7x")
    shape = random_shape(rng, 48, 3)
    for traffic in (None, random_traffic(rng, shape)):
        assert are_uniform(mw.plan_mesh(topo, shape, traffic=traffic).hosts)


@pytest.mark.parametrize("shape", [(2, 4), (2, 2, 2), (3, 3)])
def test_the_cores_judgement_of_every_sharing(shape):
    size = math.prod(shape)
    each = 3 if size == 9 else 2
    for order in set(itertools.permutations([at // each for at in range(size)])):
        hosts = np.reshape(order, shape)
        want = {"uniform": are_uniform(hosts), "blocks": are_blocks(hosts)}
        assert _core.judge_hosts(mw.Mesh(hosts)) == want, hosts


def test_the_rows_that_a_host_loads():
    plan = mw.plan_mesh(mw.topology("tpu7x-128"), {"data": 8, "fsdp": 4, "model": 4})
    for axes in (["data"], ["fsdp", "data"], ["data", "model"]):
        numbers = [plan.axis_names.index(axis) for axis in axes]
        sizes = [plan.shape[number] for number in numbers]
        for host in plan.topology.host_numbers:
            places = np.argwhere(plan.hosts == host)[:, numbers]
            shards = np.unique(np.ravel_multi_index(places.T, sizes)).tolist()
            assert plan.host_rows(host, axes).tolist() == shards
            rows = plan.host_rows(host, axes, 3 * math.prod(sizes))
            assert rows.tolist() == [3 * shard + row for shard in shards for row in range(3)]
    assert plan.groups(("fsdp", "data")).tolist() == plan.mesh.groups([1, 0]).tolist()
    with refused("unknown_host"):
        plan.host_rows(16, "data")
    for size in (12, -8, 2**70):
        with refused("bad_number"):
            plan.host_rows(0, "data", size)
