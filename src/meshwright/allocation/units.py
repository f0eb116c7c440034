"""The sets of nodes that can form slices, tabulated. Nothing here changes once it is made."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._base.reprs import short_repr
from ..catalogue.hardware import Shape, shape_text
from ..catalogue.registry import generation as generation_named
from ..errors import ArgumentError

K = TypeVar("K")
Numbers: TypeAlias = NDArray[np.intp]

CHIPS_PER_NODE = 4  # Where a node does not say.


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

    __repr__ = short_repr

    @property
    def hosts(self) -> tuple[str, ...]:
        """The same as `nodes`, under the name that an allocator's grant has."""
        return self.nodes


class Way(NamedTuple):
    """Any `take` of these units form a shape."""

    units: Numbers
    take: int


class UnitTable:
    """Numbers the units, smallest first, so that arrays can hold what is known of each."""

    def __init__(self, units: Iterable[Unit]) -> None:
        self.units = sorted(units, key=lambda unit: (len(unit.nodes), unit.nodes))
        # How many free nodes make a unit whole. An unhealthy one, and the last entry, never are.
        self.whole_at = np.array(
            [len(u.nodes) if u.healthy else -2 for u in self.units] + [-2], np.int32
        )
        holding: dict[str, list[int]] = defaultdict(list)
        offering: dict[Shape, dict[str | None, list[int]]] = {}
        joining: dict[Shape, dict[tuple[str, str], list[int]]] = {}
        for number, unit in enumerate(self.units):
            for node in unit.nodes:
                holding[node].append(number)
            offering.setdefault(unit.shape, {}).setdefault(unit.generation, []).append(number)
            domains = joining.setdefault(unit.shape, {})
            if unit.domain is not None and unit.generation is not None:
                domains.setdefault((unit.generation, unit.domain), []).append(number)
        self.holding = dict(holding)  # The units that each node is in.
        # Column u has the units that share u's first node, largest first, and then -1s.
        self.around = np.full((max(map(len, holding.values()), default=1), len(self.units)), -1)
        for number, unit in enumerate(self.units):
            sharing = holding[unit.nodes[0]]
            self.around[: len(sharing), number] = sharing[::-1]
        self._offering = {shape: _as_arrays(groups) for shape, groups in offering.items()}
        self._joining = {cube: _as_arrays(groups) for cube, groups in joining.items() if groups}

    @property
    def shapes(self) -> list[Shape]:
        return sorted(self._offering)

    def ways(self, shape: Shape, generation: str | None) -> list[Way]:
        """List the ways to form a shape: as one unit, and then by joining the cubes of a domain."""
        offered = self._offering.get(shape, {})
        found = [(name, Way(units, 1)) for name, units in offered.items()]
        found += self._joined(shape)
        if generation is not None:
            wanted = generation_named(generation).name
            found = [(name, way) for name, way in found if name == wanted]
        if len(names := {str(name) for name, _ in found}) > 1:
            raise ArgumentError(
                f"{' and '.join(sorted(names))} both have {shape_text(shape)}; name the generation",
                "ambiguous",
            )
        return [way for _, way in found]

    def _joined(self, shape: Shape) -> Iterator[tuple[str, Way]]:
        for cube, domains in self._joining.items():
            if shape == cube or any(side % cube[0] for side in shape):
                continue
            pod_chips = {name: generation_named(name).pod_chips for name in {n for n, _ in domains}}
            for (name, _), units in domains.items():
                if math.prod(shape) <= pod_chips[name]:
                    yield name, Way(units, math.prod(shape) // math.prod(cube))


def _as_arrays(groups: dict[K, list[int]]) -> dict[K, Numbers]:
    return {key: np.array(numbers, np.intp) for key, numbers in groups.items()}
