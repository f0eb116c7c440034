"""meshwright for JAX programs. JAX itself is imported only by the calls that need it."""

from .admission import Admission, check_admission, compile_only_mesh
from .aot import AotInstance, load_program
from .cache_hook import use_cache
from .mesh import create_device_mesh, create_hybrid_device_mesh, make_mesh
from .system import JaxSystem

__all__ = [
    "Admission",
    "AotInstance",
    "JaxSystem",
    "check_admission",
    "compile_only_mesh",
    "create_device_mesh",
    "create_hybrid_device_mesh",
    "load_program",
    "make_mesh",
    "use_cache",
]
