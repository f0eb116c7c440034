"""The server that health checks and the compilation cache share."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, Self

from .._base.checks import instance, integer, require
from ..errors import ArgumentError, UnavailableError
from .trust import Tls, check_trusted, import_grpc

MAX_REQUEST_BYTES = 4 << 20


class Service(Protocol):
    def add_to_server(self, server: Any) -> None:
        """Register with a `grpc.Server` that has not started."""


def health_module(name: str) -> Any:
    return require(f"grpc_health.v1.{name}", "grpc", "the health service")


class ServerBuilder:
    """Collects services for a gRPC server. Nothing is bound until `start`.

    Every server has the standard health service. Port 0 picks a free port. An address other than
    loopback is refused without `tls`, which also makes clients present certificates. Past
    `max_calls` calls at once, further ones get RESOURCE_EXHAUSTED.
    """

    def __init__(
        self,
        port: int = 0,
        host: str = "127.0.0.1",
        *,
        tls: Tls | None = None,
        max_calls: int = 256,
    ) -> None:
        self._host = instance(host, str, "host").removeprefix("[").removesuffix("]")
        check_trusted(self._host, tls)
        if integer(port, "port", 0) > 65535:
            raise ArgumentError(f"there is no port {port}", "bad_address")
        self._port, self._tls, self._max_calls = port, tls, integer(max_calls, "max_calls", 1)
        self._services: list[Service] = []

    def add(self, service: Service) -> Self:
        self._services.append(service)
        return self

    def start(self) -> Server:
        grpc, health = import_grpc(), health_module("health").HealthServicer()
        threads = ThreadPoolExecutor(self._max_calls, "rpc")
        # Left to itself, gRPC lets a second server share a port without a word.
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES)]
        server = grpc.server(threads, options=options, maximum_concurrent_rpcs=self._max_calls)
        health_module("health_pb2_grpc").add_HealthServicer_to_server(health, server)
        for service in self._services:
            service.add_to_server(server)
        host = f"[{self._host}]" if ":" in self._host else self._host
        try:
            if tls := self._tls:
                keys = [(tls.private_key, tls.certificate)]
                credentials = grpc.ssl_server_credentials(
                    keys, tls.authority, require_client_auth=True
                )
                port = server.add_secure_port(f"{host}:{self._port}", credentials)
            else:
                port = server.add_insecure_port(f"{host}:{self._port}")
        except RuntimeError:
            raise UnavailableError(
                f"cannot listen on {host}:{self._port}: the port is in use, or the address is not "
                f"this machine's{', or the TLS files do not match' if self._tls else ''}",
                "cannot_bind",
            ) from None
        server.start()
        return Server(server, threads, health, f"{host}:{port}")


class Server:
    """A running server, at `address`."""

    def __init__(self, server: Any, threads: ThreadPoolExecutor, health: Any, address: str) -> None:
        self._server, self._threads, self._health, self.address = server, threads, health, address

    def set_serving(self, serving: bool, service: str = "") -> None:
        """Set what health checks say of one service, or of the whole server."""
        statuses = health_module("health_pb2").HealthCheckResponse
        self._health.set(service, statuses.SERVING if serving else statuses.NOT_SERVING)

    def stop(self, grace: float = 5.0) -> None:
        """Refuse new calls, give running ones `grace` seconds, and wait for the threads."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()
        self._threads.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.stop()
