import pytest
from google.protobuf import text_format
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

import meshwright as mw
from meshwright import _core
from support import cases, outcome, refused
from support.protos import message_classes

Proto, _ = message_classes(
    Topology=[
        "repeated int32 mesh_shape = 1",
        "int32 num_tasks = 2",
        "int32 num_tpu_devices_per_task = 3",
        "repeated int32 device_coordinates = 4",
        "Feature tpu_hardware_feature = 5",
    ],
    Feature=["int32 embedding_feature = 1", "int32 num_embedding_devices_per_chip = 2"],
)


def encode(mesh, tasks, per_task, coordinates):
    return Proto(
        mesh_shape=mesh,
        num_tasks=tasks,
        num_tpu_devices_per_task=per_task,
        device_coordinates=coordinates,
    ).SerializeToString()


@cases("topology_protos", "decode")
def test_decode(case, want):
    data = bytes.fromhex(case["hex"])
    found = outcome(lambda: mw.Topology.from_bytes(data))
    if "error" in want:
        assert found == want
    elif want["check"] is None:
        assert "error" in found
    elif len(mesh := want["fields"]["mesh_shape"]) == 3:
        flat = want["fields"]["device_coordinates"]
        if len(flat) % 3:
            assert found == {"error": "coordinates_length"}
        else:
            assert (*found.bounds, found.devices_per_chip) == (*mesh[:2], 1, mesh[2])
            assert found.coords[:, [0, 1, 3]].ravel().tolist() == flat
    elif want["check"] != "ok":
        assert found == {"error": want["check"]}
    else:
        assert found.to_bytes().hex() == want.get("preserving_hex", want["canonical_hex"])
        assert found.coords.ravel().tolist() == want["fields"]["device_coordinates"]
        assert found.num_hosts == want["fields"]["num_tasks"]
        assert found.missing_devices().tolist() == want["missing_devices"]
        assert found.to_text() == want.get("text", found.to_text())
        assert mw.Topology.from_text(found.to_text()).to_bytes().hex() == want["canonical_hex"]
        assert mw.parse_topology(found.to_json()) == mw.parse_topology(data) == found


@cases("topology_protos", "parse_text")
def test_parse_text(case, want):
    convert = _core.topology_text_to_bytes
    assert outcome(lambda: {"canonical_hex": convert(case["text"]).hex()}) == want


def test_writers_agree_with_protobuf():
    topo = mw.Topology((300, 2, 1), devices_per_chip=2)
    message = Proto.FromString(topo.to_bytes())
    assert message.SerializeToString() == topo.to_bytes()
    assert text_format.MessageToString(message) == topo.to_text()
    assert mw.Topology.from_bytes(memoryview(topo.to_bytes())) == topo


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, 50), st.binary(max_size=3)), max_size=3))
def test_damage_is_malformed_exactly_when_protobuf_says_so(edits):
    data = bytearray(mw.topology("v3-8").to_bytes())
    for position, replacement in edits:
        data[position : position + 1] = replacement
    found = outcome(lambda: mw.Topology.from_bytes(data))
    try:
        Proto.FromString(bytes(data))
    except DecodeError:
        assert found == {"error": "malformed_proto"}
    else:
        assert found != {"error": "malformed_proto"}


def test_vast_sparse_mesh_takes_no_memory():
    topo = mw.Topology.from_bytes(
        encode([40000, 50000, 1, 1], 1, 2, [0] * 4 + [39999, 49999, 0, 0])
    )
    assert topo.ids.tolist() == [0, 1_999_999_999]
    assert topo.__sizeof__() < 2000
    assert topo.missing_devices(2).tolist() == [[0, 1, 0, 0], [0, 2, 0, 0]]
    with refused("too_many_devices"):
        topo.missing_devices()


def test_deep_groups_are_refused():
    with refused("malformed_proto", "nested"):
        mw.Topology.from_bytes(b"\x33" * 1_000_000)


def test_links_come_from_the_caller():
    data = mw.topology("v4:4x4x8").to_bytes()
    assert mw.Topology.from_bytes(data).wrap == (False, False, False)
    assert mw.Topology.from_bytes(data, wrap=(True, False, True)).wrap == (True, False, True)
    assert mw.Topology.from_bytes(data, twisted=True).wrap == (True, True, True)


@pytest.mark.parametrize("write", [mw.Topology.to_bytes, mw.Topology.to_text])
def test_uneven_hosts_have_no_proto(write):
    with refused("uneven_tpus_per_task", "JSON"):
        write(mw.topology("v5e-16").without([3]))
