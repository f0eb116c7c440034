"""A core's serial worker."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ParamSpec, TypeVar

from ..errors import StateError

P = ParamSpec("P")
T = TypeVar("T")


def join(thread: threading.Thread | None) -> None:
    """Wait for a thread, unless it is the one asking."""
    if thread is not None and thread is not threading.current_thread():
        thread.join()


class CoreExecutor:
    """Runs one callable at a time, in the order submitted. Its thread starts with the first."""

    def __init__(self, name: str) -> None:
        self._name, self._pid = name, os.getpid()
        self._changed = threading.Condition()
        self._queue: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._thread: threading.Thread | None = None
        self._closed = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        if self._pid != os.getpid():
            raise StateError(f"{self._name} belongs to the process before a fork", "stale_handle")
        future: Future[T] = Future()
        with self._changed:
            if self._closed:
                raise self._closed_error()
            if self._thread is None:
                # A daemon, so that a forgotten shutdown cannot keep the process alive.
                thread = threading.Thread(target=self._work, name=self._name, daemon=True)
                thread.start()
                self._thread = thread
            self._queue.append((future, lambda: fn(*args, **kwargs)))
            self._changed.notify()
        return future

    def _close(self) -> None:
        """Fail the queued work. A callable that is running cannot be halted, and finishes."""
        if self._pid != os.getpid():
            return
        with self._changed:
            self._closed = True
            waiting, self._queue = self._queue, deque()
            self._changed.notify()
        for future, _ in waiting:
            if future.set_running_or_notify_cancel():
                future.set_exception(self._closed_error())

    def _is_current(self) -> bool:
        return self._thread is threading.current_thread()

    def _closed_error(self) -> StateError:
        return StateError(f"the host of {self._name} is closed", "host_closed")

    def _work(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            if self._closed:
                return False
            future, call = self._queue.popleft()
        if future.set_running_or_notify_cancel():
            try:
                result = call()
            except BaseException as error:  # Even SystemExit is the caller's to see.
                future.set_exception(error)
            else:
                future.set_result(result)
        return True
