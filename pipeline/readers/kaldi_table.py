"""One file of a Kaldi data folder: an id and a value on each line, looked up by id."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import Ints
from pipeline.readers.blocks import TextFile
from pipeline.readers.line_source import flags, lines_of, split_words
from pipeline.readers.records import Flags

ABSENT, CONFLICTING = -1, -2


def entries_of(file: TextFile) -> Iterator[tuple[pa.Array, pa.Array, Ints]]:
    """Ids, values and line numbers, a block at a time."""
    for lines in lines_of(file):
        ids, values = split_words(lines.texts, 1)
        yield ids, values, lines.numbers


class KaldiTable:
    """A line that is written twice counts once. An id with two different values has none."""

    def __init__(self, file: TextFile, holds_values: bool = True) -> None:
        self.file, self.path = file, file.path
        ids, values, lines = [], [], [np.empty(0, np.int32)]
        for some_ids, some_values, numbers in entries_of(file):
            ids.append(some_ids)
            lines.append(numbers.astype(np.int32))
            if holds_values:
                values.append(some_values)
        self.ids, self.values = pa.chunked_array(ids, pa.string()), pa.chunked_array(values, pa.string())
        self.lines = np.concatenate(lines)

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
        if self.ids.equals(ids):
            self.ids, rows = ids, self._first_rows  # One copy of the ids is enough.
        else:
            rows = pc.index_in(ids, self.ids).fill_null(ABSENT).to_numpy()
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
