"""Reads each form of ragged input as one Ragged."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.arrays import as_array, as_integers
from .._base.dtypes import DType, cast, check_dtype
from .._core import PadRule, Ragged
from ..errors import ArgumentError, StateError


def read_entries(
    entries: tuple[Any, ...],
    rule: PadRule,
    dtype: DType | None,
    list_dtype: DType | None,
    *,
    may_guess_integers: bool,
    in_place: bool,
) -> Ragged:
    """Read arrays where they lie, and flat lists natively; convert others first.

    There must be an entry. The reader of lists skips what the rule would cut, and with `in_place`
    writes straight into a new padded array. `uniform_arrays` explains the dtypes.
    """
    if isinstance(entries[0], np.ndarray):
        batch = _core.read_arrays(entries, dtype)
    else:
        batch = _core.read_lists(entries, list_dtype, may_guess_integers, rule, in_place)
    if batch is None:
        batch = _core.read_arrays(uniform_arrays(entries, dtype, list_dtype), dtype)
    if batch is None:
        raise StateError("another thread changed the arrays during the call", "changed_meanwhile")
    return batch


def read_values(
    values: ArrayLike, offsets: ArrayLike, dtype: DType | None, list_dtype: DType | None
) -> Ragged:
    """Read the entries `values[offsets[i]:offsets[i + 1]]`."""
    array, starts = as_array(values, "values"), as_integers(offsets, "offsets")
    if array.ndim == 0 or starts.ndim != 1:
        raise ArgumentError("values needs at least one axis, and offsets exactly one", "bad_shape")
    wanted = list_dtype if isinstance(values, list | tuple) else dtype
    array = cast(array, check_dtype(array.dtype) if wanted is None else wanted, "values")
    return _core.read_values(np.ascontiguousarray(array), starts)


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
