"""The TOPOLOGY argument and the options that every command shares."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from .._base.files import naming, read_bytes
from .._core import Topology
from ..catalogue import load_generations, topology
from ..catalogue.hardware import parse_shape
from ..errors import ArgumentError
from ..readers import parse_topology
from ..slices.multislice import MultiSlice

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[[argparse.Namespace], None]
) -> argparse.ArgumentParser:
    """Add a command that takes a TOPOLOGY and can print JSON."""
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    parser.add_argument(
        "topology",
        metavar="TOPOLOGY",
        help="a name such as v5p-128 or v6e:4x8, a file in any known form, or - for standard input",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    group = parser.add_argument_group("what TOPOLOGY does not say")
    group.add_argument(
        "--wrap",
        type=_wrap,
        metavar="AXES",
        help="the axes with wraparound: xyz, y, none, or true,true,false",
    )
    group.add_argument("--twisted", action=argparse.BooleanOptionalAction, help="a twisted torus")
    group.add_argument("--devices-per-chip", type=int, metavar="N")
    group.add_argument("--chips-per-host", metavar="SHAPE", help="for a name, such as 2x4x1")
    group.add_argument("--slices", type=int, metavar="N", help="for a name, how many slices")
    group.add_argument("--generation", help="for a file, such as v5p")
    group.add_argument("--catalogue", metavar="FILE", help="JSON with further generations")
    return parser


def _wrap(text: str) -> tuple[bool, ...]:
    text = text.strip().lower()
    if text in ("all", "true", "none", "false"):
        return (text in ("all", "true"),) * 3
    if re.fullmatch(r"[xyz][xyz, ]*", text):
        return tuple(axis in text for axis in "xyz")
    flags = re.split(r"[, ]+", text)
    if len(flags) in (2, 3) and set(flags) <= {"true", "false", "1", "0"}:
        return tuple(flag in ("true", "1") for flag in flags)
    raise argparse.ArgumentTypeError(f"{text!r} should be like xyz, y, none or true,true,false")


def is_name(source: str) -> bool:
    """Tell a slice name from a path, including one to a file that is not there."""
    return source != "-" and not os.path.exists(source) and not re.search(r"[./\\]", source)


def read_stdin() -> bytes:
    return sys.stdin.buffer.read() if sys.stdin else b""


def join_negative_values(argv: Sequence[str]) -> list[str]:
    """Spell `--mesh -1,4` as `--mesh=-1,4`, since argparse takes the value for an option."""
    words: list[str] = []
    for word in argv:
        if words and re.fullmatch(r"--[\w-]+", words[-1]) and re.match(r"-[0-9]+\s*[,;xX]", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def read_source(args: argparse.Namespace) -> bytes | None:
    """Return what TOPOLOGY holds, or None if it is a name. A pipe can be read only once."""
    if is_name(args.topology):
        return None
    return read_stdin() if args.topology == "-" else read_bytes(args.topology)


def read_topology(args: argparse.Namespace, data: bytes | None = None) -> Topology | MultiSlice:
    if args.catalogue:
        load_generations(args.catalogue, replace=True)
    named = is_name(args.topology)
    for option in ("generation",) if named else ("chips_per_host", "slices"):
        if getattr(args, option) is not None:
            raise ArgumentError(
                f"--{option.replace('_', '-')} goes with {'a file' if named else 'a slice name'}",
                "bad_option",
            )
    common = {"wrap": args.wrap, "twisted": args.twisted, "devices_per_chip": args.devices_per_chip}
    if named:
        given = args.chips_per_host
        block = None if given is None else parse_shape(given, "--chips-per-host")
        slices = 1 if args.slices is None else args.slices
        return topology(args.topology, chips_per_host_bounds=block, num_slices=slices, **common)
    data = read_source(args) if data is None else data
    with contextlib.nullcontext() if args.topology == "-" else naming(args.topology):
        return parse_topology(data or b"", generation=args.generation, **common)


def read_one_slice(args: argparse.Namespace) -> Topology:
    """Read TOPOLOGY for a command that has called `add_slice_option`."""
    found = read_topology(args)
    slices = (
        {0: found}
        if isinstance(found, Topology)
        else dict(zip(found.slice_ids, found, strict=True))
    )
    if args.slice is None and isinstance(found, Topology):
        return found
    if args.slice not in slices:
        raise ArgumentError(
            f"this command works on one slice; choose it with --slice, from {min(slices)} to "
            f"{max(slices)}",
            "bad_option",
        )
    return slices[args.slice]


def add_slice_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--slice", type=int, metavar="ID", help="which of several slices to use")
