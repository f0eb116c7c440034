"""What each instruction sends, whoever calls it and however often."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from ..traffic import KINDS, PERMUTE
from . import transfers
from .calls import CallGraph
from .groups import GROUPS, LISTED
from .module import ANYTHING, NAME, STRING, Computation, Instruction
from .shapes import async_result, shape_bytes

RAGGED = "ragged-all-to-all"

_KIND_OF = {kind + suffix: kind for kind in KINDS for suffix in ("", "-start")}
_PAIRS = re.compile(f'"?({LISTED})')
_COMMUNICATES = re.compile(r'"has_communication"\s*+:\s*+true')
_COMMUNICATES_QUOTED = re.compile(r"'has_communication '\s*+:\s*+true")


class Site(NamedTuple):
    """A collective. Its groups are still as they were written."""

    name: str
    kind: str
    bytes: int
    groups: str
    between_slices: bool = False
    wave: Instruction | None = None  # The wave's first member.


class Sites:
    """Finds the collectives of every computation that runs.

    Attributes:
        found: The site of each instruction that is one.
        opaque: The instructions that communicate in some way that cannot be read.
    """

    def __init__(self, graph: CallGraph) -> None:
        self.found: dict[Instruction, Site] = {}
        self.opaque: set[Instruction] = set()
        self._graph = graph
        self._bytes = functools.cache(shape_bytes)
        self._started_in = functools.cache(_started_in)
        self._started_chains: set[str] = set()
        self._chain_copies: dict[str, Instruction] = {}
        self._sends: list[tuple[Computation, Instruction]] = []
        self._recvs: list[tuple[Computation, Instruction]] = []
        for computation in graph.order:
            self._scan(computation)
        self._pair_transfers()
        self.opaque |= {
            copy for chain, copy in self._chain_copies.items() if chain not in self._started_chains
        }

    def _scan(self, inside: Computation) -> None:
        wave: Instruction | None = None
        for one in inside.notable:
            opcode = one.opcode
            if opcode == "fusion":
                continue
            if opcode == f"{PERMUTE}-start":
                wave = wave or one
                self._add_collective(inside, one, wave)
            elif opcode == f"{PERMUTE}-done":
                wave = None if inside.operand(one, 0) is wave else wave
            elif opcode in _KIND_OF:
                self._add_collective(inside, one, None)
            elif opcode in ("send", "recv"):
                self._add_transfer(inside, one)
            elif opcode.startswith("custom-call"):
                if _has_communication(one):
                    self.opaque.add(one)
            elif _seems_collective(one):
                self.opaque.add(one)

    def _add_collective(
        self, inside: Computation, one: Instruction, wave: Instruction | None
    ) -> None:
        kind = _KIND_OF[one.opcode]
        if self._is_chain_copy(inside, one):
            return
        if kind == PERMUTE and "slice_sizes=" in one.rest:  # It sends parts of its operand.
            self.opaque.add(one)
            return
        if kind == PERMUTE:
            groups = one.need("source_target_pairs", GROUPS)
        else:
            groups = _replica_groups(one, kind)
        size = self._collective_bytes(inside, one, kind)
        if kind == "all-reduce" and inside.name.startswith("all-reduce-scatter"):
            kind = "reduce-scatter"
        self.found[one] = Site(one.name, kind, size, groups, wave=wave)

    def _collective_bytes(self, inside: Computation, one: Instruction, kind: str) -> int:
        first = inside.operand(one, 0)
        if kind in ("all-gather", RAGGED):
            result = self._bytes(one.shape if one.opcode == kind else async_result(one.shape))
            return min(result, self._bytes(first.shape)) if kind == RAGGED else result
        return sum(self._bytes(inside.operand(one, n).shape) for n in range(len(one.operands)))

    def _is_chain_copy(self, inside: Computation, one: Instruction) -> bool:
        """A collective that overlaps several fusions is printed in each. The first one counts."""
        chain = one.get("chain_id", STRING)
        callers = self._graph.callers[inside]
        if chain is None or not callers or callers[0].instruction.opcode != "fusion":
            return False
        if one in self._started_in(inside):
            self._started_chains.add(chain)
            return False
        self._chain_copies.setdefault(chain, one)
        return True

    def _add_transfer(self, inside: Computation, one: Instruction) -> None:
        if transfers.is_between_slices(one):
            if transfers.carries_data(one):
                (self._sends if one.opcode == "send" else self._recvs).append((inside, one))
        elif one.opcode == "send" and one.get("is_host_transfer", NAME) != "true":
            if pairs := one.get("_xla_send_recv_source_target_pairs", _PAIRS):
                size = self._bytes(inside.operand(one, 0).shape)
                self.found[one] = Site(one.name, PERMUTE, size, pairs)
            else:
                self.opaque.add(one)

    def _pair_transfers(self) -> None:
        """A transfer counts at its `send`. Pipelining may have moved its `recv` elsewhere."""
        received: dict[tuple[str, Computation | None], int] = {}
        for inside, recv in self._recvs:
            name = transfers.rendezvous(recv)
            # The shape is (data, u32[], token[]), of which the second is no part of the message.
            received[name, inside] = received[name, None] = max(0, self._bytes(recv.shape) - 4)
        sent = set()
        for inside, send in self._sends:
            sent.add(name := transfers.rendezvous(send))
            size = self._bytes(inside.operand(send, 0).shape)
            other = received.get((name, inside), received.get((name, None), size))
            self._add_between_slices(send, size, other)
        for inside, recv in self._recvs:
            if (name := transfers.rendezvous(recv)) not in sent:
                self._add_between_slices(recv, received[name, inside])

    def _add_between_slices(self, one: Instruction, *sizes: int) -> None:
        kind = transfers.transfer_kind(one)
        if kind is None:
            self.opaque.add(one)
            return
        target = one.need("_xla_megascale_target", transfers.TARGET)
        size = min(sizes) if kind == RAGGED else max(sizes)
        self.found[one] = Site(one.name, kind, size, target, between_slices=True)


def _seems_collective(one: Instruction) -> bool:
    """A collective of a kind that we do not model, such as collective-broadcast, has groups."""
    has_groups = "replica_groups=" in one.rest or "source_target_pairs=" in one.rest
    is_named_so = one.opcode.startswith(("all-", "collective-"))
    return (has_groups or is_named_so) and not one.opcode.endswith(("-done", "-update"))


def _replica_groups(one: Instruction, kind: str) -> str:
    groups = one.get("replica_groups", GROUPS) or "{}"
    # Without global ids these kinds list replicas. The only replica stands for all its partitions.
    lists_replicas = "all-to-all" not in kind and "use_global_device_ids=true" not in one.rest
    return "{}" if groups == "{{0}}" and lists_replicas and "channel_id=" in one.rest else groups


def _started_in(inside: Computation) -> set[Instruction]:
    """Return the collectives that this fusion starts. It may also carry on others."""
    starts = [
        one
        for one in inside.notable
        if one.opcode == "custom-call"
        and one.get("custom_call_target", STRING) == "AsyncCollectiveStart"
    ]
    collectives = {one for one in inside.notable if one.opcode in _KIND_OF}
    taken = {inside.operand(start, n) for start in starts for n in range(len(start.operands))}
    return (collectives & taken or collectives) if starts else set()


def _has_communication(call: Instruction) -> bool:
    config = call.get("backend_config", ANYTHING) or ""
    form = _COMMUNICATES_QUOTED if config.startswith('"') else _COMMUNICATES
    return form.search(config) is not None
