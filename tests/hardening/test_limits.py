"""Each limit in docs/limits.md, in a process whose memory and processor time are capped."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import os, resource, numpy as np, meshwright as mw
from meshwright import cache, shapes
from meshwright.allocation.replay import Failures, Job, replay
if "LD_PRELOAD" not in os.environ:  # A sanitiser reserves terabytes of addresses, and is slow.
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + ({megabytes} << 20),) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, ({seconds},) * 2)
def sparse(*far):
    return mw.Topology.from_arrays([0, 1], [(0, 0, 0, 0), (*far, 0)], [0, 1])
"""


def run_capped(code, megabytes, seconds, cwd=None):
    script = PRELUDE.format(megabytes=megabytes, seconds=seconds) + code
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=env, cwd=cwd
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("mw.Topology((1024, 1024, 1024))", "too_many_devices"),
        ("sparse(2**16, 2**16, 0)", "mesh_too_large"),
        ("sparse(2**15, 2**15, 0).visit_order('snake')", "too_many_devices"),
        ("mw.DegradedSlice(sparse(2**15, 2**15, 0))", "too_many_devices"),
        ("sparse(2**30, 0, 0).route(0, 1)", "too_many_devices"),
        ("mw.topology('v5e-4', num_slices=10**9)", "too_many_devices"),
        ("open('f', 'wb').truncate(2**31); mw.load_topology('f')", "file_too_large"),
        ("mw.Topology((257, 256)).hop_matrix()", "matrix_too_large"),
        ("mw.plan_mesh(mw.Topology((4098, 2)), [-1])", "side_too_long"),
        ("mw.plan_mesh(mw.Topology((1, 1)), [1] * 32)", "too_many_dims"),
        (
            "mw.render.draw_plan(mw.plan_mesh(mw.Topology((256, 256)), [-1]), 'p.svg')",
            "too_many_devices",
        ),
        ("shapes.to_shape(range(10**12))", "too_many_dims"),
        ("shapes.pad([[1]], 2**40)", "too_many_elements"),
        ("shapes.pad([np.ones((1,) * 32)])", "too_many_dims"),
        ("shapes.Buckets.doubling(1, 2**62, step=1)", "too_many_buckets"),
        ("shapes.Buckets.fit(np.arange(10**6), 1000)", "fit_too_large"),
        ("mw.Allocator(mw.Topology((1025, 1024), chips_per_host_bounds=(1, 1)))", "too_many_hosts"),
        (
            "replay(mw.Allocator(mw.topology('v4-8')), [Job(t, 1, (2, 2, 1)) for t in (0, 1e9)], "
            "failures=Failures(1e9))",
            "too_many_failures",
        ),
        ("cache.Cache().get('k' * 4097)", "key_too_long"),
        ("cache.Cache().put('k', [bytes(1 << 20)] * 2048)", "entry_too_large"),
        ("cache.Cache().put('k', [b''] * 65537)", "entry_too_large"),
    ],
)
def test_past_a_limit_the_refusal_is_quick(code, kind, tmp_path):
    script = f"try:\n    {code}\nexcept mw.LimitError as error:\n    print(error.kind)"
    assert run_capped(script, megabytes=200, seconds=10, cwd=tmp_path) == kind


def test_ten_times_a_pod():
    """Anything quadratic in these 184,320 devices would need minutes or gigabytes."""
    script = """
topo = mw.topology("tpu7x:32x48x60")
assert mw.Topology.from_text(topo.to_text()).to_bytes() == topo.to_bytes()
assert mw.parse_topology(topo.to_json()) == topo
made = mw.DeviceAssignment.compact(topo, cores_per_replica=8)
kinds = ["CPU:0", "TPU_SYSTEM:0", *(f"TPU:{i}" for i in range(8))]
names = [f"/job:w/replica:0/task:{t}/device:{k}" for t in range(topo.num_hosts) for k in kinds]
mw.resolve_devices(names, made.num_replicas, 8, topo, made.coords).devices
for blocks in (False, True):
    mw.plan_mesh(topo, (-1, 12, 16, 4), host_blocks=blocks).score
topo.visit_order("ring"), topo.bisection_links, mw.DegradedSlice(topo, [(0, 0, 0)]).cut_off_ids
for model in ("box", "cube"):
    pool = mw.Allocator(topo, model)
    while pool.allocate((2, 4, 4), end=pool.num_free_hosts % 97):
        pass
    pool.largest_shapes(), pool.earliest_fit((8, 8, 8)), pool.cheapest_eviction((8, 8, 8))
    mw.Allocator.from_bytes(pool.to_bytes()).audit()
print(topo.num_devices)
"""
    assert run_capped(script, megabytes=600, seconds=40) == "184320"
