"""Tables and phrases for people."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Sequence

from .._base.words import counted, printable
from .._core import Topology
from ..catalogue.hardware import shape_text

Row = Sequence[object]


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}" if seconds < 999 else f"{seconds:,.0f} s"
    return f"{seconds * 1e6:.3g} us"


def point(values: Iterable[int]) -> str:
    return f"({', '.join(map(str, values))})"


def title(topology: Topology) -> str:
    """Say in a line what a slice is."""
    shape = shape_text(topology.bounds) + (" twisted" if topology.twisted else "")
    counts = (
        counted(topology.num_chips, "chip"),
        counted(topology.num_devices, "device"),
        counted(topology.num_hosts, "host"),
    )
    return f"{topology.generation or 'slice'} {shape}: {', '.join(counts)}"


def print_facts(facts: dict[str, object]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        print(printable(f"  {name:{width}}  {value}"))


def abridged(count: int, row: Callable[[int], Row], limit: int | None) -> list[Row]:
    """Return all `count` rows or, above `limit`, the first and last few."""
    if limit is None or count <= limit:
        return [row(i) for i in range(count)]
    gap = ["..."] * len(row(0))
    return [*map(row, range(16)), gap, *map(row, range(count - 8, count))]


def print_table(header: Sequence[str], rows: Iterable[Row]) -> None:
    """Print aligned columns; on a terminal, with rich if that is installed."""
    cells = [[printable(value) for value in row] for row in rows]
    if sys.stdout.isatty() and len(cells) < 1000 and _print_with_rich(header, cells):
        return
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for line in (header, *cells):
        print("  ".join(map(str.rjust, line, widths)))


def _print_with_rich(header: Sequence[str], cells: list[list[str]]) -> bool:
    try:
        from rich.console import Console
        from rich.table import Column, Table
    except ImportError:
        return False
    table = Table(*(Column(name, justify="right") for name in header), box=None, pad_edge=False)
    for line in cells:
        table.add_row(*line)
    Console(markup=False, emoji=False, highlight=False).print(table)
    return True


class Progress:
    """Reports on standard error every few seconds, so a short run prints nothing."""

    def __init__(self, total: int, noun: str) -> None:
        self._total, self._noun = total, noun
        self._on_terminal, self._shown = sys.stderr.isatty(), False
        self._due = time.monotonic() + 2

    def __call__(self, done: int) -> None:
        if time.monotonic() >= self._due:
            self._due, self._shown = time.monotonic() + (0.5 if self._on_terminal else 5), True
            end = "\r" if self._on_terminal else "\n"
            print(f"{done:,} of {self._total:,} {self._noun}", end=end, file=sys.stderr, flush=True)

    def finish(self) -> None:
        if self._shown and self._on_terminal:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
