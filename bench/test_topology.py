import statistics
import subprocess
import sys

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import meshwright as mw
from racing import Limit, Peer, copy_limit, optional
from support import cluster_names

POD = mw.topology("v5p:16x20x28", devices_per_chip=2)
TABLE = POD.ids_to_coords(np.arange(POD.num_devices))
tf = optional("tensorflow")


def sample(count):
    ids = np.random.default_rng(0).integers(POD.num_devices, size=count, dtype=np.int32)
    return ids, TABLE[ids]


@numba.njit
def checked_loop(coords, sizes, out):
    nx, ny, nz, nc = sizes
    for i in range(len(coords)):
        x, y, z, c = coords[i, 0], coords[i, 1], coords[i, 2], coords[i, 3]
        if not (0 <= x < nx and 0 <= y < ny and 0 <= z < nz and 0 <= c < nc):
            raise ValueError("outside the mesh")
        out[i] = c + nc * (x + nx * (y + ny * z))
    return out


def test_coords_to_ids(race):
    ids, coords = sample(4096)
    out = np.empty_like(ids)
    columns = tuple(coords[:, axis] for axis in (2, 1, 0, 3))
    calls = (
        lambda: POD.coords_to_ids(coords, out=out),
        lambda: np.ravel_multi_index(columns, (28, 20, 16, 2)),
        lambda: checked_loop(coords, (16, 20, 28, 2), out),
    )
    for call in calls:
        out[:] = -1
        assert_array_equal(call(), ids)
    peers = Peer("`np.ravel_multi_index`", calls[1]), Peer("numba loop", calls[2])
    copy = copy_limit(40_960, name="copying the same traffic")
    race("`coords_to_ids`, 4,096", calls[0], *peers, copy)


def test_coords_to_ids_from_memory(race, threads):
    ids, coords = sample(10_000_000)
    out = np.empty_like(ids)
    assert_array_equal(POD.coords_to_ids(coords, out=out), ids)
    copy = copy_limit(100_000_000, "copying 100 MB")
    race(f"`coords_to_ids`, 10 million{threads}", lambda: POD.coords_to_ids(coords, out=out), copy)


def test_ids_to_coords(race):
    ids, coords = sample(4096)
    assert_array_equal(POD.ids_to_coords(ids), coords)
    take = Peer("`table.take`", lambda: TABLE.take(ids, 0))
    race("`ids_to_coords`, 4,096", lambda: POD.ids_to_coords(ids), take, copy_limit(coords.nbytes))


def test_coord_to_id(race):
    ids, coords = sample(1000)
    rows, table = coords.tolist(), {tuple(at): i for i, at in enumerate(TABLE.tolist())}
    assert [POD.coord_to_id(*at) for at in rows] == [table[*at] for at in rows] == ids.tolist()

    def ours(topo=POD):
        for x, y, z, c in rows:
            topo.coord_to_id(x, y, z, c)

    def lookup(d=table):
        for x, y, z, c in rows:
            d[x, y, z, c]

    race("`coord_to_id`, 1,000 calls with their loop", ours, Peer("dict", lookup))


def test_from_bytes(race):
    data = POD.to_bytes()
    assert_array_equal(mw.Topology.from_bytes(data).coords, POD.coords)
    peer = tf and Peer("TensorFlow", lambda: tf.tpu.experimental.Topology(data))
    race("`Topology.from_bytes`", lambda: mw.Topology.from_bytes(data), peer)


@pytest.mark.parametrize(("order", "cores"), [("mesh", 1), ("ring", 2)])
def test_build(race, order, cores):
    request = ([1, 1, 1, cores], None, POD.num_devices // cores)
    made, peer = mw.DeviceAssignment.build(POD, *request), None
    assert sorted(made.ids.flat) == sorted(POD.ids)
    if tf:
        build = tf.tpu.experimental.DeviceAssignment.build
        theirs = tf.tpu.experimental.Topology(POD.to_bytes())
        assert_array_equal(build(theirs, *request).core_assignment, made.coords)
        peer = Peer("TensorFlow", lambda: build(theirs, *request))
    work = f"`DeviceAssignment.build`, {order} order"
    race(work, lambda: mw.DeviceAssignment.build(POD, *request), peer, rounds=7)


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("scale", [1, 10])
def test_resolve(race, scale, general):
    topo = mw.Topology((16, 20, 28 * scale), 2)
    names = cluster_names(topo.num_hosts, 8)
    request = (topo.num_devices, 1)
    if general:
        request = (topo.num_chips, 2, topo.to_bytes(), topo.coords.ravel().tolist())
    found = mw.resolve_devices(names, *request).devices
    assert [name for row in found for name in row] == [name for name in names if "TPU:" in name]

    def split():
        for name in names:
            name.split("/")

    work = (
        f"`resolve_devices`, {len(names):,} names, {'with a topology' if general else 'full mesh'}"
    )
    limit = Limit("splitting each name", split)
    race(work, lambda: mw.resolve_devices(names, *request).devices, limit, rounds=11)


@pytest.mark.parametrize(
    ("work", "statement"),
    [
        ("Import, after NumPy", "pass"),
        ("The same with a first `topology`", "mw.topology('v5p-128')"),
        ("The same with a first `plan_mesh`", "mw.plan_mesh(mw.topology('v5p-128'), (16, 4))"),
    ],
)
def test_starting(report, work, statement):
    script = "import numpy, time; start = time.perf_counter(); import meshwright as mw\n"
    script += f"{statement}; print(time.perf_counter() - start)"
    runs = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(15)]
    report(work, f"{1000 * statistics.median(runs):.1f} ms")


def test_footprint(report):
    report("A pod's topology", f"{sys.getsizeof(POD) / 1e6:.2f} MB")
