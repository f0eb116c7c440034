import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import meshwright as mw
from meshwright.runtime import HealthMonitor, LocalSystem, NodeContext, System
from support import refused

TOPO = mw.topology("v5e-16")


class Flaky(System):
    def __init__(self, failures):
        super().__init__(TOPO)
        self.failures, self.attempts, self.stops = failures, 0, 0

    def start_host(self):
        self.attempts += 1
        if self.attempts <= self.failures:
            raise OSError(f"attempt {self.attempts}")
        return [0, 1], "backend"

    def stop_host(self):
        self.stops += 1


def test_states_and_conversions():
    system = LocalSystem(TOPO, host=1)
    for state in ("fresh", "closed"):
        assert system.state == state
        for call in (system.core_ids_to_locations, system.core_locations_to_ids):
            with refused("not_ready"):
                call([])
        with refused("not_ready"):
            NodeContext.create(0, system)
        assert system.initialize().tolist() == system.initialize().tolist() == [2, 3, 6, 7]
        assert np.array_equal(system.core_ids_to_locations(TOPO.ids), TOPO.coords)
        assert np.array_equal(system.core_locations_to_ids(TOPO.coords), TOPO.ids)
        system.shutdown()


def test_retries_back_off_and_keep_the_last_cause():
    with Flaky(failures=3) as system:
        assert (system.attempts, NodeContext.create(1, system).backend) == (4, "backend")
    system.shutdown()
    assert system.stops == 1
    system = Flaky(failures=10**9)
    with refused("unavailable") as caught:
        system.initialize(retry_timeout=0.3)
    assert str(caught.value.__cause__) == f"attempt {system.attempts}"
    assert (system.attempts <= 7, system.state) == (True, "fresh")


def test_the_preferred_system():
    with refused("no_system"):
        NodeContext.create(0)
    system = LocalSystem(TOPO)
    assert mw.runtime.set_preferred_system(system) is None
    try:
        NodeContext.initialize(3)
        with NodeContext.create(3) as node:
            assert (node.core_id, node.platform, node.backend) == (5, "local", np)
        with refused("stale_handle"):
            node.check()
        with refused("unknown_ordinal"):
            NodeContext.create(4)
    finally:
        assert mw.runtime.set_preferred_system(None) is system
    assert (mw.runtime.get_preferred_system(), system.state) == (None, "ready")
    system.shutdown()


def test_closing_fails_queued_work_and_old_handles():
    with LocalSystem(TOPO) as system:
        node, started, finish = NodeContext.create(0, system), threading.Event(), threading.Event()
        order = []
        for i in range(50):
            node.executor.submit(order.append, i)
        assert isinstance(node.executor.submit(sys.exit).exception(), SystemExit)
        running = node.executor.submit(lambda: started.set() or finish.wait())
        queued = node.executor.submit(order.clear)
        started.wait()
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(NodeContext.close_host, [system] * 8))
        assert queued.exception(timeout=0).kind == "host_closed"
        with refused("host_closed"):
            node.check()
        finish.set()
        system.initialize()
        assert (running.result(timeout=0), order) == (True, list(range(50)))
        with refused("stale_handle", "restart"):
            node.check()


def test_cores_may_shut_their_own_host_down():
    with LocalSystem(TOPO) as system:
        together = threading.Barrier(4)
        executors = [NodeContext.create(i, system).executor for i in range(4)]
        futures = [e.submit(lambda: (together.wait(), system.shutdown())) for e in executors]
        assert all(future.result(timeout=30) for future in futures)


def test_a_thousand_cycles_leak_nothing():
    system = LocalSystem(TOPO, heartbeat=lambda: None)

    def cycle(count):
        for _ in range(count):
            with system:
                assert NodeContext.create(2, system).executor.submit(abs, -1).result() == 1
        gc.collect()
        return threading.active_count(), sys.getallocatedblocks()

    (threads, blocks), (threads_after, blocks_after) = cycle(50), cycle(1000)
    assert threads_after <= threads
    assert blocks_after - blocks < 200


def test_the_monitor_feeds_the_allocator():
    pool, now = mw.Allocator(TOPO), [0]
    monitor = HealthMonitor(range(4), 5, pool.mark_down, pool.mark_up, clock=lambda: now[0])
    now[0] = 4
    for host in (0, 1, 3):
        monitor.beat(host)
    now[0] = 6
    assert (monitor.poll(), monitor.poll(), pool.down_hosts.tolist()) == ([2], [], [2])
    monitor.beat(2)
    assert (monitor.poll(), monitor.down_hosts, pool.num_free_hosts) == ([], [], 4)
    with pytest.raises(mw.CoordinateError):
        monitor.beat(4)
