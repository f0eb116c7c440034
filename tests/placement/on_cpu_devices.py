"""Runs collectives on CPU devices that stand for a slice. This shows correctness, never speed."""

import jax
import numpy as np
from jax.sharding import PartitionSpec

import meshwright as mw

jax.config.update("jax_num_cpu_devices", 16)
topo = mw.topology("v5e-16")
plan = mw.plan_mesh(topo, {"data": 4, "model": 4})
mesh = mw.jax.make_mesh({"data": 4, "model": 4}, topology=topo)
assert np.array_equal(mesh.device_ids, plan.ids)
assert mesh == mw.jax.make_mesh(plan)
assert mw.jax.make_mesh((2, 4), ("a", "b")) == jax.make_mesh((2, 4), ("a", "b"))
assert mw.jax.create_device_mesh((2, 8)).ravel().tolist() == jax.devices()


def step(x):
    passed = jax.lax.ppermute(x, "model", [(i, (i + 1) % 4) for i in range(4)])
    return passed, jax.lax.psum(x, "data")


spec = PartitionSpec("data", "model")
out_specs = (spec, PartitionSpec(None, "model"))
passed, total = jax.shard_map(step, mesh=mesh, in_specs=spec, out_specs=out_specs)(plan.ids)
assert np.array_equal(total[0], plan.ids.sum(axis=0))
# Each device started with its own id, and now holds that of a physical neighbour.
for shard in passed.addressable_shards:
    assert topo.hop_distance(shard.device.id, shard.data.item()) == 1
print("done")
