"""Slice names: reading them, building what they describe, and asking whether it is sold."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

from .._base.checks import instance, integer, quote
from .._core import Topology, can_twist, why_no_slice
from ..errors import ArgumentError, LimitError
from ..slices.multislice import ID_STRIDE, MultiSlice
from .hardware import MAX_POD_CHIPS, Generation, Shape, parse_shape, shape_text
from .registry import find_generation, nearest_generation, unknown_generation

_NAME = re.compile(
    r"(?P<family>.+?)[-:_ ]+"
    r"(?:(?P<shape>\d{1,9}(?:[x\u00d7]\d{1,9})+)|(?P<count>\d{1,12})(?:-(?P<hosts>\d{1,9}))?)"
    r"(?P<twisted>[-_ ]twisted)?(?:-head)?",
    re.ASCII,
)
_ONE_HOST_BLOCKS = {1: (1, 1, 1), 2: (1, 2, 1), 4: (2, 2, 1), 8: (2, 4, 1)}


@dataclass(frozen=True)
class SliceName:
    """What a name says. It has a shape, or else only a size."""

    family: Generation
    chips: float  # A count of cores can come to half a chip.
    shape: Shape | None
    twisted: bool
    host_chips: float | None

    def resolve(self) -> Shape:
        """Return the shape, or the default one for the size."""
        if self.shape:
            return self.shape
        if self.chips % 1 == 0 and (shapes := self.family.shapes(int(self.chips))):
            return shapes[0]
        sizes = self.family.sizes()
        near = [n for n in sizes if n < self.chips][-1:] + [n for n in sizes if n > self.chips][:1]
        near.sort(key=lambda size: abs(size - self.chips))
        name, cores = self.family.name, self.family.cores_per_chip
        raise ArgumentError(
            f"there is no {name}-{round(self.chips * cores)}; did you mean "
            f"{' or '.join(f'{name}-{size * cores}' for size in near)}? The number counts "
            f"{'chips' if cores == 1 else f'cores, {cores} a chip'}",
            "unknown_size",
        )


@dataclass(frozen=True)
class Offer:
    """Whether a slice can be requested from the cloud service. True if it can."""

    available: bool
    reason: str = ""
    suggestion: str | None = None

    def __bool__(self) -> bool:
        return self.available


def parse_name(name: str) -> SliceName:
    text = instance(name, str, "name").strip().lower()
    match = _NAME.fullmatch(text) if len(text) < 200 else None
    if not match:
        raise _unreadable(name)
    if not (family := find_generation(match["family"])):
        nearest = nearest_generation(match["family"])
        size = text[match.end("family") :]
        raise unknown_generation(name, nearest.name + size if nearest else None)
    shape = parse_shape(match["shape"]) if match["shape"] else None
    chips = math.prod(shape) if shape else int(match["count"]) / family.cores_per_chip
    host_chips: float | None = None
    if machine := re.search(r"-(\d+)t$", match["family"]):
        host_chips = int(machine[1])
    elif match["hosts"]:
        host_chips = chips / int(match["hosts"]) if int(match["hosts"]) else 0
    return SliceName(family, chips, shape, bool(match["twisted"]), host_chips)


def _unreadable(name: str) -> ArgumentError:
    family, size = find_generation(name), None
    if not family and (split := re.fullmatch(r"(.*?[a-z].*?)[-:_ ]*(\d[\dx]*)", name.lower()[:99])):
        family, size = find_generation(split[1]), split[2]
    if family and size:
        advice = f"did you mean {family.name}{':' if 'x' in size else '-'}{size}?"
    elif family := family or nearest_generation(re.split("[-:]", name)[0]):
        shape = family.shapes(chips := family.sizes()[:5][-1])[0]
        by_size = f"{family.name}-{chips * family.cores_per_chip}"
        advice = f"it needs a size or a shape, such as {by_size} or {family.slice_name(shape)}"
    else:
        advice = "it needs a generation and a size or a shape, such as v5p-128 or v6e:4x8"
    return ArgumentError(f"{quote(name)} is not a slice name; {advice}", "bad_topology_name")


def host_block(family: Generation, shape: Shape, chips: float) -> Shape | None:
    """Return the block of a host with that many chips, if such hosts can make up the shape."""
    block = _ONE_HOST_BLOCKS.get(int(chips)) if chips % 1 == 0 else None
    if not block or chips > family.max_host_chips or (chips > 4 and shape != block):
        return None
    return None if any(side % part for side, part in zip(shape, block, strict=True)) else block


def nearest_shape(family: Generation, shape: Shape, max_chips: int) -> Shape:
    """Return the legal shape whose sides, in ascending order, differ least from these."""
    sizes = family.sizes()
    sizes = [size for size in sizes if size <= max_chips] or sizes
    sizes.sort(key=lambda size: abs(size - math.prod(shape)))

    def distance(other: Shape) -> tuple[bool, float]:
        sides = zip(sorted(shape), sorted(other), strict=True)
        return math.prod(other) != math.prod(shape), sum(abs(math.log(a / b)) for a, b in sides)

    return min((other for size in sizes[:16] for other in family.shapes(size)), key=distance)


def check_describable(family: Generation, shape: Shape, block: object) -> None:
    """Refuse a shape that the core says no slice of this hardware could have, with advice."""
    if reason := why_no_slice(family.name, family.is_flat, shape, block is not None):
        nearest = family.slice_name(nearest_shape(family, shape, family.pod_chips))
        raise ArgumentError(f"{reason}; did you mean {nearest}?", "bad_shape")


def fabric_of(family: Generation | None) -> dict[str, Any]:
    """Return the keywords that tell a Topology its generation."""
    if family is None:
        return {}
    return {
        "generation": family.name,
        "cube_size": family.cube_size,
        "wrap_extent": family.wrap_extent,
    }


def repeat_slice(num_slices: int, shape: Shape, **settings: Any) -> MultiSlice:
    """Build equal slices, numbered as libtpu numbers them."""
    one = Topology(shape, **settings)
    if num_slices * one.num_devices > MAX_POD_CHIPS or num_slices > 20_000:
        raise LimitError(
            f"{num_slices} slices of {one.num_devices} devices are over the limit of 20000 slices "
            f"and {MAX_POD_CHIPS} devices",
            "too_many_devices",
        )
    stride = ID_STRIDE * math.ceil(one.num_devices / ID_STRIDE)
    return MultiSlice(
        Topology(shape, first_id=stride * (i + 1), first_host=i * one.num_hosts, **settings)
        for i in range(num_slices)
    )


@overload
def topology(
    name: str,
    *,
    chips_per_host_bounds: Sequence[int] | None = None,
    devices_per_chip: int | None = None,
    wrap: Sequence[bool] | bool | None = None,
    twisted: bool | None = None,
) -> Topology: ...
@overload
def topology(
    name: str,
    *,
    chips_per_host_bounds: Sequence[int] | None = None,
    devices_per_chip: int | None = None,
    wrap: Sequence[bool] | bool | None = None,
    twisted: bool | None = None,
    num_slices: int,
) -> Topology | MultiSlice: ...
def topology(
    name: str,
    *,
    chips_per_host_bounds: Sequence[int] | None = None,
    devices_per_chip: int | None = None,
    wrap: Sequence[bool] | bool | None = None,
    twisted: bool | None = None,
    num_slices: int = 1,
) -> Topology | MultiSlice:
    """Describe the slice with a name such as v5p-128, v6e:4x8 or v4:4x4x8_twisted.

    The shape need not be one that is sold (see `cloud_offer`), and its axes are never reordered.
    Hosts default to 2x2x1 chips, and the other keywords to the generation's rules. More than one
    slice gives a MultiSlice.
    """
    parsed = parse_name(name)
    family, shape = parsed.family, parsed.resolve()
    if chips_per_host_bounds is None and parsed.host_chips is not None:
        chips_per_host_bounds = host_block(family, shape, parsed.host_chips)
        if chips_per_host_bounds is None:
            raise ArgumentError(
                f"{quote(name)} asks for hosts of {parsed.host_chips:g} chips, which cannot make "
                f"up {family.slice_name(shape)}",
                "bad_host_bounds",
            )
    check_describable(family, shape, chips_per_host_bounds)
    settings: dict[str, Any] = {
        "devices_per_chip": family.devices_per_chip
        if devices_per_chip is None
        else devices_per_chip,
        "wrap": wrap,
        "chips_per_host_bounds": chips_per_host_bounds,
        "twisted": parsed.twisted if twisted is None else twisted,
        **fabric_of(family),
    }
    if integer(num_slices, "num_slices", 1) > 1:
        return repeat_slice(num_slices, shape, **settings)
    return Topology(shape, **settings)


def legal_shapes(name: str) -> list[Shape]:
    """Return the shapes that have as many chips as the named slice, the default first."""
    parsed = parse_name(name)
    return parsed.family.shapes(math.prod(parsed.resolve()))


def cloud_offer(name: str) -> Offer:
    """Tell whether the named slice is sold and, if not, why and what is nearest.

    This goes by the catalogue's published rules. It knows nothing of regions, quota or stock.
    """
    parsed = parse_name(name)
    family = parsed.family
    largest = family.max_job_chips or family.pod_chips
    try:
        shape = parsed.resolve()
    except ArgumentError as error:
        size = min((n for n in family.sizes() if n <= largest), key=lambda n: abs(n - parsed.chips))
        return Offer(False, str(error), family.slice_name(family.shapes(size)[0]))
    shapes = family.shapes(math.prod(shape))
    of_cubes = family.cube_size > 0 and all(side % family.cube_size == 0 for side in shape)
    reordered = [other for other in shapes if sorted(other) == sorted(shape)]
    if math.prod(shape) > largest:
        reason = f"the largest {family.name} slice sold has {largest} chips"
    elif not reordered:
        reason = f"{shape_text(shape)} is not a {family.name} shape"
    elif shape not in shapes and not (of_cubes and family.any_axis_order):
        reason = f"the sides must come in the order {shape_text(reordered[0])}"
    elif parsed.twisted and not (of_cubes and can_twist(shape)):
        reason = "only k x k x 2k and k x 2k x 2k slices of whole cubes can be twisted"
    else:
        return Offer(True)
    return Offer(False, reason, family.slice_name(nearest_shape(family, shape, largest)))
