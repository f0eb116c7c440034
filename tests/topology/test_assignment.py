import pickle

import numpy as np
import pytest

import meshwright as mw
from support import cases, cluster_names, outcome, refused


def topology_of(case):
    return mw.Topology.from_bytes(bytes.fromhex(case["topology_hex"]))


def placed(made):
    assert mw.DeviceAssignment.from_bytes(made.topology, made.to_bytes()) == made
    assert np.array_equal(made.ids, made.topology.coords_to_ids(made.coords))
    return {
        "core_assignment": made.coords.tolist(),
        "task_and_ordinal": np.stack([made.hosts, made.ordinals], axis=-1).tolist(),
    }


@cases("device_assignment", "build")
def test_build(case, want):
    keys = ("computation_shape", "computation_stride", "num_replicas", "mode")
    arguments = [topology_of(case), *(case[key] for key in keys)]
    assert outcome(lambda: placed(mw.DeviceAssignment.build(*arguments))) == want


@cases("device_assignment", "explicit")
def test_explicit(case, want):
    def described():
        made = mw.DeviceAssignment(topology_of(case), case["core_assignment"])
        lookups = [
            [host, core, made.replicas_on_host(host, core).tolist()]
            for host in range(made.topology.num_hosts)
            for core in range(made.num_cores_per_replica)
        ]
        return {
            **placed(made),
            "tpu_device": made.tpu_device(made.num_replicas - 1, job="w"),
            "host_device": made.host_device(made.num_replicas - 1),
            "lookup_replicas": [lookup for lookup in lookups if lookup[2]],
        }

    assert outcome(described) == want


@cases("resolve", "resolve")
def test_resolve(case, want):
    def described():
        found = mw.resolve_devices(
            case["devices"],
            case["num_replicas"],
            case["num_cores_per_replica"],
            bytes.fromhex(case["topology_hex"]),
            case["device_assignment"],
        )
        made = found.assignment
        return {
            "compilation_device": found.compilation_device,
            "devices": found.devices,
            "hosts": found.hosts,
            "xla": made and {"ids": made.ids.T.tolist(), "hex": made.to_bytes().hex()},
        }

    assert outcome(described) == want


@cases("resolve", "host")
def test_outside_compilation_host(case, want):
    attributes = {k: case[k] for k in ("replicated", "num_cores_per_replica", "device_assignment")}
    if case["topology_hex"] is not None:
        attributes["topology"] = bytes.fromhex(case["topology_hex"])
    found = outcome(lambda: {"host": mw.outside_compilation_host(case["devices"], **attributes)})
    assert found == want


def test_resolve_takes_our_own_values():
    topo = mw.topology("v3-32")
    made = mw.DeviceAssignment.compact(topo, cores_per_replica=4)
    names = map(mw.DeviceName.parse, cluster_names(4, 8))
    found = mw.resolve_devices(names, 8, 4, topo, made.coords)
    assert np.array_equal(found.assignment.ids, made.ids)
    assert found.devices[7][3].endswith(made.tpu_device(7, 3))
    assert pickle.loads(pickle.dumps(found)) == found


def test_device_coordinates():
    assert mw.device_coordinates([1, np.int8(2), 2**40]).tolist() == [1, 2, 2**40]
    for entry in (0.5, "0", None, True):
        with refused("assignment_not_integer", "entry 1"):
            mw.device_coordinates([0, entry])


@pytest.mark.parametrize(
    ("name", "replicas", "cores", "shape"),
    [
        ("v5p-128", 16, 4, [2, 2, 1, 1]),
        ("v5p-128", None, 8, [2, 2, 2, 1]),
        ("tpu7x-128", None, 2, [1, 1, 1, 2]),
        ("tpu7x-128", None, 8, [2, 2, 1, 2]),
        ("v5e-32", 1, 32, [4, 8, 1, 1]),
        ("v5p:4x4x12", 64, 3, [1, 1, 3, 1]),
    ],
)
def test_compact_shape(name, replicas, cores, shape):
    topo = mw.topology(name)
    made = mw.DeviceAssignment.compact(topo, replicas, cores)
    assert (np.ptp(made.coords, axis=1) + 1 == shape).all()
    assert sorted(made.ids.flat) == sorted(topo.ids)


@pytest.mark.parametrize(
    ("replicas", "cores", "kind"),
    [
        (17, 4, "too_few_devices"),
        (1, 7, "footprint_too_large"),
        (21, 3, "too_many_replicas"),
        (0, 1, "count_not_positive"),
        (2**70, 2**70, "too_few_devices"),
    ],
)
def test_compact_refusals(replicas, cores, kind):
    with refused(kind):
        mw.DeviceAssignment.compact(mw.topology("v5p-128"), replicas, cores)


def test_build_keeps_a_device_lists_own_numbers():
    plain = mw.topology("v5e-16")
    shifted = plain.coords + np.array([4, 8, 0, 0])
    moved = mw.Topology.from_arrays(900 - plain.ids, shifted, plain.hosts + 5)
    want, made = (mw.DeviceAssignment.build(t, (2, 2, 1, 1), None, 4) for t in (plain, moved))
    assert np.array_equal(made.ids, 900 - want.ids)
    assert np.array_equal(made.hosts, want.hosts + 5)


def test_proto_must_suit_the_topology():
    data = mw.DeviceAssignment.compact(mw.topology("v5e-16")).to_bytes()
    with refused("assignment_missing_device"):
        mw.DeviceAssignment.from_bytes(mw.topology("v5e-4"), data)
    with refused("assignment_length"):
        mw.DeviceAssignment.from_bytes(mw.topology("v5e-16"), data + b"\x08\xff\xff\xff\x7f")
