"""Compiles for named TPU slices, with no hardware, and checks programs against their memory."""

import jax
from jax.experimental.layout import Format, Layout
from jax.sharding import NamedSharding, PartitionSpec

import meshwright as mw
from support import refused

GIB = 1 << 30


def lower(mesh, gibibytes):
    where = Format(Layout((1, 0)), NamedSharding(mesh, PartitionSpec("data")))
    argument = jax.ShapeDtypeStruct((gibibytes << 14, 1 << 14), "float32")
    return jax.jit(lambda x: x + 1, in_shardings=where, out_shardings=where).lower(argument)


small, large = (mw.jax.compile_only_mesh(name, {"data": -1}) for name in ("v5e-4", "v5e-16"))
assert mw.jax.check_admission(lower(small, 40), small).margin == (15.75 - 20) * GIB
verdict = mw.jax.check_admission(lower(large, 40), large)
assert (verdict.fits, verdict.needed, verdict.available) == (True, 5 * GIB, 15.75 * GIB)

instance = mw.jax.AotInstance.from_lowered(lower(small, 1))
assert instance.argument_layouts[0].layout == instance.result_layout[0].layout == "{0,1}"
assert len(instance.compile().data) > 1000
assert instance.key(small.devices) != instance.key(small.devices[::-1])

for name in ("v2-8", "v4:4x4x8_twisted", "v5p-8", "v6e-1", "v6e-8-1", "tpu7x-16"):
    assert mw.jax.compile_only_mesh(name, {"data": -1}).size == mw.topology(name).num_devices
for bad in (
    "v4:2x2x4_twisted",
    "v4:8x4x4_twisted",
    "v5e:2x6",
    mw.topology("v5p-8", devices_per_chip=3),
):
    with refused("bad_shape"):
        mw.jax.compile_only_mesh(bad, {"data": -1})
print("done")
