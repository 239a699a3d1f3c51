"""One file of a Kaldi data folder: an id and a value on each line, looked up by id."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.blocks import TextFile
from pipeline.readers.line_source import lines_of, split_words
from pipeline.support.arrays import Flags, Ints, flags

ABSENT, CONFLICTING = -1, -2


def entries_of(file: TextFile) -> Iterator[tuple[pa.Array, pa.Array, Ints]]:
    """Ids, values and line numbers, a block at a time."""
    for lines in lines_of(file):
        ids, values = split_words(lines.texts, 1)
        yield ids, values, lines.numbers


class KaldiTable:
    """A line that is written twice counts once. An id with two different values has none."""

    def __init__(self, file: TextFile, width: int, known_ids: pa.ChunkedArray | None = None) -> None:
        """Holds `width` columns after the id, the last with the line's rest. Ids that are known are not held twice."""
        self.file, self.path = file, file.path
        ids: list[pa.Array] = []
        columns: list[list[pa.Array]] = [[] for _ in range(width)]
        numbers, count = [np.empty(0, np.int32)], 0
        for lines in lines_of(file):
            own_ids, *words = split_words(lines.texts, max(width, 1))
            block = pa.chunked_array([own_ids])
            if known_ids is not None and block.equals(same := known_ids.slice(count, len(block))):
                block = same
            ids += block.chunks
            for column, cells in zip(columns, words, strict=False):
                column.append(cells)
            numbers.append(lines.numbers.astype(np.int32))
            count += len(block)
        self.ids = pa.chunked_array(ids, pa.string())
        self.columns = [pa.chunked_array(column, pa.string()) for column in columns]
        self.lines = np.concatenate(numbers)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def _first_rows(self) -> Ints:
        """For each row, the first with its id. Kaldi wants its files sorted, and then no id needs hashing."""
        if pc.all(pc.less(self.ids[:-1], self.ids[1:]), min_count=0).as_py():
            return np.arange(len(self), dtype=np.int32)
        rows: Ints = pc.index_in(self.ids, self.ids).to_numpy()
        return rows

    @cached_property
    def is_repeat(self) -> Flags:
        """Whether an earlier line has the row's id."""
        is_repeat: Flags = self._first_rows != np.arange(len(self))
        return is_repeat

    @cached_property
    def is_conflicting(self) -> Flags:
        """Whether the row's id has several values."""
        if not self.is_repeat.any():
            return np.zeros(len(self), bool)
        values = pa.chunked_array([values.fill_null("") for _, values, _ in entries_of(self.file)])
        differs = flags(pc.not_equal(values, values.take(self._first_rows)))
        return np.isin(self._first_rows, self._first_rows[differs])

    def rows_of(self, ids: pa.ChunkedArray) -> Ints:
        """The first row with each id, or else ABSENT or CONFLICTING."""
        rows = self._first_rows if self.ids.equals(ids) else pc.index_in(ids, self.ids).fill_null(ABSENT).to_numpy()
        if self.is_conflicting.any():
            return np.where((rows >= 0) & self.is_conflicting[rows], CONFLICTING, rows)
        return rows


def take(values: pa.ChunkedArray, rows: Ints) -> pa.Array:
    """Null where a row is negative. Arrow joins all the chunks to take from them, so it is given only those in use."""
    is_there = rows >= 0
    if not is_there.any():
        return pa.nulls(len(rows), values.type)
    low, high = int(rows[is_there].min()), int(rows.max())
    return values[low : high + 1].take(pa.array(rows - low, mask=~is_there)).combine_chunks()
