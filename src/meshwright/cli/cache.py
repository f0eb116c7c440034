"""`meshwright cache`: run a compilation cache server, or ask one for its counters."""

from __future__ import annotations

import argparse
import json
import re
import signal
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..rpc import Tls
    from .options import Commands


def register(commands: Commands) -> None:
    actions = commands.add_parser("cache", help="Share compiled programs.").add_subparsers(
        required=True, metavar="ACTION"
    )
    serve = actions.add_parser("serve", help="Run a server until SIGTERM or SIGINT.")
    serve.set_defaults(run=run_server)
    serve.add_argument("--port", type=int, required=True, help="0 picks a free one")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs --tls")
    serve.add_argument("--dir", help="keep entries here; by default they are in memory")
    serve.add_argument("--max-bytes", type=_size, default="1G", metavar="SIZE", help="default: 1G")
    serve.add_argument("--read-only", action="store_true", help="refuse every write")
    stats = actions.add_parser("stats", help="Print a server's counters as JSON.")
    stats.set_defaults(run=print_stats)
    stats.add_argument("address", metavar="HOST:PORT")
    for parser in (serve, stats):
        parser.add_argument(
            "--tls", nargs=3, metavar=("CERT", "KEY", "AUTHORITY"), help="PEM files for mutual TLS"
        )


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,18}) ?([kmgt]?)(?:i?b)?", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} should be like 500M or 8G")
    return int(match[1]) << 10 * " kmgt".index(match[2] or " ")


def _tls(args: argparse.Namespace) -> Tls | None:
    from ..rpc import Tls

    return Tls.from_files(*args.tls) if args.tls else None


def run_server(args: argparse.Namespace) -> None:
    from ..cache import Cache
    from ..rpc import CacheService, ServerBuilder

    builder = ServerBuilder(args.port, args.host, tls=_tls(args))
    builder.add(CacheService(Cache(args.dir, args.max_bytes), read_only=args.read_only))
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with builder.start() as server:
        print(f"serving on {server.address}", flush=True)
        while not stopping.wait(0.2):  # A signal that lands on another thread wakes no wait.
            pass


def print_stats(args: argparse.Namespace) -> None:
    from ..rpc import CacheClient

    with CacheClient(args.address, tls=_tls(args), timeout=10) as client:
        print(json.dumps(client.stats()._asdict()))
