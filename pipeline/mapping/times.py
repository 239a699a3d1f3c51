"""Times as people write them: numbers in the schema's unit, or clock times such as 1:02.5 and 00:01:02,500."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.numbers import NUMBER_TYPES, parse_numbers
from pipeline.mapping.roles import Roles
from pipeline.readers.base import Decimals
from pipeline.support.arrays import Flags, Floats, flags
from pipeline.support.problems import Fault

TO_THE_END = -1
_CLOCK = r"^\s*(?:(?P<hours>\d{1,3}):)?(?P<minutes>\d{1,4}):(?P<seconds>[0-5]?\d(?:[.,]\d{1,9})?)\s*$"


class Segments(NamedTuple):
    """In seconds. A null start and end mean the whole clip, and a null end alone means the recording's end."""

    start: pa.Array
    end: pa.Array
    is_unreadable: Flags


def parse_times(cells: pa.Array, dtype: str, decimal: Decimals, per_second: int) -> tuple[pa.Array, dict[int, Fault]]:
    """As `parse_numbers`, but a clock time becomes a number in the column's unit."""
    parts = pc.extract_regex(cells, _CLOCK) if pc.match_substring(cells, ":").true_count else None
    if parts is None or parts.null_count == len(parts):
        return parse_numbers(cells, dtype, decimal)
    hours, minutes, seconds = (_as_floats(part) for part in parts.flatten())
    clock = np.round((hours * 3600 + minutes * 60 + seconds) * per_second, 9)
    is_clock = flags(parts.is_valid()) & (minutes < np.where(hours > 0, 60, np.inf))
    if dtype == "int":
        is_clock &= clock == np.round(clock)
    numbers, faults = parse_numbers(pc.if_else(is_clock, None, cells), dtype, decimal)
    return pc.if_else(is_clock, pa.array(np.where(is_clock, clock, 0)).cast(NUMBER_TYPES[dtype]), numbers), faults


def segments_of(table: pa.Table, roles: Roles) -> Segments:
    start, bad_start = _seconds(table, roles.start, roles)
    end, bad_end = _seconds(table, roles.end or roles.duration, roles)
    has_start, has_end = ~np.isnan(start), ~np.isnan(end)
    is_unreadable = bad_start | bad_end
    if roles.starts_at_zero:
        start = np.where(has_end, 0.0, np.nan)
    elif roles.end or roles.duration:
        is_unreadable |= has_start != has_end
    if roles.end:
        end = np.where(end == TO_THE_END / roles.units_per_second[roles.end], np.nan, end)
    else:
        end = np.round(start + end, 9)
    return Segments(pa.array(start, mask=np.isnan(start)), pa.array(end, mask=np.isnan(end)), is_unreadable)


def _seconds(table: pa.Table, column: str | None, roles: Roles) -> tuple[Floats, Flags]:
    """The column in seconds, with NaN where there is no time, and which of its cells could not be read."""
    is_unreadable = np.zeros(len(table), bool)
    if column is None:
        return np.full(len(table), np.nan), is_unreadable
    values, per_second = table[column].combine_chunks(), roles.units_per_second[column]
    if values.type not in NUMBER_TYPES.values():
        values, faults = parse_times(values.cast(pa.string()), "float", roles.decimal, per_second)
        is_unreadable[list(faults)] = True
    seconds = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) / per_second
    is_unreadable |= np.isinf(seconds)
    return np.where(is_unreadable, np.nan, seconds), is_unreadable


def _as_floats(digits: pa.Array) -> Floats:
    padded = pc.binary_join_element_wise("0", pc.replace_substring(digits.fill_null(""), ",", "."), "")
    floats: Floats = padded.cast(pa.float64()).to_numpy()
    return floats
