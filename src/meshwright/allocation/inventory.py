"""Allocation in a Kubernetes cluster's own names.

Node labels give a tree of opaque ids and no coordinates, so this knows no geometry: only which
sets of nodes may form a slice.
"""

from __future__ import annotations

import copy
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._base.checks import instance, integer, items, quote
from ..catalogue.hardware import parse_shape, shape_text
from ..errors import ArgumentError
from . import stored
from .explanation import Explanation
from .units import CHIPS_PER_NODE, Numbers, Unit, UnitTable, Way
from .units import NodeGrant as NodeGrant  # Stored pickles look for it here.


class Inventory:
    """Hands out the slices that a cluster's TPU nodes can form. Make one with `load_inventory`.

    Deterministic and safe from any thread. An error changes nothing.
    """

    def __init__(
        self,
        units: Iterable[Unit],
        down: Iterable[str] = (),
        chips: Mapping[str, int] | None = None,
    ) -> None:
        self._lock = threading.Lock()
        self._table = UnitTable(units)
        self._chips = {node: (chips or {}).get(node, CHIPS_PER_NODE) for node in self.nodes}
        self._down: set[str] = set()
        self._grants: dict[int, NodeGrant] = {}
        self._owners: dict[str, NodeGrant] = {}
        self._next_id = 1
        # The free nodes of each unit. The last entry is what the table's -1s read.
        self._free = np.array([len(unit.nodes) for unit in self._table.units] + [-1], np.int32)
        self._num_free = len(self._chips)
        self.mark_down(self._chips.keys() & down)

    @property
    def nodes(self) -> list[str]:
        """Every TPU node, by name."""
        return sorted(self._table.holding)

    @property
    def hosts(self) -> list[str]:
        """The same as `nodes`, under the name that every `Pool` has."""
        return self.nodes

    @property
    def num_chips(self) -> int:
        """The chips of every node, free or not."""
        return sum(self._chips.values())

    @property
    def num_free_hosts(self) -> int:
        """Nodes that are up and in no grant."""
        with self._lock:
            return self._num_free

    @property
    def down_nodes(self) -> list[str]:
        with self._lock:
            return sorted(self._down)

    @property
    def grants(self) -> list[NodeGrant]:
        """The live grants, by id."""
        with self._lock:
            return list(self._grants.values())

    def grant(self, id: int) -> NodeGrant:
        """Find a live grant by its id."""
        number = integer(id, "id")
        with self._lock:
            if number not in self._grants:
                raise ArgumentError(f"no live grant has the id {quote(number)}", "unknown_grant")
            return self._grants[number]

    def allocate(
        self, shape: str | Sequence[int], generation: str | None = None
    ) -> NodeGrant | None:
        """Return a grant of this shape, or None if none can be formed now.

        A partition is taken from the part of the tree that is fullest already. `generation` may be
        left out only if the shape is offered by just one.
        """
        wanted = parse_shape(shape)
        ways = self._table.ways(wanted, generation)
        with self._lock:
            if not (chosen := self._choose(ways)):
                return None
            nodes = tuple(node for unit in chosen for node in unit.nodes)
            partitions = tuple(unit.partition_id for unit in chosen if unit.partition_id)
            first = chosen[0]
            grant = NodeGrant(
                self._next_id, first.generation, wanted, nodes, first.node_pool, partitions
            )
            self._occupy(grant)
            return grant

    def release(self, grant: NodeGrant) -> None:
        """Free a grant's nodes. A stale or foreign grant raises."""
        instance(grant, NodeGrant, "grant")
        with self._lock:
            if self._grants.get(grant.id) is not grant:
                raise ArgumentError(
                    f"grant {grant.id} was released already, or is another inventory's; after a "
                    "restore, find it again by id",
                    "unknown_grant",
                )
            del self._grants[grant.id]
            for node in grant.nodes:
                del self._owners[node]
            self._count(set(grant.nodes) - self._down, +1)

    def mark_down(self, nodes: Iterable[str]) -> list[NodeGrant]:
        """Stop granting these nodes. Return the grants on them, which stand until released."""
        names = self._known(nodes)
        with self._lock:
            self._count([node for node in names if self._is_free(node)], -1)
            self._down |= names
            return self._grants_on(names)

    def mark_up(self, nodes: Iterable[str]) -> list[NodeGrant]:
        """Grant these nodes again. Return the grants on them."""
        names = self._known(nodes)
        with self._lock:
            self._count([node for node in names & self._down if node not in self._owners], +1)
            self._down -= names
            return self._grants_on(names)

    def explain(self, shape: str | Sequence[int], generation: str | None = None) -> Explanation:
        """Tell whether a shape can be formed now and, if not, why."""
        wanted = parse_shape(shape)
        name, units = shape_text(wanted), self._table.units
        ways = [way for way in self._table.ways(wanted, generation) if len(way.units) >= way.take]
        if not ways:
            offered = ", ".join(map(shape_text, self._table.shapes)) or "nothing"
            return Explanation("never", f"no nodes can form {name}; the cluster has {offered}")
        with self._lock:
            if self._choose(ways):
                return Explanation("fits", f"{name} fits now")
            nodes = {node for way in ways for n in way.units.tolist() for node in units[n].nodes}
            free = sum(map(self._is_free, nodes))
        needed = min(way.take * len(units[way.units[-1]].nodes) for way in ways)  # The largest.
        counts = f"{name} needs {needed} nodes, and {free} that could serve are free"
        if free < needed:
            return Explanation("too_few_free", counts)
        return Explanation("fragmented", f"{counts}, but not as a whole, healthy slice")

    def copy(self) -> Self:
        """Return a what-if copy, which accepts the grants made so far."""
        twin = object.__new__(type(self))
        with self._lock:
            vars(twin).update(vars(self), _lock=threading.Lock())
            for name in ("_down", "_grants", "_owners", "_free"):
                setattr(twin, name, copy.copy(getattr(self, name)))
        return twin

    def to_bytes(self) -> bytes:
        """Write a versioned, checksummed snapshot."""
        with self._lock:
            grants, down, next_id = list(self._grants.values()), sorted(self._down), self._next_id
        return stored.write(stored.Snapshot(self._table.units, self._chips, down, grants, next_id))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Restore a snapshot. Find its grants again with `grant(id)`."""
        snapshot = stored.read(data)
        restored = cls(snapshot.units, (), snapshot.chips)
        for grant in snapshot.grants:
            restored._occupy(grant)
        restored.mark_down(snapshot.down)
        restored._next_id = snapshot.next_id
        return restored

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Inventory, {self.num_free_hosts} of {len(self._chips)} nodes free>"

    def _known(self, nodes: Iterable[str]) -> set[str]:
        names = {instance(node, str, "each node") for node in items(nodes, "nodes", any_order=True)}
        if unknown := [name for name in names if name not in self._chips]:
            raise ArgumentError(f"there is no TPU node {quote(min(unknown))}", "unknown_host")
        return names

    def _grants_on(self, nodes: set[str]) -> list[NodeGrant]:
        return sorted({self._owners[n] for n in nodes if n in self._owners}, key=lambda g: g.id)

    def _is_free(self, node: str) -> bool:
        return node not in self._down and node not in self._owners

    def _occupy(self, grant: NodeGrant) -> None:
        self._count(set(grant.nodes), -1)
        self._owners.update(dict.fromkeys(grant.nodes, grant))
        self._grants[grant.id] = grant
        self._next_id = grant.id + 1

    def _count(self, nodes: Collection[str], change: int) -> None:
        """Note that these nodes have become free (+1), or have stopped being so (-1)."""
        self._num_free += change * len(nodes)
        units = [unit for node in nodes for unit in self._table.holding[node]]
        np.add.at(self._free, units, np.int32(change))

    def _choose(self, ways: list[Way]) -> list[Unit]:
        """Take the way that needs the fewest units, and then has the fewest to spare."""
        is_whole = self._free == self._table.whole_at
        free_ways = (Way(way.units[is_whole[way.units]], way.take) for way in ways)
        fitting = [way for way in free_ways if len(way.units) >= way.take]
        if not fitting:
            return []
        free, take = min(fitting, key=lambda way: (way.take, len(way.units)))
        numbers = free[:take].tolist() if take > 1 else [self._most_hemmed_in(free, is_whole)]
        return [self._table.units[number] for number in numbers]

    def _most_hemmed_in(self, units: Numbers, is_whole: NDArray[np.bool_]) -> int:
        """Pick the unit that breaks the smallest whole partition, and then the most crowded.

        Say two cubes of 16 nodes have 15 and 14 free, and a job wants one node. In the first, one
        node's 2x2x2 is broken already, so taking it breaks a partition of just 1. In the second,
        every free node is in a whole partition of 2 or more. The first wins, though it is emptier.
        Ties go to the fullest cube, then to the fullest half of it, and so on down.
        """
        around = self._table.around.take(units, axis=1)
        broken = (self._free * is_whole).take(around).max(axis=0)
        best = np.flatnonzero(broken == broken.min())
        for level in around:
            free = self._free.take(level.take(best))
            best = best[free == free.min()]
        return int(units[best[0]])
