"""Work that may take longer than a page should. A page waits a moment for it, and otherwise says that it goes on."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from pipeline.status.health import Summary, checked_summaries, unchecked_summaries
from pipeline.support.settings import Settings

Result = TypeVar("Result")
_KEPT_RESULTS = 32
_PATIENCE_SECONDS, _PATIENCE_FOR_HEALTH_SECONDS = 0.6, 0.25
_REST_BETWEEN_CHECKS = 5
"""A slow check of health is not repeated until this many times its own length has passed."""


def _started(work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's thread, this one does not hold up Ctrl-C."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Jobs:
    """They run one at a time, which bounds the memory."""

    def __init__(self) -> None:
        self._futures: dict[Hashable, Future[Any]] = {}
        self._lock, self._turn = threading.Lock(), threading.Lock()

    def result(self, key: Hashable, work: Callable[[], Result]) -> Result | None:
        """None while it is under way. `key` must name all that the result depends on."""

        def in_turn() -> Result:
            with self._turn:
                return work()

        with self._lock:
            future: Future[Result] = self._futures.pop(key) if key in self._futures else _started(in_turn)
            self._futures[key] = future
            if len(self._futures) > _KEPT_RESULTS:
                del self._futures[next(iter(self._futures))]
        if not wait([future], _PATIENCE_SECONDS).done:
            return None
        if future.exception():
            with self._lock:
                self._futures.pop(key, None)
        return future.result()


class Listing(NamedTuple):
    summaries: dict[str, Summary]
    checked_at: datetime | None = None
    """When the check of their health began. None until one has ended."""
    error: str | None = None
    """Why the last check failed."""
    is_checking: bool = False


class Monitor:
    """Checks the catalog's health again whenever a page asks for it, but never keeps the page waiting long."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._listing, self._is_slow, self._rests_until = Listing({}), False, 0.0
        self._start_check()

    def listing(self) -> Listing:
        with self._lock:
            if self._check.done() and time.monotonic() >= self._rests_until:
                self._start_check()
        if not self._is_slow:
            wait([self._check], max(self._awaited_until - time.monotonic(), 0))
        is_checking = not self._check.done()
        return self._listing._replace(is_checking=is_checking)

    def last_listing(self) -> Listing:
        """Starts no check, which would slow the page down."""
        return self._listing

    def _start_check(self) -> None:
        self._awaited_until = time.monotonic() + _PATIENCE_FOR_HEALTH_SECONDS
        self._check = _started(self._refresh)

    def _refresh(self) -> None:
        began, now = time.monotonic(), datetime.now(UTC)
        try:
            if not self._listing.checked_at:
                self._listing = Listing({it.id: it for it in unchecked_summaries(self._settings)})
            self._listing = Listing({it.id: it for it in checked_summaries(self._settings)}, now)
        except Exception as error:  # Nobody waits for this thread, so the page must tell.
            self._listing = self._listing._replace(error=str(error) or repr(error))
        seconds = time.monotonic() - began
        self._is_slow = seconds > _PATIENCE_FOR_HEALTH_SECONDS
        if self._is_slow:
            self._rests_until = time.monotonic() + _REST_BETWEEN_CHECKS * seconds
