"""How much padding a set of buckets costs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import as_integers
from .._base.reprs import short_repr
from .._core import Buckets


@dataclass(frozen=True)
class Waste:
    """For each bucket's size, how many lengths it takes and how much padding they get."""

    sizes: tuple[int, ...]
    counts: tuple[int, ...]
    paddings: tuple[int, ...]

    __repr__ = short_repr

    @property
    def padding(self) -> int:
        return sum(self.paddings)

    @property
    def total(self) -> int:
        """The elements after padding."""
        return sum(size * count for size, count in zip(self.sizes, self.counts, strict=True))

    @property
    def fraction(self) -> float:
        """The share of those elements that is padding."""
        return self.padding / self.total if self.padding else 0.0


def measure(buckets: Buckets, lengths: ArrayLike) -> Waste:
    sample = as_integers(lengths, "lengths").ravel()
    rounded = buckets.round_up(sample)
    which = np.searchsorted(buckets.sizes, rounded)
    fits = buckets.sizes[-1] * sample.size < 2**63
    paddings = np.zeros(len(buckets.sizes), np.int64 if fits else object)
    np.add.at(paddings, which, (rounded - sample).astype(paddings.dtype))
    counts = np.bincount(which, minlength=len(paddings))
    return Waste(buckets.sizes, tuple(counts.tolist()), tuple(paddings.tolist()))
