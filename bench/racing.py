"""What a benchmark is measured against."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Peer:
    """Another way to do the work. The targets say how many times faster we should be."""

    name: str
    call: Callable
    floor: float | None = None
    aim: float | None = None

    def figure(self, speedup):
        return speedup

    def text(self, figure):
        return f"{figure:.3g}x" if figure < 1000 else f"{figure:,.0f}x"

    def meets(self, figure, target):
        return figure >= target


class Limit(Peer):
    """A bound such as a memory copy. The targets say how many times its time we may take."""

    def figure(self, speedup):
        return 1 / speedup

    def text(self, figure):
        return f"{figure:.2f} times"

    def meets(self, figure, target):
        return figure <= target


def copy_limit(num_bytes, floor=None, aim=None, name="copying the output"):
    source, target = np.ones(num_bytes, np.uint8), np.ones(num_bytes, np.uint8)
    return Limit(name, lambda: np.copyto(target, source), floor, aim)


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


@dataclass
class Result:
    work: str
    peer: Peer
    speedup: float
    ours: float
    theirs: float

    def cells(self):
        peer, figure = self.peer, self.peer.figure(self.speedup)
        targets = {"aim": peer.aim, "floor": peer.floor}
        met = [name for name, target in targets.items() if target and peer.meets(figure, target)]
        return (
            self.work,
            duration(self.ours),
            peer.name,
            duration(self.theirs),
            peer.text(figure),
            *(peer.text(target) if target else "" for target in (peer.floor, peer.aim)),
            met[0] if met else "neither" if peer.floor else "",
        )
