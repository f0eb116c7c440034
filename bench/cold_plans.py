"""Times one call each of ours and JAX's on the recorded meshes of 512 devices and up.

The devices are libtpu's. JAX runs with its defaults where those succeed. Ours includes JAX's call,
and then looks for something better.
"""

import functools
import json
import math
import time

from jax.experimental import mesh_utils, topologies

import meshwright as mw
from support import recorded


@functools.cache
def devices_of(name):
    config = "megacore" if name.startswith(("v4", "v5p")) else "default"
    return topologies.get_topology_desc(name, "tpu", chip_config_name=config).devices


def seconds(call, *args, **keywords):
    start = time.perf_counter()
    call(*args, **keywords)
    return time.perf_counter() - start


pairs = []
for case in recorded("jax_meshes"):
    shape, split = case["mesh_shape"], case["jax_default"]["status"] != "ok"
    if math.prod(shape) < 512 or (split and case["jax_split"]["status"] != "ok"):
        continue
    devices = devices_of(f"{case['generation']}:{case['topology']}")
    theirs = seconds(mesh_utils.create_device_mesh, shape, devices, allow_split_physical_axes=split)
    pairs.append((seconds(mw.jax.create_device_mesh, shape, devices), theirs))
print(json.dumps({"Cold `create_device_mesh` against JAX's": pairs}))
