"""`meshwright replay`: a job trace run through the allocator."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from .._core import Allocator
from ..allocation.replay import Failures, replay
from ..allocation.trace import read_trace
from ..render.canvas import image_format
from ..render.replay import draw_replay
from . import output
from .options import add_command, add_slice_option, read_one_slice

if TYPE_CHECKING:
    from .options import Commands


def register(commands: Commands) -> None:
    parser = add_command(commands, "replay", "Run a job trace through the allocator.", run)
    parser.add_argument("trace", metavar="TRACE.csv", help="columns: arrival, duration, x, y, z")
    parser.add_argument("--policy", choices=("fifo", "backfill"), default="fifo")
    parser.add_argument("--model", choices=("box", "cube"), help="default: the generation's")
    parser.add_argument("--no-rotate", action="store_true", help="keep each shape's axes as given")
    parser.add_argument(
        "--cross-seam", action="store_true", help="let boxes cross wraparound links"
    )
    parser.add_argument("--failures-per-day", type=float, default=0, metavar="N", help="in the pod")
    parser.add_argument("--repair-hours", type=float, default=1, metavar="H", help="default: 1")
    parser.add_argument("--seed", type=int, default=0, help="for the failures")
    parser.add_argument("--plot", metavar="FILE", help="draw load and queue, as PNG or SVG")
    add_slice_option(parser)


def run(args: argparse.Namespace) -> None:
    pool = Allocator(
        read_one_slice(args), args.model, rotate=not args.no_rotate, cross_seam=args.cross_seam
    )
    jobs = read_trace(args.trace)
    if args.plot:
        image_format(args.plot)
    failures = Failures(args.failures_per_day, 3600 * args.repair_hours, args.seed)
    progress = output.Progress(len(jobs), "jobs")
    result = replay(
        pool, jobs, backfill=args.policy == "backfill", failures=failures, progress=progress
    )
    progress.finish()
    if args.plot:
        draw_replay(result, args.plot)
    summary = result.summary()
    if args.json:
        settings = {"model": pool.model, "policy": args.policy}
        print(json.dumps({"format": "meshwright.replay", "version": 1, **settings, **summary}))
        return
    print(f"{output.title(pool.topology)}; {pool.model} model, {args.policy}")
    hours = summary["makespan_seconds"] / 3600
    waits, decisions = summary["wait_seconds"], summary["decision_microseconds"]
    output.print_facts(
        {
            "jobs": f"{summary['jobs']:,} run, {result.rejected:,} that can never fit, "
            f"{result.restarts:,} restarts",
            "utilisation": f"{summary['utilisation']:.1%} over {hours:.1f} hours, "
            f"{summary['utilisation_to_last_arrival']:.1%} up to the last arrival",
            "wait": ", ".join(f"{name} {value / 60:.1f} min" for name, value in waits.items()),
            "decision": ", ".join(f"{name} {value:.1f} us" for name, value in decisions.items()),
        }
    )
