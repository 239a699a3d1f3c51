"""A CSV, TSV or pipe file as a source: its separator, its quoting, its header and its ragged rows."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from pipeline.readers.base import Batch, Batches, Decimals, Ints, Source, find_field
from pipeline.readers.blocks import HEAD_BYTES, TextFile
from pipeline.readers.quoting import written_as_csv
from pipeline.readers.records import Dialect, Records
from pipeline.readers.separators import SeparatorError, check_separator, declared_separator
from pipeline.schema import FieldName
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import quoted

HEADER_LINES = 20
MAX_COLUMNS = 20_000
UNNAMED = "Unnamed: "


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header_line: int
    """0 without a header."""
    width: int
    named: int
    """The width less the empty cells that spreadsheets leave at the end."""
    positions: dict[FieldName, int]


class Delimited(Source):
    @property
    def decimal(self) -> Decimals:
        return self.schema.decimal or "either"

    def fields(self) -> list[FieldName]:
        return list(self._layout.positions) if self._layout else []

    def batches(self) -> Batches:
        if not (layout := self._layout):
            return
        needed = max((layout.positions[name] + 1 for name in self.required), default=0)
        for records in self._file.records(layout.dialect):
            self._file.check_quotes(records)
            counts, filled, lines = records.counts, records.filled, records.lines[:-1]
            is_row = (filled > 0) & (lines > layout.header_line)
            malformed = is_row & ((counts < needed) | ((counts > layout.width) & (filled > layout.named)))
            kept = np.flatnonzero(is_row & ~malformed)
            # A line above the header is a title, unless it fills the columns as a row would.
            above = np.flatnonzero((lines < layout.header_line) & (filled >= max(2, layout.named)))
            short = np.flatnonzero(counts[kept] < layout.named)
            message = f"stands above the header, on line {layout.header_line}"
            problems = [
                Problem(Kind.MALFORMED_ROW, None, None, self.origin, int(lines[at]), records.text(at), message)
                for at in above.tolist()
            ]
            problems += self._ragged(Kind.MALFORMED_ROW, records, np.flatnonzero(malformed), None, layout.named)
            problems += self._ragged(Kind.SHORT_ROW, records, kept[short], short, layout.named)
            cells = {name: records.column(position, kept) for name, position in layout.positions.items()}
            yield Batch(cells, [self.origin] * len(kept), lines[kept].tolist(), problems)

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
        if self.schema.has_header:
            records, at = self._header(head)
            names = _column_names(_labels(records, at), distinct=not self.schema.columns)
            line, named = records.lines[at], records.filled[at]
        else:
            rows = [(records.counts[at], records.filled[at]) for records, at in head]
            width, named = (Counter(sizes).most_common(1)[0][0] for sizes in zip(*rows, strict=True))
            reached = [int(name) + 1 for name in self.schema.wanted if str(name).isdecimal()]
            width = max([width, *(size for size in reached if size <= max(rows)[0])])
            names, line = [str(position) for position in range(width)], 0
        lines = [records.text(at) for records, at in head[:HEADER_LINES]]
        check_separator(self.schema, self._file.where, self.required, names, lines)
        if self.schema.has_header and not self.schema.columns:
            self._refuse_title(head)
        remedy = "" if self.schema.has_header else "With `has_header: false`, source_column is a position from 0."
        return Layout(dialect, int(line), len(names), int(named), self.bind(names, remedy))

    def _dialect(self) -> Dialect:
        separator = declared_separator(self.schema, self._file.where)
        csv = Dialect(separator.encode(), self._file.newline(), quoting=True)
        if self.schema.quoting:
            return replace(csv, quoting=self.schema.quoting == "minimal")
        if separator in (",", ";"):
            return csv
        return replace(csv, quoting=written_as_csv(self._file, csv, lambda: self._starts_quoted(csv)))

    def _starts_quoted(self, csv: Dialect) -> bool:
        head = self._head(csv)
        if head and self.schema.has_header:
            records, at = self._header(head)
            return any(records.is_quoted(at))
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

    def _header(self, head: list[tuple[Records, int]]) -> tuple[Records, int]:
        """The first record that holds every required column, or else the one that holds most."""
        if self.schema.strict:
            return head[0]
        required = self.required or list(self.schema.wanted)
        best, most = head[0], 0
        for records, at in head[:HEADER_LINES]:
            cells = _labels(records, at)
            held = sum(bool(find_field(cells, name, strict=False)) for name in required)
            if held > most and records.lines[at] <= HEADER_LINES:
                best, most = (records, at), held
            if most == len(required) or (most and not self.required):
                break
        return best

    def _refuse_title(self, head: list[tuple[Records, int]]) -> None:
        """With no columns declared, nothing tells where the header is, and a title would pass for it."""
        (records, at), (below, index) = head[0], head[1 % len(head)]
        if records.filled[at] == 1 and below.filled[index] == records.counts[at] > 1:
            fault = f"expected a header, found what looks like a title: {quoted(records.text(at))}"
            raise CatalogError(
                self._file.where, fault, "Declare `columns`, or delete that line.", int(records.lines[at])
            )


def _labels(records: Records, at: int) -> list[str]:
    return [cell.replace("\ufeff", "").strip() for cell in records.cells(at)]


def _column_names(cells: list[str], distinct: bool) -> list[str]:
    labels = [cell or f"{UNNAMED}{at}" for at, cell in enumerate(cells)]
    names: dict[str, None] = {}
    for label in labels if distinct else ():
        copies = (f"{label}.{copy}" if copy else label for copy in count())
        names[next(name for name in copies if name not in names)] = None
    return list(names) or labels
