"""A slice's links, listed one by one, and breadth-first search over them."""

import itertools
from collections import deque


def links(bounds, wrap, twisted=False):
    """List each link once, as a pair of chips."""
    found = []
    for chip in itertools.product(*map(range, bounds)):
        for axis, side in enumerate(bounds):
            other = list(chip)
            other[axis] = (chip[axis] + 1) % side
            if other[axis] == 0 and (side == 1 or not wrap[axis]):
                continue
            if other[axis] == 0 and twisted and side < max(bounds):
                other = [
                    (v + side) % n if n == 2 * side else v
                    for v, n in zip(other, bounds, strict=True)
                ]
            found.append((chip, tuple(other)))
    return found


def distances(pairs, source):
    adjacent = {}
    for a, b in pairs:
        adjacent.setdefault(a, []).append(b)
        adjacent.setdefault(b, []).append(a)
    seen, queue = {source: 0}, deque([source])
    while queue:
        chip = queue.popleft()
        for other in adjacent.get(chip, ()):
            if other not in seen:
                seen[other] = seen[chip] + 1
                queue.append(other)
    return seen


def chips_by_id(topo):
    return {
        i: tuple(at[:3])
        for i, at in sorted(zip(topo.ids.tolist(), topo.coords.tolist(), strict=True))
    }
