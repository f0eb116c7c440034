"""Choosing between JAX's placement of some devices and ours."""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import positions
from .._base.checks import instance, integer, quote
from .._core import Mesh, Topology
from ..errors import ArgumentError, ArgumentTypeError
from ..placement import MeshPlan, plan_mesh, score_mesh
from ..placement.request import MeshLike, axis_numbers, named_sizes
from ..placement.timing import MAX_TIMED_DEVICES, check_same_mesh, find_rates, time_traffic
from ..placement.traffic import Traffic
from ..readers.devices import WholeSlices, read_live
from ..slices.multislice import MultiSlice, slices_of
from .binding import bind_devices, is_tpu
from .comparison import as_jax_would_place, jax_placement, tile

_OPTIONS = ("weights", "collectives", "host_blocks", "across", "traffic")
# Devices that are no box, or no set of equal boxes. JAX has an order for some of them.
_NO_BOX = ("not_a_box", "bad_shape", "no_host_blocks")
_NO_BLOCKS = ("bad_slices", "slices_do_not_divide")
_SAME = 1e-9


@dataclass
class Known:
    """What the slices of one job need work out only once."""

    wholes: WholeSlices = field(default_factory=WholeSlices)
    improved: dict[Any, NDArray[np.int32]] = field(default_factory=dict)


def arrange(
    mesh: MeshLike,
    devices: Sequence[Any],
    topology: Topology | MultiSlice | None = None,
    options: Mapping[str, Any] | None = None,
    known: Known | None = None,
) -> NDArray[Any]:
    """Return the devices in the mesh's shape. `options` are the keywords of `plan_mesh`."""
    options, known = options or {}, known or Known()
    names, sizes = named_sizes(mesh)
    shape = _core.resolve_mesh_shape(whole_sizes(sizes), len(devices))
    _check_options(options, names, shape)
    axes = dict(zip(names, shape, strict=True))
    array = np.fromiter(devices, object, len(devices))
    contiguous = bool(options.get("host_blocks"))
    if topology is not None:
        ids = bind_devices(topology, devices)
        plan = plan_mesh(topology, axes, **options)
    elif not is_tpu(devices[0]):
        theirs = jax_placement(shape, devices)
        return array.reshape(shape) if theirs is None else theirs
    else:
        try:
            topology, ids = read_live(devices, wholes=known.wholes)
            plan = plan_mesh(topology, axes, **options)
        except ArgumentError as error:
            # Where the caller has said how slices lie, a misfit is the caller's to hear of.
            says_slices = any(options.get(name) is not None for name in ("across", "traffic"))
            excused = _NO_BOX if says_slices else _NO_BOX + _NO_BLOCKS
            theirs = jax_placement(shape, devices, contiguous) if error.kind in excused else None
            if theirs is None:
                raise
            return theirs
    blocks = as_jax_would_place(plan, (array, ids) if is_tpu(devices[0]) else None, contiguous)
    chosen = plan.ids if blocks is None else _choose(plan, blocks, options, known)
    return array[positions(ids, chosen.ravel())].reshape(shape)


def whole_sizes(sizes: Sequence[Any]) -> list[int]:
    """JAX takes a size that a division has made a float."""
    whole = (int(n) if isinstance(n, float | np.floating) and n % 1 == 0 else n for n in sizes)
    return [integer(size, "each size of the mesh") for size in whole]


def _check_options(
    options: Mapping[str, Any], names: tuple[str, ...], shape: tuple[int, ...]
) -> None:
    """Check what can be checked without a slice, so that a mistake shows on CPU devices too."""
    for name in options:
        if name not in _OPTIONS:
            known = (*_OPTIONS, "axis_names", "axis_types", "devices", "topology")
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise ArgumentTypeError(
                f"there is no keyword {quote(name)}; did you mean {nearest}?", "bad_type"
            )
    weights, collectives, across = map(options.get, ("weights", "collectives", "across"))
    axis_numbers(across, names)
    if weights is not None or collectives is not None:
        small = {name: min(size, 2) for name, size in zip(names, shape, strict=True)}
        one_chip = Topology((1, 1, 1), math.prod(small.values()))
        plan_mesh(one_chip, small, weights=weights, collectives=collectives)
    if (traffic := options.get("traffic")) is not None:
        check_same_mesh(instance(traffic, Traffic, "traffic"), names, shape)


def _choose(
    plan: MeshPlan, theirs: list[NDArray[np.int32]], options: Mapping[str, Any], known: Known
) -> NDArray[np.int32]:
    whole = tile(plan.slice_shape, theirs)
    hosts = _judge_hosts(plan, whole)
    if options.get("host_blocks") and not hosts["blocks"]:
        return plan.ids
    if all(options.get(name) is None for name in ("weights", "collectives", "traffic")):
        return tile(plan.slice_shape, _improved(slices_of(plan.topology), theirs, known))

    can_be_blocks = all(part.chips_per_host_bounds for part in slices_of(plan.topology))
    loses_blocks = hosts["blocks"] and not _judge_hosts(plan, plan.ids)["blocks"]
    if loses_blocks and can_be_blocks and "host_blocks" not in options:
        plan = plan_mesh(plan.topology, plan, **options, host_blocks=True)
    if plan.seconds is not None:
        ours, rival = plan.seconds, time_traffic(plan.topology, whole, options["traffic"]).seconds
    else:
        named = SimpleNamespace(devices=whole, axis_names=plan.axis_names)
        measure = {name: options.get(name) for name in ("weights", "collectives")}
        ours, rival = plan.cost, score_mesh(plan.topology, named, **measure).cost
    return plan.ids if ours < rival * (1 - _SAME) or not hosts["uniform"] else whole


def _judge_hosts(plan: MeshPlan, ids: NDArray[np.int32]) -> dict[str, bool]:
    return _core.judge_hosts(Mesh(plan.topology.hosts[positions(plan.topology.ids, ids)]))


def _improved(
    slices: Sequence[Topology], theirs: list[NDArray[np.int32]], known: Known
) -> list[NDArray[Any]]:
    """Slices that are alike, and that JAX has placed alike, share one search."""
    searched, blocks = known.improved, []
    for part, block in zip(slices, theirs, strict=True):
        coords = part.ids_to_coords(block)
        key = (part.bounds, part.wrap, part.twisted, part.chips_per_host_bounds, coords.tobytes())
        family = find_rates(part)
        if key not in searched and family and part.num_devices <= MAX_TIMED_DEVICES:
            searched[key] = part.ids_to_coords(_core.improve_mesh(part, Mesh(block), family).ids)
        blocks.append(part.coords_to_ids(searched.get(key, coords)))
    return blocks
