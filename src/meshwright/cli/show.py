"""`meshwright show`: what a slice is made of."""

from __future__ import annotations

import argparse
import math
from typing import TYPE_CHECKING

from .._base.words import counted, printable
from .._core import Topology
from ..catalogue import cloud_offer
from ..catalogue.hardware import shape_text
from ..catalogue.registry import find_generation
from ..errors import FormatError
from ..placement.plan import MeshPlan
from . import output
from .options import add_command, read_source, read_topology
from .plan_costs import print_costs, print_ids

if TYPE_CHECKING:
    from .options import Commands

_MOST_ROWS = 32


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "show", "Describe a slice or a saved plan, and list its devices.", run
    )
    parser.add_argument("--all", action="store_true", help="list every device, however many")


def run(args: argparse.Namespace) -> None:
    data = read_source(args)
    found = read_topology(args, data)
    if args.json:
        print(found.to_json())
    elif isinstance(found, Topology):
        _show(found, args.all)
    else:
        print(f"{len(found)} slices, {counted(found.num_devices, 'device')} in all")
        for position, (number, part) in enumerate(zip(found.slice_ids, found, strict=True)):
            if position == 2 and not args.all:
                print(f"\n{len(found) - 2} more; --all lists them.")
                break
            print(f"\nslice {number}, ", end="")
            _show(part, args.all)
    if not args.json and (plan := _saved_plan(data)):
        axes = ", ".join(map("{}={}".format, plan.axis_names, plan.shape))
        print(f"\nplan for ({printable(axes)})")
        print_costs(plan, {})
        print_ids(plan)


def _saved_plan(data: bytes | None) -> MeshPlan | None:
    """Return the plan, if TOPOLOGY is a file that holds one."""
    try:
        return MeshPlan.from_json(data) if data else None
    except FormatError:
        return None


def _show(topology: Topology, everything: bool) -> None:
    print(output.title(topology))
    output.print_facts(_facts(topology))
    print()
    if everything or topology.num_devices <= _MOST_ROWS:
        coords = map(output.point, topology.coords.tolist())
        rows = zip(topology.ids, coords, topology.hosts, topology.ordinals, strict=True)
        output.print_table(("id", "(x, y, z, core)", "host", "ordinal"), rows)
        return

    def host_row(index: int) -> output.Row:
        ids = topology.host_to_ids(host := int(topology.host_numbers[index]))
        chips = topology.ids_to_coords(ids)[:, :3]
        listed = " ".join(map(str, ids[:8])) + (" ..." if len(ids) > 8 else "")
        return host, output.point(chips.min(axis=0)), output.point(chips.max(axis=0)), listed

    hosts = output.abridged(topology.num_hosts, host_row, _MOST_ROWS)
    output.print_table(("host", "first chip", "last chip", "ids"), hosts)
    print("\n--all or --json lists every device.")


def _facts(topology: Topology) -> dict[str, object]:
    wrapped = [axis for axis, wraps in zip("xyz", topology.wrap, strict=True) if wraps]
    block = topology.chips_per_host_bounds
    facts: dict[str, object] = {
        "wraparound": ", ".join(wrapped) or "none",
        "devices per chip": topology.devices_per_chip,
        "chips per host": shape_text(block) if block else "irregular",
    }
    if any(topology.origin):
        facts["origin"] = output.point(topology.origin)
    if not topology.is_complete:
        count = math.prod(topology.bounds) * topology.devices_per_chip - topology.num_devices
        first = " ".join(map(output.point, topology.missing_devices(4)))
        facts["missing devices"] = f"{count:,}: {first}{' ...' if count > 4 else ''}"
    if family := find_generation(topology.generation or ""):
        name = family.slice_name(topology.bounds) + ("_twisted" if topology.twisted else "")
        offer = cloud_offer(name)
        facts["sold as a slice"] = (
            "yes" if offer else f"no: {offer.reason}; nearest is {offer.suggestion}"
        )
        others = [s for s in family.shapes(math.prod(topology.bounds)) if s != topology.bounds]
        if others:
            facts["other shapes"] = " ".join(map(shape_text, others[:6])) + (
                " ..." if others[6:] else ""
            )
    return facts
