"""Runs a data-parallel step on a slice, loses a host, and runs the step again on another slice.

Every host is a LocalSystem in this process, so the work runs on CPU threads.
"""

import contextlib
import functools
import queue

import numpy as np

import meshwright as mw
from meshwright.runtime import DeviceHandler, HealthMonitor, LocalSystem, Op, ParallelDevice

rng = np.random.default_rng(0)
features, targets, weights = rng.random((64, 3)), rng.random(64), rng.random(3)


def gradient(x: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    return x.T @ (x @ w - y)


def bring_up(
    stack: contextlib.ExitStack, grant: mw.Grant, monitor: HealthMonitor
) -> list[LocalSystem]:
    beats = [functools.partial(monitor.beat, host) for host in grant.hosts.tolist()]
    return [
        stack.enter_context(
            LocalSystem(grant.topology, rank, heartbeat=beat, heartbeat_interval=0.05)
        )
        for rank, beat in enumerate(beats)
    ]


def run_step(systems: list[LocalSystem]) -> None:
    device = ParallelDevice("/job:train/replica:0/task:0/device:PARALLEL:0", systems)
    with DeviceHandler() as handler:
        handler.register(device)
        x, y = (device.pack(np.split(data, len(device.core_ids))) for data in (features, targets))
        step = Op("step", lambda *inputs: device.all_reduce(gradient(*inputs)), [x, y, weights])
        for total in device.unpack(handler.execute(step)):
            np.testing.assert_allclose(total, gradient(features, targets, weights))


pool = mw.Allocator(mw.topology("v5e-16"))
hit: queue.Queue[list[mw.Grant]] = queue.Queue()
for attempt in range(2):
    grant = pool.allocate((2, 4))
    monitor = HealthMonitor(
        grant.hosts, timeout=1, on_down=lambda hosts: hit.put(pool.mark_down(hosts))
    )
    with contextlib.ExitStack() as stack:
        systems = bring_up(stack, grant, monitor)
        stack.enter_context(monitor)
        run_step(systems)
        print(f"the step matches NumPy on hosts {grant.hosts.tolist()}")
        if attempt == 0:
            systems[1].stop_heartbeats()
            print(f"{hit.get(timeout=30)} lost hosts {pool.down_hosts.tolist()}")
    pool.release(grant)
