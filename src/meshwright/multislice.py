"""Several slices that run one job."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ._checks import instance, integer, items
from ._core import Topology
from .errors import ArgumentError, CoordinateError

__all__ = ["MultiSlice"]

ID_STRIDE = 100_000  # libtpu adds this, times one more than the slice's number, to each id.


@dataclass(frozen=True, init=False)
class MultiSlice(Sequence[Topology]):
    """A sequence of topologies, joined by the data-centre network.

    Ids are distinct across the slices; coordinates start again in each. `slice_ids` are the
    slices' own numbers, by default 0, 1, 2 and so on.
    """

    slices: tuple[Topology, ...]
    slice_ids: tuple[int, ...]

    def __init__(self, slices: Iterable[Topology], slice_ids: Iterable[int] | None = None) -> None:
        parts = tuple(instance(part, Topology, "each slice") for part in items(slices, "slices"))
        given = range(len(parts)) if slice_ids is None else items(slice_ids, "slice_ids")
        numbers = tuple(integer(number, "each slice id", 0) for number in given)
        if not parts or not len(parts) == len(numbers) == len(set(numbers)):
            raise ArgumentError(
                f"got {len(parts)} slices and {len(set(numbers))} distinct slice ids; there must "
                "be at least one slice, and an id for each",
                "bad_slices",
            )
        object.__setattr__(self, "slices", parts)
        object.__setattr__(self, "slice_ids", numbers)
        ids = np.sort(self.ids)
        if (shared := ids[1:][ids[1:] == ids[:-1]]).size:
            raise ArgumentError(f"two slices have a device with id {shared[0]}", "duplicate_id")

    def __len__(self) -> int:
        return len(self.slices)

    @overload
    def __getitem__(self, index: int) -> Topology: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Topology, ...]: ...
    def __getitem__(self, index: int | slice) -> Topology | tuple[Topology, ...]:
        return self.slices[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.slices, self.slice_ids)

    @cached_property
    def ids(self) -> NDArray[np.int32]:
        """Every id, slice after slice. `coords` and `hosts` have the same rows."""
        return self._joined("ids")

    @cached_property
    def coords(self) -> NDArray[np.int32]:
        return self._joined("coords")

    @cached_property
    def hosts(self) -> NDArray[np.int32]:
        return self._joined("hosts")

    @property
    def num_chips(self) -> int:
        return sum(part.num_chips for part in self.slices)

    @property
    def num_devices(self) -> int:
        return sum(part.num_devices for part in self.slices)

    @property
    def num_hosts(self) -> int:
        return sum(part.num_hosts for part in self.slices)

    def id_to_slice(self, id: int) -> int:
        """Return the position in this sequence of the slice that has the device."""
        for position, part in enumerate(self.slices):
            try:
                part.id_to_host(id)
            except CoordinateError:
                continue
            return position
        raise CoordinateError(f"no slice has a device with id {id}", "unknown_id")

    def with_links(
        self, wrap: Sequence[bool] | bool | None = None, twisted: bool | None = None
    ) -> MultiSlice:
        """Return the same devices with other wraparound or twist in every slice."""
        return MultiSlice((part.with_links(wrap, twisted) for part in self), self.slice_ids)

    def to_json(self) -> str:
        """Write the versioned JSON form, which loses nothing. `parse_topology` reads it."""
        from .topology_json import to_json

        return to_json(self)

    def _joined(self, column: str) -> NDArray[np.int32]:
        joined: NDArray[np.int32] = np.concatenate([getattr(part, column) for part in self.slices])
        joined.flags.writeable = False
        return joined
