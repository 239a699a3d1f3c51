"""A CSV, TSV or pipe file as a source: its separator, its quoting, its header and its ragged rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.readers.base import Batch, Batches, Decimals, Ints, Source, find_field
from pipeline.readers.blocks import HEAD_BYTES, TextFile
from pipeline.readers.merged_rows import KEY_SHAPES, merged_records, shapes_of
from pipeline.readers.quoting import MixedQuotes, written_as_csv
from pipeline.readers.records import Dialect, Flags, Records
from pipeline.readers.separators import SeparatorError, check_separator, declared_separator
from pipeline.schema import FieldName
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, suffix_of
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
        mixed_quotes = MixedQuotes(self.origin, layout.dialect)
        may_mix_quotes = not self.schema.quoting and (layout.dialect.quoting or self._file.has_quote)
        for records in self._file.records(layout.dialect):
            self._file.check_quotes(records)
            counts, filled, lines = records.counts, records.filled, records.lines[:-1]
            is_row = (filled > 0) & (lines > layout.header_line)
            problems = self._above_header(records, layout, needed)
            if not self.schema.quoting:
                merged = is_row & merged_records(records, layout.width)
                problems += self._merged(records, merged)
                is_row &= ~merged
            malformed = is_row & ((counts < needed) | ((counts > layout.width) & (filled > layout.named)))
            kept = np.flatnonzero(is_row & ~malformed)
            short = np.flatnonzero(counts[kept] < layout.named)
            problems += self._ragged(Kind.MALFORMED_ROW, records, np.flatnonzero(malformed), None, layout.named)
            problems += self._ragged(Kind.SHORT_ROW, records, kept[short], short, layout.named)
            cells = {name: records.column(position, kept) for name, position in layout.positions.items()}
            kept_lines = lines[kept]
            if may_mix_quotes:
                mixed_quotes.see(records, cells.values(), kept_lines)
            yield Batch(cells, [self.origin] * len(kept), kept_lines.tolist(), problems)
        if (warning := mixed_quotes.warning()) and warning not in self.warnings:
            self.warnings.append(warning)

    def _above_header(self, records: Records, layout: Layout, needed: int) -> list[Problem]:
        """Reports what stands above the header, unless it cannot be a row: then it is a title."""
        if records.first_line >= layout.header_line:
            return []
        above = np.flatnonzero((records.lines[:-1] < layout.header_line) & (records.filled > 0))
        has_cells = (records.filled[above] >= min(2, layout.named)) & (
            records.counts[above] >= min(needed, layout.named)
        )
        has_key = np.isin(shapes_of(records.column(0, above)), KEY_SHAPES)
        message = f"stands above the header, on line {layout.header_line}"
        return [
            Problem(Kind.MALFORMED_ROW, None, None, self.origin, int(records.lines[at]), records.text(at), message)
            for at in above[has_cells | has_key].tolist()
        ]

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
        if self.schema.has_header:
            records, at = self._header(head)
            names = _column_names(_labels(records, at), distinct=not self.schema.columns)
            line, named = records.lines[at], records.filled[at]
        else:
            names, line = [str(position) for position in range(self._width_without_header(head))], 0
            named = _commonest(records.filled[at] for records, at in head)
        lines = [records.text(at) for records, at in head[:HEADER_LINES]]
        check_separator(self.schema, self._file.where, self.required, names, lines)
        if self.schema.has_header and not self.schema.columns:
            self._refuse_title(head)
            self._refuse_row_as_header(*head[0])
        remedy = "" if self.schema.has_header else "With `has_header: false`, source_column is a position from 0."
        return Layout(dialect, int(line), len(names), int(named), self.bind(names, remedy))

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
        if len(head) < 2:
            return
        (records, at), (below, index) = head[:2]
        if records.filled[at] == 1 and below.filled[index] == records.counts[at] > 1:
            fault = f"expected a header, found what looks like a title: {quoted(records.text(at))}"
            raise CatalogError(
                self._file.where, fault, "Declare `columns`, or delete that line.", int(records.lines[at])
            )

    def _refuse_row_as_header(self, records: Records, at: int) -> None:
        """A row that passed for the header would vanish into the columns' names."""
        if any(suffix_of(cell) in AUDIO_SUFFIXES for cell in _labels(records, at)):
            fault = f"expected a header, found a row that names a clip: {quoted(records.text(at))}"
            remedy = "Declare `has_header: false`, or move the header to the first line."
            raise CatalogError(self._file.where, fault, remedy, int(records.lines[at]))


def _commonest(sizes: Iterable[int]) -> int:
    return int(Counter(sizes).most_common(1)[0][0])


def _labels(records: Records, at: int) -> list[str]:
    return [cell.replace("\ufeff", "").strip() for cell in records.cells(at)]


def _column_names(cells: list[str], distinct: bool) -> list[str]:
    labels = [cell or f"{UNNAMED}{at}" for at, cell in enumerate(cells)]
    if not distinct:
        return labels
    names: dict[str, None] = {}
    for label in labels:
        name, copies = label, 0
        while name in names:
            copies += 1
            name = f"{label}.{copies}"
        names[name] = None
    return list(names)
