"""What the cache holds, and its form on disk and on the wire: a header, then chunks of bytes."""

from __future__ import annotations

import secrets
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from .._base.checks import instance, integer, items, quote
from .._base.reprs import short_repr
from ..errors import ArgumentError, FormatError, LimitError, NotFoundError

CHUNK_BYTES = 1 << 20
MAX_PROGRAMS = 65536
MAX_ENTRY_BYTES = (1 << 31) - (1 << 20)

Target: TypeAlias = Literal["main", "sharding", "unsharding"]
TARGETS: tuple[Target, ...] = ("main", "sharding", "unsharding")

# The header has a record for each program: its target, its flag and the sizes of its three parts.
_RECORD = struct.Struct("<B?III")


@dataclass(frozen=True)
class Program:
    """One core's compiled program. The cache never looks inside the bytes."""

    data: bytes = field(repr=False)
    compiler_metadata: bytes = field(default=b"", repr=False)
    host_compute_metadata: bytes = field(default=b"", repr=False)
    may_modify_variables: bool = False

    def __post_init__(self) -> None:
        for part in self._parts():
            instance(part, bytes, "each part of a program")

    def _parts(self) -> tuple[bytes, bytes, bytes]:
        return self.data, self.compiler_metadata, self.host_compute_metadata


@dataclass(frozen=True)
class Programs:
    """A program for each core and, optionally, as many that shard and unshard its variables."""

    main: Sequence[Program]
    sharding: Sequence[Program] = ()
    unsharding: Sequence[Program] = ()

    __repr__ = short_repr

    def __post_init__(self) -> None:
        for target in TARGETS:
            given = items(getattr(self, target), target)
            object.__setattr__(
                self, target, tuple(p if isinstance(p, Program) else Program(p) for p in given)
            )
        if not self.main or {len(self.sharding), len(self.unsharding)} - {0, len(self.main)}:
            raise ArgumentError(
                "there must be a main program, and others for all cores or none", "bad_programs"
            )
        if len(self.main) > MAX_PROGRAMS or self.size > MAX_ENTRY_BYTES:
            raise LimitError(
                f"an entry has at most {MAX_PROGRAMS} cores and {MAX_ENTRY_BYTES} bytes",
                "entry_too_large",
            )

    @cached_property
    def size(self) -> int:
        return sum(len(part) for _, program in self._all() for part in program._parts())

    def _all(self) -> Iterator[tuple[int, Program]]:
        return (
            (n, program) for n, target in enumerate(TARGETS) for program in getattr(self, target)
        )


Compiled: TypeAlias = bytes | Program | Sequence[bytes | Program] | Programs


@dataclass(frozen=True)
class Entry:
    """A finished compilation. The uid is a random number below 2^63."""

    key: str
    uid: int
    programs: Programs

    def program(self, core: int = 0, target: Target = "main") -> Program | None:
        """Return a core's program, or None if the entry has none for that target."""
        if not 0 <= integer(core, "core") < len(self.programs.main):
            raise NotFoundError(f"{quote(self.key)} has no program for core {core}", "not_found")
        if target not in TARGETS:
            raise ArgumentError(f"target is {quote(target)}; choose from {TARGETS}", "bad_choice")
        found: Sequence[Program] = getattr(self.programs, target)
        return found[core] if found else None

    @property
    def data(self) -> bytes:
        """The bytes of the first core's main program."""
        return self.programs.main[0].data


def new_entry(key: str, compiled: Compiled) -> Entry:
    if not isinstance(compiled, Programs):
        listed = [compiled] if isinstance(compiled, bytes | Program) else compiled
        compiled = Programs(listed)  # type: ignore[arg-type]
    return Entry(key, secrets.randbits(63), compiled)


def footprint(entry: Entry) -> int:
    """Return what an entry counts for against a budget, its bookkeeping included."""
    return entry.programs.size + 4 * len(entry.key) + 512 * (1 + len(entry.programs.main))


def header_of(programs: Programs) -> bytes:
    return b"".join(
        _RECORD.pack(n, p.may_modify_variables, *map(len, p._parts())) for n, p in programs._all()
    )


def chunks_of(programs: Programs) -> Iterator[memoryview]:
    """Yield the bytes in order."""
    for _, program in programs._all():
        for part in program._parts():
            yield from (
                memoryview(part)[at : at + CHUNK_BYTES] for at in range(0, len(part), CHUNK_BYTES)
            )


def _records(header: bytes) -> list[tuple[int, bool, int, int, int]]:
    if len(header) % _RECORD.size or len(header) > _RECORD.size * len(TARGETS) * MAX_PROGRAMS:
        raise FormatError("an entry's header has the wrong length", "bad_entry")
    return list(_RECORD.iter_unpack(header))


def declared_size(header: bytes) -> int:
    return sum(sum(record[2:]) for record in _records(header))


def assemble(header: bytes, chunks: Iterable[bytes | memoryview]) -> Programs:
    """Invert `header_of` and `chunks_of`, refusing bytes that do not match the header."""
    source = (memoryview(chunk) for chunk in chunks if chunk)
    left_over = nothing = memoryview(b"")

    def take(size: int) -> bytes:
        nonlocal left_over
        pieces = []
        while size:
            if not (chunk := left_over or next(source, nothing)):
                raise FormatError("an entry has fewer bytes than its header says", "bad_entry")
            piece, left_over = chunk[:size], chunk[size:]
            # A small view must not keep a large message alive.
            pieces.append(piece if len(piece) > 4096 else bytes(piece))
            size -= len(piece)
        return b"".join(pieces)

    groups: list[list[Program]] = [[] for _ in TARGETS]
    for target, modifies, *sizes in _records(header):
        if target >= len(TARGETS):
            raise FormatError("an entry's header names an unknown target", "bad_entry")
        data, compiler, host = map(take, sizes)
        groups[target].append(Program(data, compiler, host, modifies))
    if left_over or next(source, nothing):
        raise FormatError("an entry has more bytes than its header says", "bad_entry")
    return Programs(*groups)
