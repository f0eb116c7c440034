import itertools
import math

import numpy as np
import pytest

import meshwright as mw
from support import graphs, refused, rows


@pytest.mark.parametrize("wrap", list(itertools.product((False, True), repeat=3)))
def test_orders_on_every_small_box(wrap):
    for bounds in itertools.product(range(1, 6), repeat=3):
        topo = mw.Topology(bounds, 1 + sum(bounds) % 2, wrap)

        def steps(name, topo=topo):
            order = topo.visit_order(name)
            assert sorted(order) == sorted(topo.ids)
            return topo.hop_distances(order, np.roll(order, -1))

        assert topo.visit_order("raster").tolist() == sorted(topo.ids)
        assert steps("snake")[:-1].max(initial=0) <= 1
        assert steps("folded").max() <= 2
        # A ring needs links that close a loop, and an even count unless some loop is odd.
        chips, wraps = (
            math.prod(bounds),
            any(w and n > 2 for w, n in zip(wrap, bounds, strict=True)),
        )
        assert topo.has_ring == (chips <= 2 or wraps or (chips % 2 == 0 and chips > max(bounds)))
        if topo.has_ring:
            assert steps("ring").max() <= 1
        else:
            with refused("no_ring", "no one-hop ring"):
                topo.visit_order("ring")


def test_ring_on_a_twisted_slice():
    topo = mw.Topology((3, 3, 6), twisted=True)
    ring = topo.visit_order("ring")
    assert (topo.hop_distances(ring, np.roll(ring, 1)) == 1).all()


def test_shuffled_workers():
    grid = mw.topology("v5e:4x4")
    a, b, c, d = range(4)
    topo = mw.Topology.from_arrays(grid.ids, grid.coords, np.array([b, d, c, a])[grid.hosts])
    assert topo.hosts_in_order().tolist() == [b, d, c, a]
    assert mw.check_subslice(topo, hosts=[b, c]).topology.bounds == (2, 4, 1)
    diagonal = mw.check_subslice(topo, hosts=[b, a])
    assert not diagonal
    assert "(0, 2, 0)" in diagonal.reason


def test_a_strip_that_halves_hosts_is_refused():
    topo = mw.topology("tpu7x:4x4x4")
    assert "2x2x1" in mw.check_subslice(topo, ids=range(8)).reason
    assert mw.check_subslice(topo, ids=[0, 1, 2, 3, 8, 9, 10, 11])
    with refused("splits_host", "2x2x1"):
        topo.subslice((0, 0, 0), (4, 1, 1))
    assert topo.subslice((0, 0, 0), (4, 1, 1), split_hosts=True).ids.tolist() == list(range(8))
    with refused("subslice_out_of_bounds"):
        topo.subslice((2, 0, 0), (4, 2, 1))


@pytest.mark.parametrize(
    ("name", "origin", "bounds", "wrap"),
    [
        ("v4:4x4x8", (0, 2, 1), (4, 2, 5), (True, False, False)),
        ("v4:4x4x8_twisted", (0, 2, 0), (4, 2, 8), (True, False, True)),
        ("v4:4x4x8_twisted", (0, 0, 4), (4, 4, 4), (False, False, False)),
        ("v4:4x8x8_twisted", (2, 0, 0), (2, 8, 8), (False, True, True)),
    ],
)
def test_a_subslice_keeps_its_numbers_and_inner_links(name, origin, bounds, wrap):
    topo = mw.topology(name)
    part = topo.subslice(origin, bounds)
    assert (part.origin, part.bounds, part.wrap) == (origin, bounds, wrap)
    chips = list(graphs.chips_by_id(part).values())
    assert rows(part) == [row for row in rows(topo) if tuple(row[2:5]) in chips]
    inner = [
        link
        for link in graphs.links(topo.bounds, topo.wrap, topo.twisted)
        if set(link) <= set(chips)
    ]
    for chip, found in zip(chips, part.hop_matrix().tolist(), strict=True):
        assert found == list(map(graphs.distances(inner, chip).get, chips))
    assert mw.parse_topology(part.to_json()) == part


def test_launch_variables_read_back_as_the_job():
    topo = mw.topology("v5e-64")
    envs = mw.launch_env(topo, topo.subslice((4, 4), (4, 4)), [f"h{i}" for i in range(16)])
    assert list(envs) == [10, 11, 14, 15]
    assert envs[14]["TPU_ACCELERATOR_TYPE"] == "v5litepod-16"
    assert mw.topology_from_env(envs[14]) == mw.topology("v5e-16")
    worker = mw.worker_from_env(envs[14])
    assert worker.hostnames[worker.worker_id] == "h14"
    assert mw.launch_env(topo, topo.subslice((1, 0), (1, 2)))[0]["TPU_VISIBLE_CHIPS"] == "1,3"
    with refused("bad_name"):
        mw.launch_env(mw.topology("v5e-4"), hostnames=["a,b"])
