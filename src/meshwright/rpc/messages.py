"""The messages of cache.proto and of TensorFlow's GetTpuProgram, on the core's wire codec."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TypeAlias

from .._core import split_message, varint
from ..cache.cache import Stats
from ..cache.entry import Entry, Program, chunks_of, header_of
from ..errors import FormatError

SMALL_BYTES = 2 << 20
SERVICE = "meshwright.cache.v1.Cache"
TENSORFLOW_SERVICE = "tensorflow.tpu.TpuCompilationCacheServiceExternal"

Value: TypeAlias = int | bytes | memoryview | None


class Layout:
    """A message's fields, which are numbered from 1 in the order given."""

    def __init__(self, *names: str) -> None:
        self.numbers = {name: number for number, name in enumerate(names, 1)}

    def write(self, **values: Value) -> bytes:
        """Zero and None are left out."""
        parts: list[bytes | memoryview] = []
        for name, value in values.items():
            tag = self.numbers[name] << 3
            if isinstance(value, bytes | memoryview):
                parts += (bytes([tag | 2]), varint(len(value)), value)
            elif value:
                parts += (bytes([tag]), varint(int(value)))
        return b"".join(parts)

    def read(self, data: bytes) -> Message:
        return Message(self, data)


class Message:
    """A parsed message. A field that is absent, or of another type, reads as its default."""

    def __init__(self, layout: Layout, data: bytes) -> None:
        self._numbers, self._data, self._fields = layout.numbers, data, split_message(data)

    def number(self, name: str) -> int:
        value = self._fields.get(self._numbers[name])
        return value if isinstance(value, int) else 0

    def view(self, name: str) -> memoryview:
        place = self._fields.get(self._numbers[name])
        return memoryview(self._data)[place if isinstance(place, slice) else slice(0)]

    def text(self, name: str) -> str:
        try:
            return str(self.view(name), "utf-8")
        except UnicodeDecodeError:
            raise FormatError(f"the field {name} is not UTF-8", "malformed_proto") from None

    def one_of(self, *names: str) -> str | None:
        """Return whichever of these fields of text or messages came last."""
        wanted = {self._numbers[name]: name for name in names}
        found = [n for n, value in self._fields.items() if n in wanted and isinstance(value, slice)]
        return wanted[found[-1]] if found else None


KEY = Layout("key")
CHUNK = Layout("key", "uid", "header", "data")
STORED = Layout("uid")
LEASE_REPLY = Layout("granted")
STATS = Layout(*Stats._fields)

# TensorFlow's.
_PROGRAM_REQUEST = Layout("key", "uid_and_index", "fetch_target")
_UID_AND_INDEX = Layout("uid", "proto_index")
_PROGRAM_RESPONSE = Layout(
    "proto", "host_compute_metadata", "may_modify_variables", "compiler_metadata", "is_empty"
)
_BLOB = Layout("data")


def write_chunks(entry: Entry) -> Iterator[bytes]:
    chunks = chunks_of(entry.programs)
    yield _first_chunk(entry, next(chunks, None))
    for chunk in chunks:
        yield CHUNK.write(data=chunk)


def write_small(entry: Entry) -> bytes:
    """Write an entry as one chunk, without its data if that is over SMALL_BYTES."""
    chunks = list(chunks_of(entry.programs)) if entry.programs.size <= SMALL_BYTES else []
    return _first_chunk(entry, chunks[0] if len(chunks) == 1 else b"".join(chunks))


def _first_chunk(entry: Entry, data: Value) -> bytes:
    header = header_of(entry.programs)
    return CHUNK.write(key=entry.key.encode(), uid=entry.uid, header=header, data=data)


def read_chunks(stream: Iterator[bytes]) -> tuple[str, int, bytes, Iterator[memoryview]]:
    """Return the key, the uid, the header, and the data that is still to come."""
    first = CHUNK.read(next(stream, b""))
    data = (chunk.view("data") for chunk in itertools.chain([first], map(CHUNK.read, stream)))
    return first.text("key"), first.number("uid"), bytes(first.view("header")), data


def read_program_request(data: bytes) -> tuple[str | tuple[int, int] | None, int]:
    """Return a GetTpuProgramRequest's key or (uid, core), if it has either, and its target."""
    request = _PROGRAM_REQUEST.read(data)
    chosen, target = request.one_of("key", "uid_and_index"), request.number("fetch_target")
    if chosen != "uid_and_index":
        return request.text("key") if chosen else None, target
    inner = _UID_AND_INDEX.read(bytes(request.view("uid_and_index")))
    return (inner.number("uid"), inner.number("proto_index")), target


def write_program_response(program: Program | None) -> bytes:
    if program is None:
        return _PROGRAM_RESPONSE.write(is_empty=True)
    return _PROGRAM_RESPONSE.write(
        proto=_BLOB.write(data=program.data),
        host_compute_metadata=program.host_compute_metadata or None,
        may_modify_variables=program.may_modify_variables,
        compiler_metadata=_BLOB.write(data=program.compiler_metadata or None),
    )
