"""Times JAX's compile step in fresh processes: with no cache, ours, and its own on disk."""

import subprocess
import sys
import tempfile
import time

import jax
import numpy as np

import meshwright as mw
from support.servers import cache_server


def loss(weights, x):
    for w in weights:
        x = jax.nn.softmax(jax.nn.gelu(x @ w)) + jax.nn.standardize(x)
    return x.var()


def measure(cache):
    seconds, answer = subprocess.check_output([sys.executable, __file__, cache], text=True).split()
    return seconds, answer


if len(sys.argv) > 1:
    if sys.argv[1].startswith("127."):
        mw.jax.use_cache(sys.argv[1])
    elif sys.argv[1]:
        jax.config.update("jax_compilation_cache_dir", sys.argv[1])
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    rng = np.random.default_rng(0)
    inputs = list(rng.random((16, 32, 32), "f4")), rng.random((8, 32), "f4")
    lowered = jax.jit(jax.grad(loss)).lower(*inputs)
    start = time.perf_counter()
    compiled = lowered.compile()
    print(time.perf_counter() - start, compiled(*inputs)[0][0, 0])
    sys.exit()

with cache_server() as (_, address), tempfile.TemporaryDirectory() as folder:
    measure(address), measure(folder)
    for _ in range(3):
        times, answers = zip(*map(measure, ("", address, folder)), strict=True)
        assert len(set(answers)) == 1
        print(*times)
