"""Conversions for the array-likes that the native module cannot read as they are."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ArgumentError, ArgumentTypeError
from .checks import integer, wrong_type

_INT64 = np.iinfo(np.int64)
_READY = (np.dtype(np.int64), np.dtype(np.int32))


def as_array(value: Any, what: str) -> NDArray[Any]:
    """Return a plain ndarray, sharing memory with `value` where that is possible."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ndarray):
        if getattr(value, "mask", np.False_).any():
            raise ArgumentError(f"{what} has masked entries, which hold no value", "bad_array")
        return np.asarray(value)
    if isinstance(value, str | bytes):
        raise wrong_type(what, "an array", value)
    if isinstance(value, Set | Iterator):
        value = list(value)
    try:
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ArgumentError(f"{what} cannot be read as an array: {error}", "bad_array") from error


def positions(known: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    """Return where in `known` each of `wanted` is. They must all be there."""
    order = np.argsort(known, kind="stable")
    if known[order[-1]] - known[order[0]] == len(known) - 1:
        found: NDArray[np.intp] = order[wanted - known[order[0]]]
        return found
    return order[np.searchsorted(known, wanted, sorter=order)]


def as_integers(value: Any, what: str) -> NDArray[Any]:
    """Return packed int32 or int64. Larger numbers saturate, so a range check refuses them."""
    array = as_array(value, what)
    if array.dtype in _READY and array.flags.carray:
        return array
    if array.dtype.kind == "f" and isinstance(value, list | tuple):
        array = np.array(value, dtype=object)  # NumPy makes floats of -1 beside 2**63.
    if array.dtype.kind == "O":
        numbers = (integer(item, f"each entry of {what}") for item in array.flat)
        clamped = [min(max(number, _INT64.min), _INT64.max) for number in numbers]
        array = np.array(clamped, dtype=np.int64).reshape(array.shape)
    elif array.dtype.kind not in "iu" and array.size:
        raise ArgumentTypeError(f"{what} must hold integers, not {array.dtype}", "bad_type")
    elif array.dtype.kind == "u" and array.dtype.itemsize == 8:
        array = np.minimum(array, np.uint64(_INT64.max))
    dtype = np.int32 if np.can_cast(array.dtype, np.int32) else np.int64
    return np.require(array, dtype, ["C", "A", "E"])
