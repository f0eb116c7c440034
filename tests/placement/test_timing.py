import dataclasses
import math
import pickle
import random

import numpy as np
import pytest

import meshwright as mw
from meshwright.catalogue import registry
from meshwright.jax.comparison import stand_in_devices
from support import recorded, refused
from support.programs import (
    Case,
    programs,
    random_shape,
    random_traffic,
    referee_seconds,
    slices_of,
)

SLICES = """
    v4:2x2x1 v4:2x2x4 v4:4x4x4 v4:4x4x8_twisted v5p:2x4x4 v5p:4x4x12 v5p:4x8x8_twisted
    v5e:1x1 v5e:2x4 v5e:4x4 v5e:4x8 v5e:8x16 v6e:2x4 v6e:8x8 v6e:16x16
    tpu7x:1x1x1 tpu7x:2x2x1 tpu7x:2x2x4 tpu7x:4x4x4 tpu7x:4x4x8_twisted
"""
GATHER = mw.Traffic({"a": 4, "b": 4}, [mw.Collective("all-gather", 1 << 20, "b")])


@pytest.mark.parametrize("name", programs())
def test_recorded_programs(name):
    case = programs()[name]
    timed = mw.time_traffic(case.topology, case.ids, case.traffic)
    assert timed.seconds == pytest.approx(case.record["seconds"]["jax"], rel=1e-9)
    assert sum(timed.by_axis.values()) == pytest.approx(timed.seconds)


def placements(rng, part, shape):
    """A plan, a raster of the sides in some order, and a shuffle."""
    yield mw.plan_mesh(part, shape).ids
    yield part.ids[np.lexsort(part.coords.T[rng.sample(range(4), 4)])].reshape(shape)
    yield np.reshape(rng.sample(part.ids.tolist(), part.num_devices), shape)


@pytest.mark.parametrize("name", SLICES.split())
@pytest.mark.parametrize("seed", range(4))
def test_any_placement_takes_what_the_referee_says(name, seed):
    rng = random.Random(f"{name} {seed}")
    job = mw.topology(name, num_slices=3 if seed == 3 else 1)
    slices = slices_of(job)
    inner = random_shape(rng, slices[0].num_devices, 1 + seed % 3 + (seed == 3))
    crossing = rng.randrange(len(inner))
    for blocks in zip(*(placements(rng, part, inner) for part in slices), strict=True):
        ids = np.concatenate(blocks, crossing)
        traffic = random_traffic(rng, ids.shape, 4 if ids.size > 200 else 10)
        seconds = mw.time_traffic(job, ids, traffic).seconds
        assert seconds == pytest.approx(referee_seconds(job, ids, traffic), rel=1e-9)


@pytest.mark.parametrize("seed", range(60))
def test_odd_slices_and_placements_that_leave_devices_out(seed):
    rng = random.Random(seed)
    bounds = [rng.randint(1, 6) for _ in range(3)]
    wrap = [rng.random() < 0.5 for _ in range(3)]
    topo = mw.Topology(bounds, rng.choice([1, 2]), wrap, generation="tpu7x")
    count = topo.num_devices if seed % 2 else rng.randint(1, topo.num_devices)
    shape = random_shape(rng, count, 2)
    traffic = random_traffic(rng, shape, 8)
    for ids in (np.sort(topo.ids)[:count], rng.sample(topo.ids.tolist(), count)):
        seconds = mw.time_traffic(topo, np.reshape(ids, shape), traffic).seconds
        assert seconds == pytest.approx(referee_seconds(topo, ids, traffic), rel=1e-9)


@pytest.mark.parametrize("name", ["v4:4x4x8_twisted", "v5p:4x8x8_twisted", "tpu7x:4x4x8_twisted"])
@pytest.mark.parametrize("seed", range(12))
def test_all_to_alls_whose_loads_repeat_round_a_twist(name, seed):
    """Groups that are some of the binary digits of the coordinates repeat in every way."""
    rng, topo = random.Random(seed), mw.topology(name)
    digits = topo.num_devices.bit_length() - 1
    ids = np.arange(topo.num_devices).reshape([2] * digits)
    axes = rng.sample(range(digits), rng.randint(1, 6))
    traffic = mw.Traffic(ids.shape, [mw.Collective("all-to-all", 1 << 26, axes)])
    seconds = mw.time_traffic(topo, ids, traffic).seconds
    assert seconds == pytest.approx(referee_seconds(topo, ids, traffic), rel=1e-9)


def test_a_part_of_a_slice_is_timed_from_its_own_origin():
    part, alone = mw.topology("v5e-64").subslice((4, 4), (4, 4)), mw.topology("v5e-16")
    times = [mw.time_traffic(topo, np.sort(topo.ids), GATHER) for topo in (part, alone)]
    assert times[0] == times[1]


def test_groups_that_lie_unevenly_on_slices():
    """Three members of one slice and one of another. The lone one sends the most outward."""
    job, size = mw.topology("v5e-4", num_slices=2), 1 << 30
    ids = [100000, 100001, 100003, 200000]
    timed = mw.time_traffic(job, ids, mw.Traffic([4], [mw.Collective("all-to-all", size, 0)]))
    busiest, outward = 2 / 4 * size / (0.87 * 50e9), 3 / 4 * size / (0.33 * 3.125e9)
    assert timed.seconds == pytest.approx(3e-6 + 2e-6 + busiest + outward)


def test_by_collective_and_by_axis():
    topo, ids = mw.topology("v5e-16"), np.arange(16).reshape(4, 4)
    listed = [
        mw.Collective("all-reduce", 1 << 20, "a", 3),
        mw.Collective("all-gather", 1 << 22, ("a", "b")),
        mw.Collective("permute", 3 << 20, "a", wave=7),
        mw.Collective("permute", 1 << 20, "b", wave=7),
    ]
    alone = [mw.time_traffic(topo, ids, mw.Traffic(GATHER, [one])).seconds for one in listed]
    timed = mw.time_traffic(topo, ids, mw.Traffic(GATHER, listed))
    # The two permutes use different links, so together they take as long as the larger.
    assert timed.by_collective == pytest.approx([*alone[:2], alone[2] * 3 / 4, alone[2] / 4])
    first, joint, along_a, along_b = timed.by_collective
    assert timed.by_axis == pytest.approx(
        {"a": first + joint / 2 + along_a, "b": joint / 2 + along_b}
    )
    assert {pickle.loads(pickle.dumps(timed))} == {timed}
    assert mw.time_traffic(topo, ids, mw.Traffic(GATHER, [])).seconds == 0


def test_every_form_of_placement():
    topo = mw.topology("v5e-16")
    plan = mw.plan_mesh(topo, {"a": 4, "b": 4})
    by_id = {device.id: device for device in stand_in_devices(topo)}
    devices = np.vectorize(by_id.get)(plan.ids)
    forms = (plan, plan.mesh, plan.ids.tolist(), plan.ids.ravel(), plan.ids[:, None], devices)
    assert len({mw.time_traffic(topo, form, GATHER) for form in (*forms, devices.tolist())}) == 1


def test_the_errors_against_published_timings_are_those_in_the_manual():
    errors = {}
    for record in recorded("published_timings"):
        case = Case(record)
        predicted = mw.time_traffic(case.topology, case.ids, case.traffic).seconds
        kind = record["collectives"][0]["kind"] if record["use"] == "test" else "fit"
        errors.setdefault(kind, []).append(round(100 * (predicted / record["seconds"] - 1)))
    assert (len(errors["fit"]), max(map(abs, errors["fit"]))) == (9, 3)
    assert sorted(errors["all-reduce"]) == [-40, -32, -15, 31]
    worst, *rest = sorted(errors["all-gather"] + errors["collective-permute"])
    assert (worst, len(rest), rest[0], rest[-1]) == (-68, 6, -3, 23)


def test_published_pairs_come_in_the_right_order():
    gains = []
    for record in recorded("published_pairs"):
        slower, faster = (
            mw.time_traffic(case.topology, case.ids, case.traffic).seconds
            for case in (Case(record["slower"]), Case(record["faster"]))
        )
        gains.append((round(record["speedup"], 2), round(slower / faster, 2)))
    assert gains == [(1.12, 1.37), (1.12, 1.97), (1.04, 1.24), (1.63, 1.74)]


def test_rates_can_be_replaced(monkeypatch):
    monkeypatch.setattr(registry, "_by_spelling", dict(registry._by_spelling))
    topo, ids = mw.topology("v5e-16"), np.arange(16)
    before, latency = mw.time_traffic(topo, ids, GATHER).seconds, 6e-6
    usual = mw.generation("v5e")
    mw.register_generation(dataclasses.replace(usual, link_rate=None, network_rate=None))
    assert mw.generation("v5e") == usual
    mw.register_generation(dataclasses.replace(usual, link_rate=100e9), replace=True)
    assert mw.time_traffic(topo, ids, GATHER).seconds - latency == pytest.approx(
        (before - latency) / 2
    )
    old = mw.topology("v3:4x4")
    with refused("no_rates", "v3"):
        mw.time_traffic(old, ids, GATHER)
    rated = dataclasses.replace(mw.generation("v3"), link_rate=82e9, network_rate=1e9)
    mw.register_generation(rated, replace=True)
    assert mw.time_traffic(old, ids, GATHER).seconds > 0


@pytest.mark.parametrize("rate", [0, -1, math.nan, math.inf, 10**400, "fast", True])
def test_bad_rates(rate):
    with pytest.raises(mw.Error, match="link_rate"):
        dataclasses.replace(mw.generation("v5e"), link_rate=rate)


@pytest.mark.parametrize(
    ("topo", "placement", "traffic", "kind"),
    [
        (mw.Topology((4, 4, 1)), np.arange(16), GATHER, "unknown_generation"),
        (mw.topology("v5e-16"), np.arange(16).reshape(2, 8), GATHER, "mesh_size_mismatch"),
        (
            mw.topology("v5e-16"),
            mw.Mesh(np.eye(4, dtype=int), ["b", "a"]),
            GATHER,
            "mesh_size_mismatch",
        ),
        (mw.topology("v5e-16"), np.arange(16) // 2, GATHER, "duplicate_id"),
        (mw.topology("v5e-16"), np.arange(16) + 1, GATHER, "unknown_id"),
        (mw.topology("v5e-16"), np.arange(16), GATHER.collectives, "bad_type"),
        (mw.topology("v5e-16"), np.arange(16), mw.Traffic([16], [], num_slices=2), "bad_slices"),
        (mw.topology("v5p:64x64x64"), np.arange(16), GATHER, "too_many_devices"),
        (
            mw.MultiSlice([mw.topology("v5e-8"), mw.topology("v6e-8", num_slices=2)[0]]),
            np.arange(16),
            GATHER,
            "bad_slices",
        ),
    ],
)
def test_bad_requests(topo, placement, traffic, kind):
    with refused(kind):
        mw.time_traffic(topo, placement, traffic)
