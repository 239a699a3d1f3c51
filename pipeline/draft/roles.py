"""Which columns are a segment's times, and in what unit: by their names, or else by their values."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from statistics import median
from typing import NamedTuple

from pipeline.audio.measure import measure
from pipeline.draft.survey import Columns, Survey, spread
from pipeline.mapping.times import TO_THE_END, parse_times
from pipeline.readers.base import text_array
from pipeline.schema import FieldName
from pipeline.support.text import quoted

_UNIT_WORDS = "s|sec|secs|seconds|ms|msec|millis|milliseconds"
_MILLISECONDS = re.compile(r"(^|_)(ms|msec|millis|milliseconds)$")
_ROLE_WORDS = {"start": "start|begin|onset|offset|from|xmin", "end": "end|stop|to|xmax", "duration": "duration|dur"}
_MOST = 0.8
_MIN_COVERED = 0.3
_MEASURED_CLIPS = 8
_MAX_CANDIDATES = 12
Values = list[float | None]


@dataclass
class Times:
    columns: dict[str, FieldName] = field(default_factory=dict)
    """The source column of each role."""
    unit: str = "s"
    doubts: list[str] = field(default_factory=list)


class Measured(NamedTuple):
    """A row's times as they are written, and the length of its clip."""

    start: float
    end: float
    clip_seconds: float


def snake_case(name: FieldName) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))).strip("_").lower()


def _times_by_name(columns: Columns) -> dict[str, FieldName]:
    """A start, with an end or else a duration. Only columns that hold times count."""
    names = {snake_case(name): name for name in columns}
    words = dict(_ROLE_WORDS)
    if "onset" in names:  # Beside an onset, an offset is the end.
        words |= {"start": "onset", "end": f"offset|{words['end']}"}
    found: dict[str, FieldName] = {}
    for role, choices in words.items():
        for word in choices.split("|"):
            pattern = rf"((seg|segment|utt|utterance|audio|t|time)_?)?{word}(_?(time|timestamp))?(_?({_UNIT_WORDS}))?"
            for key, name in names.items():
                if re.fullmatch(pattern, key) and _as_times(columns[name]):
                    found.setdefault(role, name)
    if "start" not in found:
        return {}
    if "end" in found:
        found.pop("duration", None)
    return found


def find_times(survey: Survey, columns: Columns, clips: list[str | None]) -> Times:
    """`clips` has each row's audio file, where that is known."""
    times = Times(_times_by_name(columns))
    values = _time_values(columns)
    if len(times.columns) < 2 and (pair := _by_values(columns, values, clips, times.columns.get("start"))):
        times.columns = pair
        roles = " and ".join(f"{quoted(name)} for the {role}" for role, name in pair.items())
        times.doubts.append(f"going by their values, this takes {roles} of each row's segment")
    if not times.columns:
        return times
    spans = _spans_of(times, values)
    measured = _with_clip_seconds(survey, spans, clips)
    if sum(_is_cut_already(*row) for row in measured) > len(measured) / 2:
        return Times(
            doubts=["each clip is as long as its row's segment, so it is taken whole, as one that is cut already"]
        )
    _settle_unit(times, columns, spans, measured)
    return times


def are_segments(columns: Columns, name: FieldName) -> bool:
    """Whether rows that agree in this column follow one another in time, as a recording's segments do."""
    by_name = _times_by_name(columns)
    times = {column: columns[column] for column in by_name.values()} if len(by_name) > 1 else columns
    return bool(_by_values(columns, _time_values(times), columns[name], by_name.get("start")))


def _time_values(columns: Columns) -> dict[FieldName, Values]:
    return {name: numbers for name, cells in columns.items() if (numbers := _as_times(cells))}


def _as_times(cells: list[str | None]) -> Values | None:
    """The cells as numbers, if most that are filled are numbers or clock times."""
    numbers, _ = parse_times(text_array(cells), "float", "machine", 1)
    values: Values = [value if value is not None and math.isfinite(value) else None for value in numbers.to_pylist()]
    readable = sum(value is not None for value in values)
    with_comma = sum(bool(re.fullmatch(r"\d+,\d{3}", cell or "")) for cell in cells)  # Only `decimal` settles these.
    return values if readable + with_comma > sum(map(bool, cells)) / 2 else None


def _is_clock(cells: list[str | None]) -> bool:
    return all(":" in cell for cell in cells if cell and cell != str(TO_THE_END))


def _rows_by_clip(clips: list[str | None]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, clip in enumerate(clips):
        if clip:
            rows[clip].append(row)
    return rows


def _by_values(
    columns: Columns, values: dict[FieldName, Values], clips: list[str | None], start: FieldName | None
) -> dict[str, FieldName]:
    """The two columns under which the rows of a clip best follow one another."""
    # A row that is listed twice, as Common Voice's are, does not overlap itself.
    distinct = {cells: row for row, cells in enumerate(zip(clips, *columns.values(), strict=False))}
    kept = set(distinct.values())
    groups = [[row for row in rows if row in kept] for rows in _rows_by_clip(clips).values()]
    groups = [rows for rows in groups if len(rows) > 1]
    order = list(columns)
    best: dict[str, FieldName] = {}
    best_merit = (_MOST, False, 0.0)
    for first, second in combinations(list(values)[:_MAX_CANDIDATES], 2):
        if start not in (None, first):
            continue
        are_clocks = _is_clock(columns[first]) and _is_clock(columns[second])
        are_neighbours = order.index(second) == order.index(first) + 1
        for role in ("end", "duration"):
            spans = _spans(values[first], values[second], role)
            # With no start known by name, this is likelier a count beside a flag.
            is_fixed_length = start is None and role == "duration" and len(set(values[second])) == 1
            if is_fixed_length or len(spans) < _MOST * len(values[first]):
                continue
            if groups:
                in_turn, covered = _succession(spans, groups)
            else:
                in_turn, covered = float(are_clocks and role == "end"), 1.0
            merit = (round(in_turn, 1), are_neighbours, covered)
            if covered >= _MIN_COVERED and merit > best_merit:
                best, best_merit = {"start": first, role: second}, merit
    return best


def _spans(starts: Values, others: Values, role: str) -> dict[int, tuple[float, float]]:
    """Each row's start and end, where they make a segment."""
    spans = {}
    for row, (start, other) in enumerate(zip(starts, others, strict=True)):
        if start is not None and other is not None:
            end = other if role == "end" else start + other
            if 0 <= start < end:
                spans[row] = start, end
    return spans


def _succession(spans: dict[int, tuple[float, float]], groups: list[list[int]]) -> tuple[float, float]:
    """The share of a clip's segments that hardly overlap the next, and how much of the time until then they fill."""
    in_turn, filled = [], []
    for rows in groups:
        for (start, end), (following, _) in pairwise(sorted(spans[row] for row in rows if row in spans)):
            in_turn.append(following >= start + _MOST * (end - start))
            filled.append((end - start) / (max(end, following) - start))
    if not in_turn:
        return 0.0, 0.0
    # The upper quartile, as many of a sample's rows are not neighbours in the file.
    return sum(in_turn) / len(in_turn), sorted(filled)[len(filled) * 3 // 4]


def _spans_of(times: Times, values: dict[FieldName, Values]) -> dict[int, tuple[float, float]]:
    starts, (last_role, last) = values[times.columns["start"]], list(times.columns.items())[-1]
    if last_role == "start":
        return {row: (start, start) for row, start in enumerate(starts) if start}
    return _spans(starts, values[last], last_role)


def _with_clip_seconds(
    survey: Survey, spans: dict[int, tuple[float, float]], clips: list[str | None]
) -> list[Measured]:
    measured = []
    for clip, rows in spread(list(_rows_by_clip(clips).items()), _MEASURED_CLIPS):
        if seconds := _seconds_of(survey, clip):
            measured += [Measured(*spans[row], seconds) for row in rows if row in spans]
    return measured


def _is_cut_already(start: float, end: float, clip_seconds: float) -> bool:
    """Whether the segment is about as long as the clip and ends beyond it, in seconds or in milliseconds."""
    lengths = (clip_seconds, 1000 * clip_seconds)
    return any(0.5 * length < end - start < 1.1 * length and end > 1.1 * length for length in lengths)


def _settle_unit(
    times: Times, columns: Columns, spans: dict[int, tuple[float, float]], measured: list[Measured]
) -> None:
    names = list(times.columns.values())
    if any(_MILLISECONDS.search(snake_case(name)) for name in names):
        # One unit serves all the columns, so with two units each is left to its name.
        times.unit = "ms" if not any(re.search(r"_(s|secs?|seconds)$", snake_case(name)) for name in names) else "s"
        return
    if all(_is_clock(columns[name]) for name in names):
        return
    reaches = [row.end / row.clip_seconds for row in measured]
    # A segment that ends at many times its clip's length is not in seconds.
    if reaches and median(reaches) > 1100:
        times.doubts.append("the times lie beyond their clips as seconds and as milliseconds; they may count samples")
    elif reaches and median(reaches) > 5:
        times.unit = "ms"
        times.doubts.append("the times fit their clips only as milliseconds")
    elif not reaches and spans and median(end - start for start, end in spans.values()) > 200:
        times.unit = "ms"
        times.doubts.append("the segments are so long that their times are taken for milliseconds")


def _seconds_of(survey: Survey, clip: str) -> float | None:
    folder, slash, name = clip.rpartition("/")
    if name not in survey.audio.get(folder + slash, []):
        return None
    with survey.open(clip) as file:
        sound = measure(file, decode=False)
    return sound.samples / sound.sample_rate if sound.samples and sound.sample_rate else None
