"""Plans on libtpu's compile-only devices, and compiles a sharded program for a plan."""

import jax
import numpy as np
from jax.experimental import mesh_utils, topologies
from jax.sharding import NamedSharding, PartitionSpec

import meshwright as mw


def describe(name, **options):
    return topologies.get_topology_desc(name, "tpu", **options).devices


def ids(mesh):
    return np.vectorize(lambda device: device.id)(mesh)


devices, topo = describe("v5e:4x4"), mw.topology("v5e:4x4")
assert mw.topology_from_devices(devices) == topo
assert mw.parse_topology(repr(devices), generation="v5e") == topo
assert mw.parse_topology(" ".join(map(str, devices)), generation="v5e") == topo
ours = mw.jax.create_device_mesh((4, 4), devices[::-1])
assert np.array_equal(ids(ours), mw.plan_mesh(topo, (4, 4)).ids)
assert (
    mw.score_mesh(topo, ours).cost
    < mw.score_mesh(topo, mesh_utils.create_device_mesh((4, 4), devices)).cost
)

mesh = mw.jax.make_mesh({"data": 4, "model": 4}, devices)
spec = PartitionSpec("data", "model")
total = jax.shard_map(
    lambda x: jax.lax.psum(x, "model"), mesh=mesh, in_specs=spec, out_specs=PartitionSpec("data")
)
argument = jax.ShapeDtypeStruct((512, 512), "float32", sharding=NamedSharding(mesh, spec))
compiled = jax.jit(total).lower(argument).compile()
assert "all-reduce" in compiled.as_text()
assert np.array_equal(ids(compiled.output_shardings.mesh.devices), ids(ours))

with mw.jax.JaxSystem(topo, devices[::-1]) as system:
    assert (system.platform, system.device(6).coords) == ("tpu", [2, 1, 0])
    assert system.mesh({"data": 4, "model": 4}) == mesh

twisted = mw.topology("v5p:4x4x8_twisted")
devices = describe("v5p:4x4x8_twisted", chip_config_name="megacore", wrap=(True,) * 3)
mesh = mw.jax.make_mesh({"data": 32, "model": 4}, devices, topology=twisted)
untold = mw.jax.make_mesh({"data": 32, "model": 4}, devices)
rings = mw.Traffic(mesh, [mw.Collective("all-gather", 1 << 26, axis) for axis in mesh.axis_names])
assert (
    mw.time_traffic(twisted, mesh, rings).seconds < mw.time_traffic(twisted, untold, rings).seconds
)

# JAX's own call, on all of a slice, on its first part, and on second cores.
devices = describe("tpu7x:2x2x2")
for shape, given in (((2, 8), devices), ((2, 4), devices), ((8,), devices[1::2])):
    names = ("x", "y")[: len(shape)]
    ours, theirs = (make(shape, names, devices=given) for make in (mw.jax.make_mesh, jax.make_mesh))
    assert (ours.shape, ours.axis_types) == (theirs.shape, theirs.axis_types)
    assert set(ours.devices.flat) == set(theirs.devices.flat)

devices, pod = describe("v5e:2x4", num_slices=2), mw.topology("v5e:2x4", num_slices=2)
assert (
    mw.topology_from_devices(devices) == mw.parse_topology(repr(devices), generation="v5e") == pod
)
hybrid = mw.jax.create_hybrid_device_mesh((2, 4), (2, 1), devices)
theirs = mesh_utils.create_hybrid_device_mesh((2, 4), (2, 1), devices)
assert np.array_equal(ids(hybrid) // 100_000, ids(theirs) // 100_000)
assert np.array_equal(ids(hybrid), ids(mw.jax.create_device_mesh((4, 4), devices)))

axes = {"stage": 1, "data": 4, "model": 4}
mesh = mw.jax.compile_only_mesh("v5e:2x4", axes, num_slices=2)
assert np.array_equal(mesh.device_ids[0], ids(hybrid))
assert mesh == mw.jax.compile_only_mesh(pod, axes)
summed = jax.shard_map(
    lambda x: jax.lax.psum(x, "data"),
    mesh=mesh,
    in_specs=spec,
    out_specs=PartitionSpec(None, "model"),
)
argument = jax.ShapeDtypeStruct((512, 512), "float32", sharding=NamedSharding(mesh, spec))
traffic = mw.read_traffic(jax.jit(summed).lower(argument).compile())
assert traffic.slice_shape == (1, 2, 1)
planned = mw.jax.compile_only_mesh(pod, axes, traffic=traffic)
assert mw.time_traffic(pod, planned, traffic).seconds <= mw.time_traffic(pod, mesh, traffic).seconds
print("done")
