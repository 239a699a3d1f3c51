"""The format `lines`: a row for each line that is not blank."""

from pipeline.readers.line_source import LineSource, NumberedLines, Parsed


class Lines(LineSource):
    names = ("text",)

    def parse(self, lines: NumberedLines) -> Parsed:
        return Parsed(lines, [lines.texts], [])
