"""Tells a cell of several lines from a quotation that runs over several rows. To CSV they are the same:

    a.wav,"Dear Ann,          a.wav,"I will go
    come soon, do."           b.wav,to the river."

On the right, the second line has a row's width and starts with a key like the first line's.
"""

from dataclasses import replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.records import Records
from pipeline.support.arrays import Flags, Ints


class Shape(IntEnum):
    """How a cell looks. The first of `_PATTERNS` that it matches tells."""

    NO_KEY = 0
    WORD = 1
    CODE = 2
    NUMBER = 3
    WORDS = 4
    FILE_NAME = 5


_PATTERNS = {
    Shape.FILE_NAME: r"\.[A-Za-z]\w{1,3}$",
    Shape.WORDS: r"\S +\S",
    Shape.NUMBER: r"^[\d.]+$",
    Shape.CODE: r"\d",
    Shape.WORD: r"\S",
}
KEY_SHAPES = (Shape.CODE, Shape.NUMBER, Shape.FILE_NAME)
"""What a line of prose seldom starts with."""


def shapes_of(cells: pa.Array) -> Ints:
    shapes = np.full(len(cells), Shape.NO_KEY)
    undecided = pc.indices_nonzero(pc.invert(pc.match_substring(cells, '"')))
    for shape, pattern in _PATTERNS.items():
        matches = pc.match_substring_regex(cells.take(undecided), pattern)
        shapes[undecided.filter(matches).to_numpy()] = shape
        undecided = undecided.filter(pc.invert(matches))
    return shapes


def merged_records(records: Records, width: int) -> Flags:
    """Which records seem to be several rows of `width` cells, held together by a quotation."""
    merged = np.zeros(len(records), bool)
    if not records.has_quoted_breaks or width < 2:
        return merged
    # Lines are counted from the block's start here.
    firsts, lengths = records.lines[:-1] - records.first_line, np.diff(records.lines)
    record_of = np.repeat(np.arange(len(records)), lengths)
    widths = records.line_widths[: len(record_of)]

    def count(lines: Flags) -> Ints:
        return np.bincount(record_of[lines], minlength=len(records))

    is_wide = widths >= width
    written = count(records.line_sizes[: len(record_of)] > len(b"\r\n"))
    is_candidate = (lengths > 1) & (2 * count(is_wide) > written)
    if not is_candidate.any():
        return merged

    # The key is in the first cell or, if the quotation opens there, in the last.
    is_key_last = records.starts_quoted
    key_lines = np.where(is_key_last, firsts + lengths - 1, firsts)
    is_other = np.ones(len(record_of), bool)
    is_other[key_lines] = False
    looked_at = is_candidate[record_of] & (is_wide | ~is_other)
    shapes = _key_shapes(records, np.flatnonzero(looked_at), is_key_last[record_of])
    key_shapes = shapes[key_lines]
    alike = count(is_other & (shapes == key_shapes[record_of]))

    is_all_rows = count(widths == width) >= np.maximum(written, 2)
    if records.dialect.is_punctuation:
        # A name may be of one word or two, but the start of a sentence is seldom one word.
        is_name = (key_shapes == Shape.WORDS) & (count(shapes == Shape.WORD) > 0)
        is_all_rows &= (alike > 0) | is_name
    else:
        is_all_rows &= count(is_other & (shapes != Shape.NO_KEY)) > 0
    is_mostly_keys = np.isin(key_shapes, KEY_SHAPES) & (2 * alike >= written)
    return np.asarray(is_candidate & (key_shapes != Shape.NO_KEY) & (is_all_rows | is_mostly_keys))


def _key_shapes(records: Records, lines: Ints, is_key_last: Flags) -> Ints:
    """For each line, the shape of its first or last cell with quotes read as text. Only `lines` are looked at."""
    literal = Records(records.data, replace(records.dialect, quoting=False), records.first_line)
    positions = np.where(is_key_last[lines], literal.counts[lines] - 1, 0)
    shapes = np.full(len(is_key_last), Shape.NO_KEY)
    shapes[lines] = shapes_of(*literal.columns([positions], lines))
    return shapes
