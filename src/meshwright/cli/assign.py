"""`meshwright assign`: replicas and their logical cores, placed on a slice."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from .._base.files import write_bytes
from .._base.words import counted
from .._core import DeviceAssignment
from ..assignment.stored import to_json
from . import output
from .options import add_command, add_slice_option, read_one_slice

if TYPE_CHECKING:
    from .options import Commands

_MOST_ROWS = 128


def register(commands: Commands) -> None:
    parser = add_command(commands, "assign", "Give each replica a compact box of devices.", run)
    parser.add_argument("--replicas", type=int, metavar="R", help="default: as many as fit")
    parser.add_argument("--cores-per-replica", type=int, default=1, metavar="C", help="default: 1")
    parser.add_argument("--order", choices=("auto", "ring", "mesh"), default="auto")
    parser.add_argument("--proto", metavar="FILE", help="write the DeviceAssignmentProto here")
    parser.add_argument("--all", action="store_true", help="list every device, however many")
    add_slice_option(parser)


def run(args: argparse.Namespace) -> None:
    topology = read_one_slice(args)
    made = DeviceAssignment.compact(topology, args.replicas, args.cores_per_replica, args.order)
    if args.proto:
        write_bytes(args.proto, made.to_bytes())
    if args.json:
        print(to_json(made))
    else:
        _print_table(made, None if args.all else _MOST_ROWS)


def _print_table(made: DeviceAssignment, limit: int | None) -> None:
    topology, cores = made.topology, made.num_cores_per_replica
    ids, coords, hosts, ordinals = made.ids, made.coords, made.hosts, made.ordinals
    summary = f"{counted(made.num_replicas, 'replica')} of {counted(cores, 'core')}"
    if topology.is_complete:
        shape = coords[0].max(axis=0) - coords[0].min(axis=0) + 1
        summary += f", computation shape {output.point(shape)}"
    else:
        summary += ", dealt out in host order because devices are missing"
    if unused := topology.num_devices - ids.size:
        summary += f"; {counted(unused, 'device')} unused"
    print(f"{output.title(topology)}\n{summary}\n")

    def row(position: int) -> output.Row:
        at = divmod(position, cores)
        return *at, ids[at], output.point(coords[at]), hosts[at], ordinals[at]

    rows = output.abridged(ids.size, row, limit)
    output.print_table(("replica", "core", "id", "(x, y, z, core)", "host", "ordinal"), rows)
    if len(rows) < ids.size:
        print(f"\n--all or --json lists all {ids.size:,} devices.")
