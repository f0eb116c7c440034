"""A plan's modelled costs, for people."""

from __future__ import annotations

from .._base.words import printable
from ..placement import AxisScore, MeshPlan
from . import output

_MOST_IDS = 256


def _form(axis: AxisScore) -> str:
    if not axis.whole_axes:
        return "ring" if axis.max_hops else "on chip"
    whole = "".join("xyz"[d] for d in axis.whole_axes)
    return f"all of {whole}{', raster' if axis.raster and len(whole) > 1 else ''}"


def print_costs(plan: MeshPlan, rivals: dict[str, float | str]) -> None:
    for name, count in zip(plan.axis_names, plan.slice_shape, strict=True):
        if count > 1:
            crossing = f"{printable(name)} crosses {count} slices"
            print(f"{crossing}; the figures are for its part within one")
    print()
    header = (
        "axis",
        "size",
        "weight",
        "groups",
        "max hops",
        "mean hops",
        "link load",
        "cost",
        "bound",
    )
    rows = [
        (
            *(plan.axis_names[a.axis], a.size, f"{a.weight:.2f}", _form(a), a.max_hops),
            *(f"{a.mean_hops:.2f}", a.link_load, f"{a.cost:.3f}", f"{a.lower_bound:.3f}"),
        )
        for a in plan.score.axes
    ]
    output.print_table(header, rows)
    bound = plan.score.lower_bound
    gap = f"{plan.cost / bound - 1:.1%} above" if plan.cost > bound + 1e-9 else "equal to"
    facts: dict[str, object] = {"modelled cost": f"{plan.cost:.3f}, {gap} the lower bound"}
    if plan.seconds is not None:
        facts["network busy"] = f"{output.duration(plan.seconds)}, as predicted for its traffic"
    for mode, result in rivals.items():
        label = "JAX by default" if mode == "default" else "JAX with split axes"
        facts[label] = f"raises {result}" if isinstance(result, str) else f"{result:.3f}"
    print()
    output.print_facts(facts)


def print_ids(plan: MeshPlan) -> None:
    if plan.ids.size <= _MOST_IDS:
        print(f"\nids:\n{plan.ids}")
    else:
        print("\n--json lists every device.")
