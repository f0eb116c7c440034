"""An inventory's snapshot: "MWIN", a version byte, JSON, and a little-endian CRC-32 of all that."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import instance, integer, items, wrong_type
from ..catalogue.hardware import parse_shape
from ..errors import FormatError
from .units import NodeGrant, Unit

MAGIC = b"MWIN"
VERSION = 1


class Snapshot(NamedTuple):
    units: Sequence[Unit]
    chips: Mapping[str, int]  # Of each node.
    down: Sequence[str]
    grants: Sequence[NodeGrant]  # By id.
    next_id: int


def write(snapshot: Snapshot) -> bytes:
    body = MAGIC + bytes([VERSION]) + json.dumps(snapshot._asdict(), default=vars).encode()
    return body + _checksum(body)


def read(data: bytes) -> Snapshot:
    if not isinstance(data, bytes | bytearray | memoryview | np.ndarray):
        raise wrong_type("data", "bytes", data)
    data = data.tobytes() if isinstance(data, np.ndarray) else bytes(data)
    body, start = data[:-4], len(MAGIC) + 1
    if not body.startswith(MAGIC) or len(body) < start:
        raise _damaged("it does not start as one does")
    if body[start - 1] != VERSION:
        raise FormatError(
            f"the snapshot has format version {body[start - 1]}; this release reads {VERSION}",
            "unsupported_version",
        )
    if _checksum(body) != data[-4:]:
        raise _damaged("its checksum is wrong")
    try:
        snapshot = _from_document(json.loads(body[start:]))
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise _damaged(f"{error!r:.200}") from None
    _check_consistent(snapshot)
    return snapshot


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "little")


def _damaged(problem: str) -> FormatError:
    return FormatError(f"not a sound inventory snapshot: {problem}", "bad_snapshot")


def _from_document(document: dict[str, Any]) -> Snapshot:
    units = [
        Unit(
            **_shared_fields(entry),
            healthy=instance(entry["healthy"], bool, "healthy"),
            partition_id=_optional_text(entry["partition_id"]),
            domain=_optional_text(entry["domain"]),
        )
        for entry in document["units"]
    ]
    grants = [
        NodeGrant(
            **_shared_fields(entry),
            id=integer(entry["id"], "id", 1),
            partition_ids=_texts(entry["partition_ids"]),
        )
        for entry in document["grants"]
    ]
    chips = {node: integer(count, "chips") for node, count in document["chips"].items()}
    next_id = integer(document["next_id"], "next_id", 1)
    return Snapshot(units, chips, _texts(document["down"]), grants, next_id)


def _shared_fields(entry: dict[str, Any]) -> dict[str, Any]:
    return {
        "generation": _optional_text(entry["generation"]),
        "shape": parse_shape(entry["shape"]),
        "nodes": _texts(entry["nodes"]),
        "node_pool": _optional_text(entry["node_pool"]),
    }


def _optional_text(value: object) -> str | None:
    return None if value is None else instance(value, str, "each name")


def _texts(values: object) -> tuple[str, ...]:
    return tuple(instance(value, str, "each name") for value in items(values, "each list"))


def _check_consistent(snapshot: Snapshot) -> None:
    groups = [unit.nodes for unit in snapshot.units]
    granted = [node for grant in snapshot.grants for node in grant.nodes]
    ids = [*(grant.id for grant in snapshot.grants), snapshot.next_id]
    if not all(groups) or not all(grant.nodes for grant in snapshot.grants):
        raise _damaged("a slice has no nodes")
    if any(len(set(nodes)) < len(nodes) for nodes in (*groups, granted)):
        raise _damaged("a node is in two grants, or twice in a slice")
    known = {node for nodes in groups for node in nodes}
    if known != snapshot.chips.keys() or not known.issuperset([*granted, *snapshot.down]):
        raise _damaged("a node is unknown")
    if ids != sorted(set(ids)):
        raise _damaged("an id is out of order or repeated")
