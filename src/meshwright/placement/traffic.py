"""A program's collectives, as values."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.arrays import as_integers
from .._base.checks import instance, integer, items, quote
from ..errors import ArgumentError, LimitError
from . import traffic_json
from .request import Across, MeshLike, axis_number, axis_numbers, named_sizes, slice_counts

PERMUTE = "collective-permute"
KINDS = ("all-reduce", "all-gather", "reduce-scatter", "all-to-all", "ragged-all-to-all", PERMUTE)
MAX_DEVICES = 1 << 22
MAX_TABLE_ENTRIES = 1 << 25
_MAX_COUNT = (1 << 63) - 1


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Collective:
    """One collective of a program. Give `axes` or `groups`; a `Traffic` fills in the other.

    Attributes:
        kind: As HLO spells it: all-reduce, all-gather, reduce-scatter, all-to-all,
            ragged-all-to-all or collective-permute.
        bytes: On one device: the result of an all-gather, and the operands of the others.
        axes: The mesh axes that vary within a group. Given alone, they make groups in which the
            first varies slowest, and a permute sends to the next member, round the ring.
        times: How often it runs.
        groups: A row of mesh positions for each group, in the group's order. A permute has a
            row of (source, target) for each message. A position is a row-major index.
        name: The instruction that it was read from.
        wave: Permutes with the same number are in flight together, and share links.
        open_loop: It is in a loop of unknown length, which `times` counts as one trip.
        conditional: It is in a branch, which `times` counts as always taken.
    """

    kind: str
    bytes: int
    axes: tuple[str, ...]
    times: int
    _: KW_ONLY
    groups: NDArray[np.int32]
    name: str
    wave: int | None
    open_loop: bool
    conditional: bool

    def __init__(
        self,
        kind: str,
        bytes: int,
        axes: Iterable[str | int] | str | int = (),
        times: int = 1,
        *,
        groups: ArrayLike = (),
        name: str = "",
        wave: int | None = None,
        open_loop: bool = False,
        conditional: bool = False,
    ) -> None:
        vars(self).update(
            kind=_kind(kind),
            bytes=_count(bytes, "bytes"),
            axes=(axes,) if isinstance(axes, str | int) else items(axes, "axes"),
            times=_count(times, "times"),
            groups=frozen_table(groups),
            name=instance(name, str, "name"),
            wave=None if wave is None else _count(wave, "wave"),
            open_loop=instance(open_loop, bool, "open_loop"),
            conditional=instance(conditional, bool, "conditional"),
        )
        if wave is not None and self.kind != PERMUTE:
            raise ArgumentError(f"only permutes form waves, not {self.kind}", "bad_collectives")

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Collective) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"Collective({self.kind!r}, {self.bytes}, axes={self.axes}, times={self.times})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        Collective.__init__(self, **state)

    def _key(self) -> tuple[Any, ...]:
        others = (getattr(self, field.name) for field in fields(self) if field.name != "groups")
        return (*others, table_key(self.groups))


@dataclass(frozen=True, init=False, repr=False)
class Traffic:
    """The collectives of a program, and the mesh that it runs on.

    Attributes:
        axis_names: The mesh's.
        shape: The mesh's.
        collectives: Each has both its axes and its groups.
        opaque: The names of kernels that communicate by themselves. Their traffic is not counted.
        slice_shape: How many slices each axis spans, if it was compiled for several.
    """

    axis_names: tuple[str, ...]
    shape: tuple[int, ...]
    collectives: tuple[Collective, ...]
    opaque: tuple[str, ...]
    slice_shape: tuple[int, ...]

    def __init__(
        self,
        mesh: MeshLike,
        collectives: Iterable[Collective],
        *,
        opaque: Iterable[str] = (),
        num_slices: int = 1,
        across: Across = None,
    ) -> None:
        """`mesh` is sizes, names and sizes, or a mesh of ours or JAX's.

        Traffic of one slice can be timed and planned on any number. With `num_slices` it is for
        that many alone, shared among the axes as `plan_mesh` shares them. `across` may also
        say how many each axis spans, as in `{"data": 2, "stage": 2}`.
        """
        names, shape = checked_mesh(mesh)
        binder = _Binder(names, shape)
        listed = items(collectives, "collectives")
        vars(self).update(
            axis_names=names,
            shape=shape,
            collectives=tuple(
                binder.bind(instance(one, Collective, "each collective")) for one in listed
            ),
            opaque=tuple(instance(name, str, "each kernel") for name in items(opaque, "opaque")),
            slice_shape=share_slices(names, shape, num_slices, across),
        )
        _check_waves(self.collectives)

    @property
    def num_slices(self) -> int:
        return math.prod(self.slice_shape)

    def to_json(self) -> str:
        """Return versioned JSON. It lists groups only where the axes do not say what they are."""
        for name in self.axis_names:
            if not isinstance(name, str):
                raise ArgumentError(
                    f"JSON cannot name an axis {quote(name)}; use a str", "bad_mesh"
                )
        tables: list[NDArray[np.int32]] = []
        numbers: dict[tuple[Any, ...], int] = {}
        is_implied: dict[tuple[Any, ...], bool] = {}
        records = []
        for one in self.collectives:
            key = table_key(one.groups)
            use = (one.kind == PERMUTE, one.axes, key)
            if use not in is_implied:
                axes = [self.axis_names.index(axis) for axis in one.axes]
                is_implied[use] = bool(axes) and key == table_key(
                    groups_along(self.shape, axes, one.kind == PERMUTE)
                )
            if not is_implied[use] and numbers.setdefault(key, len(tables)) == len(tables):
                tables.append(one.groups)
            records.append(vars(one) | {"groups": None if is_implied[use] else numbers[key]})
        mesh, slices = (
            dict(zip(self.axis_names, sizes, strict=True))
            for sizes in (self.shape, self.slice_shape)
        )
        rows = [table.tolist() for table in tables]
        return traffic_json.write(traffic_json.Document(mesh, slices, records, self.opaque, rows))

    @classmethod
    def from_json(cls, text: str | bytes) -> Traffic:
        """Read what `to_json` wrote, or the same written by hand."""
        document = traffic_json.read(text)
        with traffic_json.blame("groups: "):
            tables = [frozen_table(rows) for rows in document.groups]
        collectives = []
        for number, record in enumerate(document.collectives):
            with traffic_json.blame(f"collective {number}: "):
                if isinstance(record.get("groups"), int):
                    record["groups"] = tables[record["groups"]]
                collectives.append(Collective(**record))
        with traffic_json.blame():
            return cls(
                document.mesh,
                collectives,
                opaque=document.opaque,
                num_slices=math.prod(document.slices.values()),
                across=document.slices,
            )

    def __repr__(self) -> str:
        axes = ", ".join(map("{}={}".format, self.axis_names, self.shape))
        unread = f", opaque={len(self.opaque)}" if self.opaque else ""
        return f"<Traffic ({axes}), collectives={len(self.collectives)}{unread}>"


def checked_mesh(mesh: MeshLike) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """Return the names and sizes of a mesh that has no devices yet, and so no size of -1."""
    names, sizes = named_sizes(mesh)
    shape = tuple(integer(size, "each size of the mesh") for size in sizes)
    if any(size < 1 for size in shape):
        raise ArgumentError(f"the mesh is {quote(shape)}; give every axis its size", "bad_mesh")
    if (count := math.prod(shape)) > MAX_DEVICES:
        raise too_many_devices()
    return names, _core.resolve_mesh_shape(shape, count)


def share_slices(
    names: tuple[str, ...], shape: tuple[int, ...], num_slices: int, across: Across
) -> tuple[int, ...]:
    """Return how many slices each axis spans."""
    count = integer(num_slices, "num_slices", 1)
    axes, counts = axis_numbers(across, names), slice_counts(across, names)
    return _core.deal_slices(count, shape, list(map(str, names)), axes, counts)


def too_many_devices() -> LimitError:
    return LimitError(f"traffic takes at most {MAX_DEVICES} devices", "too_many_devices")


class TableBudget:
    """A few words can stand for a table of the whole mesh, so their total size is limited."""

    def __init__(self) -> None:
        self._left = MAX_TABLE_ENTRIES

    def spend(self, entries: int) -> None:
        self._left -= entries
        if self._left < 0:
            raise LimitError(
                f"the different groups hold over {MAX_TABLE_ENTRIES} positions in all",
                "too_many_elements",
            )


def frozen_table(groups: ArrayLike) -> NDArray[np.int32]:
    """Return rows that nothing can change. Many collectives can share one such table."""
    if (
        type(groups) is np.ndarray
        and isinstance(base := cast(object, groups.base), bytes)
        and (groups.dtype, groups.ndim, groups.nbytes) == (np.int32, 2, len(base))
        and groups.flags.c_contiguous
    ):
        return groups
    table = as_integers(groups, "groups")
    if table.size == 0:
        table = table.reshape(0, 2)
    elif table.ndim != 2 or table.min() < 0 or table.max() >= MAX_DEVICES:
        raise ArgumentError("groups must be equally long rows of mesh positions", "bad_groups")
    return np.ndarray(table.shape, np.int32, table.astype(np.int32).tobytes())


def table_key(groups: NDArray[np.int32]) -> tuple[Any, ...]:
    """What tells frozen tables apart. It is quick to hash again."""
    return groups.shape, groups.base


class _Binder:
    """Gives collectives both their axes and their groups, working on each table once."""

    def __init__(self, names: tuple[str, ...], shape: tuple[int, ...]) -> None:
        self._names, self._shape = names, shape
        self._budget = TableBudget()
        self._tables: dict[tuple[Any, ...], NDArray[np.int32]] = {}
        self._varying: dict[tuple[Any, ...], list[int]] = {}

    def bind(self, given: Collective) -> Collective:
        numbers = [axis_number(axis, self._names) for axis in given.axes]
        if len(set(numbers)) < len(numbers):
            raise ArgumentError(f"the {given.kind} has an axis twice in {given.axes}", "bad_mesh")
        is_permute, groups = given.kind == PERMUTE, given.groups
        if not groups.size and not numbers:
            raise ArgumentError(f"the {given.kind} needs axes or groups", "bad_groups")
        if not groups.size:
            key = (is_permute, *numbers)
            if key not in self._tables:
                self._budget.spend(math.prod(self._shape))
                self._tables[key] = groups_along(self._shape, numbers, is_permute)
            groups = self._tables[key]
        else:
            key = (is_permute, *table_key(groups))
            if key not in self._varying:
                self._varying[key] = self._axes_of(groups, given.kind)
            varying = self._varying[key]
            if numbers and sorted(n for n in numbers if self._shape[n] > 1) != varying:
                raise ArgumentError(
                    f"the groups of the {given.kind} do not run along {given.axes}", "bad_groups"
                )
            numbers = numbers or varying
        bound = object.__new__(Collective)  # The other fields have been checked.
        vars(bound).update(vars(given), axes=tuple(self._names[n] for n in numbers), groups=groups)
        return bound

    def _axes_of(self, groups: NDArray[np.int32], kind: str) -> list[int]:
        count = math.prod(self._shape)
        problem = None
        if groups.min() < 0 or groups.max() >= count:
            problem = f"positions from 0 to {count - 1}"
        elif kind == PERMUTE and groups.shape[1] != 2:
            problem = "rows of (source, target)"
        elif kind != PERMUTE and np.bincount(groups.ravel()).max() > 1:
            problem = "each position at most once"
        if problem:
            raise ArgumentError(f"the groups of the {kind} must hold {problem}", "bad_groups")
        indices = np.unravel_index(groups, self._shape) if count > 1 else ()
        return [n for n, index in enumerate(indices) if (index != index[:, :1]).any()]


def groups_along(shape: tuple[int, ...], axes: list[int], is_permute: bool) -> NDArray[np.int32]:
    """Return the table that these axes alone stand for."""
    rows = _core.Mesh(np.arange(math.prod(shape)).reshape(shape)).groups(axes)
    if is_permute:
        rows = np.stack([rows, np.roll(rows, -1, axis=1)], axis=-1).reshape(-1, 2)
    return frozen_table(rows)


def _kind(given: str) -> str:
    kind = instance(given, str, "kind").strip().lower().replace("_", "-")
    kind = PERMUTE if kind == "permute" else kind
    if kind not in KINDS:
        raise ArgumentError(
            f"kind is {quote(given)}; it must be one of {', '.join(KINDS)}", "bad_choice"
        )
    return kind


def _count(value: int, what: str) -> int:
    number = integer(value, what, 0)
    if number > _MAX_COUNT:
        raise LimitError(f"{what} is {quote(number)}; the limit is 2**63 - 1", "bad_number")
    return number


def _check_waves(collectives: Iterable[Collective]) -> None:
    times: dict[int, int] = {}
    for one in collectives:
        if one.wave is not None and times.setdefault(one.wave, one.times) != one.times:
            raise ArgumentError(
                f"the permutes of wave {one.wave} must run equally often", "bad_collectives"
            )
