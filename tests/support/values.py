"""An example of each public value that can be pickled."""

import functools

import meshwright as mw
from meshwright import cache, runtime, shapes
from meshwright.jax.aot import ShapeLayout

from . import ROOT, cluster_names

PEM = b"-----BEGIN NOTHING-----"


def _raised(call, *args):
    try:
        call(*args)
    except mw.Error as error:
        return error
    raise AssertionError(f"{call} accepted {args}")


def _busy_allocator():
    pool = mw.Allocator(mw.topology("v5p:4x4x8"))
    pool.allocate((4, 4, 4), end=5)
    pool.reserve((4, 4, 8))
    pool.mark_down([20])
    return pool


@functools.cache
def examples():
    topo, job = mw.topology("v5e-16"), mw.topology("v5e-4", num_slices=2)
    plan = mw.plan_mesh(
        topo, {"data": 4, "model": 4}, weights=[1, 3], collectives=[None, "permute"]
    )
    traffic = mw.Traffic(
        plan,
        [mw.Collective("all-to-all", 64, "model"), mw.Collective("permute", 8, groups=[[0, 5]])],
    )
    programs = cache.Programs([b"main"], [b"in"], [b"out"])
    classes = [getattr(mw, name) for name in mw.__all__ if name.endswith("Error")]
    return {
        "Admission": mw.jax.Admission(True, 1, 2),
        "Allocator": _busy_allocator(),
        "AxisScore": plan.score.axes[0],
        "BoundedShape": shapes.BoundedShape.parse("s32[<=3,4]"),
        "Buckets": shapes.Buckets([4, 8]),
        "CacheKey": cache.parse_key("prefix|handle|fingerprint"),
        "Collective": traffic.collectives[1],
        "DegradedSlice": mw.DegradedSlice(topo, [(1, 1, 0)], [((0, 0, 0), (1, 0, 0))]),
        "DeviceAssignment": mw.DeviceAssignment.compact(topo, 4, 2),
        "DeviceName": mw.DeviceName("worker", 0, 1, "TPU", 3),
        "Entry": cache.Entry("key", 7, programs),
        "Explanation": mw.Allocator(topo).explain((8, 8)),
        "Generation": mw.generation("v5p"),
        "Inventory": mw.load_inventory(ROOT / "examples/nodes.json"),
        "Mesh": plan.mesh,
        "MeshPlan": plan,
        "MeshPlan for traffic": mw.plan_mesh(topo, traffic, traffic=traffic),
        "MeshPlan of slices": mw.plan_mesh(job, {"a": 1, "b": 2, "c": 4}, across="c"),
        "MeshScore": plan.score,
        "MultiSlice": job,
        "NodeGrant": mw.load_inventory(ROOT / "examples/nodes.json").allocate("2x4"),
        "Offer": mw.cloud_offer("v4:2x4x2"),
        "Op": runtime.Op("absolute", abs, [-1]),
        "Program": cache.Program(b"data", b"compiler", b"host", True),
        "Programs": programs,
        "RayHost": mw.ray.RayHost("node", "127.0.0.1", 4),
        "ResolvedDevices": mw.resolve_devices(
            cluster_names(4, 4), 8, 2, topo.to_bytes(), topo.coords.ravel()
        ),
        "ShapeLayout": ShapeLayout("tensor<8xf32>", "default"),
        "Stats": cache.Stats(*range(8)),
        "SubsliceCheck": mw.check_subslice(topo, hosts=[0, 1]),
        "Tensor": runtime.Tensor(3),
        "Tls": mw.rpc.Tls(PEM, PEM, PEM),
        "Topology": mw.topology("v4:4x4x8_twisted").without([3]),
        "Traffic": traffic,
        "TrafficTime": mw.time_traffic(topo, plan, traffic),
        "Waste": shapes.Buckets([4, 8]).waste([1, 5]),
        "Worker": mw.worker_from_env({"TPU_WORKER_ID": "1", "TPU_WORKER_HOSTNAMES": "a,b"}),
        **{cls.__name__: cls("words", "kind") for cls in (*classes, runtime.CoreError)},
        "a missing file": _raised(mw.load_topology, "/no/such/file"),
        "an unreadable file": _raised(mw.load_topology, "/"),
        "a bad shape tensor": _raised(shapes.to_shape, [1.5]),
    }
