"""The formats `kaldi` and `festival`, which give an id and its text on each line.

kaldi       19-198-0001 THE TIDE IS OUT
festival    ( arctic_a0001 "The tide is out." )
"""

import pyarrow.compute as pc

from pipeline.readers.line_source import LineSource, NumberedLines, Parsed, null_if_empty, split_words
from pipeline.support.arrays import flags

# Quotes within the text are often not escaped, so it runs to the last. It may not run into a second entry.
FESTIVAL_ENTRY = r'^\s*\(\s*(?P<id>[^\s"()]+)\s*"(?P<text>.*)"\s*\)\s*$'
_TWO_ENTRIES = r'"\s*\)\s*\(\s*[^\s"()]+\s*"'


class KaldiList(LineSource):
    names = ("id", "text")

    def parse(self, lines: NumberedLines) -> Parsed:
        return Parsed(lines, split_words(lines.texts, 1), [])


class Festival(LineSource):
    names = ("id", "text")

    def parse(self, lines: NumberedLines) -> Parsed:
        lines = lines.without_comments()
        entries = pc.extract_regex(lines.texts, FESTIVAL_ENTRY)
        is_entry = flags(entries.is_valid()) & ~flags(pc.match_substring_regex(lines.texts, _TWO_ENTRIES))
        ids, escaped = entries.filter(is_entry).flatten()
        texts = pc.replace_substring_regex(escaped, r'\\(["\\])', r"\1")
        problems = lines.filter(~is_entry).malformed('expected one ( id "text" ) on the line')
        return Parsed(lines.filter(is_entry), [ids, null_if_empty(texts)], problems)
