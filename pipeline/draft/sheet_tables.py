"""Reads spreadsheets as tables: which sheet, and where its header is."""

import posixpath
from itertools import islice
from typing import Any

from pipeline.draft.columns import text_score
from pipeline.draft.survey import Survey, Table, sample_rows
from pipeline.draft.text_tables import header_row
from pipeline.readers.headers import HEADER_LINES, HeadRow
from pipeline.readers.spreadsheets import Spreadsheet
from pipeline.readers.workbooks import SeveralSheetsError
from pipeline.schema import FieldName, load_schema
from pipeline.schema.formats import FORMATS
from pipeline.support.errors import CatalogError
from pipeline.support.text import listed, quoted

_MAX_FILES = 60
_MAX_SHEETS = 12


def sheet_tables(survey: Survey) -> list[Table]:
    paths = [path for suffix in FORMATS["xlsx"].suffixes for path in survey.others[suffix]]
    tables = []
    for path in paths[:_MAX_FILES]:
        # Excel keeps a lock file beside a workbook that is open.
        if posixpath.basename(path).startswith("~$") or not survey.tree.may_read(path):
            continue
        try:
            tables.append(_best_sheet(survey, path))
        except CatalogError as error:
            survey.notes.append(str(error))
    return [table for table in tables if table.rows]


def _best_sheet(survey: Survey, path: str) -> Table:
    try:
        return _read_table(survey, path, {})
    except SeveralSheetsError as error:
        if not error.names:
            raise
        names = error.names
    best = max((_read_table(survey, path, {"sheet": name}) for name in names[:_MAX_SHEETS]), key=_worth)
    others = [name for name in names if name != best.keys["sheet"]]
    survey.notes.append(f"of {quoted(path)} only the sheet {quoted(best.keys['sheet'])} is read, not {listed(others)}")
    return best


def _worth(table: Table) -> tuple[bool, int]:
    """A sheet of notes may be longer than the table, but has text and little else."""
    has_text = any(text_score(name, cells) > 0.3 for name, cells in table.columns.items())
    return has_text and len(table.columns) > 1, table.rows


def _read_table(survey: Survey, path: str, keys: dict[str, Any]) -> Table:
    base = {"dataset_id": "draft", "index_file": "sample"} | keys
    unmapped = Spreadsheet(load_schema(base), survey.tree, path)
    head = list(islice(unmapped.head(), 2 * HEADER_LINES))
    if not head:
        return Table(path, keys, {}, 0, is_text=False)
    wanted: list[FieldName] = [*_labels(head)]
    if not wanted:
        keys = keys | {"has_header": False}
        wanted = [*range(max(row.filled for row in head))]
    mapped = {f"c{at}": {"source_column": name} for at, name in enumerate(wanted)}
    source = Spreadsheet(load_schema(base | keys | {"columns": mapped}), survey.tree, path)
    source.sheet = unmapped.sheet
    source.sheet.markup.errors.clear()  # Most columns are drafted as optional, where an error costs no row.
    columns, rows, _ = sample_rows(source)
    return Table(path, keys, columns, rows, is_text=False)


def _labels(head: list[HeadRow]) -> list[str]:
    """The names in the header, if there is one, that stand once in it."""
    rows = [row.labels for row in head]
    # Every row of a sheet is as wide as any, so a title is known by leaving most of its cells empty.
    counts = [sum(map(bool, row)) for row in rows]
    usual = sorted(counts)[len(counts) // 2]
    first = next(at for at, count in enumerate(counts) if count >= usual)
    rows = [[cell for cell, label in zip(row, rows[first], strict=True) if label] for row in rows[first:]]
    if header_row(rows) != 0:
        return []
    return [label for label in rows[0] if rows[0].count(label) == 1]
