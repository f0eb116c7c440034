import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.sharding import Mesh as JaxMesh

import meshwright as mw
from meshwright.jax.comparison import stand_in_devices
from support import refused
from support.hosts import are_uniform, hosts_of


@given(st.lists(st.integers(1, 4), max_size=5), st.randoms(use_true_random=False))
def test_groups_are_a_transposition(shape, rng):
    ids = np.reshape(rng.sample(range(9999), math.prod(shape)), shape)
    axes = rng.sample(range(len(shape)), rng.randint(0, len(shape)))
    others = [axis for axis in range(len(shape)) if axis not in axes]
    want = ids.transpose(*others, *axes).reshape(-1, math.prod(shape[axis] for axis in axes))
    mesh = mw.Mesh(ids)
    assert mesh.groups(axes).tolist() == want.tolist()
    assert mesh.groups(f"axis{axis}" for axis in axes).tolist() == want.tolist()
    assert {mesh, pickle.loads(pickle.dumps(mesh))} == {mesh}


def test_a_plans_mesh():
    plan = mw.plan_mesh(mw.topology("v5e-16"), {"data": -1, "model": 2})
    mesh = plan.mesh
    assert (mesh.axis_names, mesh.shape, repr(mesh)) == (
        ("data", "model"),
        (8, 2),
        "<Mesh (data=8, model=2)>",
    )
    assert mesh.groups("model").tolist() == mesh.groups(-1).tolist() == plan.ids.tolist()
    assert mesh.groups(np.array(1)).tolist() == mesh.groups(np.array([1])).tolist()
    assert mesh == mw.Mesh(plan.ids, ["data", "model"]) != mw.Mesh(plan.ids)
    assert not mesh.ids.flags.writeable


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        (lambda: mw.Mesh([[0, 1]], ["a"]), "bad_mesh"),
        (lambda: mw.Mesh([[0, 1]], []), "bad_mesh"),
        (lambda: mw.Mesh([[0, 1]], ["a", "a"]), "bad_mesh"),
        (lambda: mw.Mesh([[0, 1]], "ab"), "bad_type"),
        (lambda: mw.Mesh([]), "bad_mesh"),
        (lambda: mw.Mesh([0, 2**32]), "unknown_id"),
        (lambda: mw.Mesh([[0, 1]]).groups("x"), "unknown_axis"),
        (lambda: mw.Mesh([[0, 1]]).groups(-3), "unknown_axis"),
        (lambda: mw.Mesh([[0, 1]]).groups([1, -1]), "bad_mesh"),
        (lambda: mw.Mesh([[0, 1]]).groups({0, 1}), "bad_type"),
    ],
)
def test_bad_meshes(call, kind):
    with refused(kind):
        call()


def test_axes_may_be_named_by_anything():
    topo = mw.topology("v5e-16")
    plan = mw.plan_mesh(topo, {1: 2, "1": 2, "\udc80": 4}, weights={1: 1, "1": 2, "\udc80": 3})
    assert plan.score == mw.plan_mesh(topo, (2, 2, 4), weights=(1, 2, 3)).score
    assert plan.mesh.axis_names == ("axis0", "1", "axis2")
    assert mw.plan_mesh(topo, {"axis1": 4, None: 4}).mesh.axis_names == ("axis1", "axis1_")


def unlike_slices():
    """Six slices of 16 devices, with four geometries, two host layouts and ids of their own."""
    grids = [
        mw.Topology((4, 4, 1), first_id=500),
        mw.Topology((2, 8, 1), first_id=100),
        mw.Topology((4, 4, 1), wrap=(True, True, False), first_id=200),
        mw.Topology((2, 4, 1), 2, first_id=300),
        mw.Topology((4, 4, 1), chips_per_host_bounds=(4, 1, 1), first_id=400),
    ]
    ids = np.random.default_rng(0).permutation(16) * 3
    return mw.MultiSlice([*grids, mw.Topology.from_arrays(ids, grids[0].coords, grids[0].hosts)])


@pytest.mark.parametrize("host_blocks", [False, True])
@pytest.mark.parametrize(
    ("shape", "across", "spans"),
    [((24, 4), None, (6, 1)), ((4, 24), (0, 1), (2, 3)), ((4, 24), (1, 0), (1, 6))],
)
def test_each_slice_is_planned_as_if_alone(shape, across, spans, host_blocks):
    job, inner = unlike_slices(), np.floor_divide(shape, spans)
    plan = mw.plan_mesh(job, shape, across=across, host_blocks=host_blocks)
    alone = [mw.plan_mesh(part, inner, host_blocks=host_blocks) for part in job]
    rows = np.reshape([one.ids for one in alone], (*spans, *inner))
    assert plan.ids.tolist() == np.block([list(row) for row in rows]).tolist()
    assert (plan.slice_shape, plan.cost) == (spans, max(one.cost for one in alone))
    assert plan.score == max(one.score for one in alone)
    assert mw.score_mesh(job, plan.ids) == mw.score_mesh(job, plan.ids, across=[0, 1]) == plan.score


def test_unlike_slices_share_one_pattern_if_their_hosts_would_not_be_uniform():
    job = mw.MultiSlice(unlike_slices()[:3])
    alone = np.vstack([mw.plan_mesh(part, (4, 4)).ids for part in job])
    plan = mw.plan_mesh(job, (12, 4))
    assert (are_uniform(hosts_of(job, alone)), are_uniform(hosts_of(job, plan.ids))) == (
        False,
        True,
    )
    assert plan.cost == pytest.approx(plan.score.cost)


def test_score_mesh_takes_what_plan_mesh_takes():
    job = mw.topology("v5e-16", num_slices=2)
    options = {"weights": {"model": 1, "data": 9}, "collectives": {"data": "permute"}}
    plan = mw.plan_mesh(job, {"data": 4, "model": 8}, across="model", **options)
    by_id = {device.id: device for part in job for device in stand_in_devices(part)}
    devices = np.vectorize(by_id.get)(plan.ids)
    for placement in (plan.mesh, JaxMesh(devices, ("data", "model"))):
        assert mw.score_mesh(job, placement, across="model", **options) == plan.score
    swapped = np.roll(plan.ids, 4, axis=1)
    assert mw.score_mesh(job, swapped, weights=[9, 1], collectives={0: "permute"}) == plan.score
    with refused("bad_slices", "'model' crosses 2 slices"):
        mw.score_mesh(job, plan.mesh, across="data")


def test_slices_that_are_not_blocks_are_refused():
    job = mw.topology("v5e-4", num_slices=2)
    for order in itertools.combinations(range(8), 4):
        ids = np.empty(8, int)
        ids[[*order, *sorted({*range(8)} - {*order})]] = job.ids
        if order in ((0, 1, 2, 3), (4, 5, 6, 7), (0, 1, 4, 5), (2, 3, 6, 7)):
            assert mw.score_mesh(job, ids.reshape(2, 4)).cost > 0
        else:
            with refused("bad_slices"):
                mw.score_mesh(job, ids.reshape(2, 4))
    with refused("bad_slices"):
        mw.score_mesh(job, [job[0].ids, job[0].ids])
    with refused("unknown_id"):
        mw.score_mesh(job, job.ids + 1)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40))
def test_id_to_slice(owners):
    """The entry at each id is its slice, or 3 for none."""
    held = [[i for i, owner in enumerate(owners) if owner == n] for n in range(3)]
    job = mw.MultiSlice(
        mw.Topology.from_arrays(
            ids,
            [(x, 0, 0, 0) for x in range(len(ids))],
            [0] * len(ids),
            bounds=(len(ids) or 1, 1),
            devices_per_chip=1,
        )
        for ids in held
    )
    for number, owner in [*enumerate(owners), (-1, 3), (len(owners), 3), (2**70, 3)]:
        if owner < 3:
            assert job.id_to_slice(number) == owner
        else:
            with refused("unknown_id"):
                job.id_to_slice(number)


def test_slices_that_share_an_id():
    with refused("duplicate_id", "id 13"):
        mw.MultiSlice(mw.Topology((2, 2, 1), first_id=first) for first in (13, 0, 10))
