"""Reading the JSON form of a plan."""

from __future__ import annotations

import itertools
import math
import statistics
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import as_integers
from .._base.checks import integer, quote
from .._core import Mesh, Topology
from ..catalogue.registry import find_generation
from ..catalogue.slices import fabric_of
from ..errors import FormatError
from ..slices.multislice import MultiSlice
from ..slices.stored import describe
from .request import Request, collective_names, names_as_text
from .score import worst_score
from .stored import FORMAT, VERSION

_FIRST_COLLECTIVES = ("permute", "all_reduce", "all_gather")


def from_document(document: Any) -> tuple[Any, ...]:
    """Return the fields of a MeshPlan, having checked them against each other."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FormatError(f'a plan is JSON whose "format" is "{FORMAT}"', "unknown_format")
    if (version := document.get("version")) != VERSION:
        raise FormatError(
            f"the plan has version {quote(version)}; this release reads {VERSION}",
            "unsupported_version",
        )
    try:
        return _read(document)
    except KeyError as error:
        raise FormatError(f"the plan lacks the field {error}", "missing_field") from None
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise FormatError(f"the plan is damaged: {error}", "bad_field") from None


def _read(document: dict[str, Any]) -> tuple[Any, ...]:
    names = tuple(tuple(n) if isinstance(n, list) else n for n in document["axis_names"])
    mesh = Mesh(document["ids"], names_as_text(names))
    if len(set(names)) != len(mesh.shape):
        raise ValueError("its axes need a name each")
    spans = tuple(integer(n, "each entry of slice_shape", 1) for n in document["slice_shape"])
    within = [size // count for size, count in zip(mesh.shape, spans, strict=True)]
    if list(mesh.shape) != document["shape"] or math.prod((*within, *spans)) != mesh.ids.size:
        raise ValueError("its shape, slice_shape and ids disagree")
    topology = _read_topology(document, mesh, spans, within)

    weights, collectives = _read_request(document, len(names))
    score = worst_score(topology, mesh, Request(mesh.axis_names, mesh.shape, weights, collectives))
    cost = _amount(document["cost"], "cost")
    if not math.isclose(score.cost, cost, abs_tol=1e-9):
        if "slices" in document or math.prod(spans) == 1:
            raise ValueError(f"its devices cost {score.cost:.6g}, not {quote(cost)}")
        cost = score.cost  # A file of 0.1.0 does not say what links its later slices had.
    seconds = None if document.get("seconds") is None else _amount(document["seconds"], "seconds")
    axes = tuple(zip(within, weights, collectives, strict=True))
    ids = mesh.ids.astype("<i4").tobytes()
    return topology, names, mesh.shape, spans, cost, ids, axes, seconds


def _amount(value: Any, name: str) -> float:
    if not (isinstance(value, int | float) and 0 <= value < math.inf):
        raise ValueError(f'its "{name}" is {quote(value)}, not a number from 0 up')
    return float(value)


def _read_topology(
    document: dict[str, Any], mesh: Mesh, spans: tuple[int, ...], within: list[int]
) -> Topology | MultiSlice:
    """A file of 0.1.0 describes only the first slice, and has no ordinals. Ids then give them."""
    hosts = as_integers(document["hosts"], "hosts")
    ordinals = as_integers(document.get("ordinals", mesh.ids), "ordinals")
    coords = as_integers(document["coords"], "coords")
    if not hosts.shape == ordinals.shape == coords.shape[:-1] == mesh.shape:
        raise ValueError("its ids, coords, hosts and ordinals differ in shape")
    blocks = _core.block_positions(spans, within)
    first = {name: document[name] for name in describe(Topology((1, 1, 1)))}
    fabric = fabric_of(find_generation(first["generation"] or ""))
    boxes = document.get("slices") or [
        {"slice_id": number, **fabric, **first} for number in range(len(blocks))
    ]
    if any(boxes[0][name] != value for name, value in first.items()):
        raise ValueError("it describes its first slice in two ways")
    parts: list[Topology] = []
    for box, block in zip(boxes, blocks, strict=True):
        rows = block[np.argsort(ordinals.ravel()[block], kind="stable")]
        settings = {name: value for name, value in box.items() if name != "slice_id"}
        columns = mesh.ids.ravel()[rows], coords.reshape(-1, 4)[rows], hosts.ravel()[rows]
        if "slices" not in document and parts and not _fill_same_box(columns[1], parts[0]):
            settings = fabric  # The generation's rule then gives its links.
        parts.append(Topology.from_arrays(*columns, **settings))
    return parts[0] if len(parts) == 1 else MultiSlice(parts, [box["slice_id"] for box in boxes])


def _fill_same_box(coords: NDArray[Any], first: Topology) -> bool:
    return all(np.array_equal(end(coords, 0), end(first.coords, 0)) for end in (np.min, np.max))


def _read_request(
    document: dict[str, Any], rank: int
) -> tuple[list[float | None], list[tuple[str, ...] | None]]:
    if "weights" in document:
        return document["weights"], [collective_names(runs) for runs in document["collectives"]]
    # A file of 0.1.0 has each axis's share of the weight, and a cost that shows what it ran.
    weights: list[float | None] = [None] * rank
    collectives: list[tuple[str, ...] | None] = [None] * rank
    choices = [c for count in (3, 2, 1) for c in itertools.combinations(_FIRST_COLLECTIVES, count)]
    for axis in document["axes"]:
        errors = [abs(statistics.fmean(map(axis.get, runs)) - axis["cost"]) for runs in choices]
        weights[axis["axis"]] = axis["weight"]
        collectives[axis["axis"]] = min(
            choices, key=lambda runs: round(errors[choices.index(runs)], 9)
        )
    return weights, collectives
