"""Random histories, with every answer checked by listing all the places there are."""

import itertools
import math

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import meshwright as mw
from support import refused

PODS = [
    (mw.Topology((6, 4, 3), wrap=(True, False, True)), "box"),
    (mw.Topology((4, 3, 2), wrap=True, chips_per_host_bounds=(1, 1, 1), first_host=7), "box"),
    (mw.Topology((2, 2, 67), wrap=True), "box"),
    (mw.topology("v4:4x8x8"), "cube"),
]
shapes = st.tuples(*[st.sampled_from([1, 2, 2, 2, 3, 4, 4, 4, 8])] * 3) | st.sampled_from(
    [(2, 2, 65), (4, 4, 8), (4, 4, 12)]
)
ends = st.none() | st.integers(1, 5)


class History(RuleBasedStateMachine):
    @initialize(pod=st.sampled_from(PODS), rotate=st.booleans(), seam=st.booleans())
    def start(self, pod, rotate, seam):
        (self.topo, self.model), self.rotate, self.seam = pod, rotate, seam
        self.pool = mw.Allocator(*pod, rotate=rotate, cross_seam=seam)
        self.ends, self.down, self.holds = {}, set(), []
        self.host_at = np.empty(self.topo.bounds, int)
        self.host_at[tuple(self.topo.coords.T[:3])] = self.topo.hosts

    def boxes(self, size, steps):
        starts = [
            range(
                0,
                side if self.seam and wraps and self.model == "box" and n <= side else side - n + 1,
                step,
            )
            for n, side, wraps, step in zip(
                size, self.topo.bounds, self.topo.wrap, steps, strict=True
            )
        ]
        for corner in itertools.product(*starts):
            axes = [
                np.arange(c, c + n) % side
                for c, n, side in zip(corner, size, self.topo.bounds, strict=True)
            ]
            yield frozenset(self.host_at[np.ix_(*axes)].ravel().tolist())

    def places(self, shape):
        """Return every set of hosts that the shape could have, or None if it is illegal."""
        if self.model == "cube" and all(n % 4 == 0 for n in shape):
            choices = itertools.combinations(
                self.boxes((4, 4, 4), (4, 4, 4)), math.prod(shape) // 64
            )
            return {frozenset().union(*cubes) for cubes in choices}
        block = self.topo.chips_per_host_bounds
        turns = set(itertools.permutations(shape)) if self.rotate else {shape}
        turns = [
            t
            for t in turns
            if not np.mod(t, block).any() and (self.model == "box" or not np.mod(4, t).any())
        ]
        return (
            {box for t in turns for box in self.boxes(t, block if self.model == "box" else t)}
            if turns
            else None
        )

    def blocked(self, end=None, without=()):
        held = [h for h in self.holds if end is None or end > h.start]
        users = [*held, *(grant for grant in self.ends if grant not in without)]
        return self.down.union(*(user.hosts.tolist() for user in users))

    def fits(self, places, **view):
        blocked = self.blocked(**view)
        return [place for place in places if not place & blocked]

    def accept(self, grant, places, end):
        assert frozenset(grant.hosts.tolist()) in self.fits(places, end=end)
        assert (grant.topology.bounds, grant.topology.num_hosts) == (grant.shape, len(grant.hosts))
        self.ends[grant] = end

    @rule(shape=shapes, end=ends)
    def allocate(self, shape, end):
        places, reason = self.places(shape), self.pool.explain(shape, end).reason
        if places is None:
            assert reason == "illegal"
            with refused("illegal_shape"):
                self.pool.allocate(shape)
            return
        twin = mw.Allocator.from_bytes(self.pool.to_bytes())
        grant = self.pool.allocate(shape, end)
        twin.allocate(shape, end)
        assert twin.to_bytes() == self.pool.to_bytes()
        if grant:
            assert reason == "fits"
            self.accept(grant, places, end)
            return
        assert not self.fits(places, end=end)
        enough = places and self.topo.num_hosts - len(self.blocked(end)) >= len(next(iter(places)))
        assert reason == ("fragmented" if enough else "too_few_free" if places else "never")

    @precondition(lambda self: self.ends)
    @rule(index=st.integers(0, 99))
    def release(self, index):
        grant = list(self.ends)[index % len(self.ends)]
        self.pool.release(grant)
        del self.ends[grant]
        with refused("unknown_grant"):
            self.pool.release(grant)

    @rule(index=st.integers(0, 999), down=st.booleans())
    def mark(self, index, down):
        choices = self.topo.host_numbers.tolist() if down or not self.down else sorted(self.down)
        host = choices[index % len(choices)]
        affected = (self.pool.mark_down if down else self.pool.mark_up)({host})
        assert affected == [grant for grant in self.ends if host in grant.hosts]
        self.down = self.down | {host} if down else self.down - {host}

    @rule(shape=shapes)
    def reserve(self, shape):
        if not (places := self.places(shape)):
            return
        times = [-math.inf, *sorted(filter(None, self.ends.values()))]
        over = {t: [grant for grant, end in self.ends.items() if end and end <= t] for t in times}
        want = next((t for t in times if self.fits(places, without=over[t])), None)
        assert self.pool.earliest_fit(shape) == want
        if held := self.pool.reserve(shape):
            assert frozenset(held.hosts.tolist()) in self.fits(places, without=over[held.start])
            self.holds.append(held)

    @precondition(lambda self: self.holds)
    @rule(end=ends)
    def claim(self, end):
        held = self.holds.pop(0)
        if grant := self.pool.claim(held, end):
            self.accept(grant, self.places(held.shape), end)
        else:
            assert not self.fits(self.places(held.shape), end=end)
            self.pool.cancel(held)

    @rule(shape=shapes, seed=st.integers(0, 9))
    def evict(self, shape, seed):
        if not (places := self.places(shape)):
            return
        rng = np.random.default_rng(seed)
        costs = {grant: int(rng.integers(5)) for grant in self.ends if rng.random() < 0.8}
        totals = [
            sum(cost for grant, cost in costs.items() if place & set(grant.hosts.tolist()))
            for place in self.fits(places, without=costs)
        ]
        victims = self.pool.cheapest_eviction(shape, costs)
        if victims is None:
            assert not totals
        else:
            assert sum(costs[grant] for grant in victims) == min(totals)
            assert self.fits(places, without=victims)

    @rule(shape=shapes)
    def largest(self, shape):
        largest = self.pool.largest_shapes()
        assert all(self.pool.explain(found) for found in largest)
        if self.pool.explain(shape) and self.model == "box":
            order = sorted if self.rotate else list
            assert any(np.less_equal(order(shape), order(found)).all() for found in largest)
        elif self.pool.explain(shape):
            assert math.prod(shape) <= math.prod(largest[0])

    @invariant()
    def agrees(self):
        self.pool.audit()
        assert (self.pool.grants, self.pool.reservations) == (list(self.ends), self.holds)
        assert self.pool.down_hosts.tolist() == sorted(self.down)


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=120, stateful_step_count=40)
