"""`meshwright plan`: a logical mesh placed on a slice, and why there."""

from __future__ import annotations

import argparse
import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .._base.checks import quote
from .._base.files import write_bytes
from .._core import Topology, resolve_mesh_shape
from ..errors import ArgumentError, MissingExtraError
from ..jax.comparison import as_jax_would_place, jax_placements, tile
from ..placement import MeshPlan, plan_mesh, score_mesh
from ..placement.ranking import rank_slices
from ..placement.reading import read_traffic
from ..placement.request import named_sizes
from ..placement.timing import TrafficTime, time_traffic
from ..placement.traffic import Traffic
from ..render import draw_plan
from ..slices.multislice import MultiSlice
from . import output, plan_times
from .options import add_command, is_name, read_stdin, read_topology
from .plan_costs import print_costs, print_ids

if TYPE_CHECKING:
    from .options import Commands

T = TypeVar("T")

_MOST_COMPARED = 32768  # JAX takes seconds beyond this many devices.


def register(commands: Commands) -> None:
    parser = add_command(commands, "plan", "Place a logical mesh on a slice.", run)
    parser.add_argument(
        "--mesh", help="data=16,model=4 or 16,4, least traffic first; one may be -1"
    )
    parser.add_argument(
        "--hlo",
        metavar="FILE",
        help="plan for this program: compiled HLO, XLA's dump folder, traffic JSON, or -",
    )
    parser.add_argument(
        "--rank", action="store_true", help="with --hlo, compare every shape of the slice's size"
    )
    parser.add_argument("--weights", help="each axis's traffic: data=1,model=10 or 1,10")
    parser.add_argument("--collectives", help="such as data=all-reduce,model=all-gather+permute")
    parser.add_argument("--host-blocks", action="store_true", help="keep each host a block")
    parser.add_argument(
        "--across", metavar="AXES", help="the axes that may cross slices, or data=2,fsdp=4"
    )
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
    if args.mesh is None and args.hlo is None:
        raise ArgumentError("give --mesh, such as --mesh data=16,model=4", "bad_option")
    measure = {
        "weights": _per_axis(args.weights, "--weights", float),
        "collectives": _per_axis(args.collectives, "--collectives", lambda text: text.split("+")),
    }
    options = {"host_blocks": args.host_blocks, "across": _across(args.across)}
    mesh, topology = _per_axis(args.mesh, "--mesh", int), read_topology(args)
    traffic = None if args.hlo is None else _read_traffic(args.hlo, mesh, topology, options)
    if args.rank:
        _rank(args, traffic, options)
        return
    if mesh is None and traffic is not None:
        mesh = dict(zip(traffic.axis_names, traffic.shape, strict=True))
    plan = plan_mesh(topology, mesh, traffic=traffic, **options, **measure)
    rivals = {} if args.no_compare else _compare(plan, measure)
    extras: dict[str, Any] = {"jax": rivals}
    if traffic is not None:
        times = time_traffic(topology, plan, traffic), _time_jax(args, plan, traffic)
        extras["traffic"] = plan_times.summary(*times)
    document = _write(args, plan, extras)
    if args.json:
        print(document)
        return
    slices = math.prod(plan.slice_shape)
    each = f"{slices} slices, each " if slices > 1 and traffic is not None else ""
    print(each + output.title(plan.first_slice()[0]))
    if traffic is None:
        print_costs(plan, rivals)
    else:
        plan_times.print_times(*times)
    print_ids(plan)


def _across(text: str | None) -> Any:
    def axis(word: str) -> str | int:
        return int(word) if re.fullmatch("-?[0-9]{1,9}", word) else word

    if not text:
        return None
    if "=" not in text:
        return [axis(word) for word in re.split(", *", text)]
    return {axis(word): count for word, count in _per_axis(text, "--across", int).items()}


def _read_traffic(
    source: str, mesh: Any, topology: Topology | MultiSlice, options: dict[str, Any]
) -> Traffic:
    if mesh is not None:
        names, sizes = named_sizes(mesh)
        mesh = dict(zip(names, resolve_mesh_shape(sizes, topology.num_devices), strict=True))
    return read_traffic(
        read_stdin() if source == "-" else Path(source), mesh, across=options["across"]
    )


def _rank(args: argparse.Namespace, traffic: Traffic | None, options: dict[str, Any]) -> None:
    if traffic is None or not is_name(args.topology):
        raise ArgumentError("--rank needs a slice's name, such as v5p-512, and --hlo", "bad_option")
    for option in (
        "wrap",
        "twisted",
        "devices_per_chip",
        "chips_per_host",
        "weights",
        "collectives",
    ):
        if getattr(args, option) is not None:
            raise ArgumentError(
                f"--rank tries the slices as they are sold, so --{option.replace('_', '-')} does "
                "not go with it",
                "bad_option",
            )
    plans = rank_slices(args.topology, traffic, num_slices=args.slices, **options)
    theirs = [_time_jax(args, plan, traffic) for plan in plans]
    _write(args, plans[0], {})
    if not args.json:
        plan_times.print_ranking(plans, theirs, traffic)
        return
    documents = [
        json.loads(plan.to_json())
        | {"traffic": plan_times.summary(time_traffic(plan.topology, plan, traffic), rival)}
        for plan, rival in zip(plans, theirs, strict=True)
    ]
    print(json.dumps(documents))


def _write(args: argparse.Namespace, plan: MeshPlan, extras: dict[str, Any]) -> str:
    """Write the files that were asked for. Return the JSON, if it is wanted."""
    if args.plot:
        draw_plan(plan, args.plot)
    if not (args.json or args.output):
        return ""
    document = json.dumps(json.loads(plan.to_json()) | extras)
    if args.output:
        write_bytes(args.output, f"{document}\n".encode())
    return document


def _time_jax(args: argparse.Namespace, plan: MeshPlan, traffic: Traffic) -> TrafficTime | None:
    blocks = None if args.no_compare else as_jax_would_place(plan)
    if blocks is None:
        return None
    return time_traffic(plan.topology, tile(plan.slice_shape, blocks), traffic)


def _compare(plan: MeshPlan, measure: dict[str, Any]) -> dict[str, float | str]:
    """Return the cost of each of JAX's placements or, where it gives none, what it raised."""
    topology, ids = plan.first_slice()
    try:
        placements = jax_placements(topology, ids.shape) if ids.size <= _MOST_COMPARED else {}
    except MissingExtraError:
        return {}
    in_order: dict[str, Any] = {
        key: [given.get(name) for name in plan.axis_names] if isinstance(given, dict) else given
        for key, given in measure.items()
    }
    return {
        mode: placed if isinstance(placed, str) else score_mesh(topology, placed, **in_order).cost
        for mode, placed in placements.items()
    }
