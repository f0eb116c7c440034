"""How often a loop's body runs.

Text for a TPU does not say, so it is worked out from the loop's counter:

    caller     %state = tuple(%one, ...)      element 0 starts at 1
    body       ROOT tuple(add(%i, 3), ...)    and goes up by 3
    condition  compare(%i, 10), direction=LE  so the body sees 1, 4, 7 and 10: four trips

The start, the step and the limit may each be a constant that a loop carries along unchanged.
"""

from __future__ import annotations

import re
from typing import NamedTuple, TypeAlias

from .calls import Caller, CallGraph
from .module import NUMBER, Computation, Instruction

_STATED = re.compile(r'"known_trip_count"\s*+:\s*+\{\s*+(?:"n"\s*+:\s*+"?([0-9]{1,19})"?\s*+)?\}')
_INTEGER_TYPE = re.compile(r"([su])(8|16|32|64)\[1?\]")
_LITERAL = re.compile(r"\{?(-?[0-9]{1,20})\}?\)")
_SAME_VALUE = ("copy", "copy-done", "bitcast", "reshape", "opt-barrier")
_MIRRORED = {"LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE", "EQ": "EQ", "NE": "NE"}
_NEGATED = {"LT": "GE", "LE": "GT", "GT": "LE", "GE": "LT", "EQ": "NE", "NE": "EQ"}
_DIRECTION = re.compile(f"({'|'.join(_NEGATED)})")
# Real counters take a few dozen steps to trace. Past this many, the loop is left open.
_MAX_STEPS = 200

Path: TypeAlias = tuple[int, ...]  # Indices into nested tuples, outermost first.


class _Term(NamedTuple):
    """The counter plus a constant, or the constant alone."""

    counter: Path | None
    constant: int


class _Comparison(NamedTuple):
    """`counter + offset` against `limit`."""

    counter: Path
    offset: int
    direction: str
    limit: int


class _UnknownError(Exception):
    """The value depends on the program's data, or is computed in a way that we do not follow."""


def trip_count(graph: CallGraph, loop: Caller) -> int | None:
    """Return None if it is not known."""
    if stated := _STATED.search(loop.instruction.rest):
        return int(stated[1] or 0)
    try:
        return _Tracer(graph).trips(loop)
    except _UnknownError:
        return None


class _Tracer:
    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._steps = 0

    def trips(self, loop: Caller) -> int:
        condition, body = self._graph.callees[loop.instruction]
        calls: tuple[Caller, ...] = (loop,)
        inside, test, is_negated = condition, condition.root, False
        while test.opcode != "compare":
            self._take_step()
            if test.opcode in ("fusion", "call"):
                calls += (Caller(inside, test),)
                inside = self._graph.callees[test][0]
                test = inside.root
            elif test.opcode == "or":
                test = self._test_of_low_word(inside, test, calls)
            elif test.opcode in (*_SAME_VALUE, "not"):
                is_negated ^= test.opcode == "not"
                test = inside.operand(test, 0)
            else:
                raise _UnknownError
        counter, offset, direction, limit = self._comparison(inside, test, calls)
        direction = _NEGATED[direction] if is_negated else direction
        after = self._value(body, body.root, counter, (loop,))
        if after.counter != counter:
            raise _UnknownError
        start = self._argument(loop, 0, counter) + offset
        return _count(start, after.constant, direction, limit, _range_of(inside.operand(test, 0)))

    def _comparison(
        self, inside: Computation, test: Instruction, calls: tuple[Caller, ...]
    ) -> _Comparison:
        left, right = (self._value(inside, inside.operand(test, n), (), calls) for n in (0, 1))
        direction = test.need("direction", _DIRECTION)
        if left.counter is None:
            left, right, direction = right, left, _MIRRORED[direction]
        if left.counter is None or right.counter is not None:
            raise _UnknownError
        return _Comparison(left.counter, left.constant, direction, right.constant)

    def _test_of_low_word(
        self, inside: Computation, either: Instruction, calls: tuple[Caller, ...]
    ) -> Instruction:
        """A TPU splits a 64-bit counter in two, and tests `high < H or (high == H and low < L)`.

        If the high word starts at H, it stays there until the low word wraps.
        """
        signed, both = (inside.operand(either, n) for n in (0, 1))
        if (signed.opcode, both.opcode) != ("compare", "and"):
            raise _UnknownError
        equal, low = (inside.operand(both, n) for n in (0, 1))
        casts = {inside.operand(signed, n).opcode for n in (0, 1)}
        if equal.opcode != "compare" or "bitcast-convert" not in casts:
            raise _UnknownError
        high = self._comparison(inside, equal, calls)
        start = self._argument(calls[0], 0, high.counter) + high.offset
        if (high.direction, high.limit) != ("EQ", start):
            raise _UnknownError
        return low

    def _value(
        self, inside: Computation, at: Instruction, path: Path, calls: tuple[Caller, ...]
    ) -> _Term:
        """Trace element `path` of an instruction. `calls` led here, and the last is the nearest."""
        self._take_step()
        opcode = at.opcode
        if opcode == "get-tuple-element":
            path = (int(at.need("index", NUMBER)), *path)
        if opcode in _SAME_VALUE or opcode in ("get-tuple-element", "copy-start"):
            return self._value(inside, inside.operand(at, 0), path, calls)
        if opcode == "tuple" and path:
            return self._value(inside, inside.operand(at, path[0]), path[1:], calls)
        if opcode == "parameter":
            return self._parameter(inside, at, path, calls)
        if opcode in ("fusion", "call"):
            callee = self._graph.callees[at][0]
            return self._value(callee, callee.root, path, (*calls, Caller(inside, at)))
        if opcode == "while" and self._is_carried(Caller(inside, at), path):
            return self._value(inside, inside.operand(at, 0), path, calls)
        if opcode == "constant" and not path and (literal := _LITERAL.match(at.rest)):
            return _Term(None, int(literal[1]))
        if opcode in ("add", "subtract") and not path:
            a, b = (self._value(inside, inside.operand(at, n), (), calls) for n in (0, 1))
            if b.counter is None:
                return _Term(a.counter, a.constant + b.constant * (1 if opcode == "add" else -1))
            if a.counter is None and opcode == "add":
                return _Term(b.counter, a.constant + b.constant)
        raise _UnknownError

    def _parameter(
        self, inside: Computation, at: Instruction, path: Path, calls: tuple[Caller, ...]
    ) -> _Term:
        callers = calls[-1:] or self._graph.callers[inside]
        number = NUMBER.match(at.rest)
        if len(callers) != 1 or not number:
            raise _UnknownError
        outside, call = caller = callers[0]
        if call.opcode in ("fusion", "call"):
            return self._value(outside, outside.operand(call, int(number[1])), path, calls[:-1])
        if call.opcode == "conditional":
            branch = self._graph.callees[call].index(inside)
            return _Term(None, self._argument(caller, 1 + branch, path))
        if call.opcode == "while" and self._is_carried(caller, path):
            return _Term(None, self._argument(caller, 0, path))
        if call.opcode == "while" and calls:
            return _Term(path, 0)
        raise _UnknownError

    def _argument(self, caller: Caller, number: int, path: Path) -> int:
        outside, call = caller
        return self._value(outside, outside.operand(call, number), path, ()).constant

    def _is_carried(self, loop: Caller, path: Path) -> bool:
        """Tell whether the body hands this element back as it came."""
        body = self._graph.callees[loop.instruction][1]
        at, rest = body.root, path
        while at.opcode != "parameter":
            self._take_step()
            if at.opcode == "tuple" and rest:
                at, rest = body.operand(at, rest[0]), rest[1:]
            elif at.opcode == "get-tuple-element":
                at, rest = body.operand(at, 0), (int(at.need("index", NUMBER)), *rest)
            elif at.opcode in _SAME_VALUE:
                at = body.operand(at, 0)
            else:
                return False
        return rest == path

    def _take_step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _UnknownError


def _range_of(counter: Instruction) -> tuple[int, int]:
    """Return the lowest value of its type, and how many values there are."""
    found = _INTEGER_TYPE.match(counter.shape)
    if not found:
        raise _UnknownError
    span = 1 << int(found[2])
    return -span // 2 if found[1] == "s" else 0, span


def _count(start: int, step: int, direction: str, limit: int, values: tuple[int, int]) -> int:
    """A counter that wraps round before it stops is not followed."""
    lowest, span = values
    start, limit = ((number - lowest) % span + lowest for number in (start, limit))
    step = (step + span // 2) % span - span // 2  # An unsigned counter adds 2**32 - 1 to go down.
    gap = limit - start
    holds = {
        "LT": gap > 0,
        "LE": gap >= 0,
        "GT": gap < 0,
        "GE": gap <= 0,
        "EQ": gap == 0,
        "NE": gap != 0,
    }
    if not holds[direction]:
        return 0
    if direction in ("LT", "LE") and step > 0:
        trips = (gap - (direction == "LT")) // step + 1
    elif direction in ("GT", "GE") and step < 0:
        trips = (gap + (direction == "GT")) // step + 1
    elif direction == "NE" and gap * step > 0 and gap % step == 0:
        trips = gap // step
    elif direction == "EQ" and step:
        trips = 1
    else:
        raise _UnknownError
    if not 0 <= start + trips * step - lowest < span:
        raise _UnknownError
    return trips
