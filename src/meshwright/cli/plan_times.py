"""Where a program's predicted network time goes, on our plan and on JAX's placement."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.words import printable
from .._core import block_positions
from ..catalogue.hardware import shape_text
from ..placement import MeshPlan
from ..placement.timing import TrafficTime
from ..placement.traffic import Traffic
from . import output

_CAVEAT = "These are predicted times of a busy network, not of a step."


def summary(ours: TrafficTime, theirs: TrafficTime | None) -> dict[str, Any]:
    """Return the times as JSON has them, with collectives summed by kind and axes."""
    rows: dict[Any, dict[str, Any]] = {}
    for number, one in enumerate(ours.traffic.collectives):
        blank = {"times": 0, "bytes": 0, "seconds": 0.0, "jax_seconds": theirs and 0.0}
        row = rows.setdefault((one.kind, one.axes), {"kind": one.kind, "axes": one.axes, **blank})
        row["times"] += one.times
        row["bytes"] += one.times * one.bytes
        row["seconds"] += ours.by_collective[number]
        if theirs:
            row["jax_seconds"] += theirs.by_collective[number]
    return {
        "seconds": ours.seconds,
        "by_axis": ours.by_axis,
        "jax_seconds": theirs and theirs.seconds,
        "jax_by_axis": theirs and theirs.by_axis,
        "collectives": sorted(rows.values(), key=lambda row: -row["seconds"]),
        **unseen(ours.traffic),
    }


def unseen(traffic: Traffic) -> dict[str, list[str]]:
    return {
        "opaque": list(traffic.opaque),
        "open_loop": [one.name or one.kind for one in traffic.collectives if one.open_loop],
        "conditional": [one.name or one.kind for one in traffic.collectives if one.conditional],
    }


def print_times(ours: TrafficTime, theirs: TrafficTime | None) -> None:
    columns = ("seconds", "jax_seconds") if theirs else ("seconds",)
    rows = [
        (
            *(row["kind"], ",".join(row["axes"]) or "none", f"{row['times']:,}"),
            f"{row['bytes'] / 1e6:,.1f}",
            *(output.duration(row[column]) for column in columns),
        )
        for row in summary(ours, theirs)["collectives"]
    ]
    print()
    output.print_table(
        ("collective", "axes", "runs", "MB", "ours", "JAX")[: 4 + len(columns)], rows
    )
    facts: dict[str, object] = {}
    for axis, seconds in ours.by_axis.items():
        if seconds:
            facts[f"along {axis}"] = _beside(seconds, theirs.by_axis[axis] if theirs else None)
    facts["network busy"] = _beside(ours.seconds, theirs.seconds if theirs else None)
    print()
    output.print_facts(facts)
    _print_caveats(ours.traffic)


def print_ranking(
    plans: Sequence[MeshPlan], theirs: Sequence[TrafficTime | None], traffic: Traffic
) -> None:
    rows = []
    for plan, rival in zip(plans, theirs, strict=True):
        first, seconds = plan.first_slice()[0], plan.seconds or 0.0
        rows.append(
            (
                shape_text(first.bounds) + (" twisted" if first.twisted else ""),
                output.duration(seconds),
                f"{seconds / plans[0].seconds:.2f}" if plans[0].seconds else "",
                output.duration(rival.seconds) if rival else "",
            )
        )
    width = 4 if any(theirs) else 3
    output.print_table(("shape", "ours", "of fastest", "JAX")[:width], [r[:width] for r in rows])
    _print_caveats(traffic)
    if any(plan.first_slice()[0].twisted for plan in plans):
        print("What a twist does to rings is unconfirmed by any timing.")


def _beside(ours: float, theirs: float | None) -> str:
    if not theirs:
        return output.duration(ours)
    return f"{output.duration(ours)}, {ours / theirs:.2f} of JAX's {output.duration(theirs)}"


def _leaves_a_slice(traffic: Traffic) -> bool:
    inner = np.floor_divide(traffic.shape, traffic.slice_shape).tolist()
    slices = np.argsort(block_positions(traffic.slice_shape, inner), axis=None) // math.prod(inner)
    return any(np.ptp(slices[one.groups], axis=1).any() for one in traffic.collectives)


def _print_caveats(traffic: Traffic) -> None:
    print(f"\n{_CAVEAT}")
    if traffic.num_slices > 1 and not _leaves_a_slice(traffic):
        print(
            f"Nothing passes between its {traffic.num_slices} slices. If the program was compiled "
            "for one, this says nothing of what more would cost."
        )
    labels = {
        "opaque": "Not counted, as they communicate by themselves",
        "open_loop": "Counted for one trip of a loop of unknown length",
        "conditional": "Counted as if their branches were always taken",
    }
    for key, names in unseen(traffic).items():
        if names:
            more = f" and {len(names) - 4} more" if names[4:] else ""
            print(f"{labels[key]}: {printable(', '.join(names[:4]))}{more}")
