"""Times one call each of ours and JAX's on the recorded meshes of 512 devices and up.

JAX runs with its defaults where those succeed. Most of its time goes on reading devices'
attributes, so it is timed both on libtpu's devices and on plain objects.
"""

import collections
import functools
import json
import math
import time

from jax.experimental import mesh_utils, topologies

import meshwright as mw
from meshwright.jax.comparison import stand_in_devices
from support import recorded


@functools.cache
def devices_of(name):
    config = "megacore" if name.startswith(("v4", "v5p")) else "default"
    real = topologies.get_topology_desc(name, "tpu", chip_config_name=config).devices
    return {"libtpu's devices": real, "plain objects": stand_in_devices(mw.topology(name))}


def seconds(call, *args, **keywords):
    start = time.perf_counter()
    call(*args, **keywords)
    return time.perf_counter() - start


speedups = collections.defaultdict(list)
for case in recorded("jax_meshes"):
    shape, split = case["mesh_shape"], case["jax_default"]["status"] != "ok"
    if math.prod(shape) < 512 or (split and case["jax_split"]["status"] != "ok"):
        continue
    kinds = devices_of(f"{case['generation']}:{case['topology']}")
    for kind, devices in kinds.items():
        theirs = seconds(
            mesh_utils.create_device_mesh, shape, devices, allow_split_physical_axes=split
        )
        ours = seconds(mw.jax.create_device_mesh, shape, devices)
        speedups[f"Cold `create_device_mesh` against JAX on {kind}"].append(theirs / ours)
print(json.dumps(speedups))
