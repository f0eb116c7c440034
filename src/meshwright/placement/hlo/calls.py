"""Which computations a module runs, and from where."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..._base.checks import quote
from .lines import damaged
from .module import NAME, Computation, Instruction, Module

_CALLEE = re.compile(r"(?<![^ ,])(?:calls|to_apply)=%?([\w.-]++)")
_NAMES = re.compile(r"\{([^{}]*+)\}")


class Caller(NamedTuple):
    computation: Computation
    instruction: Instruction


class CallGraph:
    """The computations that ENTRY reaches.

    Attributes:
        order: Each comes after all that it calls.
        callees: What each instruction calls, if anything. A loop has its condition, then its body.
        callers: Where each computation is called.
    """

    def __init__(self, module: Module) -> None:
        self.order: list[Computation] = []
        self.callees: dict[Instruction, list[Computation]] = {}
        self.callers: dict[Computation, list[Caller]] = {module.entry: []}
        path = {module.entry: self._link(module, module.entry)}
        finished = set()
        stack = [module.entry]
        while stack:
            if not (waiting := path[stack[-1]]):
                self.order.append(done := stack.pop())
                finished.add(done)
            elif (callee := waiting.pop()) not in path:
                path[callee] = self._link(module, callee)
                stack.append(callee)
            elif callee not in finished:
                raise damaged(f"the computation {quote(callee.name)} calls itself")

    def _link(self, module: Module, computation: Computation) -> list[Computation]:
        called = []
        for instruction in computation.notable:
            if names := _called_names(instruction):
                self.callees[instruction] = callees = [module.computation(name) for name in names]
                for callee in callees:
                    self.callers.setdefault(callee, []).append(Caller(computation, instruction))
                called += callees
        return called


def _called_names(instruction: Instruction) -> list[str]:
    opcode, rest = instruction.opcode, instruction.rest
    if opcode in ("fusion", "async-start"):
        return [instruction.need("calls", NAME)]
    if opcode == "call":
        return [instruction.need("to_apply", NAME)]
    if opcode == "while":
        return [instruction.need("condition", NAME), instruction.need("body", NAME)]
    if opcode == "conditional":
        if (listed := instruction.get("branch_computations", _NAMES)) is not None:
            return NAME.findall(listed)
        return [instruction.need(key, NAME) for key in ("true_computation", "false_computation")]
    names = []
    if opcode.startswith("custom-call"):
        names = NAME.findall(instruction.get("called_computations", _NAMES) or "")
    # Some printers repeat the callee of a `-start` on the instructions that follow it up.
    if ("to_apply=" in rest or "calls=" in rest) and not opcode.endswith(("-done", "-update")):
        names += [found[1]] if (found := _CALLEE.search(rest)) else []
    return names
