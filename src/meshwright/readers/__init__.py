"""Readers of the forms in which users hold a topology. Nothing is ever fetched."""

from .detect import load_topology, parse_topology
from .devices import topology_from_devices
from .env import Worker, topology_from_env, worker_from_env
from .launch import launch_env

__all__ = [
    "Worker",
    "launch_env",
    "load_topology",
    "parse_topology",
    "topology_from_devices",
    "topology_from_env",
    "worker_from_env",
]
