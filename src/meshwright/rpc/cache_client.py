"""The client side of the compilation cache."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Self, TypeVar

from .._base.checks import integer, quote, seconds
from ..cache.cache import Stats, check_may_compile, is_compilation_enabled
from ..cache.entry import Compiled, Entry, assemble, declared_size, new_entry
from ..cache.keys import CacheKey, identity
from ..errors import (
    ArgumentError,
    Error,
    FormatError,
    LimitError,
    NotFoundError,
    StateError,
    UnavailableError,
)
from . import messages
from .trust import Tls, import_grpc, open_channel

T = TypeVar("T")

_ERRORS: dict[str, tuple[type[Error], str]] = {
    "NOT_FOUND": (NotFoundError, "not_found"),
    "INVALID_ARGUMENT": (ArgumentError, "bad_request"),
    "PERMISSION_DENIED": (StateError, "read_only"),
    "RESOURCE_EXHAUSTED": (LimitError, "server_limit"),
}
_RETRIED = ("UNAVAILABLE", "RESOURCE_EXHAUSTED")


class CacheClient:
    """Talks to a cache server at HOST:PORT. Safe from any thread.

    Each call has a deadline of `timeout` seconds, and is tried `retries` more times if the server
    is unreachable or busy. A `read_only` client never writes or takes a lease.
    """

    def __init__(
        self,
        address: str,
        *,
        tls: Tls | None = None,
        read_only: bool = False,
        timeout: float = 60,
        retries: int = 2,
        lease_timeout: float = 1800,
    ) -> None:
        self.address, self.read_only = address, read_only
        self.last_error: Error | None = None  # The last that compile_if_absent worked round.
        self._timeout, self._retries = seconds(timeout, "timeout"), integer(retries, "retries", 0)
        self._lease_timeout = seconds(lease_timeout, "lease_timeout")
        self._channel, self._rpc_error = open_channel(address, tls), import_grpc().RpcError
        self._get = self._channel.unary_stream(f"/{messages.SERVICE}/Get")
        self._get_small = self._channel.unary_unary(f"/{messages.SERVICE}/GetSmall")
        self._put = self._channel.stream_unary(f"/{messages.SERVICE}/Put")
        self._lease = self._channel.unary_stream(f"/{messages.SERVICE}/Lease")
        self._stats = self._channel.unary_unary(f"/{messages.SERVICE}/GetStats")

    def get(self, key: str | CacheKey) -> Entry | None:
        """Return the entry, or None on a miss. Raises UnavailableError if the server is gone."""
        name = identity(key)

        def fetch() -> Entry:
            request = messages.KEY.write(key=name.encode())
            first = self._get_small(request, self._timeout)
            found, uid, header, chunks = messages.read_chunks(iter([first]))
            if declared_size(header) > messages.SMALL_BYTES:
                found, uid, header, chunks = messages.read_chunks(self._get(request, self._timeout))
            if found != name:
                raise FormatError(f"asked for {quote(name)} and got {quote(found)}", "bad_entry")
            return Entry(name, uid, assemble(header, chunks))

        try:
            return self._call(fetch)
        except NotFoundError:
            return None

    def put(self, key: str | CacheKey, compiled: Compiled) -> int:
        """Store a result unless the key is present, and return the stored entry's uid."""
        if self.read_only:
            raise StateError("this client is read-only", "read_only")
        entry, timeout = new_entry(identity(key), compiled), min(self._timeout, 600)
        reply = self._call(lambda: self._put(messages.write_chunks(entry), timeout))
        return messages.STORED.read(reply).number("uid")

    def compile_if_absent(self, key: str | CacheKey, compile: Callable[[], Compiled]) -> Entry:
        """Return the entry, compiling only if no other client has or is.

        If the server is gone or refuses, this compiles anyway, and keeps the cause in `last_error`.
        """
        name, can_write = identity(key), False
        with contextlib.ExitStack() as lease:
            with self._tolerating():
                if entry := self.get(name):
                    return entry
                if not self.read_only and is_compilation_enabled():
                    can_write = True
                    if entry := self._take_turn(name, lease):
                        return entry
            check_may_compile(name)
            entry = new_entry(name, compile())
            if can_write:
                with self._tolerating():
                    entry = Entry(name, self.put(name, entry.programs), entry.programs)
            return entry

    def stats(self) -> Stats:
        """Return the server's counters. Its `compiles` are the leases granted."""
        reply = messages.STATS.read(self._call(lambda: self._stats(b"", self._timeout)))
        return Stats._make(map(reply.number, Stats._fields))

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _take_turn(self, name: str, lease: contextlib.ExitStack) -> Entry | None:
        """Wait for the lease and hold it until `lease` closes, or for someone else's entry."""
        deadline = time.monotonic() + self._lease_timeout

        def is_granted() -> bool:
            call = self._lease(messages.KEY.write(key=name.encode()), self._lease_timeout)
            lease.callback(call.cancel)
            return bool(messages.LEASE_REPLY.read(next(call, b"")).number("granted"))

        while time.monotonic() < deadline:
            with contextlib.suppress(LimitError):  # With no room to wait there, poll from here.
                if self._call(is_granted):
                    break
            if entry := self.get(name):
                return entry
            time.sleep(0.05)
        return None

    @contextlib.contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.last_error = error

    def _call(self, attempt: Callable[[], T]) -> T:
        failures = 0
        while True:
            try:
                return attempt()
            except self._rpc_error as error:
                code = error.code().name
                if code not in _RETRIED or failures == self._retries:
                    error_type, kind = _ERRORS.get(code, (UnavailableError, "unavailable"))
                    raise error_type(
                        f"the cache at {self.address}: {code}: {error.details()}", kind
                    ) from None
            except ValueError as error:
                if isinstance(error, Error):
                    raise
                raise StateError("the client is closed", "closed") from error
            time.sleep(min(0.1 * 2**failures, 2))
            failures += 1
