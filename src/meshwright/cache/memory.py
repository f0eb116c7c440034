"""Entries in memory. `disk.DiskStore` has the same methods."""

from __future__ import annotations

import contextlib
import threading
from collections import OrderedDict

from .entry import Entry, footprint


class MemoryStore:
    damaged = 0

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._bytes = max_bytes, 0
        self._by_key: OrderedDict[str, Entry] = OrderedDict()  # Least recently used first.
        self._by_uid: dict[int, Entry] = {}
        self._lock = threading.Lock()

    def get(self, key: str | int, touch: bool = False) -> Entry | None:
        """Find an entry by key or uid. `touch` makes it the most recently used."""
        with self._lock:
            entry = self._by_key.get(key) if isinstance(key, str) else self._by_uid.get(key)
            if entry and touch:
                self._by_key.move_to_end(entry.key)
            return entry

    def put(self, entry: Entry) -> tuple[int, int]:
        """Add an entry unless its key is present. Return the stored uid, and how many were evicted.

        The newest entry stays even if it alone is over the budget.
        """
        with self._lock:
            if present := self._by_key.get(entry.key):
                return present.uid, 0
            self._by_key[entry.key] = self._by_uid[entry.uid] = entry
            self._bytes += footprint(entry)
            count = len(self._by_key)
            while self._bytes > self._max_bytes and len(self._by_key) > 1:
                self._drop(next(iter(self._by_key)))
            return entry.uid, count - len(self._by_key)

    def remove(self, uid: int) -> None:
        with self._lock:
            if entry := self._by_uid.get(uid):
                self._drop(entry.key)

    def usage(self) -> tuple[int, int]:
        """Return the number of entries, and their bytes."""
        with self._lock:
            return len(self._by_key), self._bytes

    def compiling(self, key: str) -> contextlib.AbstractContextManager[None]:
        """Keep other processes from compiling this key. None can see this store."""
        return contextlib.nullcontext()

    def _drop(self, key: str) -> None:
        entry = self._by_key.pop(key)
        del self._by_uid[entry.uid]
        self._bytes -= footprint(entry)
