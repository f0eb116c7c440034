"""A slice described by overlapping fields, as environment variables and gcloud describe it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from .._core import can_twist
from ..catalogue.hardware import Generation, Shape, shape_text
from ..catalogue.registry import find_generation, generation
from ..catalogue.slices import check_describable, fabric_of, host_block, parse_name
from ..errors import FormatError

T = TypeVar("T")


@dataclass(frozen=True)
class Claim(Generic[T]):
    """A value, and the words for the field that it came from."""

    value: T
    source: str


@dataclass(frozen=True)
class Overrides:
    """What the caller says. The links outrank the input's, and the rest must agree with it."""

    wrap: Sequence[bool] | bool | None = None
    twisted: bool | None = None
    generation: str | None = None
    devices_per_chip: int | None = None


def contradiction(a: Claim[Any], b: Claim[Any], detail: str = "") -> FormatError:
    return FormatError(
        f"{a.source} contradicts {b.source}{detail and ': '}{detail}", "contradiction"
    )


def agreed(claims: Sequence[Claim[T]]) -> Claim[T] | None:
    """Return the first claim, having checked that the others say the same."""
    for other in claims[1:]:
        if other.value != claims[0].value:
            raise contradiction(claims[0], other)
    return claims[0] if claims else None


def product(grid: Claim[Shape], block: Claim[Shape]) -> Claim[Shape]:
    x, y, z = (a * b for a, b in zip(grid.value, block.value, strict=True))
    return Claim((x, y, z), f"{grid.source} times {block.source}")


def quotient(whole: Claim[Shape], part: Claim[Shape]) -> Claim[Shape]:
    if any(a % b for a, b in zip(whole.value, part.value, strict=True)):
        raise contradiction(whole, part, "the second does not divide the first")
    x, y, z = (a // b for a, b in zip(whole.value, part.value, strict=True))
    return Claim((x, y, z), f"{whole.source} over {part.source}")


@dataclass
class Description:
    """Everything that the input claims about one slice."""

    families: list[Claim[Generation]] = field(default_factory=list)
    shapes: list[Claim[Shape]] = field(default_factory=list)
    name: Claim[str] | None = None  # An accelerator type, whose shape is only a default.
    host_grid: Claim[Shape] | None = None
    host_block: Claim[Shape] | None = None
    num_hosts: Claim[int] | None = None
    wrap: Claim[tuple[bool, ...]] | None = None
    twisted: Claim[bool] | None = None

    def resolve(self, overrides: Overrides) -> tuple[Claim[Shape], dict[str, Any]]:
        """Check the claims against each other. Return the shape and Topology's keywords."""
        families, shapes = list(self.families), list(self.shapes)
        twisted, named = self.twisted, None
        if self.host_grid and self.host_block:
            shapes.append(product(self.host_grid, self.host_block))
        if self.name and (bare := find_generation(self.name.value)):
            families.insert(0, Claim(bare, self.name.source))
        elif self.name:
            named = parse_name(self.name.value)
            families.insert(0, Claim(named.family, self.name.source))
            if named.shape or not shapes:
                shapes.append(Claim(named.resolve(), self.name.source))
            elif (chips := math.prod(shapes[0].value)) != named.chips:
                raise contradiction(self.name, shapes[0], f"{named.chips:g} chips against {chips}")
            if named.twisted:
                twisted = agreed([Claim(True, self.name.source), *([twisted] if twisted else [])])
        if not (shape := agreed(shapes)):
            raise FormatError(
                "nothing gives the slice's size: it takes an accelerator type, a topology, or "
                "both the host bounds and the chips-per-host bounds",
                "missing_field",
            )
        if overrides.generation is not None:
            families.append(
                Claim(generation(overrides.generation), f"generation={overrides.generation!r}")
            )
        claimed = agreed(families)
        family = claimed.value if claimed else None
        block = self._host_block(shape, family, named.host_chips if named else None)
        if family:
            check_describable(family, shape.value, block)
        per_chip = overrides.devices_per_chip
        return shape, {
            "chips_per_host_bounds": block,
            "devices_per_chip": (family.devices_per_chip if family else 1)
            if per_chip is None
            else per_chip,
            **self._links(shape, twisted, overrides),
            **fabric_of(family),
        }

    def _host_block(
        self, shape: Claim[Shape], family: Generation | None, host_chips: float | None
    ) -> Shape | None:
        """Return the chips of one host, or None for the default."""
        chips = math.prod(shape.value)
        block = self.host_block
        if block is None and self.host_grid:
            block = quotient(shape, self.host_grid)
        if block is None and family:
            if self.num_hosts and self.num_hosts.value == 1:
                host_chips = chips
            if host_chips and (implied := host_block(family, shape.value, host_chips)):
                block = Claim(implied, shape.source)
        if block:
            hosts = math.prod(quotient(shape, block).value)
        else:
            x, y, z = shape.value
            hosts = math.ceil(x / 2) * math.ceil(y / 2) * z
        if self.num_hosts and self.num_hosts.value != hosts:
            raise contradiction(
                self.num_hosts,
                self.host_grid or shape,
                f"a {shape_text(shape.value)} slice in blocks of "
                f"{shape_text(block.value) if block else '2x2x1'} has {hosts} hosts",
            )
        return block.value if block else None

    def _links(
        self, shape: Claim[Shape], twisted: Claim[bool] | None, overrides: Overrides
    ) -> dict[str, Any]:
        wrap = overrides.wrap
        if wrap is None and self.wrap and not overrides.twisted:
            wrap = self.wrap.value
        if overrides.twisted is not None or not (twisted and twisted.value):
            return {"wrap": wrap, "twisted": overrides.twisted or False}
        if not can_twist(shape.value):
            raise contradiction(twisted, shape, "only k x k x 2k and k x 2k x 2k can be twisted")
        if overrides.wrap is None and self.wrap and not all(self.wrap.value):
            raise contradiction(twisted, self.wrap, "a twisted slice wraps on every axis")
        return {"wrap": wrap, "twisted": True}
