"""Lets a second Ctrl-C end a command that is stuck in a library, as in a request to a silent bucket.

Python runs no signal handler until such a call returns. But it writes each signal's number to a pipe at once, where a
thread can read it. Ending there is like a kill, which every command is made to survive.
"""

import os
import select
import signal
import sys
import threading
import time

from pipeline.cli.output import complain, say_stopped
from pipeline.support.stopping import is_interruptible

INTERRUPTED = 128 + signal.SIGINT
_FIRST_PRESS_SECONDS, _SECOND_PRESS_SECONDS = 2, 1


def end_at_second_ctrl_c() -> None:
    signals, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=[signals], daemon=True).start()


def end_by_signal() -> None:
    """A shell ends its loop or script only if the command died of the signal itself."""
    import ctypes

    ctypes.CDLL(None).signal(signal.SIGINT, None)  # The default action, which Python lets only the main thread set.
    signal.raise_signal(signal.SIGINT)


def _watch(signals: int) -> None:
    _wait_for_ctrl_c(signals)
    time.sleep(_FIRST_PRESS_SECONDS)
    if not is_interruptible():
        return  # `dev` and `browse` handle the signal themselves.
    while select.select([signals], [], [], 0)[0]:
        os.read(signals, 1)  # A double press counts as one.
    if sys.stderr.isatty():
        complain("warning", "still stopping; press Ctrl-C again to leave the rest to the next run")
    _wait_for_ctrl_c(signals)
    time.sleep(_SECOND_PRESS_SECONDS)
    say_stopped()
    end_by_signal()
    os._exit(INTERRUPTED)  # A container's first process does not die of a signal.


def _wait_for_ctrl_c(signals: int) -> None:
    while os.read(signals, 1)[0] != signal.SIGINT:
        pass
