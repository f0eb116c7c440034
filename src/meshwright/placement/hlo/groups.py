"""XLA's three ways to write groups of ids. These are all the same:

{{0,2},{1,3}}
[2,2]<=[2,2]T(1,0)              count upwards, reshape, transpose, and cut into 2 rows of 2
mesh['x'=2,'y'=2] {'x'}         a mesh of the compiler's own, and the axes that a group spans
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._base.checks import quote
from ...errors import FormatError
from .lines import damaged

Table: TypeAlias = NDArray[np.int64]

_LIST = r"[0-9]{1,18}+(?:,[0-9]{1,18}+)*+"
_IOTA = rf"\[({_LIST})\](?:T\(({_LIST})\))?"
_ROWS = re.compile(rf"\{{\{{{_LIST}\}}(?:,\{{{_LIST}\}})*+\}}")
_COUNTED = re.compile(rf"\[({_LIST})\]<={_IOTA}")
_MESH = re.compile(rf"mesh\[([^\]]*+)\](?:,device_ids=\((?:{_IOTA}|({_LIST}))\))?\{{([^}}]*+)\}}")
_AXIS_NAME = r"('[^']*+'|\w++)"
_AXIS = re.compile(rf"{_AXIS_NAME}=([0-9]{{1,9}})")
_AXIS_PART = re.compile(rf"{_AXIS_NAME}(?::\(([0-9]{{1,9}})\)([0-9]{{1,9}}))?")

# How far the value of an attribute reaches: a list, and any of the forms.
LISTED = r"\{(?:[\s,]*+\{[^{}]*+\})*+\s*+\}"
GROUPS = re.compile(
    rf"({LISTED}|mesh\[[^{{]*+\{{[^}}]*+\}}|\[[^=]*+=\s*+\[[^\]]*+\](?:T\([^)]*+\))?)"
    r"(?=\s*+(?:,|\}|$|//))"
)


def read_groups(written: str, count: int) -> list[Table]:
    """Return a table for each size of group, which is nearly always one. Ids are below `count`."""
    text = written.replace(" ", "")
    if text == "{}":
        return [np.arange(count).reshape(1, count)]
    if text.startswith("{"):
        tables = listed_rows(text)
        if max(table.max() for table in tables) >= count:
            raise _bad(text, f"name an id beyond the module's {count} partitions")
        return tables
    if found := _COUNTED.fullmatch(text):
        shape = _numbers(found[1])
        if len(shape) != 2 or not _multiply_to(shape, count):
            raise _bad(text, f"are not rows of the module's {count} partitions")
        return [_counted(text, found[2], found[3], count).reshape(shape)]
    if found := _MESH.fullmatch(text):
        return [_along_mesh(text, found, count)]
    raise _bad(text, "are in no known form")


def listed_rows(text: str) -> list[Table]:
    """Read `{{0,1},{2,3}}`, with no spaces, into a table for each length of row."""
    if not _ROWS.fullmatch(text):
        raise _bad(text, "are not rows of ids")
    by_length: dict[int, list[str]] = {}
    for row in text[2:-2].split("},{"):
        by_length.setdefault(row.count(","), []).append(row)
    return [
        np.fromstring(",".join(rows), np.int64, sep=",").reshape(len(rows), -1)
        for rows in by_length.values()
    ]


def _counted(text: str, dims: str, order: str | None, count: int) -> Table:
    sizes = _numbers(dims)
    axes = _numbers(order) if order else list(range(len(sizes)))
    if not _multiply_to(sizes, count) or sorted(axes) != list(range(len(sizes))):
        raise _bad(text, f"do not arrange the module's {count} partitions")
    return _transposed(np.arange(count), sizes, axes)


def _along_mesh(text: str, found: re.Match[str], count: int) -> Table:
    declared, dims, order, listed, spanned = found.groups()
    axes = [(axis[1], int(axis[2])) for axis in _each(_AXIS, declared, text)]
    sizes = dict(axes)
    if len(sizes) < len(axes) or not _multiply_to(list(sizes.values()), count):
        raise _bad(text, f"are not on a mesh of the module's {count} partitions")
    ids = _counted(text, dims, order, count) if dims else np.arange(count)
    if listed:
        if sorted(_numbers(listed)) != ids.tolist():
            raise _bad(text, "do not have each device once")
        ids = np.array(_numbers(listed))

    # 'x':(2)4 is the middle of an axis split as (2, 4, rest): the piece from 2 up to 8.
    pieces = []
    cuts = {name: {1, size} for name, size in axes}
    for name, before, size in (part.groups() for part in _each(_AXIS_PART, spanned, text)):
        if name not in sizes:
            raise _bad(text, f"span {name}, which their mesh lacks")
        low, high = (int(before), int(before) * int(size)) if size else (1, sizes[name])
        if not 0 < low <= high <= sizes[name]:
            raise _bad(text, f"span more than there is of {name}")
        cuts[name] |= {low, high}
        pieces += [(name, low, high)] * (high > low)
    every = [(name, *pair) for name in sizes for pair in itertools.pairwise(sorted(cuts[name]))]
    uneven = any(high % low for _, low, high in every)
    if uneven or len(set(pieces) & set(every)) < len(pieces):
        raise _bad(text, "span parts of an axis that overlap or do not divide it")

    inner = [every.index(piece) for piece in pieces]
    outer = [number for number in range(len(every)) if number not in inner]
    lengths = [high // low for _, low, high in every]
    width = np.prod([lengths[number] for number in inner], dtype=np.int64)
    return _transposed(ids, lengths, outer + inner).reshape(-1, width)


def _transposed(ids: Table, sizes: Sequence[int], order: Sequence[int]) -> Table:
    """Sizes of 1 are left out, since NumPy limits the number of axes."""
    kept = [axis for axis, size in enumerate(sizes) if size > 1]
    grid = ids.reshape([sizes[axis] for axis in kept])
    return grid.transpose([kept.index(axis) for axis in order if sizes[axis] > 1]).ravel()


def _each(form: re.Pattern[str], listed: str, text: str) -> list[re.Match[str]]:
    found = [form.fullmatch(item) for item in listed.split(",")] if listed else []
    if not all(found):
        raise _bad(text, "have an axis that cannot be read")
    return [item for item in found if item]


def _multiply_to(sizes: Sequence[int], count: int) -> bool:
    product = 1
    for size in sizes:
        product = min(product * size, count + 1)
    return product == count


def _numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def _bad(text: str, problem: str) -> FormatError:
    return damaged(f"the groups {quote(text)} {problem}")
