"""Cuts a block of delimited text into records and cells.

Arrow's CSV reader gives no line numbers, cannot keep a ragged row, and lets an open quote swallow rows in silence.
This finds the offsets of all cells with array operations instead, so clean and dirty text take one path.

    offset   0 1 2 3 4 5 6 7  8 9 10 11
    byte     a , " x , y " \\n b , z  \\n

1. Every separator and newline is a break: 1, 4, 7, 9, 11.
2. `Quotes` finds the quoted stretch, from 2 to 7. The break at 4 lies inside it and is dropped: 1, 7, 9, 11.
3. A cell ends at its break and starts after the one before: 0:1, 2:7, 8:9, 10:11. A quoted cell loses its quotes: 3:6.
4. The breaks that are newlines end the records, so `counts` is 2, 2 and the records' first cells are cells 0 and 2.
5. Column 1 is cells 1 and 3. The offsets 0, 3, 6, 10, 11 make an Arrow array over the block itself, of gap, cell, gap,
   cell. Taking every other item copies out `x,y` and `z`, and no Python string is made.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.support.arrays import Flags, Ints

Bytes = npt.NDArray[np.uint8]
Offsets = npt.NDArray[np.integer]
QUOTE, SPACE, CR, LF = b'" \r\n'
# Neither byte occurs in UTF-8. The first stands in for a separator of several bytes.
LONG_SEPARATOR, NO_BYTE = 0xFF, 0xFE
_SLICE_BYTES = 256 << 10


@dataclass(frozen=True)
class Dialect:
    separator: bytes
    newline: int = LF
    quoting: bool = False

    @property
    def mark(self) -> int:
        return self.separator[0] if len(self.separator) == 1 else LONG_SEPARATOR

    @property
    def is_punctuation(self) -> bool:
        """Whether sentences hold the separator too, so that the file cannot do without CSV's quotes."""
        return self.separator in (b",", b";")

    @property
    def padding(self) -> int:
        return NO_BYTE if self.mark == SPACE else SPACE


class Quotes:
    """The stretches of a block that CSV reads as quoted.

    Quotes are taken in runs. An even run is an empty cell or doubled quotes, and changes nothing. An odd run at the
    start of a cell flips between outside and inside. Any other leaves us outside: it closes a cell, or is a stray.

        text            "a ""b"" c",5" tape,"d"
        run             "  "" ""  "  "      " "
        effect          F  -  -   O  O      F O     F flips, O leaves us outside
        flips so far    1  1  1   1  1      2 2
        at the last O   0  0  0   1  1      1 2
        inside after    1  1  1   0  0      1 0     whether the two rows above differ by an odd number
    """

    def __init__(self, data: Bytes, dialect: Dialect) -> None:
        ends_cell = np.zeros(256, bool)
        ends_cell[[dialect.mark, dialect.newline, LF]] = True
        at = np.flatnonzero(data == QUOTE)
        run_starts = at[np.diff(at, prepend=-2) != 1]
        run_ends = at[np.diff(at, append=-2) != 1] + 1
        odd = (run_ends - run_starts) % 2 == 1
        begins_cell = ends_cell[data[_skip(data, run_starts - 1, dialect.padding, -1)]]
        flips = np.cumsum(odd & begins_cell)
        flips_when_last_outside = np.maximum.accumulate(np.where(odd & ~begins_cell, flips, 0))
        inside_after = (flips - flips_when_last_outside) % 2 == 1
        inside_before = np.concatenate(([False], inside_after[:-1]))
        opening = begins_cell & ~inside_before
        self.opens = run_starts[opening]
        closing = (inside_before | opening) & ~inside_after
        self.closes = run_ends[closing]
        after_padding = _skip(data, self.closes, dialect.padding, 1)
        self.clean = ends_cell[data[_skip(data, after_padding, CR, 1, dialect)]]
        """Whether the cell ends where its quote closes."""
        self.strays = run_starts[~inside_before & ~begins_cell]
        # Less the quotes that open and close, so that an empty `""` does not count.
        self.doubled = bool((run_ends - run_starts - opening - closing > 1).any())

    def cover(self, positions: Offsets) -> Flags:
        """Which of these sorted positions lie between quotes."""
        opened = np.bincount(np.searchsorted(positions, self.opens), minlength=len(positions) + 1)
        closed = np.bincount(np.searchsorted(positions, self.closes), minlength=len(positions) + 1)
        return np.cumsum(opened - closed)[:-1] > 0


class Records:
    """The whole records of a block that ends in a newline. `size` falls short of the block if a quote stays open."""

    def __init__(self, data: Bytes, dialect: Dialect, first_line: int) -> None:
        if dialect.mark == LONG_SEPARATOR:
            data = np.frombuffer(data.tobytes().replace(dialect.separator, bytes([LONG_SEPARATOR])), np.uint8)
        self.data, self.dialect, self.first_line = data, dialect, first_line
        breaks, is_newline, is_padded = _find_breaks(data, dialect)
        self._newlines, self._is_newline = breaks[is_newline], is_newline
        self.quotes = Quotes(data, dialect) if dialect.quoting and (data == QUOTE).any() else None
        self.has_quoted_breaks = False
        if self.quotes:
            outside = ~self.quotes.cover(breaks)
            self.has_quoted_breaks = not outside.all()
            breaks, is_newline = breaks[outside], is_newline[outside]

        last = np.flatnonzero(is_newline)
        breaks = breaks[: last[-1] + 1 if len(last) else 0]
        self.counts = np.diff(last, prepend=-1)
        self._first = last - self.counts + 1
        self._bounds = np.concatenate(([0], breaks[last] + 1))
        self.size = int(self._bounds[-1])
        starts = np.zeros(len(breaks), breaks.dtype)
        np.add(breaks[:-1], 1, out=starts[1:])
        self._starts = _skip(data, starts, dialect.padding, 1) if is_padded else starts
        self._ends = breaks.copy() if self.quotes else breaks  # Quoted cells are looked up in `breaks` below.
        self._ends[last] = np.maximum(_skip(data, breaks[last] - 1, CR, -1, dialect) + 1, self._starts[last])
        self._quoted = np.zeros(len(breaks), bool)
        if self.quotes:
            # A cell such as `"Yes," he said` is no CSV: it stays as it is written.
            whole = self.quotes.clean & (self.quotes.closes < self.size)
            opens, closes = self.quotes.opens[: len(whole)][whole], self.quotes.closes[whole]
            cells = np.searchsorted(breaks, opens)
            self._starts[cells], self._ends[cells], self._quoted[cells] = opens + 1, closes - 1, True

    def __len__(self) -> int:
        return len(self.counts)

    def line_at(self, positions: Offsets) -> Ints:
        return np.searchsorted(self._newlines, positions) + self.first_line

    @cached_property
    def lines(self) -> Ints:
        """The line that each record starts on, and then the next block's first."""
        if self.has_quoted_breaks:
            return self.line_at(self._bounds)
        return np.arange(self.first_line, self.first_line + len(self) + 1)

    @cached_property
    def line_widths(self) -> Ints:
        """Each line's count of cells, were quotes text."""
        return np.diff(np.flatnonzero(self._is_newline), prepend=-1)

    @cached_property
    def line_sizes(self) -> Ints:
        return np.diff(self._newlines, prepend=-1)

    @cached_property
    def starts_quoted(self) -> Flags:
        return self._quoted[self._first]

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self._bounds)

    @cached_property
    def filled(self) -> Ints:
        """Each record's count of cells, less the empty ones at its end."""
        cell_numbers = np.arange(1, len(self._ends) + 1)
        cell_numbers *= self._ends > self._starts  # An empty cell's becomes 0.
        last_filled = np.maximum.reduceat(cell_numbers, self._first)
        return np.maximum(last_filled - self._first, 0)

    @cached_property
    def is_blank(self) -> Flags:
        starts_empty = self._ends.take(self._first) == self._starts.take(self._first)
        if not starts_empty.any():  # Spares a look at every cell.
            return np.zeros(len(self), bool)
        return np.asarray(self.filled == 0)

    def is_quoted(self, record: int) -> list[bool]:
        return list(self._quoted[self._first[record] :][: self.counts[record]])

    def columns(self, positions: Iterable[int | Ints], records: Ints) -> Iterator[pa.Array]:
        """For each position, one cell of each record, null where it is empty or missing."""
        firsts, last_positions = self._first.take(records), self.counts.take(records) - 1
        for position in positions:
            yield self._cells(firsts + np.minimum(position, last_positions), position <= last_positions)

    def cells(self, record: int) -> list[str]:
        cells = np.arange(self.counts[record]) + self._first[record]
        return [cell or "" for cell in self._cells(cells, cells >= 0).to_pylist()]

    def text(self, record: int) -> str:
        return self._as_written(self._bounds[record], self._bounds[record + 1]).rstrip(b"\r\n").decode()

    def unread(self) -> bytes:
        """The start of a record whose quote is still open."""
        return self._as_written(self.size, len(self.data))

    def _as_written(self, start: int, stop: int) -> bytes:
        return self.data[start:stop].tobytes().replace(bytes([LONG_SEPARATOR]), self.dialect.separator)

    def _cells(self, cells: Ints, present: Flags) -> pa.Array:
        starts, ends = self._starts.take(cells), self._ends.take(cells)
        if not (present := present & (ends > starts)).any():
            return pa.nulls(len(cells), pa.string())
        # The cells and the gaps between them make one string array over the block, of which every other is taken.
        offsets = np.zeros(2 * len(cells) + 1, np.int32)
        offsets[1::2], offsets[2::2] = starts, ends
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        spans = pa.Array.from_buffers(pa.binary(), 2 * len(cells), buffers)
        taken = pc.take(spans, np.arange(1, len(spans), 2, dtype=np.int32), boundscheck=False)
        validity = None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
        values = pa.Array.from_buffers(pa.binary(), len(cells), [validity, *taken.buffers()[1:]])
        if self.quotes and self.quotes.doubled and (quoted := self._quoted[cells]).any():
            values = pc.if_else(pa.array(quoted), pc.replace_substring(values, '""', '"'), values)
        if self.quotes and self.dialect.mark == LONG_SEPARATOR:
            values = pc.replace_substring(values, bytes([LONG_SEPARATOR]), self.dialect.separator)
        return values.view(pa.string())


def _find_breaks(data: Bytes, dialect: Dialect) -> tuple[Offsets, Flags, bool]:
    """Where the separators and newlines are, which are newlines, and whether any cell may start with padding.

    A slice at a time, so that all of this happens in the processor's cache.
    """
    found, newlines, is_padded = [np.empty(0, np.int32)], [np.empty(0, bool)], False
    for start in range(0, len(data), _SLICE_BYTES):
        piece = data[start : start + _SLICE_BYTES]
        is_break = (piece == dialect.mark) | (piece == LF)
        if dialect.newline == CR:
            is_break |= piece == CR
        at = is_break.nonzero()[0]
        found.append(at.astype(np.int32) + start)  # Half the size makes each later pass quicker.
        newlines.append(piece.take(at) != dialect.mark)
        is_padded = is_padded or data[0] == dialect.padding or dialect.padding in data[start:].take(at + 1, mode="clip")
    return np.concatenate(found), np.concatenate(newlines), bool(is_padded)


def _skip(data: Bytes, positions: Offsets, byte: int, step: int, dialect: Dialect | None = None) -> Offsets:
    """Moves each position along while it stands on `byte`, unless that is the dialect's newline."""
    moving = np.flatnonzero(data[positions] == byte)
    if not len(moving) or (dialect and dialect.newline == byte):
        return positions
    positions, reach = positions.copy(), 1
    while len(moving):  # The reach doubles, so that a long run takes few rounds.
        stops = data.take(positions[moving, None] + step * np.arange(1, reach + 1), mode="wrap") != byte
        arrived = stops.any(axis=1)
        positions[moving] += step * np.where(arrived, stops.argmax(axis=1) + 1, reach)
        moving, reach = moving[~arrived], min(2 * reach, 1 << 16)
    return positions
