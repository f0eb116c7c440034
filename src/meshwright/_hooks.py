"""Everything that the native module needs from Python.

It calls each of these once, when it first needs what the function returns, and keeps that. So
nothing is imported early, and a hot call pays for no import.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

Hook: TypeAlias = Callable[..., object]


def make_error() -> Hook:
    from . import errors

    # In the order of the core's Fault.
    classes = (
        errors.ArgumentError,
        errors.ArgumentTypeError,
        errors.CoordinateError,
        errors.FormatError,
        errors.LimitError,
        errors.StateError,
    )
    return lambda fault, message, kind: classes[fault](message, kind)


def as_integers() -> Hook:
    from ._base.arrays import as_integers

    return as_integers


def as_shape_tensor() -> Hook:
    from .shapes.tensors import as_shape_tensor

    return as_shape_tensor


def measure_waste() -> Hook:
    from .shapes.waste import measure

    return measure


def topology_to_json() -> Hook:
    from .slices.stored import to_json

    return to_json


def reduce_topology() -> Hook:
    from .slices.stored import reduce

    return reduce


def restore_allocator() -> Hook:
    from .allocation import restore

    return restore


def explanation() -> Hook:
    from .allocation.explanation import Explanation

    return Explanation
