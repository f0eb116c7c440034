"""JAX devices, live or printed. Live ones are read by attribute, without importing JAX."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.checks import items, quote
from .._core import Topology
from ..catalogue.hardware import Generation
from ..catalogue.registry import find_generation
from ..catalogue.registry import generation as generation_named
from ..catalogue.slices import check_describable, fabric_of
from ..errors import ArgumentError, FormatError
from ..slices.multislice import ID_STRIDE, MultiSlice, slices_of
from .description import Overrides

# A device is a row of (slice, id, host, x, y, z, core).
_SLICE, _ID, _HOST, _COORDS = 0, 1, 2, slice(3, 7)

_NO_OVERRIDES = Overrides()

PRINTED_START = re.compile(r"TpuDevice\s*\(|\bTPU_\d+\s*\(", re.IGNORECASE)
# Written with spaces wherever a line may break, and N for a number.
_PRINTED = re.compile(
    (
        r"(?:TpuDevice \( id = N , (?:process_index|host_id) = N , coords = [(\[] N , N , N [)\]]"
        r" , core_on_chip = N (?:, slice_index = N )?\)"
        r"|TPU_N \( (?:process|host) = N , \( N , N , N , N \) \))"
        r"(?: , slice_id = N \))?"
    )
    .replace(" ", r"\s*")
    .replace("N", "([0-9]{1,10})"),
    re.IGNORECASE,
)


def topology_from_devices(
    devices: Iterable[Any],
    *,
    wrap: Sequence[bool] | bool | None = None,
    twisted: bool | None = None,
    generation: str | None = None,
) -> Topology | MultiSlice:
    """Read objects with `id`, `process_index`, `coords`, `core_on_chip` and `device_kind`.

    They keep their ids, coordinates and host numbers, in whatever order they come. Devices with
    several values of `slice_index` give a MultiSlice. Live devices that are part of their client's
    slice have the links of that part. Other devices wrap by the generation's rule, if it is known
    and they start at the origin; otherwise no axis wraps.
    """
    return read_live(list_devices(devices), Overrides(wrap, twisted, generation))[0]


def list_devices(devices: Iterable[Any]) -> tuple[Any, ...]:
    listed = items(
        devices.flat if isinstance(devices, np.ndarray) else devices, "devices", any_order=True
    )
    if not listed:
        raise ArgumentError("there are no devices", "no_devices")
    return listed


class WholeSlices:
    """The slices that live devices belong to. It reads their client's devices once."""

    def __init__(self) -> None:
        self._slices: dict[int, Topology] | None = None

    def links_within(self, part: Topology, slice_id: int, devices: Sequence[Any]) -> Topology:
        """Return `part` with the links of its place: an axis wraps only if it spans a ring."""
        if self._slices is None:
            self._slices = {}
            client = getattr(devices[0], "client", None)
            if client is not None and len(everything := client.devices()) > len(devices):
                table, kinds = _core.read_devices(everything)
                family = find_generation(part.generation or "") or _family_of(sorted(kinds))
                found = slices_of(_assemble(table, family, _NO_OVERRIDES))
                self._slices = dict(zip(np.unique(table[:, _SLICE]).tolist(), found, strict=True))
        if (whole := self._slices.get(slice_id)) is None:
            return part
        sides = zip(whole.wrap, whole.bounds, part.bounds, strict=True)
        return part.with_links([wraps and full == side for wraps, full, side in sides])


def read_live(
    devices: Sequence[Any], overrides: Overrides = _NO_OVERRIDES, wholes: WholeSlices | None = None
) -> tuple[Topology | MultiSlice, NDArray[np.int32]]:
    """Return the topology, and the ids in the order given."""
    table, kinds = _core.read_devices(devices)
    named = overrides.generation
    family = _family_of(sorted(kinds)) if named is None else generation_named(named)
    found = _assemble(table, family, overrides)
    if overrides.wrap is None and not overrides.twisted:
        wholes = wholes or WholeSlices()
        if isinstance(found, Topology):
            found = wholes.links_within(found, int(table[0, _SLICE]), devices)
        else:
            pairs = zip(found, found.slice_ids, strict=True)
            found = MultiSlice((wholes.links_within(*p, devices) for p in pairs), found.slice_ids)
    return found, table[:, _ID]


def _family_of(kinds: list[str]) -> Generation | None:
    families = [find_generation(kind) or kind for kind in kinds]
    for kind, family in zip(kinds, families, strict=True):
        if family != families[0]:
            raise FormatError(
                f"device_kind {quote(kinds[0])} contradicts device_kind {quote(kind)}",
                "contradiction",
            )
    return families[0] if isinstance(families[0], Generation) else None


def read_printed(text: str, overrides: Overrides) -> Topology | MultiSlice:
    """Read every device in a log. One that is printed twice counts once."""
    rows = []
    wrapped = False
    previous_end = None
    for start in PRINTED_START.finditer(text):
        match = _PRINTED.match(text, start.start())
        gap = text[previous_end : start.start()] if previous_end else ""
        if not match or re.search(r"(?:^|[\s,])\.\.\.,?\s*(?:\[+\s*)?(?:Mega\S+)?$", gap[-200:]):
            line = text.count("\n", 0, start.start()) + 1
            problem = "'...' stands for devices left out" if match else "a device is cut or garbled"
            raise FormatError(f"line {line}: {problem}; print the whole list", "malformed_devices")
        groups = match.groups()
        numbers = groups[:6] if groups[0] else groups[7:13]
        rows.append([int(groups[13] or groups[6] or 0), *map(int, numbers)])
        wrapped |= groups[13] is not None
        previous_end = match.end()
    table = np.unique(np.array(rows, dtype=np.int64), axis=0)
    if wrapped:
        _number_globally(table)
    family = None if overrides.generation is None else generation_named(overrides.generation)
    return _assemble(table, family, overrides)


def _number_globally(table: NDArray[np.int64]) -> None:
    """A multi-slice device prints its slice's own numbers; give it those of its attributes."""
    slices, hosts = table[:, _SLICE], table[:, _HOST]
    if table[:, _ID].max() < ID_STRIDE:
        table[:, _ID] += ID_STRIDE * (slices + 1)
    if ((hosts == 0) & (slices > 0)).any():
        table[:, _HOST] += slices * (hosts.max() + 1)


def _assemble(
    table: NDArray[Any], family: Generation | None, overrides: Overrides
) -> Topology | MultiSlice:
    table = table.take(np.lexsort((table[:, _ID], table[:, _HOST], table[:, _SLICE])), axis=0)
    starts = np.flatnonzero(table[1:, _SLICE] != table[:-1, _SLICE]) + 1
    slices = [
        Topology.from_arrays(
            rows[:, _ID],
            rows[:, _COORDS],
            rows[:, _HOST],
            devices_per_chip=overrides.devices_per_chip,
            wrap=overrides.wrap,
            twisted=overrides.twisted or False,
            **fabric_of(family),
        )
        for rows in np.split(table, starts)
    ]
    if family:
        for part in slices:
            check_describable(family, part.bounds, block=True)
    return slices[0] if len(slices) == 1 else MultiSlice(slices, table[[0, *starts], _SLICE])
