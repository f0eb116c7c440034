"""Each process is a host of a slice, and loads only its own rows of a batch.

Usage: SLICE MESH..., where a mesh is like 32x4. The CPU devices of each stand for a host's.
"""

import itertools
import math
import subprocess
import sys

import numpy as np

import meshwright as mw

ADDRESS = "127.0.0.1:8477"


def launch(topo):
    command = [sys.executable, __file__, "--host"]
    hosts = [subprocess.Popen([*command, str(i), *sys.argv[1:]]) for i in range(topo.num_hosts)]
    assert [host.wait() for host in hosts] == [0] * topo.num_hosts
    print("done")


def load(mesh, axes, rows, size):
    """JAX must put each row where its number says, and take the batch's size from the hosts."""
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(axes))
    batch = jax.make_array_from_process_local_data(sharding, rows.astype(np.int32))
    assert batch.shape == (size,)
    for shard in batch.addressable_shards:
        assert shard.data.tolist() == np.arange(size)[shard.index].tolist()


def be_host(me, topo, shapes):
    for shape in shapes:
        axes = dict(zip("abc", map(int, shape.split("x")), strict=False))
        traffic = mw.Traffic(axes, [mw.Collective("all-to-all", 1 << 24, "a")])
        plans = [mw.plan_mesh(topo, axes, **options) for options in ({}, {"traffic": traffic})]
        drop_in = mw.jax.make_mesh(axes, topology=topo)
        for count in range(1, len(axes) + 1):
            for chosen in itertools.permutations(axes, count):
                size = 2 * math.prod(axes[name] for name in chosen)
                for plan in plans:
                    saved = mw.jax.bind_plan(mw.MeshPlan.from_json(plan.to_json()))
                    load(mw.jax.make_mesh(saved), chosen, saved.host_rows(me, chosen, size), size)
                groups = mw.Mesh(drop_in.device_ids, drop_in.axis_names).groups(chosen)
                mine = np.isin(groups, [device.id for device in jax.local_devices()]).any(axis=0)
                load(drop_in, chosen, np.flatnonzero(mine.repeat(2)), size)
        blocks = mw.jax.make_mesh(axes, topology=topo, host_blocks=True)
        assert set(blocks.local_mesh.devices.flat) == set(jax.local_devices())


if sys.argv[1] != "--host":
    launch(mw.topology(sys.argv[1]))
else:
    import jax

    me, topo = int(sys.argv[2]), mw.topology(sys.argv[3])
    jax.config.update("jax_num_cpu_devices", topo.num_devices // topo.num_hosts)
    jax.distributed.initialize(
        ADDRESS,
        topo.num_hosts,
        me,
        cluster_detection_method="deactivate",
        coordinator_bind_address=ADDRESS,
    )
    be_host(me, topo, sys.argv[4:])
    jax.distributed.shutdown()
