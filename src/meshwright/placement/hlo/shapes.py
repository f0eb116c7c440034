"""The bytes of a shape. Layouts and tiling are ignored, and a dynamic size counts at its bound."""

from __future__ import annotations

import re

from ..._base.checks import quote
from ...errors import FormatError, LimitError
from .lines import damaged

_NOT_SHAPE = re.compile(r"\{[^{}]*+\}|/\*[^*]*+\*/|<=|\s++")
_ARRAY = re.compile(r"(\w++)\[((?:[0-9]{1,19}+(?:,[0-9]{1,19}+)*+)?)\]")
_SIZED_TYPE = re.compile(r"(?:[su]|b?f|c)(1|2|4|6|8|16|32|64|128)(?:e[0-9]m[0-9]\w*)?")
_OTHER_BITS = {"pred": 8, "token": 0}


def shape_bytes(shape: str) -> int:
    """Sum over a tuple. Elements smaller than a byte are packed, so `s4[3]` takes two."""
    total = 0
    for part in _NOT_SHAPE.sub("", shape).replace("],", "] ").replace("),", ") ").split():
        if not (bare := part.strip("()")):
            continue
        array = _ARRAY.fullmatch(bare)
        if not array:
            raise damaged(f"cannot read the shape {quote(shape.strip())}")
        bits = _bits(array[1])
        for size in array[2].split(",") if array[2] else ():
            bits *= int(size)
            if bits >> 66:
                raise LimitError(f"{quote(bare)} has 2**63 bytes or more", "too_many_elements")
        total += (bits + 7) // 8
    return total


def async_result(shape: str) -> str:
    """Return the second element of a `-start`'s tuple, (operands, result, ...)."""
    plain = _NOT_SHAPE.sub("", shape)
    depth, cuts = 0, []
    for mark in re.finditer(r"[(\[,\])]", plain):
        depth += (mark[0] in "([") - (mark[0] in "])")
        if (depth, mark[0]) in ((1, ","), (0, ")")):
            cuts.append(mark.start())
    if len(cuts) < 2:
        raise damaged(f"{quote(shape.strip())} is not a tuple of operands and result")
    return plain[cuts[0] + 1 : cuts[1]]


def _bits(element: str) -> int:
    if sized := _SIZED_TYPE.fullmatch(element):
        return int(sized[1])
    if element not in _OTHER_BITS:
        raise FormatError(
            f"a collective carries {quote(element)}, whose size is not known",
            "unknown_element_type",
        )
    return _OTHER_BITS[element]
