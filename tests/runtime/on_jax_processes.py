"""Three processes, each a host of four CPU devices, plan alone and then sum across the mesh."""

import subprocess
import sys

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

import meshwright as mw

ADDRESS, HOSTS = "127.0.0.1:8476", 3

if len(sys.argv) == 1:
    command = [sys.executable, __file__]
    hosts = [
        subprocess.Popen([*command, str(i)], stdout=subprocess.PIPE, text=True)
        for i in range(HOSTS)
    ]
    plans = {host.communicate()[0].splitlines()[-1] for host in hosts}
    assert (len(plans), [host.returncode for host in hosts]) == (1, [0] * HOSTS), plans
    print("done")
    sys.exit()

me = int(sys.argv[1])
jax.config.update("jax_num_cpu_devices", 4)
jax.distributed.initialize(
    ADDRESS, HOSTS, me, cluster_detection_method="deactivate", coordinator_bind_address=ADDRESS
)
topo = mw.Topology((6, 2, 1))
plan = mw.plan_mesh(topo, {"data": 3, "model": 4})
with mw.jax.JaxSystem(topo) as system:
    assert np.array_equal(system.core_ids, topo.host_to_ids(me))
    mesh = system.mesh({"data": 3, "model": 4})
    assert mesh.devices.ravel().tolist() == [system.device(i) for i in plan.ids.flat]
    spec = PartitionSpec("data", "model")
    ids = jax.make_array_from_callback((3, 4), NamedSharding(mesh, spec), lambda at: plan.ids[at])
    total = jax.shard_map(
        lambda x: jax.lax.psum(x, ("data", "model")),
        mesh=mesh,
        in_specs=spec,
        out_specs=PartitionSpec(),
    )
    assert jax.jit(total)(ids).addressable_data(0).item() == topo.ids.sum()
jax.distributed.shutdown()
print(mesh.device_ids.tolist())
