"""The format `textgrid`: Praat's text files, long or short.

    intervals [2]:               0.31
        xmin = 0.31       or     0.67
        xmax = 0.67              "she said ""no"" twice"
        text = "mary"

It is not read with praatio, which strips labels, stops in silence at a damaged interval of the short form, splits the
long form at an `item [` inside a label, and gives no line numbers.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO

from pipeline.readers.record_source import Item, Record, Unreadable, UnreadableFileError
from pipeline.readers.timed import TimedSource
from pipeline.readers.whole_files import read_text
from pipeline.support.text import quoted

_SPACE = r"\s*+(?:![^\n]*+\s*+)*+"  # A comment runs from ! to the end of its line.
_NUMBER = r"([-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+)(?!\S)"
_TEXT = r'"([^"]*+(?:""[^"]*+)*+)"(?=[ \t]*+(?:[\n!]|\Z))'


def _field(name: str, value: str) -> str:
    """A value, after the name that only the long form has."""
    return rf"{_SPACE}(?:{name} *+= *+)?+{value}"


def _numbering(name: str) -> str:
    return rf"{_SPACE}(?:{name} *+\[\d*+\] *+:?+\s*+){{0,2}}+"


_SPAN = _field("xmin", _NUMBER) + _field("xmax", _NUMBER)
_FILE_HEAD = re.compile(
    r'\s*File type *= *"ooTextFile(?: short)?"'
    + _field("Object class", '"TextGrid"')
    + _SPAN
    + rf"{_SPACE}(?:tiers\? *)?(?:<absent>|<exists>{_field('size', _NUMBER)})"
)
_TIER_HEAD = re.compile(
    _numbering("item")
    + _field("class", '"(IntervalTier|TextTier)"')
    + _field("name", _TEXT)
    + _SPAN
    + _field("(?:intervals|points) *: *size", _NUMBER)
)
_INTERVAL = re.compile(_numbering("intervals") + _SPAN + _field("text", _TEXT))
_POINT = re.compile(_numbering("points") + _field("(?:number|time)", _NUMBER) + _field("(?:mark|text)", _TEXT))
_END = re.compile(_numbering("item") + r"\Z")
_FILLED_LINE = re.compile(r"^[ \t]*+[^\s!]", re.MULTILINE)
# The Montreal Forced Aligner names its tiers so where a recording has several speakers.
_SPEAKERS_TIER = re.compile(r"(.+) - (?:words|phones|utterances)")


class TextGrid(TimedSource):
    def records(self, file: BinaryIO) -> Iterator[Item]:
        grid = _Grid(read_text(file, self.schema.encoding))
        if not (head := grid.take(_FILE_HEAD)):
            raise UnreadableFileError("expected a TextGrid as Praat saves it in a text file or a short text file", 1)
        tiers_seen = 0
        interval_tiers = []
        while not grid.take(_END):
            if not (tier := grid.take(_TIER_HEAD)):
                yield grid.skip_to([_TIER_HEAD], "expected the start of a tier; all up to the next tier is left out")
                continue
            tiers_seen += 1
            name = tier[2].replace('""', '"')
            if tier[1] == "TextTier":
                while grid.take(_POINT):
                    pass
                continue
            interval_tiers.append(name)
            if self.is_chosen(name):
                yield from _intervals(grid, name, float(tier[5]))
            else:
                yield from _pass_over(grid, name)
        if tiers_seen < float(head[3] or 0):
            yield Unreadable(f"expected {head[3]} tiers, found {tiers_seen}", grid.line_at(len(grid.text.rstrip())))
        self.check_tiers(interval_tiers)


class _Grid:
    """A TextGrid's text, and how far it has been read."""

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self._line, self._counted_to = 1, 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def is_at(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.position) is not None

    def line_at(self, position: int) -> int:
        """Each call counts on from the last one's position."""
        self._line += self.text.count("\n", self._counted_to, position)
        self._counted_to = position
        return self._line

    def skip_to(self, patterns: list[re.Pattern[str]], message: str) -> Unreadable:
        """Moves to the next line at which one of the patterns matches, and reports what lay before it."""
        start = self.position
        self.position = len(self.text)
        for line in _FILLED_LINE.finditer(self.text, start):
            if any(pattern.match(self.text, line.start()) for pattern in patterns):
                self.position = line.start()
                break
        skipped = self.text[start : self.position].lstrip()
        return Unreadable(message, self.line_at(self.position - len(skipped)), skipped.rstrip())


def _intervals(grid: _Grid, tier: str, size: float) -> Iterator[Item]:
    speaker = named[1] if (named := _SPEAKERS_TIER.fullmatch(tier)) else None
    place = f"tier {quoted(tier)}"
    seen = 0
    is_damaged = False
    while True:
        while interval := grid.take(_INTERVAL):
            seen += 1
            start, end, label = interval.groups()
            if not label or label.isspace():
                continue
            line = grid.line_at(interval.start(1))
            if float(end) < float(start):
                yield Unreadable(f"{place}: the interval ends before it starts", line, label)
            else:
                yield Record((label.replace('""', '"'), start, end, tier, speaker), line)
        if grid.is_at(_TIER_HEAD) or grid.is_at(_END):
            break
        is_damaged = True
        damage = grid.skip_to([_INTERVAL, _TIER_HEAD], f"{place}: expected a start, an end and a label in quotes")
        yield damage
        seen += 1
        if seen > size or re.search(r'Tier"|\bitem *\[', damage.text or ""):
            # The damage may be the start of another tier, whose intervals must not pass for this one's.
            if grid.is_at(_INTERVAL):
                yield grid.skip_to([_TIER_HEAD], "these intervals are of no known tier")
            break
    if seen < size and not is_damaged:
        message = f"{place}: expected {size:.0f} intervals, found {seen}"
        yield Unreadable(message, grid.line_at(grid.position))


def _pass_over(grid: _Grid, tier: str) -> Iterator[Item]:
    """A tier that was not chosen gives no rows. Damage in it is reported, as it may hide the start of one that was."""
    while grid.take(_INTERVAL):
        pass
    if not (grid.is_at(_TIER_HEAD) or grid.is_at(_END)):
        yield grid.skip_to([_TIER_HEAD], f"tier {quoted(tier)} is damaged; all up to the next tier is left out")
