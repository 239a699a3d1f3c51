"""The format `xlsx`, which reads XLS and ODS too. A row's line is its number in the sheet."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import BATCH_ROWS, Batch, Batches, Source
from pipeline.readers.headers import (
    POSITIONS_REMEDY,
    HeadRow,
    check_first_row_is_header,
    column_names,
    find_header,
    rows_above,
)
from pipeline.readers.workbooks import Sheet, read_sheet
from pipeline.schema import FieldName
from pipeline.support.arrays import Ints
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import listed, quoted


@dataclass(frozen=True)
class _Layout:
    header_line: int
    """0 without a header."""
    positions: dict[FieldName, int]
    above_header: list[Problem]


class Spreadsheet(Source):
    @cached_property
    def sheet(self) -> Sheet:
        return read_sheet(self.tree, self.origin, self.schema.sheet)

    def head(self) -> Iterator[HeadRow]:
        """The rows that are not blank, one by one."""
        return map(self._row_at, self._filled_rows)

    def fields(self) -> list[FieldName]:
        return list(self._layout.positions)

    def batches(self) -> Batches:
        layout = self._layout
        rows = self._filled_rows[self._filled_rows >= layout.header_line]
        faults = self._faults()
        is_faulty = np.isin(rows, list(faults))
        yield Batch({}, [], None, layout.above_header + [self._left_out(row, faults[row]) for row in rows[is_faulty]])
        rows = rows[~is_faulty]
        columns = {name: self._with_merges(position) for name, position in layout.positions.items()}
        for start in range(0, len(rows), BATCH_ROWS):
            some = rows[start : start + BATCH_ROWS]
            cells = {name: column.take(some) for name, column in columns.items()}
            yield Batch(cells, [self.origin] * len(some), (some + 1).tolist())
        if self.sheet.hidden_sheets and not self.schema.sheet:
            warning = f"{self.origin}: hidden sheets were not read: {listed(self.sheet.hidden_sheets)}"
            if warning not in self.warnings:
                self.warnings.append(warning)

    @cached_property
    def _filled_rows(self) -> Ints:
        is_filled = np.zeros(self.sheet.height, bool)
        for cells in self.sheet.columns:
            is_filled |= ~pc.utf8_is_space(cells).fill_null(True).to_numpy(zero_copy_only=False)
        return np.flatnonzero(is_filled)

    def _row_at(self, row: int) -> HeadRow:
        cells = [column[row].as_py() or "" for column in self.sheet.columns]
        filled = max(at + 1 for at, cell in enumerate(cells) if cell.strip(" "))
        return HeadRow(int(row) + 1, cells, filled, "\t".join(cells[:filled]))

    @cached_property
    def _layout(self) -> _Layout:
        if not len(self._filled_rows):
            return _Layout(0, {}, [])
        if not self.schema.has_header:
            return _Layout(0, self.bind([str(at) for at in range(len(self.sheet.columns))], POSITIONS_REMEDY), [])
        header = find_header(self, self.head())
        if not self.schema.columns:
            check_first_row_is_header(self, self.head())
        positions = self.bind(column_names(self, header))
        return _Layout(header.line, positions, rows_above(self, header, self.head(), needed=0))

    @cached_property
    def _merged_rows(self) -> dict[int, list[range]]:
        """By column. A header that is merged downwards is no value of the rows below it."""
        merged: dict[int, list[range]] = {}
        for (top, column), (bottom, _) in self.sheet.markup.merges:
            if self._layout.header_line <= top < bottom:
                merged.setdefault(column, []).append(range(top, bottom + 1))
        return merged

    def _value_rows(self, position: int) -> Ints:
        """For each cell of a column, the row that holds its value. That of a merged cell is in its top row."""
        value_rows = np.arange(self.sheet.height)
        for rows in self._merged_rows.get(position, []):
            value_rows[rows.start : rows.stop] = rows.start
        return value_rows

    def _with_merges(self, position: int) -> pa.Array:
        cells = self.sheet.columns[position]
        return cells.take(self._value_rows(position)) if position in self._merged_rows else cells

    def _faults(self) -> dict[int, str]:
        """Why rows are left out. In an optional column, an error is kept as the text that the sheet shows."""
        faults: dict[int, str] = {}
        markup = self.sheet.markup
        for name, position in self._layout.positions.items():
            reasons = {}
            if name in self.required:
                reasons = {row: "holds an error" for row, column in markup.errors if column == position}
            unsaved = "is a formula with no saved result; open the file in a spreadsheet program, and save it"
            reasons |= {row: unsaved for row, column in markup.uncomputed if column == position}
            if reasons:
                value_rows = self._value_rows(position)
                for row in np.flatnonzero(np.isin(value_rows, list(reasons))).tolist():
                    faults[row] = f"in the sheet {quoted(self.sheet.name)}, {quoted(name)} {reasons[value_rows[row]]}"
        return faults

    def _left_out(self, row: int, message: str) -> Problem:
        shown = self._row_at(row)
        return Problem(Kind.MALFORMED_ROW, None, None, self.origin, shown.line, shown.text, message)
