"""gRPC servers and clients (the `grpc` extra). gRPC is imported when one is made."""

from .cache_client import CacheClient
from .cache_service import CacheService
from .health import HealthProber, HostHealth
from .server import Server, ServerBuilder
from .trust import Tls

__all__ = [
    "CacheClient",
    "CacheService",
    "HealthProber",
    "HostHealth",
    "Server",
    "ServerBuilder",
    "Tls",
]
