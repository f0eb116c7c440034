"""A small runtime: bring a slice up, run callables on its cores, and notice a lost host."""

from .devices import CustomDevice, DeviceHandler, Op, Tensor
from .health import HealthMonitor, Heartbeat
from .node import NodeContext
from .parallel import CoreError, ParallelDevice
from .system import LocalSystem, System, get_preferred_system, set_preferred_system

__all__ = [
    "CoreError",
    "CustomDevice",
    "DeviceHandler",
    "HealthMonitor",
    "Heartbeat",
    "LocalSystem",
    "NodeContext",
    "Op",
    "ParallelDevice",
    "System",
    "Tensor",
    "get_preferred_system",
    "set_preferred_system",
]
