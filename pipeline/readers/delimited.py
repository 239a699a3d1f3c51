"""A CSV, TSV or pipe file as a source: its separator, its quoting, its header and its ragged rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.readers.base import Batch, Batches, Decimals, Source
from pipeline.readers.blocks import HEAD_BYTES, TextFile
from pipeline.readers.headers import (
    HEADER_LINES,
    POSITIONS_REMEDY,
    HeadRow,
    check_first_row_is_header,
    column_names,
    find_header,
    rows_above,
)
from pipeline.readers.merged_rows import merged_records
from pipeline.readers.quoting import MixedQuotes, written_as_csv
from pipeline.readers.records import Dialect, Records
from pipeline.readers.separators import SeparatorError, check_separator, declared_separator
from pipeline.schema import FieldName
from pipeline.support.arrays import Flags, Ints
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Kind, Problem

MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header_line: int
    """0 without a header."""
    width: int
    named: int
    """The width less the empty cells that spreadsheets leave at the end."""
    positions: dict[FieldName, int]
    needed: int
    """The count of cells that reaches every required column."""
    above_header: list[Problem]


class Delimited(Source):
    @property
    def decimal(self) -> Decimals:
        return self.schema.decimal or "either"

    def fields(self) -> list[FieldName]:
        return list(self._layout.positions) if self._layout else []

    def batches(self) -> Batches:
        if not (layout := self._layout):
            return
        if layout.above_header:
            yield Batch({}, [], None, layout.above_header)
        mixed_quotes = MixedQuotes(self.origin, layout.dialect)
        may_mix_quotes = not self.schema.quoting and (layout.dialect.quoting or self._file.has_quote)
        for records in self._file.records(layout.dialect):
            self._file.check_quotes(records)
            counts, lines = records.counts, records.lines[:-1]
            is_row = ~records.is_blank & (lines > layout.header_line)
            problems: list[Problem] = []
            if not self.schema.quoting:
                merged = is_row & merged_records(records, layout.width)
                problems += self._merged(records, merged)
                is_row &= ~merged
            malformed = is_row & _is_malformed(records, layout)
            kept = np.flatnonzero(is_row & ~malformed)
            short = np.flatnonzero(counts[kept] < layout.named)
            problems += self._ragged(Kind.MALFORMED_ROW, records, np.flatnonzero(malformed), None, layout.named)
            problems += self._ragged(Kind.SHORT_ROW, records, kept[short], short, layout.named)
            cells = dict(zip(layout.positions, records.columns(layout.positions.values(), kept), strict=True))
            kept_lines = lines[kept]
            if may_mix_quotes:
                mixed_quotes.see(records, cells.values(), kept_lines)
            yield Batch(cells, [self.origin] * len(kept), kept_lines.tolist(), problems)
        if (warning := mixed_quotes.warning()) and warning not in self.warnings:
            self.warnings.append(warning)

    def _merged(self, records: Records, merged: Flags) -> list[Problem]:
        """A problem for each line of these records."""
        problems = []
        for at in np.flatnonzero(merged).tolist():
            first, last = int(records.lines[at]), int(records.lines[at + 1]) - 1
            message = (
                f"a quotation runs over lines {first} to {last}, which look like rows; "
                "declare `quoting: none` if they are, or `quoting: minimal` if they are one cell"
            )
            text = records.text(at).replace(chr(records.dialect.newline), "\n")
            for line, row in enumerate(text.split("\n"), first):
                if row.strip():
                    problems.append(
                        Problem(Kind.MALFORMED_ROW, None, None, self.origin, line, row.rstrip("\r"), message)
                    )
        return problems

    def _ragged(self, kind: Kind, records: Records, which: Ints, rows: Ints | None, width: int) -> list[Problem]:
        places = [None] * len(which) if rows is None else rows.tolist()
        return [
            Problem(kind, None, row, self.origin, line, records.text(at), f"expected {width} cells, found {found}")
            for at, row, line, found in zip(
                which.tolist(), places, records.lines[which].tolist(), records.counts[which].tolist(), strict=True
            )
        ]

    @cached_property
    def _file(self) -> TextFile:
        return TextFile(self.tree, self.origin, self.schema.encoding)

    @cached_property
    def _layout(self) -> Layout | None:
        """None for a file with nothing in it."""
        dialect = self._dialect()
        try:
            return self._layout_as(dialect)
        except CatalogError:
            try:  # Quotes make no sense under the wrong separator, and that is the fault to name.
                self._layout_as(replace(dialect, quoting=False))
            except SeparatorError:
                raise
            except CatalogError:
                pass
            raise

    def _layout_as(self, dialect: Dialect) -> Layout | None:
        head = self._head(dialect)
        if not head:
            return None
        header = find_header(self, _head_rows(head)) if self.schema.has_header else None
        if header:
            names, named = column_names(self, header), header.filled
        else:
            names = [str(position) for position in range(self._width_without_header(head))]
            named = _commonest(records.filled[at] for records, at in head)
        lines = [records.text(at) for records, at in head[:HEADER_LINES]]
        check_separator(self.schema, self._file.where, self.required, names, lines)
        if header and not self.schema.columns:
            check_first_row_is_header(self, _head_rows(head))
        positions = self.bind(names, "" if header else POSITIONS_REMEDY)
        needed = max((positions[name] + 1 for name in self.required), default=0)
        above = rows_above(self, header, _head_rows(head), needed) if header else []
        return Layout(dialect, header.line if header else 0, len(names), named, positions, needed, above)

    def _width_without_header(self, head: list[tuple[Records, int]]) -> int:
        """The commonest width, or that which the schema's positions need, if some row has it."""
        widths = [int(records.counts[at]) for records, at in head]
        needed = [int(name) + 1 for name in self.schema.wanted if str(name).isdecimal()]
        return max([_commonest(widths), *(width for width in needed if width <= max(widths))])

    def _dialect(self) -> Dialect:
        separator = declared_separator(self.schema, self._file.where)
        csv = Dialect(separator.encode(), self._file.newline(), quoting=True)
        if self.schema.quoting:
            return replace(csv, quoting=self.schema.quoting == "minimal")
        if csv.is_punctuation:
            return csv
        return replace(csv, quoting=written_as_csv(self._file, csv, lambda: self._starts_quoted(csv)))

    def _starts_quoted(self, csv: Dialect) -> bool:
        head = self._head(csv)
        if head and self.schema.has_header:
            line = find_header(self, _head_rows(head)).line
            return any(any(records.is_quoted(at)) for records, at in head if records.lines[at] == line)
        return all(records.is_quoted(at)[0] for records, at in head)

    def _head(self, dialect: Dialect) -> list[tuple[Records, int]]:
        """The first records that are not blank: enough to find the header, or the usual width."""
        head: list[tuple[Records, int]] = []
        for records in self._file.records(dialect, HEAD_BYTES):
            self._file.check_quotes(records)
            if (too_wide := records.counts > MAX_COLUMNS).any() and len(head) + too_wide.argmax() < HEADER_LINES:
                fault = f"a row is over the limit of {MAX_COLUMNS:,} cells"
                raise CatalogError(self._file.where, fault, "Check `separator`.", int(records.lines[too_wide.argmax()]))
            head += [(records, at) for at in np.flatnonzero(records.filled)[:200].tolist()]
            if len(head) >= HEADER_LINES:
                break
        return head


def _is_malformed(records: Records, layout: Layout) -> Flags:
    is_long = records.counts > layout.width
    if is_long.any():
        is_long &= records.filled > layout.named
    return is_long | (records.counts < layout.needed)


def _head_rows(head: list[tuple[Records, int]]) -> Iterator[HeadRow]:
    for records, at in head:
        yield HeadRow(int(records.lines[at]), records.cells(at), int(records.filled[at]), records.text(at))


def _commonest(sizes: Iterable[int]) -> int:
    return int(Counter(sizes).most_common(1)[0][0])
