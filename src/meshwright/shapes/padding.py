"""Ragged arrays to one array of static shape, and back."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core
from .._arrays import as_array, as_integers
from .._checks import integer, items, quote
from .._core import Buckets
from ..errors import ArgumentError, LimitError, StateError
from .dtypes import DType, cast, check_dtype, fill_bytes, uniform_arrays

Bound: TypeAlias = int | Buckets | None
Bounds: TypeAlias = Bound | Sequence[Bound]
Side: TypeAlias = Literal["left", "right"]
Padded: TypeAlias = tuple[NDArray[Any], NDArray[np.int64]]

MAX_RANK = 31  # With the batch axis, the most that every supported NumPy allows.


class Request:
    """The caller's wishes. The native side asks for them once it has seen the data."""

    def __init__(
        self,
        bounds: Bounds,
        fill: Any,
        out: NDArray[Any] | None,
        side: Side,
        multiple: int | Sequence[int] = 1,
        truncate: bool = False,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.bounds, self.fill, self.out = bounds, fill, out
        self.left, self.multiple, self.truncate = _is_left(side), multiple, truncate
        self.dtype = self.list_dtype = None if dtype is None else check_dtype(dtype)
        if dtype is None and isinstance(out, np.ndarray):
            self.list_dtype = check_dtype(out.dtype)

    def settle(self, dtype: DType, largest: tuple[int, ...]) -> tuple[Any, ...]:
        if len(largest) > MAX_RANK:
            raise LimitError(f"entries have at most {MAX_RANK} dimensions", "too_many_dims")
        bounds = largest
        if self.bounds is not None or type(self.multiple) is not int or self.multiple != 1:
            rules = _per_dimension(self.bounds, len(largest), None, "bounds")
            tiles = _per_dimension(self.multiple, len(largest), 1, "multiple")
            bounds = tuple(map(_bound, rules, tiles, largest))
        return bounds, fill_bytes(self.fill, check_dtype(dtype)), self.left, self.truncate, self.out


def _is_left(side: str) -> bool:
    if not isinstance(side, str) or side not in ("left", "right"):
        raise ArgumentError(f"side is {quote(side)}; choose left or right", "bad_choice")
    return side == "left"


def _is_single(value: Any) -> bool:
    return not hasattr(value, "__iter__") or getattr(value, "ndim", 1) == 0


def _per_dimension(value: Any, rank: int, default: Any, what: str) -> Sequence[Any]:
    """A single value is for the first dimension."""
    if _is_single(value):
        return [value, *[default] * rank][:rank]
    values = items(value, what)
    if len(values) != rank:
        raise ArgumentError(f"{what} has {len(values)} entries for rank {rank}", "mixed_ranks")
    return values


def _bound(rule: Bound, tile: int, largest: int) -> int:
    tile = integer(tile, "multiple", 1)
    if isinstance(rule, Buckets):
        size = rule.round_up(
            min(largest, rule.sizes[-1])
        )  # If it is over, the core names the entry.
    else:
        size = largest if rule is None else integer(rule, "each bound", 0)
    return -(-size // tile) * tile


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
    request = Request(bounds, fill, out, side, multiple, truncate, dtype)
    entries = arrays if type(arrays) is list else items(arrays, "arrays")
    if not entries:
        rank = getattr(out, "ndim", 2) - 1 if _is_single(bounds) else len(items(bounds, "bounds"))
        nothing = np.empty((0,) * max(rank, 1), request.list_dtype)
        return _core.pad_values(nothing, [0], request)
    result = _core.pad_entries(entries, request) or _core.pad_entries(
        uniform_arrays(tuple(entries), request.dtype, request.list_dtype), request
    )
    if result is None:
        raise StateError("another thread changed the arrays during the call", "changed_meanwhile")
    return result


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
    request = Request(bounds, fill, out, side, multiple, truncate, dtype)
    array, starts = as_array(values, "values"), as_integers(offsets, "offsets")
    if array.ndim == 0 or starts.ndim != 1:
        raise ArgumentError("values needs at least one axis, and offsets exactly one", "bad_shape")
    wanted = request.list_dtype if isinstance(values, list | tuple) else request.dtype
    array = cast(array, check_dtype(array.dtype) if wanted is None else wanted, "values")
    return _core.pad_values(np.ascontiguousarray(array), starts, request)


def mask(
    sizes: ArrayLike,
    bounds: Bounds = None,
    out: NDArray[np.bool_] | None = None,
    *,
    side: Side = "right",
) -> NDArray[np.bool_]:
    """Return an array of the padded shape that is True where the data is."""
    table = as_integers(sizes, "sizes")
    return _core.pad_mask(
        table[:, None] if table.ndim == 1 else table, Request(bounds, 0, out, side)
    )[0]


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
