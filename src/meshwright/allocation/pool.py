"""What a scheduler can ask of an Allocator and of an Inventory alike."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol, Self, TypeVar, runtime_checkable

from .explanation import Explanation

GrantT = TypeVar("GrantT")


@runtime_checkable
class Pool(Protocol[GrantT]):
    """Hands out slices: an `Allocator` is a `Pool[Grant]`, and an `Inventory` a `Pool[NodeGrant]`.

    A host is a number in the first and a node's name in the second. Each kind of grant is
    hashable, and has `id`, `shape` and `hosts`.
    """

    @property
    def hosts(self) -> Collection[Any]:
        """Every host, in order."""

    @property
    def num_chips(self) -> int:
        """The chips of every host, free or not."""

    @property
    def num_free_hosts(self) -> int:
        """Hosts that are up and in no grant."""

    @property
    def grants(self) -> list[GrantT]:
        """The live grants, by id."""

    def grant(self, id: int) -> GrantT:
        """Find a live grant by its id."""

    def allocate(self, shape: Sequence[int]) -> GrantT | None:
        """Return a grant of this many chips along x, y and z, or None if it does not fit now."""

    def release(self, grant: GrantT) -> None:
        """Free a grant's hosts. A stale or foreign grant raises."""

    def explain(self, shape: Sequence[int]) -> Explanation:
        """Tell whether a shape fits now and, if not, why."""

    def mark_down(self, hosts: Iterable[Any], /) -> list[GrantT]:
        """Stop granting these hosts. Return the grants on them, which stand until released."""

    def mark_up(self, hosts: Iterable[Any], /) -> list[GrantT]:
        """Grant these hosts again. Return the grants on them."""

    def copy(self) -> Self:
        """Return a what-if copy, which accepts the grants made so far."""

    def to_bytes(self) -> bytes:
        """Write a versioned, checksummed snapshot, which the class's `from_bytes` restores."""


class Reserving(Protocol):
    """What backfill needs besides: a pool that knows when jobs end, and can hold a place."""

    def allocate(self, shape: Sequence[int], end: float | None = None) -> Any: ...
    def reserve(self, shape: Sequence[int]) -> Any: ...
    def cancel(self, reservation: Any) -> None: ...
