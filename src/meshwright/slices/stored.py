"""Our own stored form of one slice: versioned JSON, and the same fields in a pickle."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from .._base.checks import quote
from .._core import Topology
from ..errors import ArgumentTypeError, Error, FormatError

FORMAT = "meshwright.topology"
VERSION = 1

# Keywords of Topology.from_arrays that are also its properties.
_BOX = ("generation", "origin", "bounds", "wrap", "twisted", "devices_per_chip")
_FABRIC = ("cube_size", "wrap_extent")
_SETTINGS = _BOX + _FABRIC
# Written for the reader's convenience, and checked if present.
_DERIVED = ("num_chips", "num_devices", "num_hosts")


def to_json(topology: Topology) -> str:
    return write_document(slice_document(topology))


def write_document(fields: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, "version": VERSION, **fields})


def describe(topology: Topology, without: Collection[str] = ()) -> dict[str, Any]:
    """Return a slice's box and links, as all of our JSON formats spell them."""
    return {name: getattr(topology, name) for name in _BOX if name not in without}


def settings_of(topology: Topology) -> dict[str, Any]:
    """Return the keywords with which `Topology.from_arrays` makes a slice of the same box."""
    return {name: getattr(topology, name) for name in _SETTINGS}


def device_records(source: Any) -> list[dict[str, Any]]:
    """List the devices of anything with ids, coords, hosts and ordinals, in row-major order."""
    columns = (source.ids, source.hosts, source.ordinals)
    ids, hosts, ordinals = (column.ravel().tolist() for column in columns)
    rows = zip(ids, source.coords.reshape(-1, 4).tolist(), hosts, ordinals, strict=True)
    return [{"id": i, "coords": at, "host": host, "ordinal": n} for i, at, host, n in rows]


@contextlib.contextmanager
def reading(document: dict[str, Any]) -> Iterator[None]:
    """Check a document's version, and report whatever goes wrong in the block as damage to it."""
    _check_version(document.get("version"))
    try:
        yield
    except KeyError as error:
        raise FormatError(f"the JSON topology lacks the field {error}", "missing_field") from None
    except (ArgumentTypeError, TypeError, ValueError) as error:
        if isinstance(error, Error) and isinstance(error, ValueError):
            raise
        raise FormatError(f"the JSON topology is damaged: {error}", "bad_field") from None


def reduce(topology: Topology) -> tuple[Any, ...]:
    columns = (topology.ids, topology.coords, topology.hosts)
    packed = tuple(column.astype("<i4").tobytes() for column in columns)
    return restore, (VERSION, settings_of(topology), packed, topology._proto_extras)


def restore(
    version: int, settings: dict[str, Any], packed: tuple[bytes, ...], extras: bytes
) -> Topology:
    """Unpickle. Stored pickles name this function, so moving it takes an entry in _moved.py."""
    _check_version(version)
    try:
        ids, coords, hosts = (np.frombuffer(column, "<i4") for column in packed)
        return _build(ids, coords.reshape(-1, 4), hosts, settings, extras)
    except (TypeError, ValueError) as error:
        raise FormatError(f"the pickled topology is damaged: {error}", "bad_field") from None


def _check_version(version: object) -> None:
    if version != VERSION:
        raise FormatError(
            f"the topology has format version {quote(version)}; this release reads "
            f"the number {VERSION}",
            "unsupported_version",
        )


def _build(ids: Any, coords: Any, hosts: Any, settings: dict[str, Any], extras: bytes) -> Topology:
    topology = Topology.from_arrays(ids, coords, hosts, **settings)
    return topology._with_proto_extras(extras) if extras else topology


def slice_document(topology: Topology) -> dict[str, Any]:
    document = describe(topology) | {name: getattr(topology, name) for name in _FABRIC + _DERIVED}
    if extras := topology._proto_extras:
        document["proto_extras"] = extras.hex()
    return {**document, "devices": device_records(topology)}


def read_slice(document: dict[str, Any]) -> Topology:
    devices = sorted(document["devices"], key=lambda device: (device["host"], device["ordinal"]))
    ids, coords, hosts = ([device[key] for device in devices] for key in ("id", "coords", "host"))
    settings = {name: document[name] for name in _SETTINGS}
    topology = _build(ids, coords, hosts, settings, bytes.fromhex(document.get("proto_extras", "")))
    for name in _DERIVED:
        if document.get(name, actual := getattr(topology, name)) != actual:
            raise FormatError(
                f"{name} is {quote(document[name])}, but devices gives {actual}", "contradiction"
            )
    for device, ordinal in zip(devices, topology.ordinals.tolist(), strict=True):
        if device["ordinal"] != ordinal:
            raise FormatError(
                f"the ordinals of host {device['host']} must count up from 0, but device "
                f"{device['id']} has {quote(device['ordinal'])}",
                "bad_field",
            )
    return topology
