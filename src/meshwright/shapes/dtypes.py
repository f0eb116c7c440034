"""Casts that lose nothing but the rounding of a float, and the entries of a batch as one dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arrays import as_array
from .._checks import quote
from ..errors import ArgumentError, ArgumentTypeError

DType: TypeAlias = np.dtype[Any]


def check_dtype(dtype: Any) -> DType:
    """Return the dtype in native byte order, refusing one whose elements are not plain bytes."""
    try:
        found: DType = np.dtype(dtype)
    except (SyntaxError, TypeError, ValueError) as error:
        raise ArgumentTypeError(str(error), "bad_dtype") from None
    if found.hasobject or not found.itemsize or found.shape:
        raise ArgumentTypeError(f"elements of dtype {found} have no fixed size", "bad_dtype")
    return found if found.isnative else found.newbyteorder("=")


def _is_number(dtype: DType) -> bool:
    """Tell whether this is a built-in number or one from ml_dtypes."""
    return np.can_cast(dtype, np.complex128) or dtype.kind in "fcO"


def cast(array: NDArray[Any], dtype: DType, what: str) -> NDArray[Any]:
    """Convert to `dtype`. Floats may be rounded; any other change of value is an error."""
    if array.dtype == dtype or not array.size:
        return array if array.dtype == dtype else np.empty(array.shape, dtype)
    try:
        if _is_number(array.dtype) and not _is_number(dtype):
            raise TypeError("it is not a number")
        if array.dtype.kind in "SU" and _is_number(dtype):
            raise TypeError("it is not text")
        source = array.real if array.dtype.kind == "c" != dtype.kind else array
        with np.errstate(all="ignore"):
            result = source.astype(dtype)
            kept = _kept(array, result)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ArgumentError(f"{dtype} cannot hold {what}: {error}", "does_not_fit") from None
    if not kept.all():
        value = array.ravel()[np.argmin(kept)]
        raise ArgumentError(f"{dtype} cannot hold {value!s:.40}, in {what}", "does_not_fit")
    return result


def _kept(source: NDArray[Any], result: NDArray[Any]) -> NDArray[np.bool_]:
    kept: Any
    if not _is_number(result.dtype):
        kept = (result.astype(source.dtype) == source) | (source != source)
    elif source.dtype.kind in "iu" and result.dtype.kind in "iu":
        kept = (source >= np.iinfo(result.dtype).min) & (source <= np.iinfo(result.dtype).max)
    elif _has_fractions(source.dtype) and _has_fractions(result.dtype):
        before, after = source.astype(np.complex128), result.astype(np.complex128)
        kept = (np.isfinite(before) == np.isfinite(after)) & (np.isnan(before) == np.isnan(after))
        kept &= (before.imag == 0) | (result.dtype.kind == "c")
    else:
        kept = source.astype(object) == result.astype(object)  # Python compares exactly.
    return np.asarray(kept).ravel()


def _has_fractions(dtype: DType) -> bool:
    return dtype.kind not in "biuO" and bool(np.array(0.5).astype(dtype) == 0.5)


def fill_bytes(fill: Any, dtype: DType) -> bytes:
    if type(fill) is int and fill == 0 and (dtype.kind != "V" or not _is_number(dtype)):
        return bytes(dtype.itemsize)
    if dtype.names and isinstance(fill, tuple):
        fill = np.array(fill, dtype)
    value = np.array(fill) if isinstance(fill, str | bytes) else as_array(fill, "fill")
    if value.ndim or fill is None:
        raise ArgumentError(f"fill is {quote(fill)}; it must be one value", "does_not_fit")
    return cast(value, dtype, "fill").tobytes()


def uniform_arrays(
    entries: Sequence[Any], dtype: DType | None, list_dtype: DType | None
) -> list[NDArray[Any]]:
    """Return arrays of one rank and dtype.

    Without `dtype`, entries that have a dtype must agree on it, and lists follow them. Lists alone
    take `list_dtype`, or else what NumPy would give them together.
    """
    arrays = [as_array(entry, f"entry {i}") for i, entry in enumerate(entries)]
    is_list = [isinstance(entry, list | tuple | range | int | float) for entry in entries]
    typed = [(i, check_dtype(array.dtype)) for i, array in enumerate(arrays) if not is_list[i]]
    if dtype is None:
        for i, other in typed:
            if other != typed[0][1]:
                raise ArgumentError(
                    f"entry {i} is {other}, but entry {typed[0][0]} is {typed[0][1]}; pass dtype= "
                    "to convert them",
                    "mixed_dtypes",
                )
        dtype = typed[0][1] if typed else _infer(arrays) if list_dtype is None else list_dtype
    # An empty list says nothing about its rank.
    shaped = [i for i, array in enumerate(arrays) if not is_list[i] or array.shape != (0,)]
    rank = arrays[shaped[0]].ndim if shaped else 1
    for i in shaped:
        if arrays[i].ndim != rank:
            raise ArgumentError(
                f"entry {i} has rank {arrays[i].ndim}, but entry {shaped[0]} has rank {rank}",
                "mixed_ranks",
            )
    return [
        cast(array if array.ndim == rank else array.reshape((0,) * rank), dtype, f"entry {i}")
        for i, array in enumerate(arrays)
    ]


def _infer(arrays: Sequence[NDArray[Any]]) -> DType:
    dtypes = {array.dtype for array in arrays if array.size}
    if any(
        dtype.kind in "Ou" for dtype in dtypes
    ):  # Only huge integers, or no numbers, give these.
        return np.dtype(np.uint64 if dtypes == {np.dtype(np.uint64)} else np.int64)
    return check_dtype(np.result_type(*dtypes) if dtypes else np.int64)
