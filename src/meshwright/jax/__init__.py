"""meshwright for JAX programs. JAX itself is imported only by the calls that need it."""

from typing import TYPE_CHECKING

from .._base.lazy import load_on_use

if TYPE_CHECKING:
    from .admission import Admission, check_admission, compile_only_mesh
    from .aot import AotInstance, load_program
    from .binding import bind_plan
    from .cache_hook import use_cache
    from .mesh import create_device_mesh, create_hybrid_device_mesh, make_mesh
    from .system import JaxSystem

__all__ = [
    "Admission",
    "AotInstance",
    "JaxSystem",
    "bind_plan",
    "check_admission",
    "compile_only_mesh",
    "create_device_mesh",
    "create_hybrid_device_mesh",
    "load_program",
    "make_mesh",
    "use_cache",
]

# A program that only wants a mesh loads neither the cache nor the runtime.
_HOMES = {
    "Admission": ".admission",
    "check_admission": ".admission",
    "compile_only_mesh": ".admission",
    "AotInstance": ".aot",
    "load_program": ".aot",
    "bind_plan": ".binding",
    "use_cache": ".cache_hook",
    "create_device_mesh": ".mesh",
    "create_hybrid_device_mesh": ".mesh",
    "make_mesh": ".mesh",
    "JaxSystem": ".system",
    **{name: f".{name}" for name in ("admission", "aot", "cache_hook", "mesh", "system")},
}

if not TYPE_CHECKING:
    __getattr__ = load_on_use(__name__, _HOMES)

    def __dir__() -> list[str]:
        return __all__
