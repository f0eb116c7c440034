"""One generation's facts, and the shapes that follow from them."""

from __future__ import annotations

import functools
import json
import math
import numbers
import pkgutil
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._base.checks import instance, integer, items, quote, wrong_type
from ..errors import ArgumentError, LimitError

Shape: TypeAlias = tuple[int, int, int]

MAX_POD_CHIPS = 1 << 22


@functools.cache
def built_in_entries() -> list[dict[str, Any]]:
    return list(json.loads(pkgutil.get_data(__package__, "generations.json") or b"")["generations"])


def parse_shape(value: str | Sequence[int], what: str = "the shape") -> Shape:
    """Read 4x8, 4x4x8, 2,2,1 or a sequence. Two sides mean z = 1."""
    if isinstance(value, str):
        parts = re.split(r"\s*[xX\u00d7,;*]\s*|\s+", value.strip()[:100])
        sides = [int(part) if re.fullmatch("[0-9]{1,9}", part) else 0 for part in parts]
    else:
        sides = [integer(side, f"each side of {what}") for side in items(value, what)]
    if len(sides) not in (2, 3) or min(sides) < 1:
        raise ArgumentError(
            f"{what} is {quote(value)}; it needs two or three positive sides, such as 4x4x8",
            "bad_shape",
        )
    return sides[0], sides[1], sides[2] if len(sides) == 3 else 1


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


@dataclass(frozen=True, kw_only=True)
class Generation:
    """A family of TPU hardware.

    Attributes:
        name: The name that topologies carry.
        cloud_name: What the cloud service calls it, if that differs.
        device_kind: What JAX calls it.
        aliases: Other spellings: GKE labels, and machine types without their `-4t`.
            Case, separators and a leading `tpu` or `v` never matter.
        cores_per_chip: What the number in a name such as v5p-128 counts.
        devices_per_chip: The default; 1 where two cores act as one megacore.
        pod_chips: Chips in a whole pod.
        listed_shapes: The shapes sold, apart from those made of cubes.
        cube_size: The side of the cubes that optical switches join, or 0 on a flat pod.
        wrap_extent: On a flat pod, the length at which an axis wraps, or 0.
        max_job_chips: The largest slice sold, if that is less than a pod.
        max_host_chips: The most chips in a slice of one host.
        any_axis_order: Whether shapes of cubes are sold with their sides in any order.
        link_rate: The bytes a second that a link between chips carries one way.
        network_rate: The same for a chip's share of the network between slices. Where either is
            left out, it is that of the built-in generation of this name, or else None.
    """

    name: str
    cloud_name: str = ""
    device_kind: str = ""
    aliases: tuple[str, ...] = ()
    cores_per_chip: int = 1
    devices_per_chip: int = 1
    pod_chips: int
    listed_shapes: tuple[Shape, ...] = ()
    cube_size: int = 0
    wrap_extent: int = 0
    max_job_chips: int | None = None
    max_host_chips: int = 4
    any_axis_order: bool = False
    link_rate: float | None = None
    network_rate: float | None = None

    def __post_init__(self) -> None:
        aliases = items(self.aliases, "aliases")
        shapes = tuple(map(parse_shape, items(self.listed_shapes, "listed_shapes")))
        object.__setattr__(self, "aliases", aliases)
        object.__setattr__(self, "listed_shapes", shapes)
        for spelling in (self.name, self.cloud_name, self.device_kind, *aliases):
            instance(spelling, str, "a generation's name")
        for count in ("cores_per_chip", "devices_per_chip", "pod_chips", "max_host_chips"):
            integer(getattr(self, count), count, 1)
        for length in ("cube_size", "wrap_extent"):
            integer(getattr(self, length), length, 0)
        if self.max_job_chips is not None:
            integer(self.max_job_chips, "max_job_chips", 1)
        instance(self.any_axis_order, bool, "any_axis_order")
        self._settle_rates()
        if self.pod_chips > MAX_POD_CHIPS:
            raise LimitError(f"pod_chips is over {MAX_POD_CHIPS}", "too_many_devices")
        if not self.sizes():
            raise ArgumentError(
                f"{self.name} needs listed_shapes, or a cube_size that fits its pod", "bad_shape"
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._settle_rates()  # Pickles of 0.1.0 have none.

    @property
    def is_flat(self) -> bool:
        """Whether every slice is one chip deep."""
        return not self.cube_size and all(shape[2] == 1 for shape in self.listed_shapes)

    def sizes(self) -> list[int]:
        """Return the chip counts that slices come in, ascending."""
        cube = self.cube_size**3
        of_cubes = range(cube, self.pod_chips + 1, cube) if cube else ()
        return sorted({*map(math.prod, self.listed_shapes), *of_cubes})

    def shapes(self, chips: int) -> list[Shape]:
        """Return the legal shapes of that many chips: the default, then ever longer ones.

        Shapes of cubes are given with their sides ascending.
        """
        chips = integer(chips, "chips")
        listed = [shape for shape in self.listed_shapes if math.prod(shape) == chips]
        return listed + sorted(self._cube_shapes(chips), key=lambda shape: (sum(shape), shape[2]))

    def slice_name(self, shape: Shape) -> str:
        """Spell a slice as libtpu does, such as v5e:4x8."""
        return f"{self.name}:{shape_text(shape[:2] if self.is_flat and shape[2] == 1 else shape)}"

    def _settle_rates(self) -> None:
        built_in = next((entry for entry in built_in_entries() if entry["name"] == self.name), {})
        for name in ("link_rate", "network_rate"):
            rate = built_in.get(name) if getattr(self, name) is None else getattr(self, name)
            if rate is None:
                continue
            if isinstance(rate, bool) or not isinstance(rate, numbers.Real):
                raise wrong_type(name, "a number of bytes a second", rate)
            if rate < 1 or not rate <= 1e18:
                raise ArgumentError(
                    f"{name} is {quote(rate)}; it must be from 1 to 1e18 bytes a second",
                    "bad_number",
                )
            object.__setattr__(self, name, float(rate))

    def _cube_shapes(self, chips: int) -> Iterator[Shape]:
        side = self.cube_size
        if not side or chips % side**3 or not 0 < chips <= self.pod_chips:
            return
        cubes = chips // side**3
        divisors = [n for n in range(1, math.isqrt(cubes) + 1) if cubes % n == 0]
        for a in divisors:
            for b in divisors:
                c, rest = divmod(cubes, a * b)
                if a <= b <= c and not rest:
                    yield a * side, b * side, c * side
