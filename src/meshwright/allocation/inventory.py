"""Allocation in a Kubernetes cluster's own names.

Node labels give a tree of opaque ids and no coordinates, so this knows no geometry: only which
sets of nodes may form a slice.
"""

from __future__ import annotations

import itertools
import math
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .._checks import instance, items, quote
from ..catalogue.hardware import Shape, parse_shape, shape_text
from ..catalogue.registry import generation as generation_named
from ..errors import ArgumentError
from .explanation import Explanation


@dataclass(frozen=True)
class Unit:
    """Nodes that can be granted together: a static slice, or one partition of a cube."""

    generation: str | None
    shape: Shape
    nodes: tuple[str, ...]
    healthy: bool  # It has all its nodes, and a usable state.
    node_pool: str | None = None
    partition_id: str | None = None
    domain: str | None = None  # Set for whole cubes. Those of one domain can be joined.


@dataclass(frozen=True, eq=False)
class NodeGrant:
    """A slice, as node names and either a node pool or the partition ids for a Slice resource.

    Nodes are sorted by name within each partition. That is not a rank order.
    """

    id: int
    generation: str | None
    shape: Shape
    nodes: tuple[str, ...]
    node_pool: str | None
    partition_ids: tuple[str, ...]


class Inventory:
    """Hands out the slices that a cluster's TPU nodes can form. Make one with `load_inventory`.

    Deterministic and safe from any thread. An error changes nothing.
    """

    def __init__(self, units: Iterable[Unit], down: Iterable[str] = ()) -> None:
        self._lock = threading.Lock()
        self._by_shape: dict[Shape, list[Unit]] = defaultdict(list)
        self._holding: dict[str, list[Unit]] = defaultdict(list)  # By node, smallest first.
        for unit in sorted(units, key=lambda unit: (len(unit.nodes), unit.nodes)):
            self._by_shape[unit.shape].append(unit)
            for node in unit.nodes:
                self._holding[node].append(unit)
        self._down = set(down)
        self._owners: dict[str, NodeGrant] = {}
        self._ids = itertools.count(1)

    @property
    def nodes(self) -> list[str]:
        """Every TPU node, by name."""
        return sorted(self._holding)

    @property
    def down_nodes(self) -> list[str]:
        with self._lock:
            return sorted(self._down)

    def allocate(
        self, shape: str | Sequence[int], generation: str | None = None
    ) -> NodeGrant | None:
        """Return a grant of this shape, or None if none can be formed now.

        A partition is taken from the part of the tree that is fullest already. `generation` may be
        left out only if the shape is offered by just one.
        """
        wanted = parse_shape(shape)
        with self._lock:
            chosen = self._choose(wanted, generation)
            if not chosen:
                return None
            nodes = tuple(node for unit in chosen for node in unit.nodes)
            partitions = tuple(unit.partition_id for unit in chosen if unit.partition_id)
            first = chosen[0]
            grant = NodeGrant(
                next(self._ids), first.generation, wanted, nodes, first.node_pool, partitions
            )
            self._owners.update(dict.fromkeys(nodes, grant))
            return grant

    def release(self, grant: NodeGrant) -> None:
        with self._lock:
            if self._owners.get(instance(grant, NodeGrant, "grant").nodes[0]) is not grant:
                raise ArgumentError(
                    f"grant {grant.id} was released already, or is another inventory's",
                    "unknown_grant",
                )
            for node in grant.nodes:
                del self._owners[node]

    def mark_down(self, nodes: Iterable[str]) -> list[NodeGrant]:
        """Stop granting these nodes. Return the grants on them, which stand until released."""
        names = self._known(nodes)
        with self._lock:
            self._down |= names
            return self._grants_on(names)

    def mark_up(self, nodes: Iterable[str]) -> list[NodeGrant]:
        """Grant these nodes again. Return the grants on them."""
        names = self._known(nodes)
        with self._lock:
            self._down -= names
            return self._grants_on(names)

    def explain(self, shape: str | Sequence[int], generation: str | None = None) -> Explanation:
        """Tell whether a shape can be formed now and, if not, why."""
        wanted = parse_shape(shape)
        name = shape_text(wanted)
        with self._lock:
            if self._choose(wanted, generation):
                return Explanation("fits", f"{name} fits now")
            ways = [way for way in self._ways(wanted, generation) if len(way[0]) >= way[1]]
            if not ways:
                offered = ", ".join(map(shape_text, sorted(self._by_shape))) or "nothing"
                return Explanation("never", f"no nodes can form {name}; the cluster has {offered}")
            nodes = {node for units, _ in ways for unit in units for node in unit.nodes}
            free = sum(map(self._is_free, nodes))
            needed = min(count * max(len(unit.nodes) for unit in units) for units, count in ways)
        counts = f"{name} needs {needed} nodes, and {free} that could serve are free"
        if free < needed:
            return Explanation("too_few_free", counts)
        return Explanation("fragmented", f"{counts}, but not as a whole, healthy slice")

    def _known(self, nodes: Iterable[str]) -> set[str]:
        names = {instance(node, str, "each node") for node in items(nodes, "nodes", any_order=True)}
        if unknown := names - self._holding.keys():
            raise ArgumentError(f"there is no TPU node {quote(min(unknown))}", "unknown_host")
        return names

    def _grants_on(self, nodes: set[str]) -> list[NodeGrant]:
        return sorted({self._owners[n] for n in nodes if n in self._owners}, key=lambda g: g.id)

    def _is_free(self, node: str) -> bool:
        return node not in self._down and node not in self._owners

    def _ways(self, shape: Shape, generation: str | None) -> list[tuple[list[Unit], int]]:
        """List the sets of units that could form the shape, and how many it takes."""
        ways = [(self._by_shape.get(shape, []), 1), *self._super_slices(shape)]
        if generation is not None:
            name = generation_named(generation).name
            ways = [([u for u in units if u.generation == name], count) for units, count in ways]
        if len(found := {str(unit.generation) for units, _ in ways for unit in units}) > 1:
            raise ArgumentError(
                f"{' and '.join(sorted(found))} both have {shape_text(shape)}; name the generation",
                "ambiguous",
            )
        return ways

    def _super_slices(self, shape: Shape) -> Iterator[tuple[list[Unit], int]]:
        for cube, units in self._by_shape.items():
            if shape == cube or any(n % cube[0] for n in shape):
                continue
            domains = defaultdict(list)
            for unit in units:
                if unit.domain is not None and unit.generation is not None:
                    domains[unit.generation, unit.domain].append(unit)
            for (name, _), members in domains.items():
                if math.prod(shape) <= generation_named(name).pod_chips:
                    yield members, math.prod(shape) // math.prod(cube)

    def _choose(self, shape: Shape, generation: str | None) -> list[Unit]:
        fitting = []
        for units, count in self._ways(shape, generation):
            free = [u for u in units if u.healthy and all(map(self._is_free, u.nodes))]
            if len(free) >= count:
                fitting.append((count, len(free), free))
        if not fitting:
            return []
        count, _, free = min(fitting, key=lambda way: way[:2])
        return free[:count] if count > 1 else [min(free, key=self._room_around)]

    def _room_around(self, unit: Unit) -> tuple[int, list[int]]:
        """Rank a unit by the largest free partition that it would break, then by crowding."""
        parents = self._holding[unit.nodes[0]]
        free = [sum(map(self._is_free, parent.nodes)) for parent in parents]
        whole = [
            n
            for n, parent in zip(free, parents, strict=True)
            if parent.healthy and n == len(parent.nodes)
        ]
        return max(whole), free[::-1]
