"""Ragged arrays to one array of static shape, and back."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core
from .._base.arrays import as_array, as_integers
from .._base.checks import items, quote
from .._base.dtypes import DType, check_dtype, fill_bytes
from .._core import Buckets, PadRule, Ragged
from ..errors import ArgumentError
from .ragged import read_entries, read_values

Bound: TypeAlias = int | Buckets | None
Bounds: TypeAlias = Bound | Sequence[Bound]
Side: TypeAlias = Literal["left", "right"]
Padded: TypeAlias = tuple[NDArray[Any], NDArray[np.int64]]

_PLAIN_RULES = {left: PadRule(None, 1, False, left) for left in (False, True)}


def _is_left(side: str) -> bool:
    if not isinstance(side, str) or side not in ("left", "right"):
        raise ArgumentError(f"side is {quote(side)}; choose left or right", "bad_choice")
    return side == "left"


def _is_single(value: Any) -> bool:
    if value is None or type(value) is int:
        return True
    return not hasattr(value, "__iter__") or getattr(value, "ndim", 1) == 0


def _rule(bounds: Bounds, multiple: int | Sequence[int], truncate: bool, side: Side) -> PadRule:
    """The core takes a tuple as a value for each dimension, and anything else as the first's."""
    if bounds is None and type(multiple) is int and multiple == 1 and truncate is False:
        return _PLAIN_RULES[_is_left(side)]
    return PadRule(
        bounds if _is_single(bounds) else items(bounds, "bounds"),
        multiple if _is_single(multiple) else items(multiple, "multiple"),
        truncate,
        _is_left(side),
    )


def _dtypes(dtype: DTypeLike | None, out: object) -> tuple[DType | None, DType | None]:
    """Return the dtype that arrays are converted to, and the one that lists are."""
    if dtype is not None:
        return (check_dtype(dtype),) * 2
    return None, check_dtype(out.dtype) if isinstance(out, np.ndarray) else None


def _write(batch: Ragged, rule: PadRule, fill: Any, out: NDArray[Any] | None) -> Padded:
    return _core.pad(batch, rule, fill_bytes(fill, check_dtype(batch.dtype)), out)


def pad(
    arrays: Iterable[ArrayLike],
    bounds: Bounds = None,
    fill: Any = 0,
    out: NDArray[Any] | None = None,
    *,
    side: Side = "right",
    multiple: int | Sequence[int] = 1,
    truncate: bool = False,
    dtype: DTypeLike | None = None,
) -> Padded:
    """Stack ragged arrays. Return the (n, *bounds) array and the (n, rank) int64 sizes.

    Args:
        arrays: Arrays of one rank and dtype, with any strides, or nested lists.
        bounds: For each dimension a size, a Buckets, or None for the largest there is. A single
            value is for the first dimension.
        fill: The padding, which the dtype must be able to hold.
        out: A C-contiguous array of the result's shape and dtype. An error leaves it untouched.
        side: Where the padding goes, along every dimension.
        multiple: Rounds the bounds up. A single value is for the first dimension.
        truncate: Cut the end off data that is over its bound, instead of refusing it.
        dtype: Converts the data, refusing values that do not fit. Without it, lists take the dtype
            of `out`, or else NumPy's default.
    """
    rule, (wanted, list_dtype) = _rule(bounds, multiple, truncate, side), _dtypes(dtype, out)
    if entries := items(arrays, "arrays"):
        # A float that is cut off unread would have made the batch float, and so allowed the fill.
        may_guess = not truncate or type(fill) is int
        batch = read_entries(
            entries, rule, wanted, list_dtype, may_guess_integers=may_guess, in_place=out is None
        )
    else:
        rank = getattr(out, "ndim", 2) - 1 if _is_single(bounds) else len(items(bounds, "bounds"))
        batch = _core.read_values(np.empty((0,) * max(rank, 1), list_dtype), [0])
    return _write(batch, rule, fill, out)


def pad_values(
    values: ArrayLike,
    offsets: ArrayLike,
    bounds: Bounds = None,
    fill: Any = 0,
    out: NDArray[Any] | None = None,
    *,
    side: Side = "right",
    multiple: int | Sequence[int] = 1,
    truncate: bool = False,
    dtype: DTypeLike | None = None,
) -> Padded:
    """Do `pad` on the entries `values[offsets[i]:offsets[i + 1]]`."""
    rule = _rule(bounds, multiple, truncate, side)
    return _write(read_values(values, offsets, *_dtypes(dtype, out)), rule, fill, out)


def mask(
    sizes: ArrayLike,
    bounds: Bounds = None,
    out: NDArray[np.bool_] | None = None,
    *,
    side: Side = "right",
) -> NDArray[np.bool_]:
    """Return an array of the padded shape that is True where the data is."""
    table = as_integers(sizes, "sizes")
    rule = _rule(bounds, 1, False, side)
    return _core.pad_mask(table[:, None] if table.ndim == 1 else table, rule, out)


def _checked(padded: ArrayLike, sizes: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    array, table = as_array(padded, "padded"), as_integers(sizes, "sizes")
    check_dtype(array.dtype)
    if table.ndim == 1 and (array.ndim == 2 or not table.size):
        table = table.reshape(len(table), max(array.ndim - 1, 0))
    if array.ndim == 0 or table.shape != (len(array), array.ndim - 1):
        raise ArgumentError(
            f"sizes has shape {table.shape}; it needs a row for each entry of padded, whose shape "
            f"is {array.shape}, and a column for each further axis",
            "bad_shape",
        )
    return array, table


def unpad(
    padded: ArrayLike, sizes: ArrayLike, *, side: Side = "right", copy: bool = False
) -> list[NDArray[Any]]:
    """Return each entry without its padding, as a view of `padded` unless `copy` is set."""
    views = _core.unpad_views(*_checked(padded, sizes), _is_left(side))
    return [view.copy() for view in views] if copy else views


def unpad_values(
    padded: ArrayLike, sizes: ArrayLike, out: NDArray[Any] | None = None, *, side: Side = "right"
) -> Padded:
    """Return the entries joined along their first dimension, and the offset of each.

    This inverts `pad_values`, so the entries must agree in their other dimensions.
    """
    array, table = _checked(padded, sizes)
    inner = tuple(table[0, 1:].tolist()) if len(table) else array.shape[2:]
    if inner and (table[:, 1:] != inner).any():
        raise ArgumentError(
            "entries can be joined only if just their first sizes differ", "bad_sizes"
        )
    array, left = np.ascontiguousarray(array), _is_left(side)
    if not inner:
        return _core.unpad_flat(array, table, left, out)
    offsets = np.concatenate([[0], np.cumsum(table[:, 0])])
    shape = (int(offsets[-1]), *inner)
    if out is None:
        return _core.unpad_flat(array, table, left, None)[0].reshape(shape), offsets
    if not (isinstance(out, np.ndarray) and out.shape == shape and out.flags.c_contiguous):
        raise ArgumentError(f"out must be a C-contiguous array of shape {shape}", "bad_out")
    _core.unpad_flat(array, table, left, out.reshape(math.prod(shape)))
    return out, offsets
