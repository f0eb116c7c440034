"""The words on a picture of a plan."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.words import counted, printable
from .._core import Topology
from ..placement import MeshPlan
from ..slices.multislice import slices_of
from .links import twists
from .view import View

_LONGEST_NAME = 24
_MOST_SECTORS = 4


def plain(name: object) -> str:
    """Return a user's name as one short line of printable text."""
    text = str(name)
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME - 9]}…{text[-8:]}"  # Names often differ only at the end.
    return printable(text)


def title(plan: MeshPlan) -> str:
    """Say what the slices are. The counts are of them all."""
    job = plan.topology
    slices = slices_of(plan.topology)
    name = _slice_name(slices[0])
    if len(slices) > 1:
        alike = all(_slice_name(part) == name for part in slices)
        name = f"{len(slices):,} slices{' of' if alike else ', the first'} {name}"
    counts = (job.num_chips, "chip"), (job.num_devices, "device"), (job.num_hosts, "host")
    return f"{name}: {', '.join(counted(*count) for count in counts)}"


def subtitle(plan: MeshPlan) -> str:
    """Say what the mesh is, and how good its placement."""
    large = [axis for axis, size in enumerate(plan.shape) if size > 1]
    mesh = _sizes(plan, large) or "of one device"
    if large and (ones := len(plan.shape) - len(large)):
        mesh += f" and {ones} {'axis' if ones == 1 else 'axes'} of size 1"
    text = f"Mesh {mesh}; cost {plan.cost:.3f}, lower bound {plan.score.lower_bound:.3f}"
    if plan.seconds is None:
        return text
    return f"{text}; network busy for a predicted {_time(plan.seconds)}"


def axis_title(plan: MeshPlan, axis: int) -> str:
    return f"{plain(plan.axis_names[axis])} = {plan.shape[axis]}"


def rings(plan: MeshPlan, axis: int, shown: int, total: int, *, complete: bool) -> str:
    text = f"{shown} of {counted(total, 'ring')}"
    if (count := plan.slice_shape[axis]) > 1:
        text += f" ({plan.shape[axis] // count} devices of each are in this slice)"
    return text if complete else f"{text}, not drawn in full"


def loads(busiest: int, longest_step: int) -> str:
    if not longest_step:
        return "no link is used: each ring is on one chip"
    return f"link load {busiest}, longest step {longest_step}"


def part_shown(view: View) -> str:
    """Say which part of the slice a view has and which way up, unless it is all and as usual."""
    across, up = ("xyz"[axis] for axis in view.plane)
    directions = f"{across} runs right, {up} up."
    if view.is_whole:
        return "" if view.cut == 2 else directions
    origin, bounds = view.topology.origin, view.topology.bounds
    kept = []
    if left_out := bounds[view.cut] - len(view.layers):
        kept.append(f"{'xyz'[view.cut]} = {_runs(n + origin[view.cut] for n in view.layers)}")
    for axis, start, size in zip(view.plane, view.corner, view.size, strict=True):
        if size < bounds[axis]:
            kept.append(f"{'xyz'[axis]} = {_runs(np.arange(size) + start + origin[axis])}")
    rest = (
        f"{left_out} of {bounds[view.cut]} layers"
        if left_out and len(kept) == 1
        else "the other chips"
    )
    return f"Only {' and '.join(kept)}; {rest} left out. {directions}"


def landing(view: View, layer: int, shift: NDArray[Any]) -> str:
    """Say where the links at a twisted edge of a layer come in again."""
    topology, cut = view.topology, view.cut
    moves = [f"{'xyz'[axis]} ± {shift[axis]}" for axis in view.plane if shift[axis]]
    if shift[cut]:
        there = (layer + shift[cut]) % topology.bounds[cut] + topology.origin[cut]
        moves.append(f"{'xyz'[cut]} = {there}")
    return f"to {', '.join(moves)}"


def twist(topology: Topology, near: NDArray[Any], far: NDArray[Any]) -> str:
    """State the twist, with one link as an example."""
    shifts = twists(topology)
    short, long = (["xyz"[a] for a in np.flatnonzero(shifts.any(axis=way))] for way in (1, 0))
    start, end = (tuple((chip + topology.origin).tolist()) for chip in (near, far))
    return (
        f"A link that wraps round {' or '.join(short)} also moves {shifts.max()} along "
        f"{' and '.join(long)}: the bold one joins {start} to {end}."
    )


def crossing(plan: MeshPlan, axis: int) -> tuple[str, str]:
    """Return the title and the caption of an axis that crosses slices."""
    count = plan.slice_shape[axis]
    within = plan.shape[axis] // count
    how = f"{within} devices of a ring in each slice" if within > 1 else "Wholly between slices"
    caption = f"{how}, at the positions in brackets. Dashes are the data-centre network."
    if (groups := len(slices_of(plan.topology)) // count) > 1:
        caption += f" This is 1 of {groups} such sets of slices."
    return f"{axis_title(plan, axis)} crosses {count} slices", caption


def omissions(plan: MeshPlan, within: Sequence[int], between: Sequence[int]) -> str:
    """Name the slices and the axes that are not drawn."""
    notes = []
    if len(slices_of(plan.topology)) > 1:
        notes.append(
            f"Chips are drawn for the first of the {len(slices_of(plan.topology)):,} slices only."
        )
    if within:
        notes.append(f"Left out, as the lightest axes: {_sizes(plan, within)}.")
    notes += [f"Not drawn: {crossing(plan, axis)[0]}." for axis in between]
    return " ".join(notes)


def key(topology: Topology, views: Sequence[View], *, numbered: bool, has_rings: bool) -> str:
    """Explain the marks."""
    notes = [f"Dots are chips; tiles are hosts{', and figures their numbers' if numbered else ''}."]
    host = topology.chips_per_host_bounds or topology.bounds
    if any(host[view.cut] > 1 for view in views):
        notes.append("A host may have tiles in several layers.")
    if _has_shared_chips(topology):
        notes.append("A chip that hosts share lies on the tile of its first device.")
    if all(view.is_whole and view.cut == 2 for view in views):
        notes.append("x runs right, y up.")
    if has_rings:
        if sectors(topology) > 1:
            notes.append(f"Each of a chip's {sectors(topology)} devices is a part of its disc.")
        if any(topology.bounds[view.cut] > 1 for view in views):
            notes.append("Slanted strokes are links between layers.")
        if any(topology.wrap):
            notes.append("Stubs at a slice's edge wrap round.")
    if topology.twisted:
        notes.append("The note at a twisted edge says where its links land.")
    return " ".join(notes)


def sectors(topology: Topology) -> int:
    """Return into how many parts a chip's disc is cut: one a device, unless they are too many."""
    return topology.devices_per_chip if topology.devices_per_chip <= _MOST_SECTORS else 1


def _has_shared_chips(topology: Topology) -> bool:
    first_devices = topology.coords_to_ids(topology.coords * (1, 1, 1, 0))
    return bool((topology.ids_to_hosts(first_devices) != topology.hosts).any())


def _slice_name(topology: Topology) -> str:
    sides = topology.bounds if topology.bounds[2] > 1 else topology.bounds[:2]
    name = f"{plain(topology.generation or 'slice')} {'x'.join(map(str, sides))}"
    name += " twisted" if topology.twisted else ""
    return f"{name} at {topology.origin}" if any(topology.origin) else name


def _sizes(plan: MeshPlan, axes: Iterable[int]) -> str:
    return ", ".join(f"{plain(plan.axis_names[axis])}={plan.shape[axis]}" for axis in axes)


def _time(seconds: float) -> str:
    for unit, length in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= length:
            return f"{seconds / length:.4g} {unit}"
    return f"{seconds:.4g} s"


def _runs(numbers: Iterable[int]) -> str:
    """Write ascending numbers as in "0 to 3, 7"."""
    values = np.fromiter(numbers, int)
    runs = np.split(values, np.flatnonzero(np.diff(values) > 1) + 1)
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
