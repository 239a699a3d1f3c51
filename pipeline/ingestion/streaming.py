"""Streams the mapped rows of several sources into a sink. `ingest` and `load` differ only in their sink."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from pipeline.mapping.file_columns import ClaimRefusedError
from pipeline.mapping.mapper import Mapped, map_source
from pipeline.mapping.plan import Plan
from pipeline.readers.base import Source
from pipeline.support.settings import cores
from pipeline.support.stamps import ABSENT
from pipeline.support.text import counted
from pipeline.support.threads import ahead, result_of

Result = TypeVar("Result")
Stream = Callable[[], Generator[Mapped, None, None]]
"""Each call reads the source from its start."""

_SOURCES_AT_ONCE = 2 if cores() <= 2 else 3  # Each has several threads, and too many slow each other down.


def map_into(
    sink: Callable[[Source, Stream], Result], sources: Sequence[Source], plan: Plan, progress: Callable[[str], None]
) -> list[Result]:
    """What the sink made of each source, in their order."""
    stopping = threading.Event()
    rows_mapped = dict.fromkeys(sources, 0)

    def stream(source: Source, on_trust: bool) -> Generator[Mapped, None, None]:
        rows_mapped[source] = 0
        batches = map_source(source, plan, on_trust)
        if len(sources) < cores():  # Otherwise the cores are busy, and one more thread only costs.
            batches = ahead(batches)
        with closing(batches):
            for mapped in batches:
                if stopping.is_set():
                    raise CancelledError
                yield mapped
                rows_mapped[source] += len(mapped.table)
                progress(counted(sum(rows_mapped.values()), "row"))

    def run(source: Source) -> Result:
        try:
            return sink(source, lambda: stream(source, on_trust=True))
        except ClaimRefusedError:
            return sink(source, lambda: stream(source, on_trust=False))

    largest_first = sorted(sources, key=lambda source: source.tree.stamps.get(source.origin, ABSENT), reverse=True)
    with ThreadPoolExecutor(_SOURCES_AT_ONCE) as pool:
        try:
            runs = {source: pool.submit(run, source) for source in largest_first}
            results = {source: result_of(future) for source, future in runs.items()}
        finally:
            stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)
            for source in sources:
                source.tree.check_answers()
    return [results[source] for source in sources]
