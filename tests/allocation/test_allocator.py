import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import meshwright as mw
from support import DATA, refused


def single_chips(bounds, **options):
    return mw.Allocator(mw.Topology(bounds, chips_per_host_bounds=(1, 1, 1)), **options)


def test_the_model_follows_the_generation():
    names = ("v5p-1024", "v5p-32", "v5e-256")
    assert [mw.Allocator(mw.topology(name)).model for name in names] == ["cube", "box", "box"]
    with refused("bad_model"):
        mw.Allocator(mw.topology("v5e-256"), "cube")


def test_two_chips_are_neighbours():
    pool = single_chips((2, 2, 1))
    pool.allocate_at((1, 1, 1), (0, 0, 0))
    assert pool.topology.hop_distance(*pool.allocate(pool.compact_shape(2)).hosts) == 1


def test_eight_devices_are_one_host():
    pool = mw.Allocator(mw.topology("tpu7x:4x4x4"))
    (host,) = pool.allocate(pool.compact_shape(8 // 2)).hosts
    assert pool.topology.host_to_ids(host).tolist() == [0, 1, 2, 3, 8, 9, 10, 11]


@pytest.mark.parametrize("taken", [[2], [4], [0, 3], [4, 7]])
def test_the_big_hole_is_kept(taken):
    pool = single_chips((6 + len(taken), 1, 1))
    pool.mark_down(taken)
    assert pool.allocate((2, 1, 1))
    assert pool.allocate((4, 1, 1))


def test_useless_eviction():
    pool = single_chips((8, 4, 1))
    evictable = [pool.allocate_at((2, 1), (x, 0)) for x in range(0, 8, 2)]
    protected = [pool.allocate_at((2, 3), (x, 1)) for x in range(0, 8, 2)]
    before = pool.to_bytes()
    assert pool.cheapest_eviction((2, 4), evictable) is None
    assert pool.cheapest_eviction((2, 4)) == [evictable[0], protected[0]]
    assert pool.to_bytes() == before


@pytest.mark.parametrize("model", ["box", "cube"])
def test_simultaneous_requests(model):
    pool, start = mw.Allocator(mw.topology("v5p:4x4x4"), model), threading.Barrier(3)

    def request(_):
        start.wait()
        return pool.allocate((2, 4, 4))

    with ThreadPoolExecutor(3) as threads:
        a, b = filter(None, threads.map(request, range(3)))
    assert sorted([*a.hosts, *b.hosts]) == list(range(16))


@pytest.mark.parametrize("model", ["box", "cube"])
def test_threads_never_share_a_host(model):
    pool, owners = mw.Allocator(mw.topology("v4-1024"), model), {}

    def churn(me):
        for turn in range(2000):
            if grant := pool.allocate([(2, 2, 1), (2, 4, 4), (4, 4, 8)][turn % 3]):
                assert all(owners.setdefault(host, me) == me for host in grant.hosts.tolist())
                for host in grant.hosts.tolist():
                    del owners[host]
                pool.release(grant)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(churn, range(8)))
    pool.audit()
    assert pool.num_free_hosts == 128


@pytest.mark.parametrize(
    ("pod", "shape", "wrap"),
    [
        ("v5e-256", (16, 4, 1), (True, False, False)),
        ("v4:4x4x16", (8, 2, 4), (False, False, True)),
        ("v4:4x4x8_twisted", (4, 4, 4), (False, False, False)),
    ],
)
def test_a_box_has_the_pods_distances_in_rank_order(pod, shape, wrap):
    pool = mw.Allocator(mw.topology(pod), "box", cross_seam=True)
    grant = pool.allocate(shape)
    job, pod = grant.topology, pool.topology
    assert (job.bounds, job.wrap, job.generation) == (shape, wrap, pod.generation)
    assert grant.topology is job
    inner = [job.host_to_id(rank, 0) for rank in range(job.num_hosts)]
    outer = [pod.host_to_id(host, 0) for host in grant.hosts]
    offsets = (pod.ids_to_coords(outer)[:, :3] - grant.origins[0]) % pod.bounds
    assert np.array_equal(offsets[:, grant.axes], job.ids_to_coords(inner)[:, :3])


def test_cubes_need_not_be_neighbours():
    pool = mw.Allocator(mw.topology("v4:4x4x12"))
    pool.mark_down([20])
    grant = pool.allocate((4, 4, 8))
    assert (grant.topology, grant.origins) == (mw.topology("v4:4x4x8"), ((0, 0, 0), (0, 0, 8)))
    assert grant.hosts.tolist() == [*range(16), *range(32, 48)]
    pool.release(grant)
    assert pool.allocate((2, 4, 4)).origins == ((2, 0, 4),)
    assert pool.allocate_at((4, 4, 8), [(0, 0, 8), (0, 0, 0)]).hosts[0] == 32


def test_groups_are_all_or_nothing():
    pool = mw.Allocator(mw.topology("v5e-64"))
    before = pool.to_bytes()
    assert pool.allocate_group([(4, 4), (8, 8)]) is None
    with refused("illegal_shape"):
        pool.allocate_group([(4, 4), (3, 3)])
    assert pool.to_bytes() == before
    assert [g.shape[:2] for g in pool.allocate_group([(4, 4), (4, 8), (4, 4)])] == [
        (4, 4),
        (4, 8),
        (4, 4),
    ]


def test_errors_change_nothing():
    pool, other = mw.Allocator(mw.topology("v4-1024")), mw.Allocator(mw.topology("v4-1024"))
    own, foreign = pool.allocate((2, 2, 1)), other.allocate((2, 2, 1))
    before = pool.to_bytes()
    for kind, call, *args in (
        ("unknown_grant", pool.release, foreign),
        ("bad_type", pool.release, own.id),
        ("unknown_host", pool.mark_down, [0, 128]),
        ("illegal_shape", pool.allocate, (0, 4, 4)),
        ("bad_number", pool.allocate, (4, 4, 4), float("nan")),
        ("bad_place", pool.allocate_at, (2, 2, 2), (0, 0, 1)),
        ("bad_place", pool.allocate_at, (2, 2, 2), (1, 0, 0)),
        ("bad_place", pool.allocate_at, (4, 4, 8), [(0, 0, 0)] * 2),
    ):
        with refused(kind):
            call(*args)
    assert pool.allocate((2**30,) * 3) is None
    pool.copy().release(own)
    assert pool.to_bytes() == before


def test_snapshots():
    data = (DATA / "formats/allocator-v1.bin").read_bytes()
    pool = pickle.loads(pickle.dumps(mw.Allocator.from_bytes(data)))
    assert (pool.topology, pool.down_hosts.tolist()) == (mw.topology("v4:4x4x8"), [31])
    assert pool.grant(1).hosts.tolist() == list(range(16))
    assert (pool.reservations[0].start, pool.allocate((2, 2, 1)).id) == (9.5, 3)
    for position in range(len(data)):
        for damaged in (
            data[:position],
            data[:position] + bytes([data[position] ^ 4]) + data[position + 1 :],
        ):
            with pytest.raises(mw.FormatError):
                mw.Allocator.from_bytes(damaged)
