"""Reads one sheet as text, in a process of its own.

calamine makes room for every cell between a sheet's corners, and aborts where it cannot. So one stray cell or a damaged
file could end the whole run, or take gigabytes. Here it ends only this process, under a limit.

The workbook comes on stdin. Pickled messages go to stdout: `Sheets`, then `Chosen` and each `Rows`, or a `Refusal`.
"""

import datetime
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
_CELLS_A_MESSAGE = 1 << 16
Cell = tuple[int, int]
"""A row and a column, from 0."""


class Sheets(NamedTuple):
    visible: list[str]
    hidden: list[str]


class Chosen(NamedTuple):
    name: str
    merges: list[tuple[Cell, Cell]]


class Rows(NamedTuple):
    columns: list[Sequence[str | None]]
    errors: list[Cell]
    """The cells that hold an error such as `#N/A`, which is also their text."""


class Refusal(NamedTuple):
    reason: str
    """Empty if the file is sound, and the sheet is not there or is not the only one."""


def main(wanted: str) -> None:
    content = sys.stdin.buffer.read()
    limit = _FREE_BYTES + _BYTES_PER_FILE_BYTE * len(content)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower limit is in force.
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    for message in _messages(content, wanted):
        pickler = pickle.Pickler(sys.stdout.buffer)
        pickler.fast = True  # It then keeps no record of each string that it has written.
        pickler.dump(message)
        sys.stdout.buffer.flush()


def _messages(content: bytes, wanted: str) -> Iterator[Sheets | Chosen | Rows | Refusal]:
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        worksheets = [it for it in workbook.sheets_metadata if it.typ == calamine.SheetTypeEnum.WorkSheet]
        visible = [it.name for it in worksheets if it.visible == calamine.SheetVisibleEnum.Visible]
        hidden = [it.name for it in worksheets if it.name not in visible]
        names = _named(wanted, [*visible, *hidden]) if wanted else visible
        # A zip's merged cells are found beside this process, which spares it a second pass.
        is_zip = content.startswith(b"PK")
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=not is_zip) for name in names]
    except calamine.CalamineError as error:
        yield Refusal(f"it is damaged, too large, locked by a password or of another format ({error})")
        return
    if not wanted:
        sheets = [sheet for sheet in sheets if sheet.start] or sheets[:1]
        visible = [sheet.name for sheet in sheets]
    yield Sheets(visible, hidden)
    if len(sheets) != 1:
        yield Refusal("")
        return
    yield Chosen(sheets[0].name, [] if is_zip else sheets[0].merged_cell_ranges)
    yield from _rows(sheets[0], calamine.CellError)


def _named(wanted: str, names: list[str]) -> list[str]:
    if wanted in names:
        return [wanted]
    return [name for name in names if name.casefold().split() == wanted.casefold().split()]


def _rows(sheet: Any, error_type: type) -> Iterator[Rows]:
    """From cell A1. calamine gives the empty rows above the first cell, but not the empty columns before it."""
    if not sheet.start:
        return
    margin, first_row = sheet.start[1], 0
    rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
    while some := list(islice(rows, max(64, _CELLS_A_MESSAGE // (margin + sheet.width)))):
        message = Rows([[None] * len(some)] * margin, [])
        for column, values in enumerate(zip(*some, strict=True), margin):
            types = set(map(type, values))
            if error_type in types:
                numbered = enumerate(values, first_row)
                message.errors.extend((row, column) for row, value in numbered if type(value) is error_type)
            message.columns.append(values if types <= {str, type(None)} else list(map(_text, values)))
        yield message
        first_row += len(some)


def _text(value: Any) -> str | None:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime.timedelta):
        return _clock_time(value)
    if isinstance(value, datetime.datetime | datetime.time):
        return str(value).rstrip("0") if value.microsecond else str(value)
    if isinstance(value, int | datetime.date):
        return str(value)
    return str(value.value)


def _clock_time(duration: datetime.timedelta) -> str:
    """The hours run on past 24."""
    sign = "-" if duration.days < 0 else ""
    hours, rest = divmod(abs(duration), datetime.timedelta(hours=1))
    below_an_hour = _text((datetime.datetime.min + rest).time()) or ""
    return f"{sign}{hours:02}{below_an_hour.removeprefix('00')}"
