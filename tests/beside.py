"""Imports the packages named, in that order, and then uses each. CI leaves TensorFlow out."""

import importlib
import sys

modules = {name: importlib.import_module(name) for name in sys.argv[1:]}
mw = modules["meshwright"]
topo = mw.topology("v3-32")
try:
    topo.id_to_coord(-1)
except mw.CoordinateError:
    made = mw.DeviceAssignment.build(topo, num_replicas=32)
if jax := modules.get("jax"):
    assert jax.numpy.asarray(made.ids).sum() == topo.ids.sum()
if tf := modules.get("tensorflow"):
    theirs = tf.tpu.experimental.Topology(topo.to_bytes())
    built = tf.tpu.experimental.DeviceAssignment.build(theirs, num_replicas=32)
    assert (built.core_assignment == made.coords).all()
print("done")
