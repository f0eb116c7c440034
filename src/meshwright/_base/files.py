"""Reading files as people save them, and writing files whole or not at all."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import ArgumentError, Error, FormatError, LimitError
from .checks import wrong_type

StrPath: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 1 << 30

LOST = "\ufffd"  # What a byte that is not UTF-8 is decoded as.

_PLAIN = {"\ufeff": "", "\r\n": "\n", "\r": "\n", "\xa0": " "}


class FileError(Error, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file."""


def _file_error(verb: str, path: StrPath, error: Exception) -> FileError:
    error_type = MissingFileError if isinstance(error, FileNotFoundError) else FileError
    reason = getattr(error, "strerror", None) or error
    return error_type(f"cannot {verb} {os.fspath(path)}: {reason}", "file_error")


@contextlib.contextmanager
def naming(path: StrPath, faults: type[Error] = ArgumentError) -> Iterator[None]:
    """Open the message of any such error in the block with the file's name."""
    try:
        yield
    except faults as error:
        raise type(error)(f"{path}: {error}", error.kind) from None


def read_bytes(path: StrPath) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise wrong_type("path", "a str or a path", path)
    chunks = []
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            read = 0  # A pipe or a device has no size, so count too.
            while max(size, read) <= MAX_FILE_BYTES and (chunk := file.read(1 << 20)):
                chunks.append(chunk)
                read += len(chunk)
    except (OSError, ValueError) as error:
        raise _file_error("read", path, error) from error
    if max(size, read) > MAX_FILE_BYTES:
        raise LimitError(f"{os.fspath(path)} is over the limit of 1 GiB", "file_too_large")
    return b"".join(chunks)


def write_bytes(path: StrPath, data: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(data)  # A pipe or a device.
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _file_error("write", path, error) from error


def decode(data: bytes | str, lost: str = " ") -> str:
    """Return text with plain line ends and spaces, and no byte-order mark or code fence.

    Every field that we read is ASCII, so a byte of some other code page, such as Windows' no-break
    space or curly quote, counts as a blank, or as `lost`. In UTF-16 or UTF-32 a bad byte is damage.
    """
    if isinstance(data, bytes):
        encoding = json.detect_encoding(data)
        try:
            data = data.decode(encoding, "replace" if encoding.startswith("utf-8") else "strict")
        except UnicodeDecodeError as error:
            raise FormatError(f"the text is damaged: {error}", "bad_encoding") from None
    for unusual, plain in (*_PLAIN.items(), (LOST, lost)):
        data = data.replace(unusual, plain)
    if "```" in data:  # Far quicker than the pattern, on megabytes.
        data = re.sub(r"(?m)^```\w*$", "", data)
    return data.rstrip("\x1a")


def json_start(text: str) -> int | None:
    """Find the line on which a JSON object, or a list of them, opens."""
    found = re.search(r'^[ \t]*(?:\[\s*)?\{\s*["}]', text, re.MULTILINE)
    return found.start() if found else None


def parse_json(text: str) -> Any:
    """Parse JSON, after any title lines. A key given two different values is an error."""
    start = json_start(text) or 0
    try:
        return json.loads(
            "\n" * text.count("\n", 0, start) + text[start:],
            object_pairs_hook=_dict,
            parse_float=_number,
        )
    except FormatError:
        raise
    except (RecursionError, ValueError) as error:
        raise FormatError(f"not valid JSON: {error}", "malformed_json") from None


def _number(text: str) -> int | float:
    """Read 4.0 as 4, since some tools write every number with a point."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        for key, value in pairs:
            if result[key] != value:
                raise FormatError(f"the JSON gives {key[:80]!r} two values", "contradiction")
    return result
