"""A second JAX process skips its compile, and a third carries on without the server."""

import subprocess
import sys

import jax

import meshwright as mw
from support.servers import cache_server

if sys.argv[1].startswith("127."):
    events = []
    jax.monitoring.register_event_listener(lambda name, **_: events.append(name))
    mw.jax.use_cache(sys.argv[1], retries=0)
    result = jax.jit(lambda x: jax.numpy.tanh(x) * 3)(0.5)
    print(result, sum(name.endswith("cache_hits") for name in events))
    sys.exit()

with cache_server() as (server, address):
    command = [sys.executable, __file__, address]
    first, second = (subprocess.check_output(command).split() for _ in range(2))
    server.kill()
    third = subprocess.check_output(command).split()
assert (second, third) == ([first[0], b"1"], first), (first, second, third)
assert first[1] == b"0"
print("done")
