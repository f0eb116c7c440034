"""Traffic between slices. A module shows it as a `send` and a `recv` that go through the host.

Their target names devices by id. The id of device 8 of the first slice is 100008.

    "{1,2}x{0:15}"                    equal ids of the first two slices form a group
    {{100000,200000},{100001,200001}} the groups, listed
    {{100008->200000}}                a permute
"""

from __future__ import annotations

import re

import numpy as np

from ..._base.checks import quote
from ...errors import FormatError
from ...slices.multislice import ID_STRIDE
from ..traffic import KINDS, MAX_DEVICES, PERMUTE
from .groups import LISTED, Table, listed_rows
from .lines import damaged
from .module import STRING, Instruction

TARGET = re.compile(rf'("[^"]*+"|{LISTED})')

_KINDS = {kind.upper().replace("-", "_"): kind for kind in KINDS} | {"ONE_TO_ONE": PERMUTE}
_PRODUCT = re.compile(r"\{([^{}]++)\}x\{([^{}]++)\}")
_RANGE = re.compile(r"([0-9]{1,5})(?::([0-9]{1,5}))?")


def is_between_slices(transfer: Instruction) -> bool:
    """Other transfers through the host, such as callbacks, stay off the network."""
    handler = transfer.get("_xla_host_transfer_handler_name", STRING) or ""
    return "megascale" in handler or transfer.get("_xla_megascale_target", TARGET) is not None


def transfer_kind(transfer: Instruction) -> str | None:
    return _KINDS.get(transfer.get("_xla_megascale_transfer_type", STRING) or "")


def rendezvous(transfer: Instruction) -> str:
    return transfer.need("_xla_host_transfer_rendezvous", STRING)


def carries_data(transfer: Instruction) -> bool:
    """A ragged all-to-all sends its offsets and sizes apart from its data."""
    return transfer.get("_xla_megascale_ragged_operand_index", STRING) in (None, "0")


def is_product(target: str) -> bool:
    return "x" in target


def read_target(target: str) -> list[Table]:
    """Return rows of device ids, in a table for each length of row."""
    text = target.strip('"').replace(" ", "")
    if text == "{}":
        return []
    if not is_product(text):
        return listed_rows(text.replace("->", ","))
    found = _PRODUCT.fullmatch(text)
    if not found:
        raise _bad(text)
    slices = _ranges(found[1], ID_STRIDE, text)
    ids = _ranges(found[2], MAX_DEVICES // len(slices), text)
    return [ids[:, None] + slices * ID_STRIDE]


def _ranges(listed: str, most: int, target: str) -> Table:
    """Read `0:3,8`, in which a range includes its end."""
    numbers: list[int] = []
    for item in listed.split(","):
        found = _RANGE.fullmatch(item)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else ()
        if not span or len(numbers) + len(span) > most:
            raise _bad(target)
        numbers += span
    return np.array(numbers, np.int64)


def _bad(target: str) -> FormatError:
    return damaged(f"cannot read {quote(target)}, the target of a transfer between slices")
