"""Keeps the old paths of modules that have moved, because stored pickles name them."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each old path, and the modules that hold its names now. Entries are never removed.
MOVED = {
    "_files": ("_base.files",),
    "multislice": ("slices.multislice",),
    "resolve": ("assignment.resolve",),
    "subslices": ("slices.subslices", "readers.launch"),
    "topology_json": ("slices.stored",),
}


class _Forwarder(ModuleType):
    """Imports nothing until one of its names is asked for."""

    def __getattr__(self, name: str) -> object:
        # Tools that scan sys.modules ask for __file__, __path__ and the like.
        homes = () if name.startswith("__") else MOVED[self.__name__.rpartition(".")[2]]
        for home in homes:
            if hasattr(module := importlib.import_module(f".{home}", __package__), name):
                return getattr(module, name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def forward_old_paths() -> None:
    for old in MOVED:
        module = _Forwarder(f"{__package__}.{old}")
        module.__spec__ = ModuleSpec(module.__name__, None)
        sys.modules[module.__name__] = module
