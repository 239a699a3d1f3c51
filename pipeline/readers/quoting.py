"""Tells whether the quotes in a delimited file are CSV's or the text's own, where the schema does not say."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.blocks import EndlessRowError, TextFile
from pipeline.readers.merged_rows import merged_records
from pipeline.readers.records import Dialect, Records
from pipeline.support.arrays import Flags, Ints
from pipeline.support.text import visible

_CELL_WITH_DOUBLED_QUOTE = r'^"[^"]*(""[^"]*)+"$'


def written_as_csv(file: TextFile, csv: Dialect, starts_quoted: Callable[[], bool]) -> bool:
    """For a tab or pipe file: true if all of it is strictly valid CSV, and it shows that a CSV writer made it."""
    if not file.has_quote:
        return False
    has_doubled = needs_csv = merges_rows = False
    try:
        for records in file.records(csv):
            if not (quotes := records.quotes):
                continue
            if len(quotes.strays) or not quotes.clean.all():
                return False
            has_doubled |= quotes.doubled
            if records.has_quoted_breaks and records.filled.any():
                width = _usual_width(records)
                merged = merged_records(records, width)
                merges_rows |= bool(merged.any())
                needs_csv = needs_csv or bool((_lines_up_only_as_csv(records, width) & ~merged).any())
    except EndlessRowError:
        return False
    return needs_csv or (not merges_rows and (has_doubled or starts_quoted()))


def _usual_width(records: Records) -> int:
    return int(np.bincount(records.counts[records.filled > 0]).argmax())


def _lines_up_only_as_csv(records: Records, width: int) -> Flags:
    """Which records have the usual width, but with literal quotes are ragged lines and at most one whole row."""
    whole_lines_before = np.concatenate(([0], np.cumsum(records.line_widths == width)))
    whole_lines = np.diff(whole_lines_before[records.lines - records.first_line])
    return np.asarray((records.counts == width) & (whole_lines < np.minimum(2, np.diff(records.lines))))


class MixedQuotes:
    """Watches a file being read for quotes of the kind that it was not taken to have."""

    def __init__(self, path: str, dialect: Dialect) -> None:
        self._path, self._as_csv = path, dialect.quoting
        self._csv_line: int | None = None
        self._text_line: int | None = None

    def see(self, records: Records, columns: Iterable[pa.Array], lines: Ints) -> None:
        if self._as_csv:
            self._see_csv(records)
        elif self._csv_line is None:
            self._csv_line = _first_doubled(columns, lines)

    def _see_csv(self, records: Records) -> None:
        if not (quotes := records.quotes):
            return
        opens = quotes.opens[: len(quotes.clean)]
        as_csv, as_text = opens[quotes.clean], np.concatenate((quotes.strays, opens[~quotes.clean]))
        if len(as_csv) and self._csv_line is None:
            self._csv_line = int(records.line_at(as_csv.min()))
        if len(as_text) and self._text_line is None:
            self._text_line = int(records.line_at(as_text.min()))

    def warning(self) -> str | None:
        if self._csv_line is None or (self._as_csv and self._text_line is None):
            return None
        if self._as_csv:
            found = f"line {self._text_line} has a quote that is text. It was kept, and quotes around a cell dropped"
        else:
            found = "other quotes in the file are text. All were kept as they are written"
        remedy = "Declare `quoting: minimal` or `quoting: none` to settle it."
        return f"{visible(self._path)}: line {self._csv_line} is quoted as in CSV, but {found}. {remedy}"


def _first_doubled(columns: Iterable[pa.Array], lines: Ints) -> int | None:
    """The line of a cell that is quoted as only a CSV writer would."""
    for cells in columns:
        if (starts := pc.starts_with(cells, '"')).true_count:
            rows = pc.indices_nonzero(starts)
            doubled = rows.filter(pc.match_substring_regex(cells.take(rows), _CELL_WITH_DOUBLED_QUOTE))
            if len(doubled):
                return int(lines[doubled[0].as_py()])
    return None
