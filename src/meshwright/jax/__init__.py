"""meshwright for JAX programs. JAX itself is imported only by the calls that need it."""

from .mesh import create_device_mesh, create_hybrid_device_mesh, make_mesh
from .system import JaxSystem

__all__ = ["JaxSystem", "create_device_mesh", "create_hybrid_device_mesh", "make_mesh"]
