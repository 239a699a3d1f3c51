"""Ends work on Ctrl-C, wherever it runs.

Python raises `KeyboardInterrupt` in the main thread alone, which then waits for its helpers. A library may also turn it
into an error of its own, as DuckDB does, or lose it in a callback and go on with a short read, as soundfile does. So
Ctrl-C is noted here too, and `stop_if_interrupted` is called in long loops and before a result is kept.
"""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CLEARING_UP_SECONDS = 1
_interrupted_at: float | None = None


def is_interrupted() -> bool:
    return _interrupted_at is not None


def is_interruptible() -> bool:
    return signal.getsignal(signal.SIGINT) is _interrupt


def stop_if_interrupted() -> None:
    if is_interrupted():
        raise KeyboardInterrupt


@contextmanager
def interruptible() -> Iterator[None]:
    """After Ctrl-C the block ends with `KeyboardInterrupt`. A program that handles the signal itself is left to it."""
    global _interrupted_at
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    # Libraries print what they swallow through these.
    excepthook, unraisablehook = sys.excepthook, sys.unraisablehook
    try:
        sys.excepthook, sys.unraisablehook = _unless_interrupted(excepthook), _unless_interrupted(unraisablehook)
        signal.signal(signal.SIGINT, _interrupt)
        yield
        stop_if_interrupted()
    except (Exception, SystemExit):
        if is_interrupted():
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.excepthook, sys.unraisablehook = excepthook, unraisablehook
        _interrupted_at = None


def _unless_interrupted(hook: Callable[..., object]) -> Callable[..., None]:
    def quiet_hook(*arguments: object) -> None:
        if not is_interrupted():
            hook(*arguments)

    return quiet_hook


def _interrupt(signal_number: int, frame: object) -> None:
    global _interrupted_at
    if _interrupted_at is None:
        _interrupted_at = time.monotonic()
    elif time.monotonic() - _interrupted_at < _CLEARING_UP_SECONDS:
        return  # A double press, or a launcher that passes the signal on, must not cut the clearing up short.
    raise KeyboardInterrupt
