import itertools
import json
import lzma
import math
import pickle
import random
import statistics

import numpy as np
import pytest

import meshwright as mw
from meshwright.jax.comparison import as_jax_would_place, tile
from support import DATA, refused
from support.hosts import are_blocks, are_uniform, hosts_of
from support.programs import programs, random_shape, random_traffic, realistic

EXPERTS = mw.Traffic({"expert": 128}, [mw.Collective("all-to-all", 1 << 26, "expert", 48)])


def test_the_recorded_programs_are_planned_as_well_as_is_known():
    shares = {}
    for name, case in programs().items():
        plan = mw.plan_mesh(case.topology, case.mesh, traffic=case.traffic)
        known = case.record["seconds"]
        shares[name] = case.share(plan.ids)
        assert plan.seconds == pytest.approx(shares[name] * known["jax"], rel=1e-9), name
        assert plan.seconds <= known.get("best", known["jax"]) * (1 + 1e-6), name
        assert plan.cost == pytest.approx(plan.score.cost), name
        assert are_uniform(hosts_of(case.topology, plan.ids)), name
    assert statistics.geometric_mean(map(shares.get, realistic())) < 0.823


@pytest.mark.parametrize("seed", range(120))
def test_a_plan_is_no_slower_than_jaxs_or_than_one_without_traffic(seed):
    rng = random.Random(seed)
    names = "v4:2x2x2 v5p:2x4x4 v5p:4x4x4 v4:4x4x12 v5p:4x4x8_twisted v5e:2x4 v5e:4x8 v6e:8x16"
    name = rng.choice([*names.split(), "v6e:4x4", "tpu7x:2x2x2", "tpu7x:2x4x4", "tpu7x:4x4x4"])
    job = mw.topology(name, num_slices=2 if seed % 5 == 0 else 1)
    shape = random_shape(rng, job.num_devices, rng.randint(1, 4))
    options = {"across": range(len(shape)), "host_blocks": seed % 4 == 0}
    traffic = random_traffic(rng, shape, rng.randint(1, 6))
    plan = mw.plan_mesh(job, shape, traffic=traffic, **options)
    assert plan == mw.plan_mesh(job, shape, traffic=traffic, **options)
    keeps_rules = are_blocks if options["host_blocks"] else are_uniform
    assert keeps_rules(hosts_of(job, plan.ids))
    jaxs = tile(plan.slice_shape, as_jax_would_place(plan))
    for rival in (jaxs, mw.plan_mesh(job, shape, **options).ids):
        if keeps_rules(hosts_of(job, rival)):
            assert plan.seconds <= mw.time_traffic(job, rival, traffic).seconds * (1 + 1e-8)


@pytest.mark.parametrize("shape", [(4,), (2, 2)])
@pytest.mark.parametrize("seed", range(10))
def test_optimal_where_every_placement_can_be_tried(shape, seed):
    topo, traffic = mw.topology("v5e-4"), random_traffic(random.Random(seed), shape)
    orders = itertools.permutations(range(4))
    least = min(mw.time_traffic(topo, order, traffic).seconds for order in orders)
    assert mw.plan_mesh(topo, shape, traffic=traffic).seconds == pytest.approx(least)


def test_axes_that_work_together_get_one_ring():
    topo, mesh = mw.topology("v5p:2x4x4"), {"data": 4, "fsdp": 8}
    traffic = mw.Traffic(mesh, [mw.Collective("all-gather", 1 << 28, ("data", "fsdp"))])
    ring = mw.plan_mesh(topo, mesh, traffic=traffic).ids.ravel()
    assert (topo.hop_distances(ring, np.roll(ring, 1)) == 1).all()


def test_seconds_are_part_of_the_value():
    topo = mw.topology("v4-256")
    plan = mw.plan_mesh(topo, {"one": 1, "expert": -1}, traffic=EXPERTS)
    assert plan.seconds == mw.time_traffic(topo, plan, EXPERTS).seconds
    assert pickle.loads(pickle.dumps(plan)) == plan
    assert "seconds=" in repr(plan)
    assert mw.plan_mesh(topo, [128]).seconds is None
    assert mw.plan_mesh(mw.topology("v5e-1"), [], traffic=mw.Traffic([], [])).seconds == 0


def test_slices_lie_as_the_traffic_has_them():
    job, mesh = mw.topology("v5e-4", num_slices=2), {"a": 2, "b": 4}
    traffic = mw.Traffic(mesh, [mw.Collective("all-reduce", 99, "b")], num_slices=2, across="b")
    for across in (None, "b", ("a", "b"), {"b": 2}):
        assert mw.plan_mesh(job, mesh, traffic=traffic, across=across).slice_shape == (1, 2)
    with refused("bad_slices", "same `across`"):
        mw.plan_mesh(job, mesh, traffic=traffic, across="a")
    with refused("bad_slices", "2 slices of 4"):
        mw.plan_mesh(mw.topology("v5e-8"), mesh, traffic=traffic)


@pytest.mark.parametrize("mesh", [{"data": 128}, (2, 64), {"expert": 64, "data": 2}])
def test_traffic_of_another_mesh_is_refused(mesh):
    with refused("mesh_size_mismatch", "expert=128"):
        mw.plan_mesh(mw.topology("v4-256"), mesh, traffic=EXPERTS)


def test_ranking():
    traffic = mw.Traffic([256], [mw.Collective("all-to-all", 1 << 26, 0)])
    plans = mw.rank_slices("v5p-512", traffic)
    assert [(plan.topology.bounds, plan.topology.twisted) for plan in plans] == [
        ((4, 8, 8), True),
        ((4, 8, 8), False),
        ((4, 4, 16), False),
    ]
    assert plans == [mw.plan_mesh(plan.topology, [256], traffic=traffic) for plan in plans]
    assert mw.rank_slices("v5p:4x4x16", traffic) == plans
    (small,) = mw.rank_slices("v5p-32", traffic, num_slices=16)  # Only whole cubes can twist.
    assert (len(small.topology), small.topology[0].bounds) == (16, (2, 2, 4))
    with refused("mesh_size_mismatch", "256 devices, but 1 of v5p-256 has 128"):
        mw.rank_slices("v5p-256", traffic)


@pytest.fixture
def hlo(tmp_path):
    def unpacked(name):
        path = tmp_path / f"{name}.hlo"
        path.write_bytes(lzma.decompress((DATA / f"programs/{name}.hlo.xz").read_bytes()))
        return path

    return unpacked


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("automoe-v5e-32", "v5e-32 --mesh data=-1,expert=16"),
        ("slices-pipe-2x16", "v6e-16 --slices 2 --mesh -1,2,4"),
        ("dense-v5p-128t", "v5p-256 --twisted --mesh 32x4"),
    ],
)
def test_the_command_shows_ours_beside_jaxs(cli, hlo, name, arguments):
    command = ("plan", *arguments.split(), "--hlo", hlo(name))
    known, found = programs()[name].record["seconds"], json.loads(cli(*command, "--json"))
    times = found["traffic"]
    assert (found["seconds"], times["jax_seconds"]) == pytest.approx((known["best"], known["jax"]))
    for column in ("seconds", "jax_seconds"):
        assert math.fsum(row[column] for row in times["collectives"]) == pytest.approx(
            times[column]
        )
    assert f"{known['best'] / known['jax']:.2f} of JAX's" in cli(*command)
    assert "JAX" not in cli(*command, "--no-compare")


def test_the_command_says_what_it_cannot_see(cli, hlo):
    printed = cli("plan", "v5e-8", "--mesh", "8", "--hlo", hlo("kernel-v5e-8"))
    assert "by themselves: shard_map.12" in printed
    printed = cli("plan", "v6e-16", "--mesh", "2,8", "--hlo", hlo("control-v6e-16"))
    assert "unknown length" in printed
    assert "always taken" in printed
    alone = ("v5e-32", "--slices", 2, "--mesh", "4,16", "--hlo", hlo("automoe-v5e-32"))
    joined = ("v6e-16", "--slices", 2, "--mesh", "4,2,4", "--hlo", hlo("slices-pipe-2x16"))
    assert "Nothing passes between its 2 slices" in cli("plan", *alone, "--across", "0=2")
    assert "Nothing passes" not in cli("plan", *joined)


def test_the_command_ranks(cli, tmp_path):
    (tmp_path / "traffic.json").write_text(EXPERTS.to_json())
    command = ("plan", "v4-256", "--hlo", tmp_path / "traffic.json", "--rank")
    first, second = cli(*command, "--output", tmp_path / "best.json").splitlines()[1:3]
    assert (first.split()[:2], second.split()[0]) == (["4x4x8", "twisted"], "4x4x8")
    plans = mw.rank_slices("v4-256", EXPERTS)
    assert mw.load_plan(tmp_path / "best.json") == plans[0]
    listed = json.loads(cli(*command, "--json"))
    assert [one["seconds"] for one in listed] == [plan.seconds for plan in plans]
    assert "--twisted does not go" in cli(*command, "--twisted", status=2)
    assert "--hlo" in cli("plan", "v4-256", "--mesh", "128", "--rank", status=2)
    assert "give --mesh" in cli("plan", "v4-256", status=2)
