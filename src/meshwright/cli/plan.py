"""`meshwright plan`: a logical mesh placed on a slice, and why there."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from .._base.checks import quote
from .._base.files import write_bytes
from ..errors import ArgumentError, MissingExtraError
from ..jax.comparison import jax_placements
from ..placement import AxisScore, MeshPlan, plan_mesh, score_mesh
from ..render import draw_plan
from . import output
from .options import add_command, read_topology

if TYPE_CHECKING:
    from .options import Commands

T = TypeVar("T")

_MOST_IDS = 256
_MOST_COMPARED = 32768  # JAX takes seconds beyond this many devices.


def register(commands: Commands) -> None:
    parser = add_command(commands, "plan", "Place a logical mesh on a slice.", run)
    parser.add_argument(
        "--mesh", required=True, help="data=16,model=4 or 16,4, least traffic first; one may be -1"
    )
    parser.add_argument("--weights", help="each axis's traffic: data=1,model=10 or 1,10")
    parser.add_argument("--collectives", help="such as data=all-reduce,model=all-gather+permute")
    parser.add_argument("--host-blocks", action="store_true", help="keep each host a block")
    parser.add_argument("--across", metavar="AXES", help="the axes that may cross slices")
    parser.add_argument("--plot", metavar="FILE", help="draw rings and link load, as PNG or SVG")
    parser.add_argument("--output", metavar="FILE", help="write the JSON here")
    parser.add_argument("--no-compare", action="store_true", help="skip the comparison with JAX")


def _per_axis(text: str | None, option: str, convert: Callable[[str], T]) -> Any:
    """Read name=value,name=value as a dict, or value,value as a list."""
    if text is None:
        return None
    separator = "[,;]" if "=" in text or option == "--collectives" else "[,;xX]"
    entries = [entry.strip().rpartition("=") for entry in re.split(separator, text.strip(" ,;"))]
    names = [name.strip() for name, _, _ in entries]
    try:
        values = [convert(value.strip()) for _, _, value in entries]
    except ValueError:
        values = []
    if values and not any(names):
        return values
    if values and all(names) and len(set(names)) == len(names):
        return dict(zip(names, values, strict=True))
    raise ArgumentError(
        f"{option} is {quote(text)}; it should be like a=4,b=2 or 4,2, each name once", "bad_option"
    )


def run(args: argparse.Namespace) -> None:
    traffic = {
        "weights": _per_axis(args.weights, "--weights", float),
        "collectives": _per_axis(args.collectives, "--collectives", lambda text: text.split("+")),
    }
    across = args.across and [int(a) if a.isdecimal() else a for a in re.split(", *", args.across)]
    mesh = _per_axis(args.mesh, "--mesh", int)
    plan = plan_mesh(
        read_topology(args), mesh, host_blocks=args.host_blocks, across=across, **traffic
    )
    if args.plot:
        draw_plan(plan, args.plot)
    rivals = {} if args.no_compare else _compare(plan, traffic)
    if args.json or args.output:
        document = json.dumps({**json.loads(plan.to_json()), "jax": rivals})
        if args.output:
            write_bytes(args.output, f"{document}\n".encode())
        if args.json:
            print(document)
            return
    _report(plan, rivals)


def _compare(plan: MeshPlan, traffic: dict[str, Any]) -> dict[str, float | str]:
    """Return the cost of each of JAX's placements or, where it gives none, what it raised."""
    topology, ids = plan.first_slice()
    try:
        placements = jax_placements(topology, ids.shape) if ids.size <= _MOST_COMPARED else {}
    except MissingExtraError:
        return {}
    in_order: dict[str, Any] = {
        key: [given.get(name) for name in plan.axis_names] if isinstance(given, dict) else given
        for key, given in traffic.items()
    }
    return {
        mode: placed if isinstance(placed, str) else score_mesh(topology, placed, **in_order).cost
        for mode, placed in placements.items()
    }


def _form(axis: AxisScore) -> str:
    if not axis.whole_axes:
        return "ring" if axis.max_hops else "on chip"
    whole = "".join("xyz"[d] for d in axis.whole_axes)
    return f"all of {whole}{', raster' if axis.raster and len(whole) > 1 else ''}"


def _report(plan: MeshPlan, rivals: dict[str, float | str]) -> None:
    print(output.title(plan.first_slice()[0]))
    for name, count in zip(plan.axis_names, plan.slice_shape, strict=True):
        if count > 1:
            print(f"{name} crosses {count} slices; the figures are for its part within one")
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
    for mode, result in rivals.items():
        label = "JAX by default" if mode == "default" else "JAX with split axes"
        facts[label] = f"raises {result}" if isinstance(result, str) else f"{result:.3f}"
    print()
    output.print_facts(facts)
    if plan.ids.size <= _MOST_IDS:
        print(f"\nids:\n{plan.ids}")
    else:
        print("\n--json lists every device.")
