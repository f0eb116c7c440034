"""Runs a script where it can reach nothing but loopback.

libtpu, jax.distributed and Ray probe cloud metadata and outside hosts by default. Each script gets
the settings that switch the probes off, and a network namespace of its own. There is no fallback:
where namespaces are unavailable, these tests fail.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import ROOT

SETTINGS = {
    "ALLOW_MULTIPLE_LIBTPU_LOAD": "1",
    "JAX_PLATFORMS": "cpu",
    "NO_GCE_CHECK": "true",
    "TPU_ACCELERATOR_TYPE": "v4-8",
    "TPU_SKIP_MDS_QUERY": "1",
    "TPU_WORKER_HOSTNAMES": "localhost",
}

# SIOCSIFFLAGS with IFF_UP brings loopback up without iproute2.
_ENTER = """
import fcntl, os, socket, struct, sys
with socket.socket() as handle:
    fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 1))
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def run_isolated(script, *args, timeout=240, **settings):
    """Run a script with this Python, require success, and return what it printed."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", "--net", *as_root, sys.executable, "-c", _ENTER, script, *map(str, args)]
    env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    env |= SETTINGS | {"PYTHONPATH": str(ROOT / "tests")} | settings
    # Files, because a pipe stays open as long as any grandchild lives.
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        with out.open("w") as stdout, err.open("w") as stderr:
            child = subprocess.Popen(
                command, env=env, stdout=stdout, stderr=stderr, process_group=0
            )
        try:
            status = child.wait(timeout)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, 9)
            child.wait()
        assert status == 0, out.read_text() + err.read_text()
        return out.read_text()
