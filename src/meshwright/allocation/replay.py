"""Runs a job trace through an allocator or an inventory, in simulated time."""

from __future__ import annotations

import heapq
import itertools
import math
import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from ..errors import ArgumentError, LimitError
from .pool import Pool, Reserving
from .trace import Job

BACKFILL_DEPTH = 100  # How far behind the head of the queue backfill looks.
MAX_FAILURES = 1_000_000


@dataclass(frozen=True)
class Failures:
    """Hosts fail at random until the last job arrives. A job that is hit starts again, first."""

    per_day: float = 0
    repair_seconds: float = 3600
    seed: int = 0


@dataclass
class Replay:
    """What happened. `timeline` has (time, busy chips, queued jobs) after each change."""

    pod_chips: int
    last_arrival: float
    rejected: int = 0
    restarts: int = 0
    waits: list[float] = field(default_factory=list)
    decision_seconds: list[float] = field(default_factory=list)
    timeline: list[tuple[float, int, int]] = field(default_factory=list)

    def utilisation(self, until: float = math.inf) -> float:
        """Return the busy share of the pod from the first arrival to `until`, or to the end."""
        times, busy, _ = np.array(self.timeline).T
        spans = np.diff(np.minimum(times, until))
        return float(spans @ busy[:-1] / spans.sum() / self.pod_chips) if spans.any() else 0.0

    def summary(self) -> dict[str, Any]:
        def spread(values: list[float], scale: float = 1) -> dict[str, float]:
            array = np.multiply(values or [0], scale)
            median, p99 = np.percentile(array, [50, 99]).tolist()
            return {"mean": float(array.mean()), "median": median, "p99": p99}

        return {
            "jobs": len(self.waits),
            "rejected": self.rejected,
            "restarts": self.restarts,
            "makespan_seconds": self.timeline[-1][0] - self.timeline[0][0],
            "utilisation": self.utilisation(),
            "utilisation_to_last_arrival": self.utilisation(self.last_arrival),
            "wait_seconds": spread(self.waits),
            "decision_microseconds": spread(self.decision_seconds, 1e6),
        }


class _Simulation:
    def __init__(self, pool: Pool[Any], jobs: Sequence[Job], backfill: bool) -> None:
        self.pool, self.jobs, self.backfill = pool, jobs, backfill
        # From Python 3.12, isinstance() would miss a wrapper that forwards with __getattr__.
        self.reserving = cast(Reserving, pool) if hasattr(pool, "reserve") else None
        if backfill and not self.reserving:
            raise ArgumentError("backfill needs a pool that takes reservations", "unimplemented")
        self.result = Replay(pool.num_chips, jobs[-1].arrival)
        self.events: list[tuple[float, int, Callable[[Any], None], Any]] = []
        self.order = itertools.count()
        self.queue: deque[int] = deque()
        self.running: dict[Any, int] = {}
        self.started: set[int] = set()
        self.outages: dict[Any, int] = {}
        self.now, self.busy, self.done = jobs[0].arrival, 0, 0

    def at(self, when: float, action: Callable[[Any], None], argument: Any) -> None:
        heapq.heappush(self.events, (when, next(self.order), action, argument))

    def arrive(self, index: int) -> None:
        if self.pool.explain(self.jobs[index].shape).reason in ("illegal", "never"):
            self.result.rejected += 1
            self.done += 1
        else:
            self.queue.append(index)

    def stop(self, grant: Any) -> int:
        self.pool.release(grant)
        self.busy -= math.prod(grant.shape)
        return self.running.pop(grant)

    def finish(self, grant: Any) -> None:
        if grant in self.running:
            self.stop(grant)
            self.done += 1

    def fail(self, host: Any) -> None:
        self.outages[host] = self.outages.get(host, 0) + 1
        for grant in self.pool.mark_down([host]):
            self.queue.appendleft(self.stop(grant))
            self.result.restarts += 1

    def repair(self, host: Any) -> None:
        self.outages[host] -= 1
        if not self.outages[host]:
            self.pool.mark_up([host])

    def try_start(self, index: int) -> bool:
        arrival, duration, shape = self.jobs[index]
        before = time.perf_counter()
        if self.reserving:
            grant = self.reserving.allocate(shape, self.now + duration)
        else:
            grant = self.pool.allocate(shape)
        self.result.decision_seconds.append(time.perf_counter() - before)
        if grant is None:
            return False
        if index not in self.started:
            self.started.add(index)
            self.result.waits.append(self.now - arrival)
        self.running[grant] = index
        self.busy += math.prod(shape)
        self.at(self.now + duration, self.finish, grant)
        return True

    def schedule(self) -> None:
        while self.queue and self.try_start(self.queue[0]):
            self.queue.popleft()
        if self.backfill and self.reserving and len(self.queue) > 1:
            held = self.reserving.reserve(self.jobs[self.queue[0]].shape)
            for index in list(itertools.islice(self.queue, 1, BACKFILL_DEPTH + 1)):
                if self.try_start(index):
                    self.queue.remove(index)
            if held is not None:
                self.reserving.cancel(held)

    def run(self, progress: Callable[[int], None]) -> Replay:
        while self.events and self.done < len(self.jobs):
            self.now = self.events[0][0]
            while self.events and self.events[0][0] == self.now:
                _, _, action, argument = heapq.heappop(self.events)
                action(argument)
            self.schedule()
            self.result.timeline.append((self.now, self.busy, len(self.queue)))
            progress(self.done)
        return self.result


def replay(
    pool: Pool[Any],
    jobs: Sequence[Job],
    *,
    backfill: bool = False,
    failures: Failures | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> Replay:
    """Run jobs, sorted by arrival, first come first served. Those that can never fit are rejected.

    With `backfill`, later jobs may start if they cannot delay the first in the queue. Durations are
    taken as known in advance, which flatters it.
    """
    simulation = _Simulation(pool, jobs, backfill)
    for index, job in enumerate(jobs):
        simulation.at(job.arrival, simulation.arrive, index)
    if failures:
        _plan_failures(simulation, failures)
    return simulation.run(progress)


def _plan_failures(simulation: _Simulation, failures: Failures) -> None:
    if not (0 <= failures.per_day < math.inf and 0 <= failures.repair_seconds < math.inf):
        raise ArgumentError("the failure rate and repair time must be finite, from 0", "bad_number")
    when, last, rate = simulation.now, simulation.result.last_arrival, failures.per_day / 86400
    if (last - when) * rate > MAX_FAILURES:
        raise LimitError(f"that would be over {MAX_FAILURES:,} failures", "too_many_failures")
    rng, hosts = random.Random(failures.seed), list(simulation.pool.hosts)
    elapsed = 0.0
    while rate and (elapsed := elapsed + rng.expovariate(rate)) < last - when:
        host = rng.choice(hosts)
        simulation.at(when + elapsed, simulation.fail, host)
        simulation.at(when + elapsed + failures.repair_seconds, simulation.repair, host)
