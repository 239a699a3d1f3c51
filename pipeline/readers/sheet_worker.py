"""Reads one sheet, in a process of its own.

calamine makes room for every cell between a sheet's corners, and aborts where it cannot. So one stray cell or a damaged
file could end the whole run, or take gigabytes. Here it ends only this process, under a limit.

The workbook comes on stdin. Pickled messages go to stdout: `Sheets`, then `Chosen` and each `Rows`. A `NoChoice` or a
`Refusal` ends them early.
"""

import fcntl
import gc
import io
import pickle
import resource
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

_FREE_BYTES = 1 << 30
_BYTES_PER_FILE_BYTE = 100
_CELLS_A_MESSAGE = 1 << 14
Cell = tuple[int, int]
"""A row and a column, from 0."""


class Sheets(NamedTuple):
    """Sent before any sheet is loaded."""

    names: list[str]
    hidden: list[str]
    candidates: list[str]


class Chosen(NamedTuple):
    name: str
    merges: list[tuple[Cell, Cell]]


class Rows(NamedTuple):
    columns: list[Sequence[Any]]
    errors: list[Cell]
    """The cells that hold an error such as `#N/A`, which is given as text."""


class NoChoice(NamedTuple):
    """The sheet is not there, or is not the only one."""

    filled: list[str]


class Refusal(NamedTuple):
    reason: str


def main(wanted: str) -> None:
    gc.disable()  # Nothing here makes a cycle, so the search for them would only take time.
    content = sys.stdin.buffer.read()
    limit = _FREE_BYTES + _BYTES_PER_FILE_BYTE * len(content)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower limit is in force.
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    if sys.platform == "linux":
        with suppress(OSError):  # A larger pipe lets this process run ahead.
            fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
    for message in _messages(content, wanted):
        pickler = pickle.Pickler(sys.stdout.buffer)
        pickler.fast = True  # It then keeps no record of each string that it has written.
        pickler.dump(message)
        sys.stdout.buffer.flush()


def _messages(content: bytes, wanted: str) -> Iterator[Sheets | Chosen | Rows | NoChoice | Refusal]:
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        worksheets = [it for it in workbook.sheets_metadata if it.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [it.name for it in worksheets]
        hidden = [it.name for it in worksheets if it.visible != calamine.SheetVisibleEnum.Visible]
        candidates = _named(wanted, names) if wanted else [name for name in names if name not in hidden]
        yield Sheets(names, hidden, candidates)
        # A zip's merged cells are found beside this process, which spares it a second pass.
        is_zip = content.startswith(b"PK")
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=not is_zip) for name in candidates]
    except calamine.CalamineError as error:
        yield Refusal(f"it is damaged, too large, locked by a password or of another format ({error})")
        return
    sheets = [sheet for sheet in sheets if sheet.start] or sheets[:1]
    if len(sheets) != 1:
        yield NoChoice([sheet.name for sheet in sheets])
        return
    yield Chosen(sheets[0].name, [] if is_zip else sheets[0].merged_cell_ranges)
    yield from _rows(sheets[0], calamine.CellError)


def _named(wanted: str, names: list[str]) -> list[str]:
    if wanted in names:
        return [wanted]
    return [name for name in names if name.casefold().split() == wanted.casefold().split()]


def _rows(sheet: Any, error_type: Any) -> Iterator[Rows]:
    """From cell A1. calamine gives the empty rows above the first cell, but not the empty columns before it."""
    if not sheet.start:
        return
    margin, first_row = sheet.start[1], 0
    rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
    while some := list(islice(rows, max(64, _CELLS_A_MESSAGE // (margin + sheet.width)))):
        message = Rows([[None] * len(some)] * margin, [])
        for column, values in enumerate(zip(*some, strict=True), margin):
            if error_type in set(map(type, values)):
                numbered = enumerate(values, first_row)
                message.errors.extend((row, column) for row, value in numbered if type(value) is error_type)
                values = tuple(value.value if type(value) is error_type else value for value in values)
            message.columns.append(values)
        yield message
        first_row += len(some)
