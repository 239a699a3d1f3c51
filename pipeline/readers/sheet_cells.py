"""A sheet's cells as the text that was typed: 7 is `7`, and a time is a clock time."""

import datetime
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pipeline.readers.base import text_array


def cell_texts(values: Sequence[Any]) -> pa.Array:
    if set(map(type, values)) <= {str, type(None)}:
        return text_array(values)
    return text_array(list(map(_text, values)))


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
    return str(value)


def _clock_time(duration: datetime.timedelta) -> str:
    """The hours run on past 24."""
    sign = "-" if duration.days < 0 else ""
    hours, rest = divmod(abs(duration), datetime.timedelta(hours=1))
    below_an_hour = _text((datetime.datetime.min + rest).time()) or ""
    return f"{sign}{hours:02}{below_an_hour.removeprefix('00')}"
