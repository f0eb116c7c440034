"""The messages of cache.proto and of TensorFlow's GetTpuProgram, on the core's wire codec."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TypeAlias

from .._core import split_message, varint
from ..cache.entry import Entry, Program, chunks_of, header_of
from ..errors import FormatError

SMALL_BYTES = 2 << 20
SERVICE = "meshwright.cache.v1.Cache"
TENSORFLOW_SERVICE = "tensorflow.tpu.TpuCompilationCacheServiceExternal"

Value: TypeAlias = int | bytes | memoryview | None


def encode(*values: Value) -> bytes:
    """Write the values as fields 1, 2, 3 and so on. Zero and None are left out."""
    parts: list[bytes | memoryview] = []
    for number, value in enumerate(values, 1):
        if isinstance(value, bytes | memoryview):
            parts += (bytes([number << 3 | 2]), varint(len(value)), value)
        elif value:
            parts += (bytes([number << 3]), varint(int(value)))
    return b"".join(parts)


class Message:
    """A parsed message. A field that is absent, or of another type, reads as its default."""

    def __init__(self, data: bytes) -> None:
        self._data, self.fields = data, split_message(data)

    def number(self, field: int) -> int:
        value = self.fields.get(field)
        return value if isinstance(value, int) else 0

    def view(self, field: int) -> memoryview:
        place = self.fields.get(field)
        return memoryview(self._data)[place if isinstance(place, slice) else slice(0)]

    def text(self, field: int) -> str:
        try:
            return str(self.view(field), "utf-8")
        except UnicodeDecodeError:
            raise FormatError(f"field {field} is not UTF-8", "malformed_proto") from None


def write_chunks(entry: Entry) -> Iterator[bytes]:
    chunks = chunks_of(entry.programs)
    yield encode(entry.key.encode(), entry.uid, header_of(entry.programs), next(chunks, None))
    for chunk in chunks:
        yield encode(None, None, None, chunk)


def write_small(entry: Entry) -> bytes:
    """Write an entry as one chunk, without its data if that is over SMALL_BYTES."""
    chunks = list(chunks_of(entry.programs)) if entry.programs.size <= SMALL_BYTES else []
    data = chunks[0] if len(chunks) == 1 else b"".join(chunks)
    return encode(entry.key.encode(), entry.uid, header_of(entry.programs), data)


def read_chunks(stream: Iterator[bytes]) -> tuple[str, int, bytes, Iterator[memoryview]]:
    """Return the key, the uid, the header, and the data that is still to come."""
    first = Message(next(stream, b""))
    data = (message.view(4) for message in itertools.chain([first], map(Message, stream)))
    return first.text(1), first.number(2), bytes(first.view(3)), data


def read_program_request(data: bytes) -> tuple[str | tuple[int, int] | None, int]:
    """Return a GetTpuProgramRequest's key or (uid, core), if it has either, and its target."""
    request = Message(data)
    chosen = [n for n, value in request.fields.items() if n in (1, 2) and isinstance(value, slice)]
    if not chosen or chosen[-1] == 1:
        return request.text(1) if chosen else None, request.number(3)
    inner = Message(bytes(request.view(2)))
    return (inner.number(1), inner.number(2)), request.number(3)


def write_program_response(program: Program | None) -> bytes:
    if program is None:
        return encode(None, None, None, None, True)
    return encode(
        encode(program.data),
        program.host_compute_metadata or None,
        program.may_modify_variables,
        encode(program.compiler_metadata or None),
    )
