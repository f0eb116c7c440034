"""Lists a module's collectives as it meets them, once for each way that ENTRY reaches them."""

from __future__ import annotations

from typing import NamedTuple

from ..._base.checks import quote
from ...errors import FormatError, LimitError
from .calls import Caller, CallGraph
from .loops import trip_count
from .module import STRING, Computation, Instruction, Module
from .sites import Site, Sites

# Counts calls as well as collectives. Twenty lines that each call the next twice make a million.
MAX_STEPS = 1 << 18

_FOR_THE_PARTITIONER = ("Sharding", "SPMD", "xla.sdy.", "CustomSPMDPartitioning")


class Context(NamedTuple):
    """How a computation is run."""

    times: int = 1
    open_loop: bool = False
    conditional: bool = False


class Run(NamedTuple):
    site: Site
    context: Context
    wave: int | None  # The place of the wave's first member among the runs.


class Program(NamedTuple):
    num_partitions: int
    runs: list[Run]
    opaque: list[str]


class _Call(NamedTuple):
    callee: Computation
    context: Context  # Relative to the caller's.


def read_program(text: str) -> Program:
    module = Module(text)
    if module.num_replicas > 1:
        raise FormatError(
            f"the module has replica_count={module.num_replicas}, so its ids are not positions in "
            "a mesh; compile it with jax.jit and shardings, or with jax.shard_map",
            "unimplemented",
        )
    graph = CallGraph(module)
    sites = Sites(graph)
    if not module.is_scheduled and _awaits_partitioning(graph, sites):
        raise not_compiled("HLO from before it was partitioned")
    steps = _steps(graph, sites)

    runs: list[Run] = []
    opaque: dict[str, None] = {}
    stack = [(iter(steps[module.entry]), Context(), dict[Instruction, int]())]
    while stack:
        remaining, context, waves = stack[-1]
        step = next(remaining, None)
        if step is None:
            stack.pop()
        elif isinstance(step, Site):
            wave = waves.setdefault(step.wave, len(runs)) if step.wave else None
            runs.append(Run(step, context, wave))
        elif isinstance(step, _Call):
            stack.append((iter(steps[step.callee]), _nested(context, step), {}))
        else:
            opaque[step] = None
    return Program(module.num_partitions, runs, list(opaque))


def not_compiled(what: str) -> FormatError:
    return FormatError(
        f"this is {what}, which lacks the collectives that the compiler adds; give the result of "
        "lower(...).compile(), its as_text(), or the after_optimizations file of a dump",
        "not_compiled",
    )


def _steps(graph: CallGraph, sites: Sites) -> dict[Computation, list[Site | _Call | str]]:
    """Keep of each computation its collectives, its opaque kernels, and the calls to more."""
    steps: dict[Computation, list[Site | _Call | str]] = {}
    totals: dict[Computation, int] = {}
    for inside in graph.order:
        own: list[Site | _Call | str] = []
        total = 0
        for one in inside.notable:
            if one in sites.found:
                own.append(sites.found[one])
            elif one in sites.opaque:
                own.append(one.name)
            if any(map(steps.get, graph.callees.get(one, ()))):
                calls = [call for call in _calls(graph, Caller(inside, one)) if steps[call.callee]]
                total += sum(totals[call.callee] for call in calls)
                own += calls
        steps[inside], totals[inside] = own, total + len(own)
        if totals[inside] > MAX_STEPS:
            raise LimitError(
                f"{quote(inside.name)} reaches over {MAX_STEPS} collectives and calls to them",
                "too_many_collectives",
            )
    return steps


def _calls(graph: CallGraph, caller: Caller) -> list[_Call]:
    opcode, callees = caller.instruction.opcode, graph.callees[caller.instruction]
    if opcode != "while":
        return [_Call(callee, Context(conditional=opcode == "conditional")) for callee in callees]
    condition, body = callees
    known = trip_count(graph, caller)
    trips, is_open = (1, True) if known is None else (known, False)
    return [_Call(body, Context(trips, is_open)), _Call(condition, Context(trips + 1, is_open))]


def _nested(outer: Context, call: _Call) -> Context:
    inner = call.context
    times = outer.times * inner.times
    if times >> 63:
        raise LimitError(f"{quote(call.callee.name)} runs 2**63 times or more", "number_too_large")
    return Context(
        times, outer.open_loop or inner.open_loop, outer.conditional or inner.conditional
    )


def _awaits_partitioning(graph: CallGraph, sites: Sites) -> bool:
    """A finished module is scheduled, but so much is not asked of one written by hand."""
    every = [one for computation in graph.order for one in computation.notable]
    calls = (one for one in every if one.opcode == "custom-call")
    targets = (call.get("custom_call_target", STRING) or "" for call in calls)
    if any(target.startswith(_FOR_THE_PARTITIONER) for target in targets):
        return True
    lines = (line for computation in graph.order for line in computation.lines)
    return not sites.found and any("sharding=" in line for line in lines)
