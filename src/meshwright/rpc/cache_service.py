"""The server side of the compilation cache."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from .._base.checks import instance, integer, seconds
from ..cache import Cache
from ..cache.entry import MAX_ENTRY_BYTES, TARGETS, Entry, assemble, declared_size
from ..cache.keys import identity
from ..errors import ArgumentError, Error, LimitError, NotFoundError
from . import messages
from .trust import import_grpc

UPLOAD_BYTES = 64 << 20  # Uploads past this much at once wait. A larger one goes alone.
_UPLOAD_SECONDS = 600
_CODES = (
    (NotFoundError, "NOT_FOUND"),
    (LimitError, "RESOURCE_EXHAUSTED"),
    (ArgumentError, "INVALID_ARGUMENT"),
)


def _abort(context: Any, code: str, message: str) -> None:
    context.abort(getattr(import_grpc().StatusCode, code), message)


@contextlib.contextmanager
def _as_status(context: Any) -> Iterator[None]:
    try:
        yield
    except Error as error:
        _abort(
            context,
            next((code for kind, code in _CODES if isinstance(error, kind)), "INTERNAL"),
            str(error),
        )


class CacheService:
    """Serves a cache. Give it to `ServerBuilder.add`, or call `add_to_server` on your own server.

    Whoever can write can run code in the readers, so a server of your own must authenticate its
    clients. With `read_only`, nobody can write. Each lease call holds one of the server's threads,
    so keep `max_leases` below their number.
    """

    def __init__(
        self,
        cache: Cache,
        *,
        read_only: bool = False,
        lease_seconds: float = 900,
        max_leases: int = 192,
    ) -> None:
        self._cache, self._read_only = instance(cache, Cache, "cache"), read_only
        self._lease_seconds = seconds(lease_seconds, "lease_seconds")
        self._lease_calls = threading.Semaphore(integer(max_leases, "max_leases", 0))
        self._changed = threading.Condition()
        self._leased: set[str] = set()
        self._uploading = 0

    def add_to_server(self, server: Any) -> None:
        grpc = import_grpc()
        ours = {
            "Get": grpc.unary_stream_rpc_method_handler(self._get),
            "GetSmall": grpc.unary_unary_rpc_method_handler(self._get_small),
            "Put": grpc.stream_unary_rpc_method_handler(self._put),
            "Lease": grpc.unary_stream_rpc_method_handler(self._lease),
            "GetStats": grpc.unary_unary_rpc_method_handler(self._stats),
        }
        theirs = {"GetTpuProgram": grpc.unary_unary_rpc_method_handler(self._get_tpu_program)}
        services = {messages.SERVICE: ours, messages.TENSORFLOW_SERVICE: theirs}
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(*item) for item in services.items()]
        )

    def _get_tpu_program(self, request: bytes, context: Any) -> bytes:
        with _as_status(context):
            key, target = messages.read_program_request(request)
            if key is None:
                raise Error("the request has neither a key nor a uid")
            is_known = 1 <= target <= len(TARGETS)
            program = self._cache.program(key, TARGETS[target - 1] if is_known else "main")
            if not is_known:
                raise ArgumentError("fetch_target must be MAIN, SHARDING or UNSHARDING")
            return messages.write_program_response(program)

    def _find(self, request: bytes, context: Any, touch: bool = True) -> Entry:
        with _as_status(context):
            if not (entry := self._cache.get(messages.KEY.read(request).text("key"), touch=touch)):
                raise NotFoundError("the key is not cached")
            return entry

    def _get(self, request: bytes, context: Any) -> Iterator[bytes]:
        return messages.write_chunks(self._find(request, context, touch=False))

    def _get_small(self, request: bytes, context: Any) -> bytes:
        return messages.write_small(self._find(request, context))

    def _put(self, stream: Iterator[bytes], context: Any) -> bytes:
        self._check_writable(context)
        if context.time_remaining() > 2 * _UPLOAD_SECONDS:  # Else it could hold its share for ever.
            _abort(context, "INVALID_ARGUMENT", f"Put needs a deadline within {_UPLOAD_SECONDS} s")
        with _as_status(context):
            key, _, header, chunks = messages.read_chunks(stream)
            size, limit = declared_size(header), min(self._cache.max_bytes, MAX_ENTRY_BYTES)
            if size > limit:
                raise LimitError(f"the entry has {size} bytes, and this server takes {limit}")
            with self._changed:
                self._wait(
                    context, lambda: not self._uploading or self._uploading + size <= UPLOAD_BYTES
                )
                self._uploading += size
            try:
                return messages.STORED.write(uid=self._cache.put(key, assemble(header, chunks)))
            finally:
                with self._changed:
                    self._uploading -= size
                    self._changed.notify_all()

    def _lease(self, request: bytes, context: Any) -> Iterator[bytes]:
        self._check_writable(context)
        with _as_status(context):
            key = identity(messages.KEY.read(request).text("key"))
        if not self._lease_calls.acquire(blocking=False):
            _abort(context, "RESOURCE_EXHAUSTED", "too many clients are waiting for leases")
        with contextlib.ExitStack() as held:
            held.callback(self._lease_calls.release)
            with self._changed:
                self._wait(context, lambda: key not in self._leased)
                self._leased.add(key)
            held.callback(self._end_lease, key)
            if self._cache.get(key):
                held.close()
                yield messages.LEASE_REPLY.write(granted=False)
                return
            self._cache._count(compiles=1)
            deadline = time.monotonic() + self._lease_seconds
            yield messages.LEASE_REPLY.write(granted=True)
            with self._changed:
                self._wait(context, lambda: time.monotonic() > deadline)

    def _end_lease(self, key: str) -> None:
        with self._changed:
            self._leased.remove(key)
            self._changed.notify_all()

    def _stats(self, request: bytes, context: Any) -> bytes:
        with _as_status(context):
            return messages.STATS.write(**self._cache.stats()._asdict())

    def _check_writable(self, context: Any) -> None:
        if self._read_only:
            _abort(context, "PERMISSION_DENIED", "this cache is read-only")

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _wait(self, context: Any, is_ready: Callable[[], bool]) -> None:
        """Wait, holding the condition, unless the call ends first."""
        if is_ready():
            return
        context.add_callback(self._wake)
        while not is_ready():
            if not context.is_active():
                _abort(context, "CANCELLED", "the call ended")
            self._changed.wait(0.25)
