"""Where a native consumer finds our headers and library."""

from __future__ import annotations

import os

from . import _core

__all__ = ["get_cmake_dir", "get_include"]


def get_include() -> str:
    """Return the folder that holds meshwright/meshwright.h and the C++ headers."""
    return os.path.join(os.path.dirname(_core.__file__), "include")


def get_cmake_dir() -> str:
    """Return the value for `meshwright_DIR`, with which `find_package(meshwright)` works."""
    return os.path.join(os.path.dirname(_core.__file__), "lib", "cmake", "meshwright")
