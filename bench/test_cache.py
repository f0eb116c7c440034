import os
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from meshwright.rpc import CacheClient
from meshwright.rpc.trust import open_channel
from racing import Limit
from support.isolation import run_isolated
from support.servers import cache_server

BARE_SERVER = """
import concurrent.futures, sys, grpc
data = bytes(int(sys.argv[1]))
server = grpc.server(concurrent.futures.ThreadPoolExecutor(4))
methods = {"Get": grpc.unary_unary_rpc_method_handler(lambda request, context: data)}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("bare", methods)])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("megabytes", [1, 64])
def test_a_hit(race, megabytes):
    data = bytes(megabytes << 20)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", BARE_SERVER, str(len(data))], **pipes) as bare,
        open_channel(f"127.0.0.1:{int(bare.stdout.readline())}", None) as channel,
        cache_server() as (_, address),
        CacheClient(address) as client,
    ):
        call = channel.unary_unary("/bare/Get")
        client.put("k", data)
        assert client.get("k").data == call(b"") == data
        limit = Limit("a bare grpcio call", lambda: call(b""))
        race(
            f"A cache hit of {megabytes} MB",
            lambda: client.get("k"),
            limit,
            rounds=41 if megabytes == 1 else 9,
        )


def test_many_clients_miss_together(report):
    compiles = []

    def ask(address):
        with CacheClient(address) as client:
            return client.compile_if_absent("k", lambda: compiles.append(time.sleep(0.5)) or b"x")

    with cache_server() as (_, address), ThreadPoolExecutor(32) as threads:
        assert {entry.data for entry in threads.map(ask, [address] * 32)} == {b"x"}
    report("Compiles when 32 clients miss one key", str(len(compiles)))


def test_a_second_jax_process(report):
    lines = run_isolated(Path(__file__).with_name("second_process.py")).splitlines()
    cold, served, disk = map(
        statistics.median, zip(*(map(float, line.split()) for line in lines), strict=True)
    )
    report(
        f"A second process's compile step, against compiling ({cold:.2f} s)",
        f"{cold / served:.1f}x",
    )
    report("The same, against JAX's disk cache", f"{served / disk:.2f} times")


def test_server_memory(report):
    def megabytes(process, name):
        return (
            int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
            >> 10
        )

    data = os.urandom(8 << 20)
    with cache_server("--max-bytes", "256M") as (process, address), CacheClient(address) as client:
        idle = megabytes(process, "VmRSS")
        with ThreadPoolExecutor(4) as threads:
            list(
                threads.map(lambda i: (client.put(str(i), data), client.get(str(i)))[0], range(320))
            )
        assert client.stats().bytes <= 256 << 20
        peak = megabytes(process, "VmHWM")
    report(f"Server peak, 2,560 MB through a budget of 256 MB ({idle} MB idle)", f"{peak} MB")
