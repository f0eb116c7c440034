"""Cuts HLO into whole instructions, and disarms its quoted strings.

An attribute can span lines, and a string can hold anything. Both are settled here, for the whole
text at once, so that the rest of the reader can search a line for `key=` and trust what it finds:

    %k = f32[] custom-call(), a={        %k = f32[] custom-call(), a={ "b":"calls~%f  'x '" }
    "b":"calls=%f \\"x\\""           ->
    }
"""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

from ...errors import FormatError

_QUOTE, _OPEN, _CLOSE, _EQUALS, _NEWLINE, _COMMA, _SPACE, _TILDE = b'"{}=\n, ~'
_ESCAPE = re.compile(r'\\["\\]')
_IS_MARK = bytes(byte in b'"{}=\n' for byte in range(256))
_BLOCK = 1 << 16  # Small enough for the working arrays to stay in the processor's cache.


def split_lines(text: str) -> tuple[list[str], NDArray[np.bool_]]:
    """Return the lines, and for each whether it leaves a brace open."""
    data = bytearray(_ESCAPE.sub(" '", text) if "\\" in text else text, "ascii", "replace")
    data += b"\n"
    chars = np.frombuffer(data, np.uint8)
    is_mark = np.frombuffer(data.translate(_IS_MARK), np.bool_)
    depth, in_string = 0, False
    left_open = []
    for start in range(0, len(data), _BLOCK):
        places = is_mark[start : start + _BLOCK].nonzero()[0] + start
        if not places.size:
            continue
        marks = chars.take(places)
        quoted = np.logical_xor.accumulate(marks == _QUOTE) ^ in_string
        in_string = bool(quoted[-1])
        chars[places[quoted & (marks == _EQUALS)]] = _TILDE

        steps = (marks == _OPEN).view(np.int8) - (marks == _CLOSE).view(np.int8)
        depths = (steps * ~quoted).cumsum(dtype=np.int32) + depth
        depth = int(depths[-1])
        if depths.min() < 0:
            raise damaged("a brace closes that was never opened")

        breaks = (marks == _NEWLINE).nonzero()[0]
        ends, depths = places[breaks], depths[breaks]
        runs_on = quoted[breaks] | (depths > 1) | (chars[ends - 1] == _COMMA)
        chars[ends[runs_on]] = _SPACE
        left_open.append(depths[~runs_on] == 1)
    if depth or in_string or data[-1] != _NEWLINE:
        raise cut_short(f"it ends inside {'a string' if in_string else 'a computation or a line'}")
    return data.decode("ascii").split("\n")[:-1], np.concatenate(left_open)


def damaged(problem: str) -> FormatError:
    return FormatError(f"the HLO is damaged: {problem}", "malformed_hlo")


def cut_short(problem: str) -> FormatError:
    return FormatError(
        f"the HLO is cut short: {problem}; give all of it, from HloModule to the last brace",
        "malformed_hlo",
    )
