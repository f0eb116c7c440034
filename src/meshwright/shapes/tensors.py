"""Shape tensors that the native module cannot read as they are."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import as_array
from .._base.checks import integer
from ..errors import ArgumentError, ArgumentTypeError, LimitError


class NotAShapeTensorError(ArgumentError, ArgumentTypeError):
    """The dtype or the rank is wrong, which TensorFlow reports as one error."""


def as_shape_tensor(value: Any, rank: int, entry: int) -> NDArray[np.int64]:
    """Convert a list of integers, or repack an int64 array. Other dtypes are refused."""
    what = "the shape tensor" if entry < 0 else f"entry {entry}"
    if isinstance(value, list | tuple | range):
        return np.array([_dimension(size, d, what) for d, size in enumerate(value[:255])], np.int64)
    array = as_array(value, what)
    if (array.dtype.kind, array.dtype.itemsize, array.ndim) != ("i", 8, rank):
        raise NotAShapeTensorError(
            f"{what} is {array.dtype} of rank {array.ndim}; it must be int64 of rank {rank}",
            "not_int64_vector",
        )
    return np.require(array, np.int64, ["C", "A", "E"])


def _dimension(value: object, dimension: int, what: str) -> int:
    try:
        size = integer(value, f"dimension {dimension} of {what}")
    except ArgumentTypeError as error:
        raise NotAShapeTensorError(str(error), "not_int64_vector") from None
    if size >= 2**63:
        raise LimitError(f"dimension {dimension} of {what} is over 2^63 - 1", "too_many_elements")
    return max(size, -(2**63))
