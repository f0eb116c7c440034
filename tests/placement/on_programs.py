"""Compiles programs whose traffic is plain from their source, and reads it back.

The argument is cpu, tpu or slices. Every mesh is 4x4, and each device holds SIZE bytes.
"""

import collections
import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import pallas, topologies
from jax.experimental.pallas import tpu as pallas_tpu
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import meshwright as mw
from support import refused

jax.config.update("jax_num_cpu_devices", 16)

SIZE = 128 * 256 * 4
RING = [(n, (n + 1) % 4) for n in range(4)]
EVERY = P(("a", "b"))


def describe(name, **options):
    return np.array(topologies.get_topology_desc(name, "tpu", **options).devices)


def lower(body, devices):
    mesh = Mesh(np.reshape(devices, (4, 4)), ("a", "b"))
    mapped = jax.shard_map(body, mesh=mesh, in_specs=EVERY, out_specs=EVERY, check_vma=False)
    argument = jax.ShapeDtypeStruct((2048, 256), "float32", sharding=NamedSharding(mesh, EVERY))
    return jax.jit(mapped).lower(argument)


def read(body, devices):
    """Read a program from its Compiled, and check that its text and its dump say the same."""
    with tempfile.TemporaryDirectory() as folder:
        compiled = lower(body, devices).compile({"xla_dump_to": folder})
        traffic = mw.read_traffic(compiled)
        assert mw.read_traffic(Path(folder), {"a": 4, "b": -1}) == traffic
    assert mw.read_traffic(compiled.as_text(), compiled.output_shardings.mesh) == traffic
    return traffic


def totals(traffic):
    """Sum bytes, in units of SIZE, by kind and axes. ? marks an open loop, and ! a branch."""
    sums = collections.Counter()
    for one in traffic.collectives:
        marks = "?" * one.open_loop + "!" * one.conditional
        sums[f"{one.kind} {''.join(one.axes)}{marks}"] += one.bytes * one.times / SIZE
    return dict(sums)


def check(body, devices, want):
    traffic = read(body, devices)
    assert totals(traffic) == want, (body.__name__, totals(traffic))
    return traffic


def add_up(x, axes):
    return jnp.sin(lax.psum(x, axes))


def loops(x):
    def outer(x, _):
        x = lax.scan(lambda x, _: (add_up(x, "b"), None), x, length=3, reverse=True)[0]
        return jnp.cos(lax.ppermute(x, "a", RING)), None

    def down(state):
        return state[0] - 3, lax.all_to_all(jnp.sin(state[1]), "b", 0, 0, tiled=True)

    x = lax.scan(outer, x, length=5)[0]
    x = lax.scan(lambda x, _: (add_up(x, "a"), None), x, length=5, unroll=2)[0]
    x = lax.fori_loop(3, 10, lambda i, x: add_up(x * i.astype(x.dtype), ("a", "b")), x)
    x = lax.while_loop(lambda state: ~(state[0] <= 0), down, (12, x))[1]
    x = lax.while_loop(lambda x: x[0, 0] > 0, lambda x: add_up(x, "b"), x)
    branches = [jnp.cos, lambda x: add_up(x, "a"), lambda x: lax.ppermute(x, "b", RING)]
    return lax.switch(x[0, 0].astype(int), branches, x)


LOOPS = {
    "all-reduce b": 15,
    "collective-permute a": 5,
    "all-reduce a": 5,
    "all-reduce ab": 7,
    "all-to-all b": 4,
    "all-reduce b?": 1,
    "all-reduce a!": 1,
    "collective-permute b!": 1,
}


def rematerialised(x):
    """A layer gathers on the way forward and again on the way back, where it also scatters."""

    @jax.checkpoint
    def layer(x, _):
        return jnp.sin(lax.all_gather(x, "a")).prod(0), None

    return jax.grad(lambda x: lax.scan(layer, x, length=6)[0].sum())(x)


def through_the_host(x):
    x = jax.device_put(add_up(x, "b"), jax.memory.Space.Host)
    x = jax.device_put(x, jax.memory.Space.Device)
    return add_up(jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x), "a")


def narrow(x):
    def send(dtype, axis, pairs):
        sent = lax.optimization_barrier(x.astype(dtype))
        return abs(lax.optimization_barrier(lax.ppermute(sent, axis, pairs)).astype(complex))

    eighths, flags = send("float8_e5m2", "a", RING), send(bool, "a", RING[:2])
    return eighths + flags + send("int4", "b", RING) + send("complex64", "b", RING[:2])


def kernel(x):
    def push(source, target, sent, received):
        peer = (lax.axis_index("a"), (lax.axis_index("b") + 1) % 4)
        copy = pallas_tpu.make_async_remote_copy(source, target, sent, received, device_id=peer)
        copy.start()
        copy.wait()

    signals = [pallas_tpu.SemaphoreType.DMA] * 2
    result = jax.ShapeDtypeStruct(x.shape, x.dtype)
    return add_up(pallas.pallas_call(push, result, scratch_shapes=signals)(x), "a")


def subgroups(x):
    return lax.psum(x, "a", axis_index_groups=[[2, 0], [1, 3]])


def exchange(x):
    return lax.all_to_all(x, "a", 0, 0, tiled=True)


def shift(x):
    return lax.ppermute(x, "a", RING)


def on_cpu():
    devices = jax.devices()
    check(loops, devices, LOOPS)
    check(rematerialised, devices, {"all-gather a": 48, "reduce-scatter a": 24})
    check(through_the_host, devices, {"all-reduce a": 1, "all-reduce b": 1})
    (one,) = check(subgroups, devices, {"all-reduce a": 1}).collectives
    assert one.groups.tolist()[:2] == [[8, 0], [4, 12]]

    mesh = jax.make_mesh((2, 8), ("x", "y"), (AxisType.Explicit,) * 2)
    argument = jax.ShapeDtypeStruct((128, 256), "float32", sharding=NamedSharding(mesh, P("y")))
    lowered = jax.jit(lambda tree: jax.reshard(tree["w"], NamedSharding(mesh, P()))).lower(
        {"w": argument}
    )
    compiled = lowered.compile()
    assert totals(mw.read_traffic(compiled)) == {"all-gather y": 1}
    assert totals(mw.read_traffic(compiled, {"p": 4, "q": 4})) == {"all-gather pq": 1}
    assert mw.read_traffic(compiled.as_text(), mesh.abstract_mesh) == mw.read_traffic(compiled)
    for other in ({"y": 8, "x": 2}, {"x": 8, "y": 2}, (4, 8)):
        with refused("mesh_size_mismatch"):
            mw.read_traffic(compiled, other)
    for early in (lowered, lowered.as_text("hlo"), lower(shift, devices).as_text("hlo")):
        with refused("not_compiled"):
            mw.read_traffic(early, mesh)


def on_tpu():
    devices = describe("v5e:4x4")
    check(loops, devices, LOOPS)
    with jax.enable_x64():
        check(loops, devices, LOOPS)
    check(through_the_host, devices, {"all-reduce a": 1, "all-reduce b": 1})
    check(narrow, devices, {"collective-permute a": 0.5, "collective-permute b": 2.125})
    assert len(check(kernel, devices, {"all-reduce a": 1}).opaque) == 1
    check(rematerialised, describe("tpu7x:2x2x2"), {"all-gather a": 48, "reduce-scatter a": 24})


def on_slices():
    two, four = describe("v5e:2x4", num_slices=2), describe("v6e:2x2", num_slices=4)
    layouts = [
        (two, (2, 1)),
        (two[::-1], (2, 1)),
        (two.reshape(2, 8)[:, [0, 1, 2, 3, 7, 6, 5, 4]], (2, 1)),
        (two.reshape(2, 4, 2).swapaxes(0, 1), (1, 2)),
        (four, (4, 1)),
        (four.reshape(2, 2, 2, 2).swapaxes(1, 2), (2, 2)),
    ]
    by_hand = [mw.Collective(kind, SIZE, "a") for kind in ("all-to-all", "permute")]
    want = mw.Traffic({"a": 4, "b": 4}, by_hand).collectives
    for devices, slice_shape in layouts:
        for body, one in zip((exchange, shift), want, strict=True):
            traffic = read(body, devices)
            rows = [row for found in traffic.collectives for row in found.groups.tolist()]
            assert sorted(rows) == sorted(one.groups.tolist()), (slice_shape, rows)
            assert {(found.kind, found.bytes) for found in traffic.collectives} == {
                (one.kind, SIZE)
            }
            assert traffic.slice_shape == slice_shape

    def ragged(x):
        sizes = jnp.arange(4)
        return lax.ragged_all_to_all(x, jnp.zeros((1024, 256)), *[sizes] * 4, axis_name="a")

    def scatter(x):
        return lax.psum_scatter(lax.all_gather(x, "a") * x, "a")

    check(scatter, four, {"all-gather a": 4, "reduce-scatter a": 4})
    check(subgroups, two, {"all-reduce a": 1})
    kinds = [one.kind for one in read(ragged, two).collectives if one.axes]
    assert sorted(kinds) == ["all-to-all", "ragged-all-to-all"]


{"cpu": on_cpu, "tpu": on_tpu, "slices": on_slices}[sys.argv[1]]()
print("done")
