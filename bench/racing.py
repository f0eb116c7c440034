"""What a benchmark is measured against."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Peer:
    """Another way to do the work. The result is how many times faster we are."""

    name: str
    call: Callable

    def result(self, speedup):
        return f"{speedup:.3g}x" if speedup < 1000 else f"{speedup:,.0f}x"


class Limit(Peer):
    """A bound such as a memory copy. The result is how many times its time we take."""

    def result(self, speedup):
        return f"{1 / speedup:.2f} times"


def copy_limit(num_bytes, name="copying the output"):
    source, target = np.ones(num_bytes, np.uint8), np.ones(num_bytes, np.uint8)
    return Limit(name, lambda: np.copyto(target, source))


def optional(module):
    """Import a heavy peer, or return None so that its rows are left out."""
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def duration(seconds):
    scale, unit = next(
        (s, u) for s, u in ((1, "s"), (1e3, "ms"), (1e6, "us"), (1e9, "ns")) if seconds * s >= 1
    )
    return f"{seconds * scale:.3g} {unit}"
