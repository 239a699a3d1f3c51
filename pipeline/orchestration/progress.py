"""Shows in a run's log how far long work is."""

import time
from collections.abc import Callable

EVERY_SECONDS = 5


def now_and_then(log: Callable[[str], None]) -> Callable[[str], None]:
    """Each line of the log is an event in Dagster's database, so most messages are dropped."""
    last = time.monotonic()

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= EVERY_SECONDS:
            last = time.monotonic()
            log(message)

    return report
