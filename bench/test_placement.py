import json
import statistics
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import meshwright as mw
from racing import Limit, Peer, duration
from support import recorded
from support.isolation import run_isolated


def int8_table(topo):
    return topo.ids_to_coords(np.arange(topo.num_devices))[:, :3].astype(np.int8)


def test_hop_distances(race):
    topo = mw.topology("v5p:16x20x28", devices_per_chip=2)
    a, b = np.random.default_rng(0).integers(topo.num_devices, size=(2, 4096), dtype=np.int32)
    columns = list(zip(int8_table(topo).T.copy(), map(np.int8, topo.bounds), strict=True))

    def with_numpy():
        gaps = [(np.abs(column.take(a) - column.take(b)), side) for column, side in columns]
        x, y, z = (np.minimum(gap, side - gap) for gap, side in gaps)
        return x + y + z

    assert_array_equal(topo.hop_distances(a, b), with_numpy())
    peer = Peer("NumPy, int8 table", with_numpy)
    race("`hop_distances`, 4,096", lambda: topo.hop_distances(a, b), peer)


def test_hop_matrix(race):
    topo = mw.topology("v4:16x16x16")
    columns = int8_table(topo).T.copy()

    def with_numpy():
        total = np.zeros((4096, 4096), np.int8)
        for column in columns:
            gap = np.abs(column[:, None] - column)
            total += np.minimum(gap, 16 - gap, out=gap)
        return total

    assert_array_equal(topo.hop_matrix(), with_numpy())
    fill = Limit("filling a new array", lambda: np.full((4096, 4096), 1, np.uint8))
    race("`hop_matrix`, 4,096", topo.hop_matrix, Peer("NumPy broadcasting", with_numpy), fill)


def test_recorded_meshes(benchmark, report):
    cases = [(mw.topology(f"{c['generation']}:{c['topology']}"), c) for c in recorded("jax_meshes")]
    costs = benchmark(lambda: [mw.plan_mesh(topo, c["mesh_shape"]).cost for topo, c in cases])
    ratios = np.array(costs) / [case["jax_best_cost"] for _, case in cases]
    assert all(
        r < 1 + 1e-6 or t.devices_per_chip > 1 for r, (t, _) in zip(ratios, cases, strict=True)
    )
    report("Plans cheaper than JAX's best", f"{(ratios < 1 - 1e-6).mean():.1%}")
    report("Cost over JAX's best", f"{statistics.geometric_mean(ratios):.3f}")


def test_many_equal_slices(race):
    one, job = mw.topology("v5e-256"), mw.topology("v5e-256", num_slices=199)
    first_ids = np.array([part.ids[0] for part in job], np.int32)[:, None, None]

    def plan_and_shift():
        return (mw.plan_mesh(one, (16, 16)).ids + first_ids).reshape(-1, 16)

    assert_array_equal(mw.plan_mesh(job, (-1, 16)).ids, plan_and_shift())
    limit = Limit("one plan, shifted by NumPy", plan_and_shift)
    race("`plan_mesh`, 199 slices of 256", lambda: mw.plan_mesh(job, (-1, 16)), limit)


def test_id_to_slice(race):
    job = mw.topology("v5e-256", num_slices=199)
    table = {i: number for number, part in enumerate(job) for i in part.ids.tolist()}
    ids = np.random.default_rng(0).choice(job.ids, 1000).tolist()
    calls = lambda: [job.id_to_slice(i) for i in ids], lambda: [table[i] for i in ids]
    assert calls[0]() == calls[1]()
    race(
        "`id_to_slice` in 199 slices, 1,000 calls", calls[0], Limit("a dict of every id", calls[1])
    )


def test_cold_calls(report):
    timed = run_isolated(Path(__file__).with_name("cold_plans.py"), timeout=900)
    for work, pairs in json.loads(timed).items():
        ratio = statistics.geometric_mean(ours / theirs for ours, theirs in pairs)
        times = [ours for ours, _ in pairs]
        spread = f"median {duration(statistics.median(times))}, most {duration(max(times))}"
        report(f"{work}, {len(pairs)} meshes", f"{ratio:.0f} times; {spread}")
