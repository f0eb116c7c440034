"""Traffic as a value, and its JSON."""

import copy
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import meshwright as mw
from support import DATA, outcome, refused

MESH = {"data": 2, "model": 4}
SAMPLE = DATA / "formats/traffic-v1.json"


def example():
    collectives = [
        mw.Collective("all-to-all", 1 << 26, axes=("model",), times=48),
        mw.Collective("all-reduce", 4096, axes=("model", "data"), name="sum", conditional=True),
        mw.Collective("all-gather", 512, groups=[[0, 1], [3, 2], [4, 5], [7, 6]], open_loop=True),
        mw.Collective("collective-permute", 64, axes="data", times=3, wave=0),
        mw.Collective("collective-permute", 64, groups=[[0, 1]], times=3, wave=0),
    ]
    return mw.Traffic(MESH, collectives, opaque=["kernel.1"], num_slices=2)


def document(*collectives, **fields):
    head = {"format": "meshwright.traffic", "version": 1, "mesh": MESH}
    return json.dumps(head | {"collectives": collectives} | fields)


def bound(kind="all-reduce", **fields):
    return mw.Traffic(MESH, [mw.Collective(kind, 8, **fields)]).collectives[0]


def test_axes_make_groups():
    assert bound(axes="model").groups.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert bound(axes=(1, 0)).groups.tolist() == [[0, 4, 1, 5, 2, 6, 3, 7]]
    assert bound(axes=(1, 0)).axes == ("model", "data")
    assert bound("permute", axes="model").groups.tolist()[2:5] == [[2, 3], [3, 0], [4, 5]]


def test_groups_make_axes():
    assert bound(groups=[[0, 4], [1, 5]]).axes == ("data",)
    assert bound(groups=[[0, 5]]).axes == ("data", "model")
    assert bound(groups=[[0], [5]]).axes == ()


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("bad_groups", {}),
        ("bad_groups", {"groups": [[0, 8]]}),
        ("bad_groups", {"groups": [[0, -1]]}),
        ("bad_groups", {"groups": [[0, 1], [1, 2]]}),
        ("bad_groups", {"groups": [0, 1]}),
        ("bad_groups", {"groups": [[0, 1]], "axes": "data"}),
        ("bad_groups", {"kind": "permute", "groups": [[0, 1, 2]]}),
        ("unknown_axis", {"axes": "expert"}),
        ("bad_choice", {"kind": "psum", "axes": "data"}),
        ("bad_number", {"axes": "data", "times": -1}),
        ("bad_type", {"axes": "data", "times": 1.5}),
        ("bad_collectives", {"axes": "data", "wave": 0}),
    ],
)
def test_bad_collectives(kind, fields):
    with refused(kind):
        bound(**fields)


def test_a_wave_runs_as_one():
    permutes = [mw.Collective("permute", 8, "data", times, wave=1) for times in (1, 2)]
    with refused("bad_collectives"):
        mw.Traffic(MESH, permutes)


def test_slices():
    def spans(count, across=None):
        return outcome(lambda: mw.Traffic((4, 4), [], num_slices=count, across=across).slice_shape)

    assert [spans(4), spans(4, 1), spans(8, (0, 1))] == [(4, 1), (1, 4), (4, 2)]
    assert spans(4, {"axis0": 2, "axis1": 2}) == (2, 2)
    assert spans(8) == spans(4, {0: 2}) == spans(3, {0: 3}) == {"error": "slices_do_not_divide"}


def test_it_is_a_value():
    traffic = example()
    for twin in (example(), copy.deepcopy(traffic), pickle.loads(pickle.dumps(traffic))):
        assert (twin, hash(twin)) == (traffic, hash(traffic))
        for one in twin.collectives:
            with pytest.raises(ValueError, match="WRITEABLE"):
                one.groups.flags.writeable = True
    assert bound(groups=[[0, 1]]) != bound(groups=[[1, 0]])
    with pytest.raises(AttributeError):
        traffic.collectives[0].times = 1


def test_it_keeps_its_own_groups():
    rows = np.array([[0, 1]], np.int32)
    one = mw.Collective("all-gather", 8, groups=rows)
    rows[0, 1] = 2
    assert one.groups.tolist() == [[0, 1]]


def test_the_first_version_opens_and_is_still_written():
    assert mw.Traffic.from_json(SAMPLE.read_bytes()) == mw.read_traffic(SAMPLE) == example()
    assert example().to_json() + "\n" == SAMPLE.read_text()


def test_json_by_hand():
    text = document(
        {"kind": "all-reduce", "bytes": 1e9, "axes": "data"},
        {"kind": "all-gather", "bytes": 8, "groups": [[1, 0]], "times": 2.0},
    )
    want = [
        mw.Collective("all-reduce", 10**9, "data"),
        mw.Collective("all-gather", 8, groups=[[1, 0]], times=2),
    ]
    for saved in (text, f"My model\r\n{text}".encode("utf-16"), f"```json\n{text}\n```"):
        assert mw.read_traffic(saved) == mw.Traffic.from_json(saved) == mw.Traffic(MESH, want)


def test_sorting_the_keys_changes_nothing():
    traffic = mw.Traffic({"z": 2, "a": 4}, [mw.Collective("all-gather", 8, "z")])
    assert (
        mw.Traffic.from_json(json.dumps(json.loads(traffic.to_json()), sort_keys=True)) == traffic
    )


def test_a_table_is_stored_once():
    twice = [mw.Collective(kind, 8, groups=[[1, 0]]) for kind in ("all-gather", "permute")]
    assert json.loads(mw.Traffic(MESH, twice).to_json())["groups"] == [[[1, 0]]]


def test_a_mesh_given_with_json_must_agree():
    for mesh in (MESH, (2, 4), (-1, 4), {"data": 2, "model": -1}):
        assert mw.read_traffic(SAMPLE, mesh, across="data") == example()
    for mesh in ({"model": 4, "data": 2}, {"x": 2, "y": 4}, (4, 2), (8,)):
        with refused("mesh_size_mismatch"):
            mw.read_traffic(SAMPLE, mesh)
    with refused("contradiction"):
        mw.read_traffic(SAMPLE, across="model")


ONE = {"kind": "all-reduce", "bytes": 8, "axes": ["data"]}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("malformed_json", document(ONE)[:-1]),
        ("unknown_format", document(format="meshwright.plan")),
        ("unknown_format", "[]"),
        ("unsupported_version", document(version=2)),
        ("bad_field", document(opaqe=[])),
        ("bad_field", document(ONE | {"time": 2})),
        ("bad_field", document(ONE | {"bytes": "8"})),
        ("bad_field", document(ONE | {"groups": 0})),
        ("bad_field", document(ONE | {"groups": -1}, groups=[[[0, 4]]])),
        ("bad_field", document(mesh=[2, 4])),
        ("bad_field", document(slices={"data": "2"})),
        ("bad_field", document(8)),
        ("contradiction", document(axis_names=["data"])),
        ("missing_field", document({"kind": "all-reduce", "axes": ["data"]})),
        ("unknown_axis", document(ONE | {"axes": ["dta"]})),
        ("bad_groups", document(ONE | {"groups": [[0, 1]]})),
        ("slices_do_not_divide", document(slices={"data": 4})),
        ("too_many_devices", document(mesh={"data": 1 << 40})),
        ("bad_encoding", document(ONE).encode().replace(b"data", b"d\xe4ta")),
    ],
)
def test_bad_json(kind, text):
    with refused(kind):
        mw.Traffic.from_json(text)


def test_json_needs_names_that_are_text():
    traffic = mw.Traffic({("a", 1): 2, 7: 2}, [mw.Collective("all-reduce", 8, [("a", 1)])])
    assert traffic.collectives[0].groups.tolist() == [[0, 2], [1, 3]]
    with refused("bad_mesh"):
        traffic.to_json()


@st.composite
def any_collective(draw):
    kind = draw(st.sampled_from(["all-gather", "ragged-all-to-all", "collective-permute"]))
    axes = st.lists(st.sampled_from(["a", "b", "\xa0\ufffd"]), min_size=1, unique=True)
    groups = st.permutations(range(6)).map(lambda order: np.reshape(order, (3, 2)))
    where = draw(st.fixed_dictionaries({"axes": axes}) | st.fixed_dictionaries({"groups": groups}))
    sizes = st.integers(0, 2**63 - 1)
    return mw.Collective(kind, draw(sizes), times=draw(sizes), name=draw(st.text()), **where)


@given(st.lists(any_collective(), max_size=5), st.sampled_from([1, 3]))
def test_json_loses_nothing(collectives, num_slices):
    mesh = {"a": 2, "\xa0\ufffd": 1, "b": 3}
    traffic = mw.Traffic(mesh, collectives, num_slices=num_slices, across="b")
    assert mw.read_traffic(traffic.to_json()) == traffic


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["data", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("data"), inner),
    max_leaves=6,
)


@given(JSON_VALUES)
def test_any_value_in_any_field_is_read_or_refused(value):
    inner = ("kind", "bytes", "axes", "times", "groups", "name", "wave", "open_loop")
    texts = [document(ONE | {key: value}) for key in inner]
    texts += [
        document(ONE, **{key: value})
        for key in ("mesh", "axis_names", "slices", "opaque", "groups")
    ]
    for text in texts:
        assert isinstance(outcome(lambda text=text: mw.Traffic.from_json(text)), mw.Traffic | dict)
