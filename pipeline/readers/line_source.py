"""What the formats with a row for each line share: the lines of many files, numbered, as Arrow arrays."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import BATCH_BYTES, Batch, Batches, Source
from pipeline.readers.blocks import TextFile, with_plain_newlines
from pipeline.readers.records import LF
from pipeline.schema import FieldName
from pipeline.storage.tree import ChangedFileError
from pipeline.support.arrays import Flags, Ints, flags
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Fault, Kind, Problem

_TIME = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$"


@dataclass(frozen=True)
class NumberedLines:
    texts: pa.Array
    """Without their line ends."""
    numbers: Ints
    paths: list[str]
    files: Ints
    """Each line's file, as a position in `paths`."""

    def filter(self, is_kept: Flags) -> "NumberedLines":
        if is_kept.all():
            return self
        return NumberedLines(self.texts.filter(is_kept), self.numbers[is_kept], self.paths, self.files[is_kept])

    def without_comments(self) -> "NumberedLines":
        return self.filter(~flags(pc.starts_with(pc.ascii_ltrim_whitespace(self.texts), ";")))

    def line_paths(self) -> list[str]:
        if len(self.paths) == 1:
            return self.paths * len(self.files)
        paths: list[str] = np.array(self.paths, object)[self.files].tolist()
        return paths

    def malformed(self, message: str) -> list[Problem]:
        places = zip(self.line_paths(), self.numbers.tolist(), self.texts.to_pylist(), strict=True)
        return [Problem(Kind.MALFORMED_ROW, None, None, path, line, text, message) for path, line, text in places]


@dataclass(frozen=True)
class Parsed:
    lines: NumberedLines
    """Those that give rows."""
    columns: list[pa.Array]
    """One for each of the reader's `names`."""
    problems: list[Problem]


class LineSource(Source):
    reads_many = True
    names: ClassVar[tuple[str, ...]]
    """The source columns that the format has."""

    @abstractmethod
    def parse(self, lines: NumberedLines) -> Parsed:
        """Nothing but comments may be skipped in silence. The blank lines are gone already."""

    @cached_property
    def _positions(self) -> dict[FieldName, int]:
        return self.bind(self.names)

    def fields(self) -> list[FieldName]:
        return list(self._positions)

    def batches(self) -> Batches:
        for lines in self.read_lines():
            if isinstance(lines, Problem):
                yield Batch({}, [], None, [lines])
                continue
            parsed = self.parse(lines)
            cells = {name: parsed.columns[at] for name, at in self._positions.items()}
            yield Batch(cells, parsed.lines.line_paths(), parsed.lines.numbers.tolist(), parsed.problems)

    def read_lines(self) -> Iterator[NumberedLines | Problem]:
        """Small files are cut together, since each call to Arrow costs as much as a hundred lines."""
        if len(self.paths) == 1:
            yield from lines_of(TextFile(self.tree, self.paths[0], self.schema.encoding))
            return
        held: dict[str, bytes] = {}
        size = 0
        for path, text in zip(self.paths, self.tree.read_as_utf8(self.paths, self.schema.encoding), strict=True):
            if isinstance(text, bytes):
                held[path] = with_plain_newlines(text)
                size += len(held[path])
            if held and (isinstance(text, Fault) or size > BATCH_BYTES // 4):
                yield _cut(held)
                held, size = {}, 0
            if isinstance(text, Fault):
                yield from self._streamed(path)
        if held:
            yield _cut(held)

    def _streamed(self, path: str) -> Iterator[NumberedLines | Problem]:
        """A file that could not be read whole is too large for that, or has a fault whose line this finds."""
        try:
            yield from lines_of(TextFile(self.tree, path, self.schema.encoding))
        except ChangedFileError:
            raise
        except CatalogError as error:
            yield Problem(Kind.UNREADABLE_FILE, None, None, path, error.line, None, f"{error.fault}. {error.remedy}")


def lines_of(file: TextFile) -> Iterator[NumberedLines]:
    for block, first_line in file.line_blocks():
        yield _cut({file.path: block}, first_line)


def _cut(blocks: dict[str, bytes], first_line: int = 1) -> NumberedLines:
    """The lines that are not blank, of a block from each file.

    The offsets 0, 3, 4, 7, 8 make an array over `one\\ntwo\\n` itself, of line, end, line, end. Every other is taken.
    """
    data = b"".join(blocks.values())
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == LF)
    offsets = np.zeros(2 * len(ends) + 1, np.int32)
    offsets[1::2], offsets[2::2] = ends, ends + 1
    spans = pa.Array.from_buffers(pa.string(), 2 * len(ends), [None, pa.py_buffer(offsets), pa.py_buffer(data)])
    texts = spans.take(np.arange(0, len(spans), 2))

    lines_so_far = ends.searchsorted(np.cumsum([len(block) for block in blocks.values()]))
    counts = np.diff(lines_so_far, prepend=0)
    files = np.repeat(np.arange(len(blocks)), counts)
    numbers = np.arange(len(ends)) - (lines_so_far - counts)[files] + first_line
    is_filled = flags(pc.not_equal(pc.utf8_ltrim_whitespace(texts), ""))
    return NumberedLines(texts, numbers, list(blocks), files).filter(is_filled)


def split_words(texts: pa.Array, count: int) -> list[pa.Array]:
    """The first `count` words of each text, and then its rest. What a text lacks is null."""
    parts = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts), max_splits=count)
    offsets = parts.offsets.to_numpy()
    starts, lengths = offsets[:-1], np.diff(offsets)
    return [parts.values.take(pa.array(starts + at, mask=lengths <= at)) for at in range(count + 1)]


def are_times(cells: pa.Array) -> Flags:
    is_time = flags(pc.ascii_is_decimal(pc.replace_substring(cells, ".", "", max_replacements=1)))
    unusual = np.flatnonzero(~is_time)
    is_time[unusual] = flags(pc.match_substring_regex(cells.take(unusual), _TIME))
    return is_time


def null_if_empty(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(cells, ""), None, cells)
