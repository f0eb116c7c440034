"""Heartbeats between processes, over gRPC's standard health service."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

from .._base.checks import seconds
from ..runtime.health import HealthMonitor, Heartbeat
from .server import Server, health_module
from .trust import Tls, open_channel


class _Closing:
    _resources: ExitStack

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


class HostHealth(_Closing):
    """Makes a server report SERVING only while `beat` keeps being called.

    Give `beat` to a system as its heartbeat, with an interval well under `timeout`.
    """

    def __init__(self, server: Server, timeout: float = 3.0) -> None:
        self._monitor = HealthMonitor(
            [0], timeout, lambda _: server.set_serving(False), lambda _: server.set_serving(True)
        )
        self._resources = ExitStack()
        self._resources.enter_context(self._monitor)

    def beat(self) -> None:
        self._monitor.beat(0)


class HealthProber(_Closing):
    """Checks each host's server every `interval` seconds, and beats for those serving."""

    def __init__(
        self,
        monitor: HealthMonitor,
        addresses: Mapping[int, str],
        interval: float = 1.0,
        *,
        tls: Tls | None = None,
    ) -> None:
        self._monitor, self._interval = monitor, seconds(interval, "interval")
        self._messages, stub = (
            health_module("health_pb2"),
            health_module("health_pb2_grpc").HealthStub,
        )
        with ExitStack() as resources:
            self._stubs = {
                host: stub(resources.enter_context(open_channel(address, tls)))
                for host, address in addresses.items()
            }
            resources.enter_context(Heartbeat(self._probe, interval))
            self._resources = resources.pop_all()

    def _probe(self) -> None:
        """Ask all at once, so that a host that hangs delays no other's beat."""
        request, calls = self._messages.HealthCheckRequest(), []
        for host, stub in self._stubs.items():
            calls.append(call := stub.Check.future(request, timeout=self._interval))
            call.add_done_callback(functools.partial(self._record, host))
        for call in calls:
            call.exception()

    def _record(self, host: int, call: Any) -> None:
        if (
            not call.exception()
            and call.result().status == self._messages.HealthCheckResponse.SERVING
        ):
            self._monitor.beat(host)
