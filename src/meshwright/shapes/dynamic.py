"""XLA's bounded dynamic buffers, as its CPU back end lays them out. TPUs use another layout.

A buffer holds the live elements, packed row-major; then unused bytes, up to the size of the bounds;
then an int32 size for each dimension. A shape with no dynamic dimension has no sizes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.arrays import as_array
from .._base.checks import items, require, wrong_type
from .._base.dtypes import DType, check_dtype
from .._core import BoundedShape
from ..errors import ArgumentError
from .padding import pad

_PREFIXES = {"bf": "bfloat", "f8": "float8_", "s": "int", "u": "uint", "f": "float", "c": "complex"}


def _dtype_of(shape: BoundedShape) -> DType:
    name = shape.element_type
    if name == "pred":
        return np.dtype(bool)
    prefix = next(prefix for prefix in _PREFIXES if name.startswith(prefix))
    spelled = _PREFIXES[prefix] + name.removeprefix(prefix)
    module = require("ml_dtypes", "jax", name) if len(prefix) == 2 else np
    dtype: DType = np.dtype(getattr(module, spelled))
    return dtype


def _element_type(dtype: DType) -> str:
    for prefix, spelled in _PREFIXES.items():
        if dtype.name.startswith(spelled):
            return prefix + dtype.name.removeprefix(spelled)
    return "pred" if dtype.kind == "b" else dtype.name


def _as_shape(shape: BoundedShape | str) -> BoundedShape:
    return shape if isinstance(shape, BoundedShape) else BoundedShape.parse(shape)


def _as_bytes(buffer: Any) -> NDArray[np.uint8]:
    try:
        return np.frombuffer(buffer, np.uint8)
    except (BufferError, TypeError, ValueError):
        raise wrong_type("buffer", "contiguous bytes", buffer) from None


def slice_to_dynamic(
    padded: ArrayLike, sizes: Iterable[int], shape: BoundedShape | str | None = None
) -> bytes:
    """Return the buffer that holds the leading `sizes` of an array. Unused bytes are zero.

    Without `shape`, the array's own shape is the bounds and every dimension is dynamic.
    """
    array = as_array(padded, "padded")
    array = np.require(array, check_dtype(array.dtype), "C")
    own = BoundedShape(_element_type(array.dtype), array.shape)
    shape = own if shape is None else _as_shape(shape)
    if (shape.element_type, shape.bounds) != (own.element_type, own.bounds):
        raise ArgumentError(f"the array is {own}, which is not the bounds of {shape}", "bad_shape")
    buffer, live = np.zeros(shape.buffer_bytes, np.uint8), items(sizes, "sizes")
    shape._write_sizes(live, buffer)
    values = buffer[: math.prod(map(int, live)) * array.itemsize].view(array.dtype)
    _core.unpad_flat(array[None], live, False, values)
    return buffer.tobytes()


def read_sizes(buffer: Any, shape: BoundedShape | str) -> tuple[int, ...]:
    """Return a buffer's sizes, refusing a wrong length or a size that the shape does not allow."""
    return _as_shape(shape)._read_sizes(_as_bytes(buffer))


def pad_to_static(
    buffer: Any, shape: BoundedShape | str, fill: Any = 0
) -> tuple[NDArray[Any], tuple[int, ...]]:
    """Return a buffer's contents padded to the bounds, and its sizes."""
    shape = _as_shape(shape)
    sizes, dtype = read_sizes(buffer, shape), _dtype_of(shape)
    live = _as_bytes(buffer)[: math.prod(sizes) * dtype.itemsize].view(dtype).reshape(sizes)
    return pad([live], shape.bounds, fill)[0][0, ...], sizes
