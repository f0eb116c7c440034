"""Lets a package load its modules only when one of their names is asked for."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Mapping


def load_on_use(package: str, homes: Mapping[str, str]) -> Callable[[str], object]:
    """Return a `__getattr__` for the package. `homes` has each name's module, such as `.mesh`.

    A name that is the same as its module, as `cache` is to `.cache`, stands for that module.
    """

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = importlib.import_module(homes[name], package)
        value = module if homes[name] == f".{name}" else getattr(module, name)
        setattr(sys.modules[package], name, value)
        return value

    return find
