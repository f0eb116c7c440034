"""gRPC servers and clients (the `grpc` extra). gRPC is imported when one is made."""

from .health import HealthProber, HostHealth
from .server import Server, ServerBuilder
from .trust import Tls

__all__ = ["HealthProber", "HostHealth", "Server", "ServerBuilder", "Tls"]
