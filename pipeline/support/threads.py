"""Overlaps the stages of a stream. Arrow and NumPy release the GIL, so threads use more cores."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

from pipeline.support.stopping import stop_if_interrupted

Item = TypeVar("Item")
Result = TypeVar("Result")
_WAITING_THREADS = 32
_WAKE_SECONDS = 0.1


def result_of(future: Future[Result]) -> Result:
    """Waits in short naps, since Ctrl-C does not wake a thread if it came just before the sleep, or to another one."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_WAKE_SECONDS)
    return future.result()


def ahead(items: Generator[Item, None, None], count: int = 1) -> Generator[Item, None, None]:
    """Yields `items` in order, making the next `count` in another thread while the caller uses this one."""
    pool, context = ThreadPoolExecutor(1), copy_context()

    def make_next() -> Item | None:
        return context.run(lambda: next(items, None))

    try:
        upcoming = deque(pool.submit(make_next) for _ in range(count))
        while (item := result_of(upcoming.popleft())) is not None:
            stop_if_interrupted()
            upcoming.append(pool.submit(make_next))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
        items.close()


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = _WAITING_THREADS
) -> Generator[Result, None, None]:
    """The result for each item, in order, for work that mostly waits for a server. Few results are held at once."""
    pool = ThreadPoolExecutor(threads)
    under_way: deque[Future[Result]] = deque()
    try:
        for item in items:
            stop_if_interrupted()
            under_way.append(pool.submit(copy_context().run, work, item))
            if len(under_way) > 2 * threads:
                yield result_of(under_way.popleft())
        while under_way:
            yield result_of(under_way.popleft())
    finally:
        pool.shutdown(cancel_futures=True)


def do_in_threads(work: Callable[[Item], object], items: Iterable[Item], threads: int = _WAITING_THREADS) -> None:
    for _ in in_threads(work, items, threads):
        pass
