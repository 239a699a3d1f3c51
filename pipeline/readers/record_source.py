"""The simplest kind of reader: it yields one record at a time. Batches, many files and all cores are seen to here."""

import io
import time
from abc import abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, BinaryIO, ClassVar, NamedTuple

from pipeline.readers.base import BATCH_BYTES, BATCH_ROWS, Batch, Batches, Source, text_array
from pipeline.schema import FieldName, Schema
from pipeline.storage.tree import ChangedFileError
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Kind, Problem
from pipeline.support.workers import has_cores_to_spare, map_on_all_cores

_SECONDS_TO_JUDGE_BY = 0.05
_SECONDS_WORTH_WORKERS = 1.5
_TASK_BYTES = 1 << 20
_TASK_FILES = 200
_MAX_HANDED_BYTES = 16 << 20
"""A larger file is not handed to a worker whole, but streams."""


class Record(NamedTuple):
    cells: Sequence[str | None]
    """One for each of the reader's `names`, in their order."""
    line: int | None = None


class Unreadable(NamedTuple):
    """A record that is left out, and reported as a `malformed_row`."""

    message: str
    line: int | None = None
    text: str | None = None


class Flaw(NamedTuple):
    """What the record just yielded lacks, such as a page. It is published, and reported as an `unreadable_file`."""

    message: str
    line: int | None = None


class Heading(NamedTuple):
    """What a file says of all its records, for the reader's `complete`."""

    value: Any


Item = Record | Unreadable | Flaw | Heading


class UnreadableFileError(Exception):
    """The file, or the rest of it, is left out and reported as an `unreadable_file`."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.message, self.line = message, line


@dataclass
class Part:
    """A file's rows, or as many of them as fit in a batch."""

    path: str
    heading: Any = None
    columns: dict[str, Sequence[str | None]] = field(default_factory=dict)
    """Those in use, by the reader's names for them."""
    lines: Sequence[int | None] = ()
    problems: list[Problem] = field(default_factory=list)
    size: int = 0


class RecordSource(Source):
    reads_many = True
    names: tuple[str, ...]
    """The source columns that the format has."""
    names_by_file: ClassVar[tuple[str, ...]] = ()
    """Further source columns, which `complete` fills."""

    @abstractmethod
    def records(self, file: BinaryIO) -> Iterator[Item]:
        """Everything in the file, in order. Nothing may be skipped in silence but blank lines and comments.

        It may run in another process, where the reader has only its `schema` and its `names`.
        """

    def complete(self, part: Part) -> None:
        """Adds what depends on where the file lies."""

    @cached_property
    def _own_names(self) -> dict[FieldName, str]:
        """The reader's name for each source column in use."""
        names = (*self.names, *self.names_by_file)
        return {wanted: names[at] for wanted, at in self.bind(names).items()}

    def fields(self) -> list[FieldName]:
        return list(self._own_names)

    def batches(self) -> Batches:
        held: list[Part] = []
        count = size = 0
        with closing(self.parts()) as parts:
            for part in parts:
                self.complete(part)
                held.append(part)
                count += len(part.lines) + len(part.problems)
                size += part.size
                if size > BATCH_BYTES or count >= BATCH_ROWS:
                    yield self._batch(held)
                    held, count, size = [], 0, 0
        yield self._batch(held)

    def parts(self) -> Generator[Part, None, None]:
        """Reads in this process until it is plain that the remaining files are worth starting others."""
        spent = 0.0
        for done, path in enumerate(self.tree.volume.in_turn(self.paths)):
            if _is_worth_workers(spent, done, len(self.paths)):
                yield from self._parts_from_workers(self.paths[done:])
                return
            started = time.thread_time()
            for part in self._parts_from_here(path):
                spent += time.thread_time() - started
                yield part
                started = time.thread_time()

    def _parts_from_here(self, path: str) -> Iterator[Part]:
        try:
            with self.tree.open(path) as file:
                yield from _parts_of(self, set(self._own_names.values()), path, file)
        except UnicodeError as error:
            fault, remedy = f"expected {self.schema.encoding} text, found other bytes", "Declare the file's `encoding`"
            if len(self.paths) == 1:
                raise CatalogError(self.where, fault, f"{remedy}, or save it as UTF-8.") from error
            yield Part(path, problems=[_unreadable(path, f"{fault}. {remedy}", None)])
        except CatalogError as error:
            if len(self.paths) == 1 or isinstance(error, ChangedFileError):
                raise
            yield Part(path, problems=[_unreadable(path, error.fault, error.line)])

    def _parts_from_workers(self, paths: list[str]) -> Iterator[Part]:
        work = partial(_read_task, type(self), self.schema, self.names, set(self._own_names.values()))
        with closing(map_on_all_cores(work, self._tasks(paths))) as results:
            for files in results:
                for path, parts in files:
                    yield from self._parts_from_here(path) if parts is None else parts

    def _tasks(self, paths: list[str]) -> Iterator[list[tuple[str, bytes | None]]]:
        """Workers are handed the bytes, as only this process can reach a bucket or an archive."""
        task: list[tuple[str, bytes | None]] = []
        size = 0
        for path in self.tree.volume.in_turn(paths):
            content = self._small_content(path)
            task.append((path, content))
            size += len(content or b"")
            if size > _TASK_BYTES or len(task) == _TASK_FILES:
                yield task
                task, size = [], 0
        yield task

    def _small_content(self, path: str) -> bytes | None:
        """None for a file that is large or does not open, which is tried again when its turn comes."""
        with suppress(CatalogError), self.tree.open(path) as file:
            content = file.read(_MAX_HANDED_BYTES + 1)
            if len(content) <= _MAX_HANDED_BYTES:
                return content
        return None

    def _batch(self, parts: list[Part]) -> Batch:
        files: list[str] = []
        lines: list[int | None] = []
        problems: list[Problem] = []
        columns: dict[str, list[str | None]] = {name: [] for name in self._own_names.values()}
        for part in parts:
            problems += [it if it.row is None else it._replace(row=it.row + len(files)) for it in part.problems]
            if part.lines:
                files += [part.path] * len(part.lines)
                lines += part.lines
                for name, cells in columns.items():
                    cells += part.columns[name]
        arrays = {wanted: text_array(columns[name]) for wanted, name in self._own_names.items()}
        return Batch(arrays, files, lines, problems)


def _is_worth_workers(seconds: float, done: int, total: int) -> bool:
    if seconds < _SECONDS_TO_JUDGE_BY or not done or total - done < 2:
        return False
    return seconds / done * (total - done) > _SECONDS_WORTH_WORKERS and has_cores_to_spare()


def _read_task(
    kind: type[RecordSource],
    schema: Schema,
    names: tuple[str, ...],
    used: set[str],
    task: list[tuple[str, bytes | None]],
) -> list[tuple[str, list[Part] | None]]:
    """Runs in a worker. A file that gets None is left to the main process."""
    reader = object.__new__(kind)
    reader.schema, reader.names = schema, names
    results = []
    for path, content in task:
        parts = None
        if content is not None:
            with suppress(UnicodeError, CatalogError):
                parts = list(_parts_of(reader, used, path, io.BytesIO(content)))
        results.append((path, parts))
    return results


def _parts_of(reader: RecordSource, used: set[str], path: str, file: BinaryIO) -> Iterator[Part]:
    part = Part(path)
    records: list[Record] = []
    size = 0
    try:
        for item in reader.records(file):
            if isinstance(item, Record):
                # A full part is passed on only now, so that a flaw stays with the record before.
                if size > BATCH_BYTES or len(records) == BATCH_ROWS:
                    yield _filled(part, records, size, reader.names, used)
                    part, records, size = Part(path, part.heading), [], 0
                records.append(item)
                for cell in item.cells:
                    if cell:
                        size += len(cell)
            elif isinstance(item, Unreadable):
                if size > BATCH_BYTES or len(part.problems) >= BATCH_ROWS:
                    yield _filled(part, records, size, reader.names, used)
                    part, records, size = Part(path, part.heading), [], 0
                part.problems.append(Problem(Kind.MALFORMED_ROW, None, None, path, item.line, item.text, item.message))
                size += len(item.text or "")
            elif isinstance(item, Flaw):
                part.problems.append(_unreadable(path, item.message, item.line)._replace(row=len(records) - 1))
            elif isinstance(item, Heading):
                part.heading = item.value
    except UnreadableFileError as error:
        part.problems.append(_unreadable(path, error.message, error.line))
    yield _filled(part, records, size, reader.names, used)


def _filled(part: Part, records: list[Record], size: int, names: tuple[str, ...], used: set[str]) -> Part:
    part.size = size
    if records:
        rows, part.lines = zip(*records, strict=True)
        columns = zip(names, zip(*rows, strict=True), strict=True)
        part.columns = {name: cells for name, cells in columns if name in used}
    return part


def _unreadable(path: str, message: str, line: int | None) -> Problem:
    return Problem(Kind.UNREADABLE_FILE, None, None, path, line, None, message)
