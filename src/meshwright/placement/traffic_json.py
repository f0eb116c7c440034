"""The JSON form of traffic, as plain data. `Traffic` checks what the fields mean."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._base.checks import quote, wrong_type
from .._base.files import LOST, decode, parse_json
from ..errors import ArgumentTypeError, Error, FormatError, LimitError

FORMAT = "meshwright.traffic"
VERSION = 1

_NEEDED = ("format", "version", "mesh", "collectives")
_OPTIONAL = ("axis_names", "slices", "opaque", "groups")
_NEEDED_IN_COLLECTIVE = ("kind", "bytes")
_DEFAULTS = {
    "axes": (),
    "times": 1,
    "groups": None,
    "name": "",
    "wave": None,
    "open_loop": False,
    "conditional": False,
}


class Document(NamedTuple):
    mesh: dict[str, int]
    slices: dict[str, int]  # How many each axis spans.
    collectives: list[dict[str, Any]]  # Their groups are rows, or the number of a table.
    opaque: Sequence[str]
    groups: list[Any]


def write(document: Document) -> str:
    """Give each collective and each table a line, and leave out whatever has its default."""
    collectives = [
        {key: value for key, value in record.items() if _DEFAULTS.get(key, ...) != value}
        for record in document.collectives
    ]
    slices = {axis: count for axis, count in document.slices.items() if count > 1}
    head = {"format": FORMAT, "version": VERSION, "mesh": document.mesh}
    head["axis_names"] = list(document.mesh)  # Some tools sort an object's keys.
    head |= {
        key: value for key, value in (("slices", slices), ("opaque", document.opaque)) if value
    }
    parts = [f'  "{key}": {json.dumps(value)}' for key, value in head.items()]
    parts.append(_listed("collectives", [json.dumps(record) for record in collectives]))
    if document.groups:
        tables = [json.dumps(rows, separators=(",", ":")) for rows in document.groups]
        parts.append(_listed("groups", tables))
    return "{\n" + ",\n".join(parts) + "\n}"


def read(text: str | bytes) -> Document:
    if not isinstance(text, str | bytes):
        raise wrong_type("text", "a str or bytes", text)
    plain = decode(text, lost=LOST)
    if LOST in plain:
        raise FormatError("the JSON is not valid UTF-8", "bad_encoding")
    found = parse_json(plain)
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        raise FormatError(
            f'the JSON is not traffic, which has "format": "{FORMAT}"', "unknown_format"
        )
    if (version := found.get("version")) != VERSION or version is True:
        raise FormatError(
            f"the traffic has format version {quote(version)}; this release reads "
            f"the number {VERSION}",
            "unsupported_version",
        )
    _check_fields(found, "the JSON traffic", _NEEDED, _OPTIONAL)
    tables = _field(found, "groups", list)
    records = [
        _collective(record, f"collective {number}", len(tables))
        for number, record in enumerate(_field(found, "collectives", list))
    ]
    mesh, slices = (_field(found, key, dict) for key in ("mesh", "slices"))
    order = found.get("axis_names", list(mesh))
    if not isinstance(order, list) or sorted(order, key=str) != sorted(mesh):
        raise FormatError(f"axis_names must list the mesh's axes, {list(mesh)}", "contradiction")
    mesh = {name: mesh[name] for name in order}
    if any(type(count) is not int for count in slices.values()):
        raise FormatError("slices must give whole numbers for axes", "bad_field")
    return Document(mesh, slices, records, _field(found, "opaque", list), tables)


@contextlib.contextmanager
def blame(where: str = "") -> Iterator[None]:
    """Report a value that the block refuses as damage to the document."""
    try:
        yield
    except LimitError:
        raise
    except Error as error:
        kind = "bad_field" if isinstance(error, ArgumentTypeError) else error.kind
        raise FormatError(f"in the JSON traffic, {where}{error}", kind) from None


def _collective(record: Any, what: str, num_tables: int) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise FormatError(f"{what} must be an object, not {quote(record)}", "bad_field")
    _check_fields(record, what, _NEEDED_IN_COLLECTIVE, tuple(_DEFAULTS))
    groups = record.get("groups", [])
    if not isinstance(groups, list) and not (type(groups) is int and 0 <= groups < num_tables):
        raise FormatError(
            f"the groups of {what} are {quote(groups)}; give rows of positions, or the number of "
            f"one of the {num_tables} tables",
            "bad_field",
        )
    return record


def _check_fields(
    found: dict[str, Any], what: str, needed: tuple[str, ...], optional: tuple[str, ...]
) -> None:
    for key in found:
        if key not in needed + optional:
            known = ", ".join(needed + optional)
            raise FormatError(
                f"{what} has the field {quote(key)}; it may have {known}", "bad_field"
            )
    for key in needed:
        if key not in found:
            raise FormatError(f"{what} lacks the field {key!r}", "missing_field")


def _field(found: dict[str, Any], key: str, expected: type) -> Any:
    value = found.get(key, expected())
    if not isinstance(value, expected):
        wanted = "a list" if expected is list else "an object of axis names and numbers"
        raise FormatError(f"{key} must be {wanted}, not {quote(value)}", "bad_field")
    return value


def _listed(key: str, lines: list[str]) -> str:
    rows = ",".join(f"\n    {line}" for line in lines)
    return f'  "{key}": [{rows}\n  ]'
