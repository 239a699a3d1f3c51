"""Spreads work on many small files over the cores. Threads cannot: they would pass the GIL at every system call.

Not `multiprocessing`: a Celery worker may have no children of that kind, and a user's script would be run again.
"""

import fcntl
import marshal
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any, TypeVar

from pipeline.support.errors import CatalogError
from pipeline.support.settings import cores
from pipeline.support.stopping import stop_if_interrupted

_MAX_WORKERS = 16
_PIPE_BYTES = 1 << 18
# Reads its task from stdin, and writes all that the work yields to stdout, each after its size in eight bytes.
# A size of 0 says that nothing is missing, which an exit status cannot say to a program that ignores SIGCHLD.
_WORKER = """
import marshal, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
sys.path[:], module, name, arguments = marshal.loads(sys.stdin.buffer.read())
work = getattr(__import__(module, fromlist=[name]), name)
for results in work(*arguments):
    frame = marshal.dumps(results)
    sys.stdout.buffer.write(len(frame).to_bytes(8, "big") + frame)
sys.stdout.buffer.write(bytes(8))
"""
# Reads its paths and its function from stdin, and then answers each task that follows.
_TASK_WORKER = """
import pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
tasks, results, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
sys.path[:] = pickle.load(tasks)
work = pickle.load(tasks)
while tasks.peek(1):
    results.write(pickle.dumps(work(pickle.load(tasks))))
    results.flush()
"""

Task = TypeVar("Task")
Result = TypeVar("Result")


def has_cores_to_spare() -> bool:
    return cores() > 1


def on_all_cores(
    work: Callable[..., Iterator[list[Any]]], items: list[str], *more: Any, worth: int
) -> Generator[Any, None, None]:
    """The result for each item, in order. Fewer than `worth` items take less time than starting processes does.

    `work(items, *more)` yields lists of plain values, one value for each item. Its module should import little.
    """
    count = min(cores(), _MAX_WORKERS)
    if len(items) < worth or count == 1:
        for results in work(items, *more):
            stop_if_interrupted()
            yield from results
        return
    with ExitStack() as stack:
        workers = [_start(stack, _WORKER) for _ in range(count)]
        for share, worker in enumerate(workers):
            _assign(worker, work, items[share::count], *more)
        # The items were dealt out in turn, so the results are taken in turn.
        streams = [_results(worker) for worker in workers]
        for stream in islice(cycle(streams), len(items)):
            yield next(stream)


def in_a_worker(
    work: Callable[..., Iterator[Result]], *arguments: Any, is_worth_it: bool
) -> Generator[Result, None, None]:
    """What `work(*arguments)` yields, which are plain values. Its module should import little."""
    if not (is_worth_it and has_cores_to_spare()):
        for result in work(*arguments):
            stop_if_interrupted()
            yield result
        return
    with ExitStack() as stack:
        worker = _start(stack, _WORKER)
        _assign(worker, work, *arguments)
        yield from _frames(worker)


def map_on_all_cores(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Generator[Result, None, None]:
    """`work(task)` for each task, in order. A worker holds one task at a time, so the tasks may be large and many."""
    with ExitStack() as stack:
        idle = [_start(stack, _TASK_WORKER) for _ in range(min(cores(), _MAX_WORKERS))]
        for worker in idle:
            _send(worker, import_paths())
            _send(worker, work)
        busy: deque[Any] = deque()
        for task in tasks:
            stop_if_interrupted()
            if idle:
                busy.append(idle.pop())
                _send(busy[-1], task)
                continue
            result = _receive(busy[0])
            _send(busy[0], task)
            busy.rotate(-1)
            yield result
        for worker in busy:
            yield _receive(worker)


def _assign(worker: Any, work: Callable[..., object], *arguments: Any) -> None:
    task = marshal.dumps((import_paths(), work.__module__, work.__name__, arguments))
    with suppress(BrokenPipeError), worker.stdin:  # A worker that has died is reported with its results.
        worker.stdin.write(task)


def _send(worker: Any, value: object) -> None:
    try:
        worker.stdin.write(pickle.dumps(value))
        worker.stdin.flush()
    except BrokenPipeError:
        with suppress(BrokenPipeError):
            worker.stdin.close()
        raise _ended(worker) from None


def _receive(worker: Any) -> Any:
    try:
        return pickle.load(worker.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise _ended(worker) from None


def import_paths() -> list[str]:
    """With the package's own folder, which an editable install may supply through a hook that -S skips."""
    return [str(Path(__file__).parents[2]), *map(str, sys.path)]


def _start(stack: ExitStack, program: str) -> Any:
    command = [sys.executable, "-I", "-S", f"-Xutf8={sys.flags.utf8_mode}", "-c", program]
    # The worker inherits the block and lifts it itself, or Ctrl-C during its start would print a traceback.
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        worker: Any = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        stack.callback(worker.kill)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
    if sys.platform == "linux":
        # A larger pipe lets the worker run ahead. The kernel refuses it to a user who is over a limit on pipes.
        with suppress(OSError):
            fcntl.fcntl(worker.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return worker


def _frames(worker: Any) -> Iterator[Any]:
    while size := int.from_bytes(_read(worker, 8), "big"):
        stop_if_interrupted()
        yield marshal.loads(_read(worker, size))


def _read(worker: Any, size: int) -> bytes:
    data: bytes = worker.stdout.read(size)
    if len(data) < size:
        raise _ended(worker)
    return data


def _results(worker: Any) -> Iterator[Any]:
    """Raises when asked for more than the worker gave."""
    for results in _frames(worker):
        yield from results
    raise _ended(worker)


def _ended(worker: Any) -> CatalogError:
    return CatalogError(f"worker process {worker.pid}", f"it ended with status {worker.wait()}", "Run this again.")
