"""Several slices that run one job."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .._base.checks import instance, integer, items, quote, wrong_type
from .._core import SliceTable, Topology
from ..errors import ArgumentError
from . import stored

ID_STRIDE = 100_000  # libtpu adds this, times one more than the slice's number, to each id.


@dataclass(frozen=True, init=False, repr=False)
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
        _ = self._table  # Making it refuses an id that two slices have.

    def __len__(self) -> int:
        return len(self.slices)

    @overload
    def __getitem__(self, index: int) -> Topology: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Topology, ...]: ...
    def __getitem__(self, index: int | slice) -> Topology | tuple[Topology, ...]:
        return self.slices[index]

    def __repr__(self) -> str:
        counts = f"devices={self.num_devices}, hosts={self.num_hosts}"
        return f"<MultiSlice of {len(self)}, {counts}, the first {self.slices[0]!r}>"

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
        return self._table.id_to_slice(id)

    def with_links(
        self, wrap: Sequence[bool] | bool | None = None, twisted: bool | None = None
    ) -> MultiSlice:
        """Return the same devices with other wraparound or twist in every slice."""
        return MultiSlice((part.with_links(wrap, twisted) for part in self), self.slice_ids)

    def to_json(self) -> str:
        """Write the versioned JSON form, which loses nothing. `parse_topology` reads it."""
        pairs = zip(self.slice_ids, self.slices, strict=True)
        listed = [{"slice_id": number, **stored.slice_document(part)} for number, part in pairs]
        return stored.write_document({"slices": listed})

    @cached_property
    def _table(self) -> SliceTable:
        return SliceTable(self.slices)

    def _joined(self, column: str) -> NDArray[np.int32]:
        joined: NDArray[np.int32] = np.concatenate([getattr(part, column) for part in self.slices])
        joined.flags.writeable = False
        return joined


def one_slice(found: Topology | MultiSlice, slice_id: int | None = None) -> Topology:
    """Return what a reader found as a Topology, for a program that works on one slice.

    Several slices are an error, unless `slice_id` picks one. A lone Topology is slice 0.
    """
    if isinstance(found, Topology):
        found = MultiSlice([found])
    elif not isinstance(found, MultiSlice):
        raise wrong_type("found", "a Topology or a MultiSlice", found)
    numbers = found.slice_ids
    if slice_id is None and len(found) == 1:
        return found[0]
    if slice_id is not None and integer(slice_id, "slice_id") in numbers:
        return found[numbers.index(slice_id)]
    problem = (
        f"there are {len(found)} slices"
        if slice_id is None
        else f"no slice has id {quote(slice_id)}"
    )
    raise ArgumentError(
        f"{problem}; choose one with slice_id, from {min(numbers)} to {max(numbers)}", "bad_slices"
    )


def slices_of(job: Topology | MultiSlice) -> tuple[Topology, ...]:
    return (job,) if isinstance(job, Topology) else job.slices


def native(job: Topology | MultiSlice) -> Topology | SliceTable:
    """Return one slice or several as the core takes them."""
    if isinstance(job, Topology):
        return job
    if not isinstance(job, MultiSlice):
        raise wrong_type("topology", "a Topology or a MultiSlice", job)
    return job._table


def from_document(document: dict[str, Any]) -> Topology | MultiSlice:
    """Read what either `to_json` wrote."""
    with stored.reading(document):
        if "slices" not in document:
            return stored.read_slice(document)
        slices = document["slices"]
        return MultiSlice(map(stored.read_slice, slices), [part["slice_id"] for part in slices])
