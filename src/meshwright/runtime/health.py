"""Heartbeats, and a monitor that reports the hosts whose heartbeats stop."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from typing import Self

from .._base.checks import callback, integer, items, seconds
from ..errors import CoordinateError
from .executor import join


class Heartbeat:
    """Calls `send` at once and then every `interval` seconds, on a thread, until stopped.

    A call that raises counts as a missed beat, and is kept in `last_error`.
    """

    def __init__(self, send: Callable[[], object], interval: float = 1.0) -> None:
        self.last_error: Exception | None = None
        self._send, self._interval = send, seconds(interval, "interval")
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Return once no further call can happen. Safe to repeat."""
        self._stopped.set()
        join(self._thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.stop()

    def _run(self) -> None:
        while not self._stopped.is_set():
            try:
                self._send()
            except Exception as error:
                self.last_error = error
            self._stopped.wait(self._interval)


class HealthMonitor:
    """Reports each host that goes `timeout` seconds without a beat, and each that comes back.

    The callbacks take a list of hosts, as `Allocator.mark_down` and `mark_up` do. Call `poll`
    yourself, or use the monitor as a context manager, in which a thread does.
    """

    def __init__(
        self,
        hosts: Iterable[int],
        timeout: float = 5.0,
        on_down: Callable[[list[int]], object] | None = None,
        on_up: Callable[[list[int]], object] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._timeout, self._clock = seconds(timeout, "timeout"), clock
        self._on_down, self._on_up = callback(on_down, "on_down"), callback(on_up, "on_up")
        numbers = sorted(
            integer(host, "each host") for host in items(hosts, "hosts", any_order=True)
        )
        self._last_beat = dict.fromkeys(numbers, clock())
        self._down: frozenset[int] = frozenset()
        self._polling = threading.RLock()  # Keeps the callbacks in order. Beats never wait for it.
        self._poller: Heartbeat | None = None

    @property
    def down_hosts(self) -> list[int]:
        """The hosts that were down at the last poll."""
        return sorted(self._down)

    def beat(self, host: int) -> None:
        if integer(host, "host") not in self._last_beat:
            raise CoordinateError(f"the monitor does not watch host {host}", "unknown_host")
        self._last_beat[host] = self._clock()

    def poll(self) -> list[int]:
        """Run the callbacks, and return the hosts newly down.

        If a callback raises, the next poll reports the same hosts again.
        """
        with self._polling:
            cutoff = self._clock() - self._timeout
            silent = {host for host, last in list(self._last_beat.items()) if last < cutoff}
            lost, back = sorted(silent - self._down), sorted(self._down - silent)
            if lost and self._on_down:
                self._on_down(lost)
            self._down = self._down.union(lost)
            if back and self._on_up:
                self._on_up(back)
            self._down = frozenset(silent)
            return lost

    def __enter__(self) -> Self:
        if self._poller is None:
            self._poller = Heartbeat(self.poll, self._timeout / 4)
        return self

    def __exit__(self, *details: object) -> None:
        poller, self._poller = self._poller, None
        if poller:
            poller.stop()
