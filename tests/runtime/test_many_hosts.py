import contextlib
import queue
from pathlib import Path

import pytest

import meshwright as mw
from meshwright.rpc import HealthProber, HostHealth, ServerBuilder
from meshwright.runtime import HealthMonitor, LocalSystem
from support import ROOT, refused

HERE = Path(__file__).parent


@pytest.mark.server
def test_health_over_grpc():
    topo, lost = mw.topology("v5e-16"), queue.Queue()
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(ServerBuilder().start()) for _ in range(3)]
        beats = [stack.enter_context(HostHealth(server, timeout=1)).beat for server in servers]
        systems = [
            stack.enter_context(LocalSystem(topo, host, heartbeat=beat, heartbeat_interval=0.05))
            for host, beat in enumerate(beats)
        ]
        monitor = HealthMonitor(range(3), timeout=2, on_down=lost.put)
        stack.enter_context(
            HealthProber(monitor, {i: s.address for i, s in enumerate(servers)}, 0.3)
        )
        stack.enter_context(monitor)
        systems[1].stop_heartbeats()
        servers[2].stop(grace=0)
        down = set(lost.get(timeout=30))
        assert (down if len(down) > 1 else down | set(lost.get(timeout=30))) == {1, 2}


@pytest.mark.server
def test_a_port_in_use():
    with ServerBuilder().start() as server, refused("cannot_bind", "in use"):
        ServerBuilder(int(server.address.rpartition(":")[2])).start()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "[::]", "", "192.0.2.1", "localhost.test"])
def test_other_addresses_are_refused_before_anything_is_bound(host):
    with refused("untrusted_address"):
        ServerBuilder(host=host)


def test_jax_processes_plan_alone_and_agree(run_isolated):
    assert run_isolated(HERE / "on_jax_processes.py").endswith("done\n")


def test_a_ray_cluster(tmp_path, run_isolated):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")  # No cloud detection.
    settings = {
        "HOME": str(tmp_path),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:8099/",
        "TPU_NAME": "test",
        "TPU_TOPOLOGY": "2x2x1",
        "TPU_WORKER_ID": "0",
    }
    assert "done\n" in run_isolated(HERE / "on_ray.py", timeout=400, **settings)


def test_the_example(run_isolated):
    assert run_isolated(ROOT / "examples/survive_a_lost_host.py").splitlines() == [
        "the step matches NumPy on hosts [0, 2]",
        "[<Grant 1: 2x4x1>] lost hosts [2]",
        "the step matches NumPy on hosts [0, 1]",
    ]
