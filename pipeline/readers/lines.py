"""The format `lines`: a row for each line that is not blank."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from pipeline.readers.record_source import Record, RecordSource


class Lines(RecordSource):
    names = ("text",)

    def records(self, file: BinaryIO) -> Iterator[Record]:
        for number, line in enumerate(io.TextIOWrapper(file, self.schema.encoding), 1):
            text = line.removeprefix("\ufeff").removesuffix("\n")
            if text.strip():
                yield Record([text], number)
