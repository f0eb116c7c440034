"""Casts that lose nothing but the rounding of a float."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import ArgumentError, ArgumentTypeError
from .arrays import as_array
from .checks import quote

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
