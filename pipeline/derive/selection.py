"""Starts a set's query, and stops it if it takes too much memory or time."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil
import pyarrow as pa

from pipeline.derive.sandbox import REFUSED, Task
from pipeline.support.errors import CatalogError
from pipeline.support.text import sized
from pipeline.support.workers import import_paths

MEMORY_BYTES = 1_200_000_000
BASE_SECONDS = 30
_SECONDS_A_MILLION_ROWS = 60
_LOOK_SECONDS = 0.02
_START = "import sys; sys.path[:] = sys.argv[1:]; from pipeline.derive.sandbox import main; main()"


@dataclass(frozen=True)
class Selection:
    """The query's rows, on disk."""

    file: Path

    @property
    def schema(self) -> pa.Schema:
        with pa.OSFile(str(self.file)) as file:
            return pa.ipc.open_stream(file).schema

    def tables(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        fields = sorted({self.schema.get_field_index(name) for name in columns}) if columns else None
        with pa.OSFile(str(self.file)) as file:
            for batch in pa.ipc.open_stream(file, options=pa.ipc.IpcReadOptions(included_fields=fields)):
                yield pa.Table.from_batches([batch])


def task_for(sql: str, schema_file: str, out: str, versions: dict[str, int], folder: Path, input_rows: int) -> Task:
    seconds = BASE_SECONDS + input_rows * _SECONDS_A_MILLION_ROWS // 1_000_000
    # An utterance is in a set once, so a sound query gives no more rows than it is given.
    return Task(sql, schema_file, out, versions, str(folder), seconds, MEMORY_BYTES, 2 * input_rows + 1_000_000)


@contextmanager
def selecting(task: Task) -> Iterator[Future[Selection]]:
    """The query runs while the block does other work."""
    command = [sys.executable, "-I", "-c", _START, *import_paths()]
    task_file = Path(task.folder, "task.json")  # `communicate` sends no more input once it has timed out.
    task_file.write_text(json.dumps(asdict(task)))
    with (
        task_file.open() as stdin,
        subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            yield pool.submit(_watch, process, task)
        finally:
            process.kill()


def _watch(process: subprocess.Popen[bytes], task: Task) -> Selection:
    remedy = "Simplify it, or check the conditions of its joins."
    watched = psutil.Process(process.pid)
    while True:
        with suppress(subprocess.TimeoutExpired):
            said, complaint = process.communicate(timeout=_LOOK_SECONDS)
            break
        with suppress(psutil.NoSuchProcess):
            if watched.memory_info().rss > task.memory_bytes:
                process.kill()
                fault = f"the query was stopped at its limit of {sized(task.memory_bytes)} of memory"
                raise CatalogError(task.schema_file, fault, remedy)
    if process.returncode == REFUSED:
        raise CatalogError(*json.loads(said))
    if process.returncode == -signal.SIGALRM:
        raise CatalogError(task.schema_file, f"the query was stopped at its time limit of {task.seconds} s", remedy)
    if process.returncode:
        last_words = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise CatalogError(task.schema_file, f"the query ended with status {process.returncode}: {last_words}", remedy)
    return Selection(Path(task.folder, "rows.arrow"))
