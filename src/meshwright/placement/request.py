"""What a caller asks of a placement, with every axis turned from its name into its number."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from .._base.checks import integer, items, quote
from ..errors import ArgumentError

T = TypeVar("T")
PerAxis: TypeAlias = Mapping[str, T] | Sequence[T]
Collectives: TypeAlias = str | Iterable[str] | None
Axes: TypeAlias = Iterable[str | int] | str | int
Across: TypeAlias = Mapping[str, int] | Axes | None


class NamedAxes(Protocol):
    """A `Mesh`, ours or JAX's, or a plan."""

    @property
    def axis_names(self) -> Any: ...
    @property
    def shape(self) -> Any: ...


MeshLike: TypeAlias = PerAxis[int] | NamedAxes


class Request(NamedTuple):
    """The core's MeshRequest. The first four fields have an entry for each axis."""

    names: tuple[str, ...]
    sizes: Sequence[int]
    weights: Sequence[float | None]
    collectives: Sequence[tuple[str, ...] | None]
    across: Sequence[int] | None = None
    host_blocks: bool = False
    slice_shape: Sequence[int] = ()


def make_request(
    names: tuple[str, ...],
    sizes: Sequence[int],
    weights: PerAxis[float] | None,
    collectives: PerAxis[Collectives] | None,
    across: Across,
    host_blocks: bool = False,
) -> Request:
    each_weight: Sequence[float | None] = (None,) * len(names)
    if weights is not None:
        each_weight = _per_axis(weights, names, "weights", "bad_weights")
        for name, size, weight in zip(names, sizes, each_weight, strict=True):
            if weight is None and size not in (1, -1):  # The core judges an axis of -1.
                raise ArgumentError(f"weights gives none for {quote(name)}", "bad_weights")
    runs: Sequence[tuple[str, ...] | None] = (None,) * len(names)
    if collectives is not None:
        each_given = _per_axis(collectives, names, "collectives", "bad_collectives")
        runs = [collective_names(given) for given in each_given]
    crossing, spans = axis_numbers(across, names), slice_counts(across, names)
    return Request(names_as_text(names), sizes, each_weight, runs, crossing, host_blocks, spans)


def named_sizes(mesh: MeshLike) -> tuple[tuple[str, ...], tuple[int, ...]]:
    if isinstance(mesh, Mapping):
        return tuple(mesh), tuple(mesh.values())
    if hasattr(mesh, "axis_names") and hasattr(mesh, "shape"):
        shape = mesh.shape
        return tuple(mesh.axis_names), tuple(
            shape.values() if isinstance(shape, Mapping) else shape
        )
    sizes = items(mesh, "mesh")
    return default_names(len(sizes)), sizes


@functools.lru_cache
def default_names(rank: int) -> tuple[str, ...]:
    return tuple([f"axis{number}" for number in range(rank)])


def names_as_text(names: tuple[Hashable, ...]) -> tuple[str, ...]:
    """JAX lets anything name an axis. In a Mesh, one that plain text does not has its default."""
    texts = []
    for name, text in zip(names, default_names(len(names)), strict=True):
        if isinstance(name, str) and name.isprintable():
            text = name
        else:
            while text in names:
                text += "_"
        texts.append(text)
    return tuple(texts)


def axis_number(axis: object, names: tuple[str, ...]) -> int:
    if axis in names:
        return names.index(axis)
    if not isinstance(axis, str):
        number = integer(axis, "an axis")
        if -len(names) <= number < len(names):
            return number % len(names)
    raise ArgumentError(f"the mesh has no axis {quote(axis)}; it has {names}", "unknown_axis")


def axis_numbers(axes: Across, names: tuple[str, ...]) -> list[int] | None:
    if axes is None:
        return None
    if isinstance(axes, Mapping):
        axes = tuple(axes)
    listed = (axes,) if isinstance(axes, str | int) else items(axes, "the axes")
    return [axis_number(axis, names) for axis in listed]


def slice_counts(across: Across, names: tuple[str, ...]) -> tuple[int, ...]:
    """Return how many slices each axis spans, if `across` says, and otherwise nothing."""
    if not isinstance(across, Mapping):
        return ()
    counts = _per_axis(across, names, "across", "bad_slices")
    return tuple(1 if n is None else integer(n, "each count of across", 1) for n in counts)


def _per_axis(
    given: PerAxis[T], names: tuple[str, ...], what: str, kind: str
) -> Sequence[T | None]:
    if isinstance(given, Mapping):
        numbered = {axis_number(axis, names): value for axis, value in given.items()}
        return [numbered.get(number) for number in range(len(names))]
    values = items(given, what)
    if len(values) != len(names):
        raise ArgumentError(f"{what} has {len(values)} entries for {len(names)} axes", kind)
    return values


def collective_names(given: Collectives) -> tuple[str, ...] | None:
    if given is None:
        return None
    listed = (given,) if isinstance(given, str) else items(given, "collectives", any_order=True)
    return tuple(str(collective).replace("-", "_") for collective in listed)
