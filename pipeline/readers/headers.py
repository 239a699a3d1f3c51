"""Finds a table's header, and tells a title above it from a row. Delimited files and spreadsheets share these rules."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from pipeline.readers.base import Source, find_field, text_array
from pipeline.readers.merged_rows import KEY_SHAPES, shapes_of
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, suffix_of
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import quoted

HEADER_LINES = 20
UNNAMED = "Unnamed: "
POSITIONS_REMEDY = "With `has_header: false`, source_column is a position from 0."


class HeadRow(NamedTuple):
    """One of a table's first rows that are not blank."""

    line: int
    cells: Sequence[str]
    filled: int
    """The count of cells, less the empty ones at the end."""
    text: str

    @property
    def labels(self) -> list[str]:
        return [cell.replace("\ufeff", "").strip() for cell in self.cells]


def find_header(source: Source, head: Iterable[HeadRow]) -> HeadRow:
    """The first row that holds every required column, or else the one that holds most."""
    required = source.required or list(source.schema.wanted)
    held_by: list[tuple[int, HeadRow]] = []
    for row in islice(head, 1 if source.schema.strict else HEADER_LINES):
        if held_by and row.line > HEADER_LINES:
            break
        labels = row.labels
        held = sum(bool(find_field(labels, name, strict=False)) for name in required)
        if held == len(required) or (held and not source.required):
            return row
        held_by.append((held, row))
    return max(held_by, key=lambda pair: pair[0])[1]


def column_names(source: Source, header: HeadRow) -> list[str]:
    """With no columns declared, a repeated name is numbered, so that each can be published."""
    labels = [label or f"{UNNAMED}{at}" for at, label in enumerate(header.labels)]
    if source.schema.columns:
        return labels
    names: dict[str, None] = {}
    for label in labels:
        name, copies = label, 0
        while name in names:
            copies += 1
            name = f"{label}.{copies}"
        names[name] = None
    return list(names)


def check_first_row_is_header(source: Source, head: Iterable[HeadRow]) -> None:
    """With no columns declared nothing tells where the header is, and a title or a row would pass for it."""
    first, *below = islice(head, 2)
    if below and first.filled == 1 and below[0].filled == len(first.cells) > 1:
        fault = f"expected a header, found what looks like a title: {quoted(first.text)}"
        raise CatalogError(source.where, fault, "Declare `columns`, or delete that line.", first.line)
    if any(suffix_of(label) in AUDIO_SUFFIXES for label in first.labels):
        fault = f"expected a header, found a row that names a clip: {quoted(first.text)}"
        remedy = "Declare `has_header: false`, or move the header to the first line."
        raise CatalogError(source.where, fault, remedy, first.line)


def rows_above(source: Source, header: HeadRow, head: Iterable[HeadRow], needed: int) -> list[Problem]:
    """Reports what stands above the header, unless it cannot be a row: then it is a title.

    `needed` is the count of cells that reaches every required column.
    """
    problems = []
    message = f"stands above the header, on line {header.line}"
    for row in head:
        if row.line >= header.line:
            break
        has_cells = row.filled >= min(2, header.filled) and len(row.cells) >= min(needed, header.filled)
        if has_cells or shapes_of(text_array(row.cells[:1]))[0] in KEY_SHAPES:
            problems.append(Problem(Kind.MALFORMED_ROW, None, None, source.origin, row.line, row.text, message))
    return problems
