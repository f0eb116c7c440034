"""Compile-if-absent over a store, with one compile for each key however many ask."""

from __future__ import annotations

import contextlib
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from .._base.checks import instance, integer, quote
from .._base.files import FileError, StrPath
from ..errors import NotFoundError, StateError
from .disk import DiskStore
from .entry import Compiled, Entry, Program, Target, new_entry
from .keys import CacheKey, identity
from .memory import MemoryStore

_disablers: set[object] = set()


def is_compilation_enabled() -> bool:
    """Tell whether a cache miss may compile, as it may outside `compilation_disabled`."""
    return not _disablers


@contextlib.contextmanager
def compilation_disabled() -> Iterator[None]:
    """Make a miss an error, in every thread, for as long as the block runs."""
    _disablers.add(token := object())
    try:
        yield
    finally:
        _disablers.remove(token)


def check_may_compile(key: str) -> None:
    if _disablers:
        raise NotFoundError(f"{quote(key)} is not cached, and compilation is disabled", "not_found")


class Stats(NamedTuple):
    """The store's contents, and this process's counts. A wait for another's compile is a hit."""

    entries: int = 0
    bytes: int = 0
    hits: int = 0
    misses: int = 0
    compiles: int = 0
    evictions: int = 0
    damaged: int = 0
    write_errors: int = 0


class Reference:
    """Keeps an entry findable in this process, evicted or not, until it is released."""

    def __init__(self, entry: Entry, on_release: Callable[[], None]) -> None:
        self.entry, self._on_release = entry, [on_release]

    def release(self) -> None:
        """Safe to repeat."""
        with contextlib.suppress(IndexError):
            self._on_release.pop()()

    def __enter__(self) -> Entry:
        return self.entry

    def __exit__(self, *details: object) -> None:
        self.release()


class Cache:
    """Compiled programs by key, in memory or, durably and shared, in a directory.

    Past `max_bytes` the least recently used entries are evicted, but never the newest. Safe from
    any thread. Whoever can write to the directory can run code in its readers.
    """

    def __init__(self, directory: StrPath | None = None, max_bytes: int = 1 << 30) -> None:
        self.max_bytes = integer(max_bytes, "max_bytes", 0)
        self._store = (
            MemoryStore(max_bytes) if directory is None else DiskStore(directory, max_bytes)
        )
        self._lock = threading.Lock()
        self._flights: dict[str, tuple[Future[Entry], int]] = {}  # With the compiling thread.
        self._pinned: dict[str | int, Entry] = {}  # By key and by uid.
        self._pins: Counter[int] = Counter()
        self._counts: Counter[str] = Counter()

    def compile_if_absent(self, key: str | CacheKey, compile: Callable[[], Compiled]) -> Reference:
        """Return a reference to the key's entry, calling `compile` only if nobody has or is.

        `compile` returns bytes or a Program, a list of them by core, or Programs. If it raises,
        those waiting get the same error, and the next call tries again. A result that cannot be
        written is still returned, and counted in `write_errors`.
        """
        name, me = identity(key), threading.get_ident()
        mine: Future[Entry] = Future()
        with self._lock:
            flight, leader = self._flights.setdefault(name, (mine, me))
        if flight is not mine:
            if leader == me:
                raise StateError(f"compiling {quote(name)} asked for itself", "recursive_compile")
            reference = self._pin(flight.result())
            self._count(hits=1)
            return reference
        try:
            reference = self._pin(self._find_or_compile(name, compile))
        except BaseException as error:
            self._land(name).set_exception(error)
            raise
        self._land(name).set_result(reference.entry)
        return reference

    def get(self, key: str | CacheKey | int, *, touch: bool = False) -> Entry | None:
        """Find an entry by key or uid. Only with `touch` does that count as a use, or a miss."""
        if isinstance(key, int) and not 0 <= key < 2**63:
            return None
        name = key if isinstance(key, int) else identity(key)
        entry = self._store.get(name, touch) or self._pinned.get(name)
        if touch:
            self._count(**{"hits" if entry else "misses": 1})
        return entry

    def put(self, key: str | CacheKey, compiled: Compiled) -> int:
        """Store a result unless the key is present, and return the stored entry's uid."""
        return self._add(new_entry(identity(key), compiled))

    def program(self, key: str | tuple[int, int], target: Target = "main") -> Program | None:
        """Find one core's program by `proto_key` text or by (uid, core). Raises NotFoundError."""
        name: str | int
        if isinstance(key, tuple):
            name, core = integer(key[0], "uid"), key[1]
        else:
            name, _, digits = instance(key, str, "key").rpartition(":")
            core = (
                int(digits)
                if re.fullmatch("0|[1-9][0-9]{0,8}", digits) and name.count("|") in (0, 2)
                else -1
            )
        if core < 0 or not (entry := self.get(name)):
            raise NotFoundError(f"the cache has no program {quote(key)}", "not_found")
        return entry.program(core, target)

    def evict(self, uid: int) -> None:
        """Drop an entry, if it is there. References to it stay good."""
        if 0 <= integer(uid, "uid") < 2**63:
            self._store.remove(uid)

    def stats(self) -> Stats:
        with self._lock:
            counts = dict(self._counts)
        return Stats(*self._store.usage(), damaged=self._store.damaged, **counts)

    def _count(self, **counts: int) -> None:
        with self._lock:
            self._counts.update(counts)

    def _land(self, name: str) -> Future[Entry]:
        with self._lock:
            return self._flights.pop(name)[0]

    def _find_or_compile(self, name: str, compile: Callable[[], Compiled]) -> Entry:
        entry = self._store.get(name, touch=True)
        if not entry and (entry := self._pinned.get(name)):
            entry = self._keep(entry)
        if not entry:
            with self._store.compiling(name):
                if not (entry := self._store.get(name, touch=True)):
                    self._count(misses=1)
                    check_may_compile(name)
                    self._count(compiles=1)
                    return self._keep(new_entry(name, compile()))
        self._count(hits=1)
        return entry

    def _add(self, entry: Entry) -> int:
        try:
            uid, evicted = self._store.put(entry)
        except FileError:
            self._count(write_errors=1)
            raise
        self._count(evictions=evicted)
        return uid

    def _keep(self, entry: Entry) -> Entry:
        """Store an entry if possible, and return it, or the one that got there first."""
        with contextlib.suppress(FileError):
            if (uid := self._add(entry)) != entry.uid:
                return self._store.get(uid) or entry
        return entry

    def _pin(self, entry: Entry) -> Reference:
        def unpin() -> None:
            with self._lock:
                self._pins[entry.uid] -= 1
                if not self._pins[entry.uid]:
                    del self._pins[entry.uid], self._pinned[entry.uid]
                    if self._pinned.get(entry.key, entry).uid == entry.uid:
                        self._pinned.pop(entry.key, None)

        with self._lock:
            self._pins[entry.uid] += 1
            self._pinned[entry.key] = self._pinned[entry.uid] = entry
        return Reference(entry, unpin)
