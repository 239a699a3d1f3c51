"""Reads an index file of any size as blocks of whole lines, in checked UTF-8."""

import codecs
import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pyarrow as pa

from pipeline.readers.base import BATCH_BYTES, MAX_ROW_BYTES
from pipeline.readers.records import CR, LF, Bytes, Dialect, Records
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.stopping import stop_if_interrupted

HEAD_BYTES = 64 << 10
# Memory goes by cells and by rows, so blocks of tiny ones are kept shorter.
_BLOCK_CELLS, _BLOCK_ROWS = 1 << 19, 1 << 15
_LINE_BLOCK_BYTES = 2 << 20
_QUOTE_REMEDY = "Close the quote, or declare `quoting: none` if quotes are text in this file."


class TextFile:
    def __init__(self, tree: Tree, path: str, encoding: str) -> None:
        self.tree, self.path, self.encoding = tree, path, encoding
        self.where = tree.root.address_of(path)

    @contextmanager
    def _open(self) -> Iterator[io.BufferedReader]:
        with self.tree.open(self.path) as stream:
            is_utf8 = codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
            try:
                if is_utf8:
                    yield stream
                else:
                    yield io.BufferedReader(pa.transcoding_input_stream(pa.PythonFile(stream), self.encoding, "utf-8"))
            except UnicodeError as error:
                raise self._wrong_encoding(None) from error

    def newline(self) -> int:
        """LF, unless a lone CR ends the first line, as on old Macs. Then both end a line."""
        with self._open() as stream:
            head = stream.read(HEAD_BYTES)
        if b"\0" in head.partition(b"\n")[0]:  # UTF-16 without its mark is valid UTF-8.
            raise self._wrong_encoding(1)
        return CR if re.match(rb"[^\r\n]*\r+[^\r\n]", head) else LF

    def chunks(self, size: int = 256 << 10) -> Generator[bytes, None, None]:
        """The bytes, unchecked. A file that was declared UTF-8 comes as it is."""
        with self._open() as stream:
            while chunk := stream.read(size):
                stop_if_interrupted()
                yield chunk

    @cached_property
    def has_quote(self) -> bool:
        return any(b'"' in chunk for chunk in self.chunks())

    def records(self, dialect: Dialect, max_size: int = BATCH_BYTES) -> Iterator[Records]:
        """Blocks of up to about `max_size` bytes. `check_quotes` says whether one's quotes made sense."""
        line, size, is_last = 1, min(max_size, _BLOCK_CELLS), False
        with self._open() as stream:
            rest = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
            while not is_last:
                stop_if_interrupted()
                data, is_last = _read_on(stream, rest, max(size, len(rest)), dialect.newline)
                whole = _after_last(data, dialect.newline)
                self._check_utf8(data[:whole], line, dialect.newline)
                records = Records(data[:whole], dialect, line)
                if (too_long := records.sizes > MAX_ROW_BYTES).any():
                    raise self._too_long(int(records.lines[too_long.argmax()]))
                rest, line = records.unread() + data[whole:].tobytes(), int(records.lines[-1])
                room = min(_BLOCK_CELLS / (int(records.counts.sum()) + 1), _BLOCK_ROWS / (len(records) + 1))
                size = min(max_size, max(int(room * whole), HEAD_BYTES))
                yield records
                if records.quotes and records.unread() and (is_last or len(rest) > MAX_ROW_BYTES):
                    fault = "a quote opens here and never closes"
                    if not is_last:
                        fault += " within the row limit of 16 MB"
                    opened = int(records.line_at(records.quotes.opens[-1:])[0])
                    raise EndlessRowError(self.where, fault, _QUOTE_REMEDY, opened)
                if len(rest) > MAX_ROW_BYTES:
                    raise self._too_long(line)

    def line_blocks(self) -> Iterator[tuple[bytes, int]]:
        """Blocks of whole lines as `with_plain_newlines` gives them, each with the number of its first line."""
        self.newline()  # Refuses UTF-16 that was not declared.
        line, rest = 1, b""
        with self._open() as stream:
            while block := rest + (chunk := stream.read(_LINE_BLOCK_BYTES)):
                whole = len(block)
                if chunk:  # A CR at the very end may be half of a CRLF.
                    whole = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
                block, rest = block[:whole], block[whole:]
                if block:
                    block = with_plain_newlines(block)
                    data = np.frombuffer(block, np.uint8)
                    self._check_utf8(data, line, LF)
                    yield block, line
                    line += int(np.count_nonzero(data == LF))
                if len(rest) > MAX_ROW_BYTES:
                    raise self._too_long(line)

    def check_quotes(self, records: Records) -> None:
        """Refuses a quote that runs over lines and is closed only by another cell's, which would swallow rows."""
        if (quotes := records.quotes) and not quotes.clean.all():
            opened = records.line_at(quotes.opens[: len(quotes.clean)][~quotes.clean])
            if (runaway := opened != records.line_at(quotes.closes[~quotes.clean])).any():
                fault = "a quote opens here and never closes at the end of a cell"
                raise CatalogError(self.where, fault, _QUOTE_REMEDY, int(opened[runaway][0]))

    def _check_utf8(self, data: Bytes, line: int, newline: int) -> None:
        buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
        try:
            pa.Array.from_buffers(pa.string(), 1, buffers).validate(full=True)
        except pa.ArrowInvalid:  # Arrow is quick, and Python says where.
            try:
                data.tobytes().decode()
            except UnicodeDecodeError as error:
                raise self._wrong_encoding(line + int((data[: error.start] == newline).sum())) from None

    def _wrong_encoding(self, line: int | None) -> CatalogError:
        remedy = "Declare the file's `encoding`, such as cp1252 or utf-16, or save it as UTF-8."
        return CatalogError(self.where, f"expected {self.encoding} text, found other bytes", remedy, line)

    def _too_long(self, line: int) -> CatalogError:
        return EndlessRowError(self.where, "a row is over the limit of 16 MB", "Check the file's line endings.", line)


class EndlessRowError(CatalogError):
    """A row that does not end, perhaps only because the file is not CSV."""


def with_plain_newlines(text: bytes) -> bytes:
    """Every line ends in LF, and none starts with a byte-order mark, as where files were put end to end."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if codecs.BOM_UTF8[:1] in text:
        text = text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def _read_on(stream: io.BufferedReader, rest: bytes, size: int, newline: int) -> tuple[Bytes, bool]:
    """`rest` and the next `size` bytes, and whether they are the last, which always end in a newline."""
    data = np.frombuffer(pa.allocate_buffer(len(rest) + size + 1), np.uint8)  # Arrow's pool reuses warm pages.
    data[: len(rest)] = np.frombuffer(rest, np.uint8)
    end = len(rest) + stream.readinto(data[len(rest) : -1].data)
    data[end] = newline
    is_last = end < len(data) - 1
    if is_last and end and data[end - 1] != newline:
        end += 1
    return data[:end], is_last


def _after_last(data: Bytes, newline: int) -> int:
    for stop in range(len(data), 0, -HEAD_BYTES):
        start = max(0, stop - HEAD_BYTES)
        if found := data[start:stop].tobytes().rfind(newline) + 1:
            return start + found
    return 0
