"""From an expert model to a mesh that suits it, with no TPU. This needs the `tpu` extra.

The model is compiled for a named slice, its collectives are read, the mesh is planned for them, and
the model is compiled again on that mesh. In a job, `make_mesh(AXES, traffic=traffic)` gives the
same mesh of live devices.
"""

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import meshwright as mw

SLICE, AXES = "v5e-32", {"data": 2, "expert": 16}
TOKENS, WIDTH, HIDDEN, LAYERS = 1 << 18, 1024, 2048, 4
WEIGHTS, BATCH = P(None, "expert"), P(("data", "expert"))


def layer(tokens: jax.Array, weights: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
    """Deal the tokens out to the experts, apply this device's one, and bring them home."""
    up, down = weights
    dealt = jax.lax.all_to_all(tokens, "expert", 0, 0, tiled=True)
    done = jax.nn.relu(dealt @ up[0]) @ down[0]
    return tokens + jax.lax.all_to_all(done, "expert", 0, 0, tiled=True), None


def compile_step(mesh: jax.sharding.Mesh) -> jax.stages.Compiled:
    @jax.shard_map(mesh=mesh, in_specs=(WEIGHTS, BATCH), out_specs=P())
    def loss(weights: tuple[jax.Array, jax.Array], tokens: jax.Array) -> jax.Array:
        result, _ = jax.lax.scan(layer, tokens, weights)
        return jax.lax.pmean(jnp.square(result).mean(), ("data", "expert"))

    def described(shape: tuple[int, ...], spec: P) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(shape, jnp.bfloat16, sharding=NamedSharding(mesh, spec))

    up = described((LAYERS, AXES["expert"], WIDTH, HIDDEN), WEIGHTS)
    down = described((LAYERS, AXES["expert"], HIDDEN, WIDTH), WEIGHTS)
    return jax.jit(jax.grad(loss)).lower((up, down), described((TOKENS, WIDTH), BATCH)).compile()


def main() -> None:
    first = mw.jax.compile_only_mesh(SLICE, AXES)
    traffic = mw.read_traffic(compile_step(first))
    planned = mw.jax.compile_only_mesh(SLICE, AXES, traffic=traffic)
    recompiled = mw.read_traffic(compile_step(planned))

    topology = mw.topology(SLICE)
    before = mw.time_traffic(topology, first, traffic).seconds
    after = mw.time_traffic(topology, planned, recompiled).seconds
    print(f"the same collectives on both meshes: {recompiled == traffic}")
    print(f"predicted time of a busy network: {before * 1e3:.1f} ms, then {after * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
