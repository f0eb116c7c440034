"""meshwright.jax against JAX's own placement, on objects with the attributes of TPUs."""

import dataclasses
import random
import statistics
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from jax.experimental import mesh_utils
from jax.sharding import AxisType

import meshwright as mw
from meshwright.jax import bind_plan, create_device_mesh, create_hybrid_device_mesh, make_mesh
from meshwright.jax.comparison import StandInDevice, stand_in_devices
from support import recorded, refused
from support.hosts import are_blocks, are_uniform
from support.programs import (
    KINDS,
    programs,
    random_shape,
    random_traffic,
    realistic,
    referee_seconds,
)

SMALL = [case for case in recorded("jax_meshes") if np.prod(case["mesh_shape"]) <= 512]


@dataclasses.dataclass(frozen=True)
class LiveDevice(StandInDevice):
    slice_index: int = 0
    client: object = dataclasses.field(default=None, compare=False)


def devices_of(job, client=None):
    slices = [job] if isinstance(job, mw.Topology) else job
    devices = [
        LiveDevice(*dataclasses.astuple(device), number, client)
        for number, part in enumerate(slices)
        for device in stand_in_devices(part)
    ]
    return sorted(devices, key=lambda device: device.id)


def live_devices(job):
    devices = devices_of(job, SimpleNamespace(devices=lambda: devices))
    return devices


def ids(devices):
    return np.vectorize(lambda device: device.id)(devices)


def jaxs(shape, devices):
    return mesh_utils.create_device_mesh(shape, devices, allow_split_physical_axes=True)


@pytest.mark.parametrize("case", SMALL, ids=lambda case: case["name"])
def test_jaxs_mesh_is_left_only_for_a_safe_gain(case):
    topo, shape = mw.topology(f"{case['generation']}:{case['topology']}"), case["mesh_shape"]
    devices = devices_of(topo)
    ours = ids(create_device_mesh(shape, devices))
    if case["jax_split"]["status"] != "ok":
        assert ours.tolist() == mw.plan_mesh(topo, shape).ids.tolist()
        return
    theirs = ids(jaxs(shape, devices))
    if np.array_equal(ours, theirs):
        return
    assert are_uniform(topo.ids_to_hosts(ours))
    assert are_blocks(topo.ids_to_hosts(ours)) or not are_blocks(topo.ids_to_hosts(theirs))
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    runs = [axes[a:b] for b in range(len(axes) + 1) for a in range(b - 1)]
    probes = [mw.Collective(kind, 64 << 20, axis) for axis in axes for kind in KINDS[:4]]
    probes.append(mw.Collective("permute", 64 << 20, axes[-1]))
    probes += [mw.Collective(kind, 64 << 20, run) for run in runs for kind in KINDS[:3]]
    new, old = (
        np.array(mw.time_traffic(topo, placed, mw.Traffic(shape, probes)).by_collective)
        for placed in (ours, theirs)
    )
    assert (new <= 1.01 * old).all()
    assert (new < 0.99 * old)[: 4 * len(axes)].any()


def test_the_recorded_programs_gain_and_none_loses():
    shares = {}
    for name, case in realistic().items():
        devices = devices_of(case.topology)
        if case.record["twisted"]:
            placed = make_mesh(case.mesh, devices, topology=case.topology).devices
        else:
            placed = create_device_mesh(case.record["shape"], devices)
        share = case.share(ids(placed))
        assert share < 1.001, name
        if case.record["slices"] == 1 and not case.record["twisted"]:
            shares[name] = share
    assert statistics.geometric_mean(shares.values()) < 0.885


@pytest.mark.parametrize(
    ("name", "part", "shape"),
    [
        ("tpu7x-8", slice(1, None, 2), (4,)),
        ("tpu7x-8", slice(1, 2), (1, 1)),
        ("tpu7x-128", slice(1, None, 2), (16, 4)),
        ("v3-8", slice(6), (3, 2)),
        ("v3-32", slice(None, None, -1), (4, 8)),
        ("v5e-16", slice(0, None, 2), (8,)),
    ],
)
def test_devices_outside_the_model_get_jaxs_order(name, part, shape):
    devices = live_devices(mw.topology(name))[part]
    for contiguous in (False, True):
        ours = create_device_mesh(shape, devices, contiguous_submeshes=contiguous)
        assert set(ours.flat) == set(devices)
    assert create_device_mesh(shape, devices).tolist() == jaxs(shape, devices).tolist()


def test_devices_that_jax_refuses_too():
    with refused("not_a_box"):
        create_device_mesh((5,), devices_of(mw.topology("v5p-32"))[:5])


def test_sizes_may_be_whole_floats_or_come_once():
    devices = devices_of(mw.topology("v5e-16"))
    want = create_device_mesh((4, 4), devices).tolist()
    for sizes in ((16 / 4, np.float32(4)), iter([4, 4]), np.array([4, 4])):
        assert create_device_mesh(sizes, devices).tolist() == want
    assert make_mesh((16 / 4, 4), ("a", "b"), devices=devices).devices.tolist() == want
    with refused("bad_type"):
        create_device_mesh((4.5, 4), devices)


def test_traffic_for_other_slices_is_not_passed_over():
    traffic = mw.Traffic({"a": 8}, [], num_slices=2)
    with refused("bad_slices"):
        make_mesh({"a": 8}, devices_of(mw.topology("v5e-8")), traffic=traffic)


def test_gpus_go_by_id():
    gpus = [
        SimpleNamespace(id=i, process_index=0, coords=[0, 0, i], platform="gpu", device_kind="G")
        for i in (2, 0, 3, 1)
    ]
    assert ids(create_device_mesh((2, 2), gpus)).tolist() == [[0, 1], [2, 3]]


def test_part_of_a_slice_has_the_links_of_its_place():
    devices = live_devices(mw.topology("v5p-256"))
    for half in (devices[:64], devices[64:]):
        assert mw.topology_from_devices(half).wrap == (True, True, False)
    assert mw.topology_from_devices(devices).wrap == (True, True, True)
    assert mw.topology_from_devices(devices[:64], wrap=True).wrap == (True, True, True)
    assert mw.topology_from_devices(devices[::2][:1]).wrap == (False, False, False)
    two = live_devices(mw.topology("v5p-256", num_slices=2))
    halves = mw.topology_from_devices(two[:64] + two[192:])
    assert [part.wrap for part in halves] == [(True, True, False)] * 2


def test_several_slices_are_placed_as_each_would_be_alone():
    devices = live_devices(mw.topology("v6e-16", num_slices=4))
    alone = [create_device_mesh((4, 4), devices[16 * i : 16 * i + 16]) for i in range(4)]
    assert create_device_mesh((1, 16, 4), devices)[0].tolist() == np.vstack(alone).tolist()
    for inner, outer in (((4, 4), (2, 2)), ((4, 4), (4,)), ((16,), (2, 2))):
        ours = create_hybrid_device_mesh(inner, outer, devices)
        theirs = mesh_utils.create_hybrid_device_mesh(inner, outer, devices)
        assert (ids(ours) // 100_000).tolist() == (ids(theirs) // 100_000).tolist()
    mesh = make_mesh({"a": 8, "b": 8}, devices, across={"a": 2, "b": 2})
    assert mesh.devices.tolist() == np.block([alone[:2], alone[2:]]).tolist()


def test_make_mesh_plans_for_what_it_is_told():
    case = programs()["moe-v6e-128"]
    devices = devices_of(case.topology)
    placed = make_mesh(case.mesh, devices, traffic=case.traffic).device_ids
    seconds = referee_seconds(case.topology, placed, case.traffic)
    assert seconds == pytest.approx(case.record["seconds"]["best"])
    weights = {"tensor": 9, "expert": 1}
    plan = mw.plan_mesh(case.topology, case.mesh, weights=weights)
    free = make_mesh(case.mesh, devices, weights=weights, host_blocks=False)
    assert free.device_ids.tolist() == plan.ids.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_weights_and_traffic_keep_blocks_and_leave_jax_only_for_a_gain(seed):
    rng = random.Random(seed)
    topo = mw.topology(rng.choice(["v6e:8x16", "v5e:4x8", "v5p:2x4x4", "v5e:8x8"]))
    shape = random_shape(rng, topo.num_devices, rng.randint(2, 3))
    devices, traffic = devices_of(topo), random_traffic(rng, shape, seed % 4)
    weights, theirs = [rng.randint(1, 9) for _ in shape], ids(jaxs(shape, devices))
    for options, measure in (
        ({"traffic": traffic}, lambda placed: mw.time_traffic(topo, placed, traffic).seconds),
        ({"weights": weights}, lambda placed: mw.score_mesh(topo, placed, weights=weights).cost),
    ):
        ours = make_mesh(shape, [*"abc"][: len(shape)], devices=devices, **options).device_ids
        assert np.array_equal(ours, theirs) or measure(ours) < measure(theirs)
        assert are_blocks(topo.ids_to_hosts(ours)) or not are_blocks(topo.ids_to_hosts(theirs))


def test_make_mesh_takes_jaxs_arguments():
    cpu = jax.devices()[:1]
    for args, keywords in (
        (((1, 1), ("x", "y")), {}),
        (({"x": 1}.values(), {"x": 1}.keys()), {}),
        (((1,), "x"), {"devices": cpu}),
        (((1,), ["x"], (AxisType.Auto,)), {}),
        ((), {"axis_shapes": (1,), "axis_names": ("x",), "axis_types": (AxisType.Explicit,)}),
    ):
        assert make_mesh(*args, **keywords) == jax.make_mesh(*args, **keywords)
    assert make_mesh({"x": 1}, cpu).axis_types == (AxisType.Auto,)
    explicit = (AxisType.Explicit,)
    assert make_mesh(mesh={"x": 1}, devices=cpu, axis_types=explicit).axis_types == explicit
    tpus = live_devices(mw.topology("v5p-32"))
    assert set(make_mesh((2, 4), ("x", "y"), devices=tpus).devices.flat) == set(tpus[:8])


@pytest.mark.parametrize(
    ("args", "keywords", "kind"),
    [
        (({"x": 1},), {"wieghts": [1]}, "bad_type"),
        (((1,), ("x",)), {"axis_type": None}, "bad_type"),
        (({"x": 1},), {"weights": {"y": 1}}, "unknown_axis"),
        (({"x": 1},), {"traffic": mw.Traffic([2], [])}, "mesh_size_mismatch"),
        (({"x": 1},), {"axis_types": ("explicit",)}, "bad_type"),
        (({"x": 1},), {"collectives": {"x": "allreduce"}}, "bad_choice"),
        (({"x": 1},), {"weights": {"x": -1}}, "bad_weights"),
        (((1,),), {}, "bad_type"),
        (((1, 1), ("x", "x")), {}, "bad_mesh"),
        (((2,), ("x",)), {}, "mesh_size_mismatch"),
    ],
)
def test_mistakes_show_on_cpu_too(args, keywords, kind):
    with refused(kind):
        make_mesh(*args, **keywords, devices=jax.devices()[:1])


def test_a_saved_plan_binds_by_coordinates():
    plan = mw.plan_mesh(mw.topology("v5p:4x4x8_twisted"), {"data": 32, "model": 4})
    renumbered = [
        dataclasses.replace(device, id=999 - device.id, process_index=31 - device.process_index)
        for device in devices_of(plan.topology)
    ]
    saved = mw.MeshPlan.from_json(plan.to_json())
    bound, mesh = bind_plan(saved, renumbered), make_mesh(saved, renumbered)
    assert mesh.device_ids.tolist() == bound.ids.tolist() == (999 - plan.ids).tolist()
    assert (bound.coords.tolist(), bound.score) == (plan.coords.tolist(), plan.score)
    assert bound.host_rows(31, "data").tolist() == plan.host_rows(0, "data").tolist()
    with refused("mesh_size_mismatch"):
        bind_plan(plan, renumbered[:64])
    half = live_devices(mw.topology("v5p:4x4x16"))[:128]
    for others in (devices_of(mw.topology("v5p:8x4x4")), devices_of(mw.topology("v4-256")), half):
        with refused("bad_slices", "for <Topology v5p:4x4x8"):
            bind_plan(plan, others)
    scattered = [dataclasses.replace(d, process_index=d.id * 7 % 128 // 4) for d in renumbered]
    with refused("bad_host_bounds"):
        bind_plan(plan, scattered)


def test_a_plan_binds_to_a_part_of_a_slice_wherever_it_lies():
    plan = mw.plan_mesh(mw.topology("v5e-16"), (4, 4))
    upper = live_devices(mw.topology("v5e-32"))[16:]
    assert make_mesh(plan, upper).device_ids.tolist() == (plan.ids + 16).tolist()
