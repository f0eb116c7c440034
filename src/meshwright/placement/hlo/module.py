"""A module's computations and instructions. Only what is asked for is parsed."""

from __future__ import annotations

import functools
import re

import numpy as np

from ..._base.checks import quote
from ...errors import FormatError
from .lines import cut_short, damaged, split_lines

NUMBER = re.compile(r"([0-9]{1,19})(?![\w.])")
NAME = re.compile(r"%?([\w.-]++)")
STRING = re.compile(r'"([^"]*+)"')
ANYTHING = re.compile(r"(.*)")

_HEADING = re.compile(r"\s*+(ENTRY\s++)?%?([\w.-]++)")
# No word in a shape is followed by a parenthesis after a space, so the first such is the opcode.
_INSTRUCTION = re.compile(
    r"\s*+(ROOT\s++)?%?([\w.-]++)\s*+=\s*+((?:[^ ]++ ++)+?)([a-z][\w-]*+)\((.*)", re.A | re.S
)
# The commonest opcodes that neither call nor communicate. The list only saves time.
_PLAIN = {"add", "bitcast", "broadcast", "constant", "convert", "get-tuple-element", "multiply"}
_PLAIN |= {"copy", "copy-done", "copy-start", "parameter", "slice-done", "slice-start", "tuple"}
_PLAIN |= {"and", "compare", "convolution", "dynamic-slice", "maximum", "pad", "slice", "subtract"}
_COMMENT = re.compile(r"/\*[^*]*+\*/")
_LAYOUT_OR_DIMS = re.compile(r"\{[^{}]*+\}|\[[^\[\]]*+\]")
_OPERANDS_END = re.compile(r"\)\s*+(?:,\s*+[\w-]++=|$|//)")
_OPERAND = re.compile(r"(?<![\w.-])([\w.-]++)\s*+(?:,|$)")


def attribute(line: str, key: str, form: re.Pattern[str]) -> str | None:
    """Return the value of `key=`, or None if the line has none. It must have the given form."""
    sought = key + "="
    at = line.find(sought)
    while at > 0 and line[at - 1] not in " ,{\t":
        at = line.find(sought, at + 1)
    if at < 0:
        return None
    if found := form.match(line, at + len(sought)):
        return found[1]
    raise damaged(f"cannot read {quote(line[at : at + 80])}")


class Instruction:
    """`%name = shape opcode(rest`."""

    __slots__ = ("_operands", "name", "opcode", "rest", "shape")

    def __init__(self, found: re.Match[str]) -> None:
        _, self.name, self.shape, self.opcode, self.rest = found.groups()
        self._operands: list[str] | None = None

    @property
    def operands(self) -> list[str]:
        """Their names. Some printers put a shape before each, which is dropped."""
        if self._operands is None:
            end = _OPERANDS_END.search(self.rest)
            if not end:
                raise damaged(f"the operands of {quote(self.name)} do not end")
            listed = _COMMENT.sub("", self.rest[: end.start()])
            self._operands = _OPERAND.findall(_LAYOUT_OR_DIMS.sub("[]", listed))
        return self._operands

    def get(self, key: str, form: re.Pattern[str]) -> str | None:
        return attribute(self.rest, key, form)

    def need(self, key: str, form: re.Pattern[str]) -> str:
        value = attribute(self.rest, key, form)
        if value is None:
            raise damaged(f"the {self.opcode} {quote(self.name)} lacks {key}=")
        return value


class Computation:
    """A computation, whose plain instructions are looked at only if something uses them.

    Attributes:
        notable: The instructions that might call or communicate, in the order of the schedule.
    """

    def __init__(self, name: str, lines: list[str]) -> None:
        self.name, self.lines = name, lines
        matches = list(filter(None, map(_INSTRUCTION.match, lines)))
        self._line_of = {found[2]: found.string for found in matches}
        if not 0 < len(self._line_of) == len(lines):
            self._check_other_lines()
        self.notable = [Instruction(found) for found in matches if found[4] not in _PLAIN]
        self._made = {one.name: one for one in self.notable}

    @functools.cached_property
    def root(self) -> Instruction:
        return self._named(self.marked_root() or next(reversed(self._line_of)))

    def marked_root(self) -> str | None:
        roots = (name for name, line in reversed(self._line_of.items()) if _match(line)[1])
        return next(roots, None)

    def operand(self, user: Instruction, number: int) -> Instruction:
        names = user.operands
        if number >= len(names):
            raise damaged(f"the {user.opcode} {quote(user.name)} has too few operands")
        if names[number] not in self._line_of:
            raise damaged(f"{quote(user.name)} uses {quote(names[number])}, which is missing")
        return self._named(names[number])

    def _named(self, name: str) -> Instruction:
        if name not in self._made:
            self._made[name] = Instruction(_match(self._line_of[name]))
        return self._made[name]

    def _check_other_lines(self) -> None:
        others = [line for line in self.lines if not _INSTRUCTION.match(line)]
        for line in others:
            if (words := _COMMENT.sub("", line).strip()) and not words.startswith("//"):
                raise damaged(f"{quote(words)}, in {quote(self.name)}, is not an instruction")
        if not 0 < len(self._line_of) == len(self.lines) - len(others):
            raise damaged(f"{quote(self.name)} is empty, or has two instructions of one name")


class Module:
    """Text that starts at `HloModule`."""

    def __init__(self, text: str) -> None:
        lines, left_open = split_lines(text)
        self._bodies: dict[str, list[str]] = {}
        self._parsed: dict[str, Computation] = {}

        # A line that opens a brace and the line that closes it, in turn.
        edges = np.flatnonzero(left_open != np.append(False, left_open[:-1])).tolist()
        spans = list(zip(edges[::2], edges[1::2], strict=True))
        self.header = lines[0]
        if left_open[0]:
            self.header = " ".join(lines[: spans.pop(0)[1] + 1])
        outside = np.flatnonzero(~left_open).tolist()
        if any(number and lines[number].lstrip().startswith("HloModule ") for number in outside):
            raise FormatError("the text holds several HLO modules; give one", "ambiguous")

        entries = []
        for first, last in spans:
            heading = _HEADING.match(lines[first])
            if not heading or not lines[first].rstrip().endswith("{"):
                raise damaged(f"{quote(lines[first])} does not start a computation")
            name = heading[2]
            if not lines[last].lstrip().startswith("}"):
                raise damaged(f"{quote(lines[last])} does not end the computation {quote(name)}")
            if name in self._bodies:
                raise damaged(f"two computations are named {quote(name)}")
            self._bodies[name] = lines[first + 1 : last]
            if heading[1]:
                entries.append(name)
        if not entries:
            raise cut_short("it has no ENTRY")
        if len(entries) > 1:
            raise damaged("it has more than one ENTRY")
        self.is_scheduled = attribute(self.header, "is_scheduled", NAME) == "true"
        self.num_partitions = self._count("num_partitions")
        self.num_replicas = self._count("replica_count")
        self.entry = self.computation(entries[0])
        if not self.entry.marked_root() and self.is_scheduled:
            raise cut_short("its ENTRY has no ROOT")

    def computation(self, name: str) -> Computation:
        if name not in self._parsed:
            if name not in self._bodies:
                raise damaged(f"the computation {quote(name)} is called, but missing")
            self._parsed[name] = Computation(name, self._bodies[name])
        return self._parsed[name]

    def _count(self, key: str) -> int:
        count = int(attribute(self.header, key, NUMBER) or 1)
        if count < 1:
            raise damaged(f"{key} is 0")
        return count


def _match(instruction: str) -> re.Match[str]:
    """Matches are made again on demand, since keeping them all slows the garbage collector."""
    found = _INSTRUCTION.match(instruction)
    assert found
    return found
