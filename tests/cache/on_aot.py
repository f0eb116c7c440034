"""One process compiles for CPU devices. Another, which may not compile, loads and runs it."""

import contextlib
import subprocess
import sys

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

import meshwright as mw
from support import refused

jax.config.update("jax_num_cpu_devices", 4)
mesh = mw.jax.make_mesh({"data": 4}, topology=mw.topology("v5e-4"))
rows, whole = (NamedSharding(mesh, PartitionSpec(*axes)) for axes in (["data"], []))
x, w = np.arange(24, dtype="f4").reshape(8, 3), np.ones(3, "f4")
step = jax.jit(lambda x, unused, w: (x @ w, x.sum()), in_shardings=(rows, whole, whole))
instance = mw.jax.AotInstance.from_lowered(step.lower(x, 0, w))
assert [layout.type for layout in instance.argument_layouts] == ["tensor<8x3xf32>", "tensor<3xf32>"]

is_second = len(sys.argv) > 2
with mw.cache.compilation_disabled() if is_second else contextlib.nullcontext():
    entry = (
        mw.cache.Cache(sys.argv[1])
        .compile_if_absent(instance.key(mesh.devices), instance.compile)
        .entry
    )
run = mw.jax.load_program(entry.program(), mesh.devices)
product, total = run(x, 0, w)
assert (product.tolist(), total) == ((x @ w).tolist(), x.sum())
with refused("bad_arguments"):
    run(x[:4], 0, w)
with refused("bad_program"):
    mw.jax.load_program(
        mw.cache.Program(entry.data[:99], entry.program().compiler_metadata), mesh.devices
    )
if not is_second:
    subprocess.check_call([sys.executable, *sys.argv, "second"])
    print("done")
