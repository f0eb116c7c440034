import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import meshwright as mw
from support import graphs, refused

TWISTED = [(2, 2, 4), (2, 4, 4), (3, 3, 6), (3, 6, 6), (4, 4, 8), (4, 8, 8), (8, 4, 4), (6, 3, 6)]
plain = st.builds(
    mw.Topology,
    st.tuples(*[st.integers(1, 5)] * 3),
    st.integers(1, 2),
    st.tuples(*[st.booleans()] * 3),
)
slices = plain | st.builds(mw.Topology, st.sampled_from(TWISTED), twisted=st.just(True))


def links_of(topo):
    return graphs.links(topo.bounds, topo.wrap, topo.twisted)


def searched_matrix(topo, links):
    chips = graphs.chips_by_id(topo).values()
    found = {chip: graphs.distances(links, chip) for chip in set(chips)}
    return np.array([[found[a].get(b, -1) for b in chips] for a in chips])


def assert_follows(route, links):
    pairs = set(map(frozenset, links))
    assert all(frozenset(map(tuple, step)) in pairs for step in itertools.pairwise(route.tolist()))


@given(slices, st.integers(0, 10**6))
def test_everything_agrees_with_breadth_first_search(kernel_path, topo, seed):
    links = links_of(topo)
    want = searched_matrix(topo, links)
    assert_array_equal(topo.hop_matrix(), want)
    assert topo.diameter == want.max()
    a, b = np.indices(want.shape)
    assert_array_equal(topo.hop_distances(a, b.astype(np.int32)), want)
    for a, b in np.random.default_rng(seed).integers(len(want), size=(8, 2)):
        route = topo.route(a, b)
        assert topo.hop_distance(a, b) == want[a, b] == len(route) - 1
        assert_array_equal(route[[0, -1]], topo.ids_to_coords([a, b])[:, :3])
        assert_follows(route, links)
        assert_array_equal(topo.neighbors(a), np.flatnonzero(want[a] == 1))
        assert_array_equal(topo.within_hops(a, b % 5), np.flatnonzero(want[a] <= b % 5))


@given(slices, st.sampled_from([1, 0.6, 0.05]), st.sampled_from([0, 1000]))
def test_a_device_list_with_its_own_ids(kernel_path, topo, share, shift):
    rng = np.random.default_rng(0)
    keep = rng.random(topo.num_devices) < share
    ids = 7 * rng.permutation(topo.num_devices)[keep] + 50
    listed = mw.Topology.from_arrays(
        ids, topo.coords[keep] + [shift, 0, 0, 0], topo.hosts[keep], origin=(shift, 0, 0),
        bounds=topo.bounds, devices_per_chip=topo.devices_per_chip, wrap=topo.wrap,
        twisted=topo.twisted,
    )  # fmt: skip
    rows = topo.ids[keep][np.argsort(ids)]
    want = topo.hop_matrix()[np.ix_(rows, rows)]
    assert_array_equal(listed.hop_matrix(), want)
    assert_array_equal(listed.hop_distances(*np.meshgrid(np.sort(ids), np.sort(ids))), want)


@pytest.mark.parametrize(
    ("side", "wrap", "dtype"),
    [(256, False, "u1"), (257, False, "u2"), (256, True, "u1"), (511, True, "u1")],
)
def test_long_axes(kernel_path, side, wrap, dtype):
    topo = mw.Topology((1, side, 1), wrap=wrap)
    a, b = np.indices((side, side))
    want = np.minimum(abs(a - b), side - abs(a - b)) if wrap else abs(a - b)
    assert topo.hop_matrix().dtype == dtype
    assert_array_equal(topo.hop_matrix(), want)
    assert_array_equal(topo.hop_distances(a, b), want)


def test_wraparound_of_real_slices():
    for name, hops in (("v5p:2x4x4", 3), ("v5p:4x4x4", 1)):
        topo = mw.topology(name)
        assert topo.hop_distance(0, topo.coord_to_id(0, 3, 0)) == hops
    for name, far in (("v4:4x4x8_twisted", (0, 0, 4)), ("v4:4x8x8_twisted", (0, 4, 4))):
        topo = mw.topology(name)
        assert topo.coord_to_id(*far) in topo.neighbors(3)


@pytest.mark.parametrize("wrap", [False, True, (True, False, False), (False, True, True)])
@pytest.mark.parametrize(
    "bounds", [(4, 4, 1), (3, 3, 1), (2, 2, 3), (5, 3, 1), (7, 1, 1), (1, 1, 1)]
)
def test_bisection_against_every_split(bounds, wrap):
    topo = mw.Topology(bounds, wrap=wrap)
    chips, links = list(graphs.chips_by_id(topo).values()), links_of(topo)
    halves = map(set, itertools.combinations(chips, len(chips) // 2))
    assert topo.bisection_links == min(sum((a in h) != (b in h) for a, b in links) for h in halves)


def test_twisting_doubles_the_bisection():
    assert [mw.topology(f"v4:4x4x8{end}").bisection_links for end in ("", "_twisted")] == [32, 64]


def test_bad_batches():
    topo, out = mw.topology("v4-8"), np.full(2, 9, np.int32)
    with refused("unknown_id", "b_ids: row 1"):
        topo.hop_distances([0, 1], [0, 4], out)
    assert out.tolist() == [9, 9]
    with refused("length_mismatch"):
        topo.hop_distances([0, 1], [0])
    with refused("matrix_too_large"):
        mw.Topology((300, 300)).hop_matrix()


@given(plain, st.data())
def test_routes_go_round_failures(topo, data):
    chips, links = graphs.chips_by_id(topo), links_of(topo)
    dead = data.draw(st.lists(st.sampled_from(list(chips.values())), max_size=4))
    cut = data.draw(st.lists(st.sampled_from(links), max_size=6)) if links else []
    broken = mw.DegradedSlice(topo, dead, cut)
    assert pickle.loads(pickle.dumps(broken)) == broken
    gone = set(map(frozenset, cut))
    working = [link for link in links if frozenset(link) not in gone and not set(link) & set(dead)]
    want = searched_matrix(topo, working)
    failed = [i for i, chip in chips.items() if chip in dead]
    want[failed] = -1
    assert_array_equal(broken.hop_distances(*np.indices(want.shape)), want)
    assert broken.failed_ids.tolist() == failed
    main = want[(want >= 0).sum(axis=1).argmax()]
    assert broken.cut_off_ids.tolist() == [i for i in chips if main[i] < 0 and i not in failed]
    route = broken.route(0, len(want) - 1)
    if want[0, -1] < 0:
        assert route is broken.hop_distance(0, len(want) - 1) is None
    else:
        assert len(route) - 1 == want[0, -1]
        assert_follows(route, working)


def test_failures_must_exist():
    with refused("no_such_link"):
        mw.DegradedSlice(mw.topology("v5e-16"), links=[((0, 0), (3, 0))])
    with refused("coord_out_of_bounds"):
        mw.DegradedSlice(mw.topology("v5e-16"), chips=[(4, 0)])
