"""The formats `srt` and `vtt`: cues with blank lines between them.

    7
    00:00:15.000 --> 00:00:17.951 align:start
    <v Anna>At the <i>left</i> we can see

No subtitle library is used. One skips a damaged cue in silence, another takes it for the text of the cue before, and
none gives line numbers.
"""

import html
import re
from collections.abc import Iterator
from typing import BinaryIO, ClassVar

from pipeline.readers.record_source import Item, Part, Record, Unreadable, UnreadableFileError
from pipeline.readers.recordings import split_language
from pipeline.readers.timed import TimedSource
from pipeline.readers.whole_files import read_text
from pipeline.support.problems import Kind, Problem

NO_LANGUAGE = "und"
"""Stands in `tiers` for the files whose names have no language."""
_CLOCK = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,9}))?"
_NAME = r"(?:[^\n>]*+\n)?"
_SETTINGS = r"(?:[ \t]++[^\s:]++:\S*+)*+[ \t]*+"
_CUE = re.compile(rf"{_NAME}[ \t\ufeff]*+{_CLOCK}[ \t]*+-->[ \t]*+{_CLOCK}{_SETTINGS}(?:\n|\Z)", re.ASCII)
_MEANT_AS_TIMES = r"[ \t]*+-?\d++:\w++[:.,][\w:.,]*+[ \t]*+-++ ?>|[^\n>]*?-->[ \t]*+\d++:\d\d[:.,]\d"
# Where a cue starts although no blank line stands before it: at its number, if it has one.
_NEXT_CUE = re.compile(rf"\n(?:[ \t\ufeff]*+\d++[ \t]*+\n)?(?:{_MEANT_AS_TIMES})")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?[ \t]++([^<>\n]++)>")
_READING_AID = r"<rt>[^<]*+(?:</rt>)?"
_STYLE = r"</?(?:[biusc]|ruby)(?:\.[^\s<>]*+)?>|</?(?:v|lang|font)(?:[. \t][^<>\n]*+)?>|<\d++:[\d:.]++>"
# Only the tags of the two formats, so that a transcriber's <unk> or <laugh> stays.
_MARKUP = re.compile(rf"{_READING_AID}|{_STYLE}|\{{\\[^{{}}\n]*+\}}", re.IGNORECASE)
_REFERENCE = re.compile(r"&#?\w{1,32};")


class Subtitles(TimedSource):
    names = (*TimedSource.names, "raw_text")
    has_language_in_name = True
    blank_lines: ClassVar[re.Pattern[str]]

    def complete(self, part: Part) -> None:
        """A file of subtitles is one tier, which is called after the language in its name."""
        language = split_language(part.path)[1]
        if not self.is_chosen(language or NO_LANGUAGE):
            part.lines, part.problems = (), []
            if not language:
                message = f"its name has no language; add {NO_LANGUAGE} to `tiers` to read it"
                part.problems.append(Problem(Kind.UNREADABLE_FILE, None, None, part.path, None, None, message))
        part.columns["tier"] = [language] * len(part.lines)
        super().complete(part)

    def records(self, file: BinaryIO) -> Iterator[Item]:
        for line, block, cue in self._blocks(self.text_of(file)):
            if not cue:
                if not self.is_comment(block):
                    yield Unreadable("expected a cue with times such as 00:01:02.500 --> 00:01:04.000", line, block)
                continue
            raw_text = block[cue.end() :]
            text, speaker = raw_text, None
            if "<" in text or "{" in text:
                text, speaker = _MARKUP.sub("", text), self._speaker(text)
            if "&" in text:
                text = self.unescaped(text)
            if not text or text.isspace():
                continue
            clocks = cue.groups("0")
            start, end = _seconds(*clocks[:4]), _seconds(*clocks[4:])
            if float(end) < float(start):
                yield Unreadable("the cue ends before it starts", line, block)
            else:
                yield Record((text, start, end, None, speaker, raw_text), line)

    def text_of(self, file: BinaryIO) -> str:
        return read_text(file, self.schema.encoding)

    def is_comment(self, block: str) -> bool:
        return False

    def unescaped(self, text: str) -> str:
        return text

    def _blocks(self, text: str) -> Iterator[tuple[int, str, re.Match[str] | None]]:
        """What should each be one cue: its first line's number, its text, and its times if it has them."""
        line = -1  # Two blank lines are put before the text, so that it starts as every later block does.
        parts = iter(self.blank_lines.split(f"\n\n{text}\n\n"))
        for block in parts:
            cue = _CUE.match(block)
            if cue and block.find(">", cue.end()) < 0:
                yield line, block, cue
            elif block and not block.isspace():
                for own_line, piece in _cut_at_cues(block, line, cue.end() - 1 if cue else 0):
                    yield own_line, piece, _CUE.match(piece)
            line += block.count("\n") + next(parts, "").count("\n")

    def _speaker(self, raw_text: str) -> str | None:
        """None where a cue has several voices, as its stretch is no one speaker's."""
        voices = {voice.strip() for voice in _VOICE.findall(raw_text)}
        return self.unescaped(voices.pop()) if len(voices) == 1 else None


def _cut_at_cues(block: str, line: int, after: int) -> Iterator[tuple[int, str]]:
    """Parts cues that have no blank line between them."""
    start = 0
    for cue in _NEXT_CUE.finditer(block, after):
        if block[start : cue.start()].strip().isdigit():
            continue  # That is this cue's own number.
        yield line, block[start : cue.start()]
        line += block.count("\n", start, cue.start() + 1)
        start = cue.start() + 1
    yield line, block[start:]


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> str:
    return f"{int(hours) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}"


class Srt(Subtitles):
    blank_lines = re.compile(r"(\n(?:[ \t]*+\n)++)")


class Vtt(Subtitles):
    # A line of spaces is part of a cue, as in YouTube's captions, unless the next cue follows it.
    blank_lines = re.compile(r"(\n(?:[ \t]*+\n){0,20}\n++|\n(?:[ \t]++\n){1,20}+(?=(?:[^\n]++\n)?[\d:.]++ -->))")

    def text_of(self, file: BinaryIO) -> str:
        text = super().text_of(file)
        if not text.lstrip().startswith("WEBVTT") and "-->" not in text:
            raise UnreadableFileError("expected WEBVTT on the first line", 1)
        return text

    def is_comment(self, block: str) -> bool:
        return bool(re.match(r"\s*(?:WEBVTT|NOTE|STYLE|REGION)(?!\S)", block))

    def unescaped(self, text: str) -> str:
        return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)
