"""Spreads work on many small files over the cores. Threads cannot: they would pass the GIL at every system call.

Not `multiprocessing`: a Celery worker may have no children of that kind, and a user's script would be run again.
"""

import marshal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from pipeline.support.errors import CatalogError
from pipeline.support.settings import cores

_MAX_WORKERS = 16
_WORKER = """
import marshal, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL), signal.signal(signal.SIGPIPE, signal.SIG_DFL)
sys.path[:], module, name, arguments = marshal.loads(sys.stdin.buffer.read())
for results in getattr(__import__(module, fromlist=[name]), name)(*arguments):
    frame = marshal.dumps(results)
    sys.stdout.buffer.write(len(frame).to_bytes(8, "big") + frame)
"""


def on_all_cores(
    work: Callable[..., Iterator[list[Any]]], items: list[str], *more: Any, worth: int
) -> Generator[Any, None, None]:
    """The result for each item, in order. Fewer than `worth` items take less time than starting processes does.

    `work(items, *more)` yields lists of plain values, one value for each item. Its module should import little.
    """
    count = min(cores(), _MAX_WORKERS)
    if len(items) < worth or count == 1:
        yield from chain.from_iterable(work(items, *more))
        return
    with ExitStack() as stack:
        pipe = subprocess.PIPE
        command = [sys.executable, "-I", "-S", f"-Xutf8={sys.flags.utf8_mode}", "-c", _WORKER]
        workers: list[Any] = [
            stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, pipesize=1 << 18))
            for _ in range(count)
        ]
        # With the package's own folder, which an editable install may supply through a hook that -S skips.
        paths = [str(Path(__file__).parents[2]), *map(str, sys.path)]
        for share, worker in enumerate(workers):
            stack.callback(worker.kill)
            with worker.stdin:
                worker.stdin.write(marshal.dumps((paths, work.__module__, work.__name__, (items[share::count], *more))))
        streams = [chain.from_iterable(_frames(worker)) for worker in workers]
        yield from islice(chain.from_iterable(zip_longest(*streams)), len(items))


def _frames(worker: Any) -> Iterator[list[Any]]:
    while size := int.from_bytes(worker.stdout.read(8), "big"):
        if len(frame := worker.stdout.read(size)) < size:
            break
        yield marshal.loads(frame)
    if status := worker.wait():
        raise CatalogError(f"worker process {worker.pid}", f"it ended with status {status}", "Run this again.")
