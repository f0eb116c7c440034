"""The host side of TPU pods: which device is where, and which devices a job gets."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from ._core import _C_API as _C_API
from ._core import (
    DEVICE_ASSIGNMENT_ATTR,
    NUM_CORES_PER_REPLICA_ATTR,
    TOPOLOGY_ATTR,
    TPU_REPLICATED_HOST,
    Allocator,
    DegradedSlice,
    DeviceAssignment,
    DeviceName,
    Grant,
    Reservation,
    Topology,
    __version__,
    canonical_device_name,
    device_coordinates,
    is_tpu_device,
    kernel_path,
    kernel_paths,
    logical_core_alias,
    logical_host_alias,
    outside_compilation_host,
    set_kernel_path,
    set_max_threads,
)
from .errors import (
    ArgumentError,
    ArgumentTypeError,
    CoordinateError,
    Error,
    FormatError,
    LimitError,
    MissingExtraError,
    NotFoundError,
    StateError,
    UnavailableError,
)

if TYPE_CHECKING:
    from . import cache as cache
    from . import jax as jax
    from . import ray as ray
    from . import render as render
    from . import rpc as rpc
    from . import runtime as runtime
    from . import shapes as shapes
    from .allocation import Explanation, Inventory, NodeGrant, load_inventory, parse_inventory
    from .catalogue import (
        Generation,
        Offer,
        cloud_offer,
        generation,
        generations,
        legal_shapes,
        load_generations,
        register_generation,
        topology,
    )
    from .embedding import get_cmake_dir, get_include
    from .multislice import MultiSlice
    from .placement import AxisScore, MeshPlan, MeshScore, plan_mesh, score_mesh
    from .readers import (
        Worker,
        load_topology,
        parse_topology,
        topology_from_devices,
        topology_from_env,
        worker_from_env,
    )
    from .resolve import ResolvedDevices, resolve_devices
    from .subslices import SubsliceCheck, check_subslice, launch_env

__all__ = [
    "DEVICE_ASSIGNMENT_ATTR",
    "NUM_CORES_PER_REPLICA_ATTR",
    "TOPOLOGY_ATTR",
    "TPU_REPLICATED_HOST",
    "Allocator",
    "ArgumentError",
    "ArgumentTypeError",
    "AxisScore",
    "CoordinateError",
    "DegradedSlice",
    "DeviceAssignment",
    "DeviceName",
    "Error",
    "Explanation",
    "FormatError",
    "Generation",
    "Grant",
    "Inventory",
    "LimitError",
    "MeshPlan",
    "MeshScore",
    "MissingExtraError",
    "MultiSlice",
    "NodeGrant",
    "NotFoundError",
    "Offer",
    "Reservation",
    "ResolvedDevices",
    "StateError",
    "SubsliceCheck",
    "Topology",
    "UnavailableError",
    "Worker",
    "__version__",
    "canonical_device_name",
    "check_subslice",
    "cloud_offer",
    "device_coordinates",
    "generation",
    "generations",
    "get_cmake_dir",
    "get_include",
    "is_tpu_device",
    "kernel_path",
    "kernel_paths",
    "launch_env",
    "legal_shapes",
    "load_generations",
    "load_inventory",
    "load_topology",
    "logical_core_alias",
    "logical_host_alias",
    "outside_compilation_host",
    "parse_inventory",
    "parse_topology",
    "plan_mesh",
    "register_generation",
    "resolve_devices",
    "score_mesh",
    "set_kernel_path",
    "set_max_threads",
    "topology",
    "topology_from_devices",
    "topology_from_env",
    "worker_from_env",
]

if not TYPE_CHECKING:
    # The Python layers load on first use, which keeps the import to a few milliseconds. A public
    # name is looked for in each of these modules in turn, the lightest first.
    _LAYERS = (
        "embedding",
        "resolve",
        "multislice",
        "placement",
        "catalogue",
        "readers",
        "subslices",
        "allocation",
    )
    _SUBMODULES = ("cache", "jax", "ray", "render", "rpc", "runtime", "shapes")

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return importlib.import_module(f".{name}", __package__)
        for layer in _LAYERS if name in __all__ else ():
            module = importlib.import_module(f".{layer}", __package__)
            if name in module.__all__:
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, *_SUBMODULES})
