import itertools
import json
import math
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import meshwright as mw
from support import recorded, referee, refused, time_referee

MESHES = recorded("jax_meshes")


def topology_of(case):
    name = f"{case['generation']}:{case['topology']}"
    return mw.topology(name, devices_per_chip=case["devices_per_chip"], wrap=case["wrap"])


def assert_matches_referee(topo, score, coords):
    want = referee.score_mesh(topo.bounds, topo.wrap, coords)
    assert score[:2] == pytest.approx((want.cost, want.lower_bound))
    for ours, theirs in zip(score.axes, want.axes, strict=True):
        for name, value in vars(theirs).items():
            assert getattr(ours, name) == pytest.approx(value), name
        assert ours.lower_bound <= ours.cost + 1e-9


@st.composite
def problems(draw, sides=(1, 2, 3, 4, 5, 6, 8)):
    bounds = draw(st.tuples(*[st.sampled_from(sides)] * 3))
    topo = mw.Topology(
        bounds, draw(st.sampled_from([1, 2, 2, 3, 4])), draw(st.tuples(*[st.booleans()] * 3))
    )
    shape, left = [], topo.num_devices
    for _ in range(draw(st.integers(0, 4))):
        shape.append(draw(st.sampled_from([n for n in range(1, left + 1) if left % n == 0])))
        left //= shape[-1]
    return topo, (left, *shape)


@pytest.mark.parametrize("case", MESHES, ids=lambda case: case["name"])
def test_never_worse_than_jax(case):
    topo = topology_of(case)
    plan = mw.plan_mesh(topo, case["mesh_shape"])
    assert_matches_referee(topo, plan.score, plan.coords)
    assert plan.cost == pytest.approx(plan.score.cost)
    if topo.devices_per_chip == 1:
        assert plan.cost <= min(case["jax_best_cost"], case["best_known_cost"]) + 1e-6
    # With weights, the cores are free to go to any axis.
    weights = 4.0 ** np.cumsum(np.greater(case["mesh_shape"], 1))
    weighted = mw.plan_mesh(topo, case["mesh_shape"], weights=weights)
    assert weighted.cost <= min(case["jax_best_cost"], case["best_known_cost"]) + 1e-6


def test_the_margin_over_jax():
    ratios = np.array(
        [mw.plan_mesh(topology_of(c), c["mesh_shape"]).cost / c["jax_best_cost"] for c in MESHES]
    )
    assert (ratios < 1 - 1e-6).mean() > 0.76
    assert np.exp(np.log(ratios).mean()) < 0.83


@settings(max_examples=1500)
@given(
    problems(sides=(1, 2, 3, 4, 5, 6, 8, 10, 12)),
    st.lists(st.integers(1, 9), min_size=5, max_size=5),
)
def test_the_cost_from_closed_forms_is_the_routed_one(problem, weights):
    topo, shape = problem
    plan = mw.plan_mesh(topo, shape, weights=weights[: len(shape)])
    assert plan.cost == pytest.approx(plan.score.cost)


@given(problems(), st.integers(0, 9))
def test_any_plan_and_any_placement_score_as_the_referee_says(problem, seed):
    topo, shape = problem
    plan = mw.plan_mesh(topo, shape)
    assert_matches_referee(topo, plan.score, plan.coords)
    assert plan.score.lower_bound <= plan.cost + 1e-9
    cores_outside = topo.ids[np.lexsort(topo.coords.T)]
    for ids in (
        np.sort(topo.ids),
        cores_outside,
        np.random.default_rng(seed).permutation(topo.ids),
    ):
        placed = ids.reshape(shape)
        assert_matches_referee(topo, mw.score_mesh(topo, placed), topo.ids_to_coords(placed))
    for axis in plan.score.axes:
        assert plan.link_loads(axis.axis).max() == axis.link_load


@pytest.mark.parametrize("shape", [(6,), (2, 3), (3, 2)])
def test_optimal_where_every_placement_can_be_tried(shape):
    topo = mw.Topology((3, 2, 1))
    costs = (
        mw.score_mesh(topo, np.reshape(ids, shape)).cost for ids in itertools.permutations(range(6))
    )
    assert mw.plan_mesh(topo, shape).cost == pytest.approx(min(costs))


@given(problems(sides=(2, 4, 6, 8)))
def test_host_blocks(problem):
    topo, shape = problem
    plan = mw.plan_mesh(topo, shape, host_blocks=True)
    assert_matches_referee(topo, plan.score, plan.coords)
    for host in topo.host_numbers:
        places = np.argwhere(plan.hosts == host)
        assert math.prod(np.ptp(places, axis=0) + 1) == len(places)


@given(problems(sides=(1, 2, 3, 4, 6)), st.sets(st.sampled_from(["permute", "reduce_scatter"])))
def test_all_to_all_and_reduce_scatter(problem, others):
    topo, shape = problem
    plan = mw.plan_mesh(topo, shape, collectives=[["all_to_all", *others]] * len(shape))
    assert plan.score.lower_bound - 1e-9 <= plan.cost == pytest.approx(plan.score.cost)
    links = time_referee.Slice("v4", topo.bounds, topo.wrap)
    for axis in plan.score.axes:
        chips = topo.ids_to_coords(plan.groups(axis.axis)) * [1, 1, 1, 0]
        loads, latency = time_referee.within_slice(links, "all-to-all", chips.astype(np.int64))
        costs = {"permute": axis.permute, "reduce_scatter": axis.all_gather}
        want = np.mean([loads.max() + latency * 1e5, *map(costs.get, others)])
        assert axis.cost == pytest.approx(want)


def test_an_all_to_all_gets_a_compact_block():
    topo = mw.topology("v5e-64")
    plan = mw.plan_mesh(topo, {"data": 4, "expert": 16}, collectives={"expert": "all-to-all"})
    assert np.ptp(plan.coords[0], axis=0).tolist() == [3, 3, 0, 0]


def test_a_dozen_axes_on_two_slices():
    mesh = dict.fromkeys("abcdefghijkl", 1) | {"c": -1, "h": 4}
    job = mw.topology("v5e-16", num_slices=2)
    plan = mw.plan_mesh(job, mesh, weights={"c": 1, "h": 9})
    assert plan.slice_shape == (1, 1, 2, *[1] * 9)
    assert plan.ids.squeeze().tolist() == mw.plan_mesh(job, (8, 4), weights=(1, 9)).ids.tolist()
    for lacking in ({"c": 1}, {"h": 1}, {"a": 1}):
        with refused("bad_weights"):
            mw.plan_mesh(job, mesh, weights=lacking)


def test_across_can_count_the_slices_of_each_axis():
    job = mw.topology("v5e-4", num_slices=4)
    plan = mw.plan_mesh(job, {"a": 4, "b": 4}, across={"a": 2, "b": 2})
    assert (plan.ids[::2, ::2] // 100_000).tolist() == [[1, 2], [3, 4]]
    for counts in ({"a": 2}, {"a": 4, "b": 2}, {"a": 3}):
        with refused("slices_do_not_divide"):
            mw.plan_mesh(job, {"a": 4, "b": 4}, across=counts)


def test_rings_of_four():
    for name, mesh in (("v4:2x2x1", (4,)), ("v6e:16x16", (64, 4))):
        topo = mw.topology(name)
        ids = mw.plan_mesh(topo, mesh).ids
        assert (topo.hop_distances(ids, np.roll(ids, 1, axis=-1)) == 1).all()


def test_weights_and_collectives_steer_the_plan():
    topo = mw.topology("v5e-64")
    mesh = {"data": -1, "one": 1, "model": 4}
    data, model = mw.plan_mesh(topo, mesh, weights={"data": 10, "one": 99, "model": 1}).score.axes
    assert (data.weight, data.link_load) == (pytest.approx(10 / 11), 1)
    assert model.cost > mw.plan_mesh(topo, mesh).score.axes[1].cost
    torus = mw.topology("v4-128")
    (gather,) = mw.plan_mesh(torus, [64], collectives=["all-gather"]).score.axes
    (permute,) = mw.plan_mesh(torus, [64], collectives=["permute"]).score.axes
    assert (gather.raster, gather.cost) == (True, gather.all_gather)
    assert (permute.max_hops, permute.cost) == (1, permute.permute)


@pytest.mark.parametrize("name", ["v5p:4x4x8_twisted", "tpu7x:4x8x8_twisted"])
@pytest.mark.parametrize("shape", [(-1,), (-1, 4), (4, -1, 8), (2, -1)])
def test_twisted_slices_use_their_real_links(name, shape):
    topo = mw.topology(name)
    plan = mw.plan_mesh(topo, shape)
    assert sorted(plan.ids.flat) == sorted(topo.ids)
    naive = mw.plan_mesh(topo.with_links(twisted=False), shape)
    assert plan.score.lower_bound - 1e-9 <= plan.cost <= mw.score_mesh(topo, naive.ids).cost + 1e-9
    for axis in plan.score.axes:
        hops = topo.hop_distances(plan.ids, np.roll(plan.ids, 1, axis.axis))
        assert (hops.max(), hops.sum()) == (axis.max_hops, plan.link_loads(axis.axis).sum())


def test_several_slices():
    pod = mw.topology("v5e:2x2", num_slices=2)
    assert (mw.plan_mesh(pod, (2, 4)).ids // 100_000).tolist() == [[1] * 4, [2] * 4]
    plan = mw.plan_mesh(pod, {"a": 1, "b": 2, "c": 4}, across=["a", "c"])
    assert (plan.ids // 100_000).tolist() == [[[1, 1, 2, 2]] * 2]
    assert plan.coords.shape == (1, 2, 4, 4)
    assert mw.plan_mesh(pod, (1, 8)).slice_shape == (1, 2)
    with refused("slices_do_not_divide"):
        mw.plan_mesh(pod, (1, 8), across=0)


def test_diagonal_chips_are_no_box():
    topo = mw.Topology.from_arrays([1, 2], [(1, 0, 0, 0), (0, 1, 0, 0)], [0, 0])
    with refused("not_a_box", r"2x2x1.*\(0, 0, 0\), \(1, 1, 0\)"):
        mw.plan_mesh(topo, (2,))


@pytest.mark.parametrize(
    ("mesh", "options", "kind"),
    [
        ((4, 5), {}, "mesh_size_mismatch"),
        ((2**62, 2**62, -1), {}, "mesh_size_mismatch"),
        ((-1, -1), {}, "bad_mesh"),
        ((4.0, 4), {}, "bad_type"),
        ((4, 4), {"weights": (1,)}, "bad_weights"),
        ((4, 4), {"weights": (1, math.nan)}, "bad_weights"),
        ((4, 4), {"weights": (0, 0)}, "bad_weights"),
        ({"a": 4, "b": 4}, {"weights": {"c": 1}}, "unknown_axis"),
        ((4, 4), {"collectives": ("permute", "broadcast")}, "bad_choice"),
    ],
)
def test_bad_requests(mesh, options, kind):
    with refused(kind):
        mw.plan_mesh(mw.topology("v5e-16"), mesh, **options)


def test_a_plan_is_a_value():
    part = mw.topology("v5e-64").subslice((4, 4), (4, 4))
    plan = mw.plan_mesh(part, (2, 2, 2, 2))
    assert {pickle.loads(pickle.dumps(plan)), mw.plan_mesh(part, (2, 2, 2, 2))} == {plan}
    assert np.array_equal(part.coords_to_ids(plan.coords), plan.ids)
    assert not plan.ids.flags.writeable
    with refused("duplicate_id"):
        mw.score_mesh(part, np.full(16, part.ids[0]))


def test_the_command_compares_with_jax(cli):
    case = next(case for case in MESHES if case["name"] == "v6e:16x16/64x4")
    document = json.loads(cli("plan", "v6e-256", "--mesh", "data=64,model=4", "--json"))
    assert document["jax"]["default"] == case["jax_default"]["status"]
    assert document["jax"]["split"] == pytest.approx(case["jax_split"]["cost"])
    assert (document["version"], np.shape(document["coords"])) == (1, (64, 4, 4))
    assert "each name once" in cli("plan", "v6e-256", "--mesh", "a=64,a=4", status=2)


@pytest.mark.parametrize("name", ["v5e-16", "v4:4x4x8_twisted", "v5e-4"])
def test_pictures(cli, tmp_path, name):
    for file in ("plan.svg", "plan.PNG"):
        cli(
            "plan",
            name,
            "--mesh",
            r"$\x</svg>-->$=2,m=-1",
            "--plot",
            tmp_path / file,
            "--no-compare",
        )
    assert ElementTree.parse(tmp_path / "plan.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "plan.PNG").read_bytes().startswith(b"\x89PNG")
