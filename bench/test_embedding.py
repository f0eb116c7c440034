import importlib

import numpy as np

import meshwright as mw
from racing import Peer
from support.building import build_cython_example


def test_cython(race, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(build_cython_example(tmp_path))
    scheduler = importlib.import_module("scheduler")
    topo = mw.topology("v5p:16x20x28", devices_per_chip=2)
    want = np.random.default_rng(0).integers(topo.num_devices, size=4096, dtype=np.int32)
    coords, ids = topo.ids_to_coords(want), np.empty_like(want)
    rows = coords.tolist()
    assert scheduler.map_coords(topo, coords, ids) == 0
    assert np.array_equal(ids, want)

    def from_python():
        for x, y, z, c in rows:
            topo.coord_to_id(x, y, z, c)

    peer = Peer("our Python call", from_python)
    race(
        "`coord_to_id` from Cython, 4,096 calls",
        lambda: scheduler.map_coords(topo, coords, ids),
        peer,
    )
