import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import meshwright as mw
from support import DATA, refused

POD = mw.topology("v5p:16x20x28", devices_per_chip=2)


@st.composite
def topologies(draw):
    """Complete and holed boxes, near and far from the origin, with close or scattered ids."""
    long_side = draw(st.sampled_from([1, 3, 300]))
    bounds = draw(st.permutations([long_side, draw(st.integers(1, 4)), draw(st.integers(1, 4))]))
    grid = mw.Topology(bounds, draw(st.integers(1, 3)))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    keep = rng.random(grid.num_devices) < draw(st.sampled_from([1, 0.7]))
    keep[0] = True
    ids = draw(st.sampled_from([grid.ids, rng.permutation(grid.ids)]))
    ids = ids * draw(st.sampled_from([1, 3, 5000])) + draw(st.sampled_from([0, 100_000]))
    origin = np.array([draw(st.sampled_from([0, 5, 32760, 70000])), 0, draw(st.integers(0, 2)), 0])
    return mw.Topology.from_arrays(ids[keep], grid.coords[keep] + origin, 2 * grid.hosts[keep])


@given(topologies(), st.integers(0, 700), st.sampled_from([np.int32, np.int64]))
def test_batches_and_scalars_agree_with_the_rows(kernel_path, topo, count, dtype):
    picks = np.random.default_rng(count).integers(topo.num_devices, size=count)
    ids, coords = topo.ids[picks].astype(dtype), topo.coords[picks].astype(dtype)
    hosts, ordinals = topo.hosts[picks], topo.ordinals[picks]
    assert_array_equal(topo.coords_to_ids(coords), ids)
    assert_array_equal(topo.ids_to_coords(ids), coords)
    assert_array_equal(topo.ids_to_hosts(ids), hosts)
    assert_array_equal(topo.ids_to_ordinals(ids), ordinals)
    assert_array_equal(topo.hosts_to_ids(hosts, ordinals), ids)
    for i, at, host, ordinal in list(zip(ids, coords.tolist(), hosts, ordinals, strict=True))[:5]:
        assert (topo.coord_to_id(*at), topo.host_to_id(host, ordinal)) == (i, i)
        assert (topo.id_to_coord(i), topo.id_to_host(i)) == (tuple(at), host)
        assert topo.id_to_ordinal(i) == ordinal


@given(topologies(), st.integers(0, 599), st.integers(0, 3), st.data())
def test_any_bad_row_is_named_and_out_is_untouched(kernel_path, topo, row, axis, data):
    offsets = [-1, 1, -(2**15), 2**15, 2**16, -(2**16), 2**30, 2**32, -(2**32), 2**62]
    offset = data.draw(st.sampled_from(offsets))
    dtype = data.draw(st.sampled_from([np.int64, np.int32] if abs(offset) < 2**31 else [np.int64]))
    for convert, values, out in (
        (topo.coords_to_ids, topo.coords, np.full(600, -7, np.int32)),
        (topo.ids_to_coords, topo.ids, np.full((600, 4), -7, np.int32)),
        (topo.ids_to_hosts, topo.ids, np.full(600, -7, np.int32)),
    ):
        batch = np.resize(values, (600, *values.shape[1:])).astype(dtype)
        batch[(row, axis)[: batch.ndim]] += offset
        if batch[row].tolist() not in values.tolist():
            with pytest.raises(mw.CoordinateError, match=f"row {row} "):
                convert(batch, out=out)
            assert (out == -7).all()


@pytest.mark.parametrize("shift", [0, 1, 4])
def test_batches_too_large_for_the_cache(kernel_path, max_threads, shift):
    ids = np.random.default_rng(0).integers(POD.num_devices, size=2_200_003, dtype=np.int32)
    coords = np.empty(4 * ids.size + shift, np.int32)[shift:].reshape(-1, 4)
    POD.ids_to_coords(ids, out=coords)
    assert_array_equal(coords, POD.coords[np.argsort(POD.ids)][ids])
    assert_array_equal(POD.coords_to_ids(coords, np.empty(ids.size + shift, np.int32)[shift:]), ids)
    coords[-9, 3] = 2
    with refused("coord_out_of_bounds", f"row {ids.size - 9} .*core must be in 0..1"):
        POD.coords_to_ids(coords)


@pytest.mark.parametrize(
    "mesh", [(256, 256, 4, 2), (127, 43, 3, 2), (97, 103, 69, 3), (3, 1, 5, 256)]
)
def test_every_cell_near_the_kernels_limits(kernel_path, mesh):
    topo = mw.Topology(mesh[:3], mesh[3])
    assert_array_equal(topo.coords_to_ids(topo.coords[-8192:]), topo.ids[-8192:])
    assert_array_equal(topo.coords_to_ids(topo.coords), topo.ids)
    assert_array_equal(topo.ids_to_coords(topo.ids), topo.coords)


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        OnlyDlpack,
        lambda a: np.repeat(a, 2, axis=0)[::2],
        lambda a: np.frombuffer(b"." + a.tobytes(), np.int32, offset=1).reshape(a.shape),
        *(lambda a, t=t: a.astype(t) for t in ("i1", "u1", "i2", "u4", "u8", ">i4", ">i8", "O")),
    ],
)
def test_any_array_like(convert):
    found = POD.coords_to_ids(convert(POD.coords[:50].copy()))
    assert found.dtype == np.int32
    assert_array_equal(found, POD.ids[:50])


def test_shapes_carry_over():
    assert POD.coords_to_ids([]).shape == POD.ids_to_hosts([]).shape == (0,)
    assert POD.ids_to_coords([]).shape == (0, 4)
    assert POD.ids_to_coords(np.zeros((2, 3), int)).shape == (2, 3, 4)
    assert POD.coords_to_ids(np.zeros((2, 3, 4), int)).shape == (2, 3)


@pytest.mark.parametrize(
    ("coords", "kind"),
    [
        ([[0.0, 0, 0, 0]], "bad_type"),
        (np.zeros((1, 4)), "bad_type"),
        (np.zeros((1, 4), bool), "bad_type"),
        (None, "bad_type"),
        ("0000", "bad_type"),
        ([[0, 0, 0]], "bad_shape"),
        ([[0, 0, 0, 0], [0]], "bad_array"),
        (np.ma.masked_equal([[0, 0, 0, 1]], 1), "bad_array"),
        ([[2**64, 0, 0, 0]], "coord_out_of_bounds"),
        ([[2**63, -1, 0, 0]], "coord_out_of_bounds"),
        (np.full((1, 4), 2**64 - 1, np.uint64), "coord_out_of_bounds"),
    ],
)
def test_bad_arrays(coords, kind):
    with refused(kind):
        POD.coords_to_ids(coords)


def test_bad_out():
    coords = np.zeros((8, 4), np.int32)
    frozen = np.broadcast_to(np.zeros(8, np.int32), 8)
    wrong = [np.zeros(n, t) for n, t in ((8, "i8"), (8, ">i4"), (7, "i4"), ((8, 1), "i4"))]
    for out in (*wrong, frozen, np.zeros(16, np.int32)[::2], coords.ravel()[4:12]):
        with refused("bad_out"):
            POD.coords_to_ids(coords, out=out)
    with refused("bad_type"):
        POD.coords_to_ids(coords, out=[0] * 8)


def test_scalar_arguments():
    assert POD.coord_to_id(1, 0, z=0, core=1) == POD.coord_to_id(np.int8(1), 0, 0) + 1 == 3
    for args, keywords in (
        ((1, 0), {}),
        ((0,) * 5, {}),
        ((0,) * 3, {"x": 0}),
        ((0,) * 3, {"w": 0}),
    ):
        with refused("bad_arguments"):
            POD.coord_to_id(*args, **keywords)
    with refused("bad_type"):
        POD.coord_to_id(1.0, 0, 0)
    for x in (-1, 16, 2**32, 2**64, -(2**64)):
        with refused("coord_out_of_bounds", "x must be in 0..15"):
            POD.coord_to_id(x, 0, 0)


def test_ids_have_gaps_within_a_host():
    topo = mw.topology("v5e:4x4")
    assert topo.host_to_ids(0).tolist() == [0, 1, 4, 5]
    assert topo.ids_to_ordinals([0, 1, 4, 5]).tolist() == [0, 1, 2, 3]
    assert topo.id_to_host(2) == 1
    with refused("unknown_host"):
        topo.host_to_ids(4)
    with refused("unknown_ordinal", "row 1"):
        topo.hosts_to_ids([0, 0], [0, 4])


@given(topologies())
def test_topology_is_a_value(topo):
    for copy in (pickle.loads(pickle.dumps(topo)), mw.parse_topology(topo.to_json())):
        assert copy == topo
        assert hash(copy) == hash(topo)
    assert topo != topo.with_links(wrap=True)
    with pytest.raises(ValueError, match="WRITEABLE"):
        topo.ids.flags.writeable = True


def test_stored_formats_keep_opening():
    want = mw.topology("v5e:2x2", num_slices=2)
    assert mw.load_topology(DATA / "formats/topology-v1.json") == want
    assert pickle.loads((DATA / "formats/topology-v1.pickle").read_bytes()) == want


def test_host_layout():
    assert mw.Topology((1, 4, 2)).chips_per_host_bounds == (1, 2, 1)
    assert (mw.Topology((3, 3, 1)).num_hosts, mw.Topology((3, 3)).chips_per_host_bounds) == (
        4,
        None,
    )
    holed = mw.topology("v3-32").without([0, 1, 2])
    assert (holed.num_chips, holed.chips_per_host_bounds) == (15, (2, 2, 1))


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ({"bounds": (0, 1, 1)}, "mesh_not_positive"),
        ({"bounds": (2**20,) * 3}, "mesh_too_large"),
        ({"bounds": (1024, 1024, 5)}, "too_many_devices"),
        ({"bounds": (4,)}, "bad_rank"),
        ({"bounds": {8, 4}}, "bad_type"),
        ({"bounds": (4, 4, 4), "twisted": True}, "bad_twist"),
        ({"bounds": (4, 4, 8), "twisted": True, "wrap": (True, False, True)}, "bad_twist"),
        ({"bounds": (4, 4, 4), "chips_per_host_bounds": (3, 1, 1)}, "bad_host_bounds"),
        ({"bounds": (4, 4, 4), "wrap": ("false",) * 3}, "bad_type"),
    ],
)
def test_bad_topologies(arguments, kind):
    with refused(kind):
        mw.Topology(**arguments)


def test_a_pod_is_under_a_megabyte():
    assert 17_920 * 16 < sys.getsizeof(POD) < 1_000_000


def test_kernel_path_can_be_seen_and_forced(kernel_path):
    assert mw.kernel_path() == kernel_path
    with refused("unknown_kernel_path", "portable"):
        mw.set_kernel_path("sse9")
