"""The host side of TPU pods: which device is where, and which devices a job gets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _moved
from ._base.lazy import load_on_use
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
    Mesh,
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
    from .allocation import Explanation, Inventory, NodeGrant, Pool, load_inventory, parse_inventory
    from .assignment.resolve import ResolvedDevices, resolve_devices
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
    from .placement import AxisScore, MeshPlan, MeshScore, plan_mesh, score_mesh
    from .placement.plan import load_plan
    from .placement.ranking import rank_slices
    from .placement.reading import read_traffic
    from .placement.timing import TrafficTime, time_traffic
    from .placement.traffic import Collective, Traffic
    from .readers import (
        Worker,
        launch_env,
        load_topology,
        parse_topology,
        topology_from_devices,
        topology_from_env,
        worker_from_env,
    )
    from .slices.multislice import MultiSlice, one_slice
    from .slices.subslices import SubsliceCheck, check_subslice

__all__ = [
    "DEVICE_ASSIGNMENT_ATTR",
    "NUM_CORES_PER_REPLICA_ATTR",
    "TOPOLOGY_ATTR",
    "TPU_REPLICATED_HOST",
    "Allocator",
    "ArgumentError",
    "ArgumentTypeError",
    "AxisScore",
    "Collective",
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
    "Mesh",
    "MeshPlan",
    "MeshScore",
    "MissingExtraError",
    "MultiSlice",
    "NodeGrant",
    "NotFoundError",
    "Offer",
    "Pool",
    "Reservation",
    "ResolvedDevices",
    "StateError",
    "SubsliceCheck",
    "Topology",
    "Traffic",
    "TrafficTime",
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
    "load_plan",
    "load_topology",
    "logical_core_alias",
    "logical_host_alias",
    "one_slice",
    "outside_compilation_host",
    "parse_inventory",
    "parse_topology",
    "plan_mesh",
    "rank_slices",
    "read_traffic",
    "register_generation",
    "resolve_devices",
    "score_mesh",
    "set_kernel_path",
    "set_max_threads",
    "time_traffic",
    "topology",
    "topology_from_devices",
    "topology_from_env",
    "worker_from_env",
]

# The Python layers load on first use, which keeps the import to a few milliseconds.
_SUBMODULES = ("cache", "jax", "ray", "render", "rpc", "runtime", "shapes")
_HOMES = {
    "Explanation": ".allocation",
    "Inventory": ".allocation",
    "NodeGrant": ".allocation",
    "Pool": ".allocation",
    "load_inventory": ".allocation",
    "parse_inventory": ".allocation",
    "ResolvedDevices": ".assignment.resolve",
    "resolve_devices": ".assignment.resolve",
    "Generation": ".catalogue",
    "Offer": ".catalogue",
    "cloud_offer": ".catalogue",
    "generation": ".catalogue",
    "generations": ".catalogue",
    "legal_shapes": ".catalogue",
    "load_generations": ".catalogue",
    "register_generation": ".catalogue",
    "topology": ".catalogue",
    "get_cmake_dir": ".embedding",
    "get_include": ".embedding",
    "AxisScore": ".placement",
    "MeshPlan": ".placement",
    "MeshScore": ".placement",
    "plan_mesh": ".placement",
    "score_mesh": ".placement",
    "load_plan": ".placement.plan",
    "rank_slices": ".placement.ranking",
    "read_traffic": ".placement.reading",
    "TrafficTime": ".placement.timing",
    "time_traffic": ".placement.timing",
    "Collective": ".placement.traffic",
    "Traffic": ".placement.traffic",
    "Worker": ".readers",
    "launch_env": ".readers",
    "load_topology": ".readers",
    "parse_topology": ".readers",
    "topology_from_devices": ".readers",
    "topology_from_env": ".readers",
    "worker_from_env": ".readers",
    "MultiSlice": ".slices.multislice",
    "one_slice": ".slices.multislice",
    "SubsliceCheck": ".slices.subslices",
    "check_subslice": ".slices.subslices",
    **{name: f".{name}" for name in (*_SUBMODULES, *_moved.MOVED)},
}

_moved.forward_old_paths()

if not TYPE_CHECKING:
    __getattr__ = load_on_use(__name__, _HOMES)

    def __dir__() -> list[str]:
        return sorted({*__all__, *_SUBMODULES})
