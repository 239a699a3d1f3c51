"""Walks a JSON file of any size, holding only the value that is being read."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from pipeline.readers.json_records import parse_json_at
from pipeline.storage.contents import MAX_FILE_BYTES
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError

_BLOCK = 1 << 20
_LOOKAHEAD = 3
"""A number that is cut after `1e+` would pass for 1."""
_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")


class JsonStream:
    def __init__(self, text: TextIO, where: str) -> None:
        self._text, self._where = text, where
        self._buffer, self._at = "", 0
        self._line, self._counted_to = 1, 0
        self.size = 0
        """Of the last value that was read."""

    @property
    def line(self) -> int:
        """Where the stream stands."""
        self._line += self._buffer.count("\n", self._counted_to, self._at)
        self._counted_to = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._read_on():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        """Reads the whole of the next value."""
        self.peek()
        while True:
            try:
                value, end = parse_json_at(self._buffer, self._at)
            except json.JSONDecodeError as error:
                self._read_on_or_refuse(error)
            except ValueError as error:
                raise self._refusal(str(error)) from error
            else:
                size = end - self._at
                if end + _LOOKAHEAD < len(self._buffer) or not self._read_on():
                    self._at, self.size = self._at + size, size
                    return value

    def items(self) -> Iterator[None]:
        """Stops before each item of the next list, which the caller must then read."""
        return self._entries("[", "]")

    def members(self) -> Iterator[str]:
        """Gives each key of the next object, and stops before its value, which the caller must then read."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._refusal("not valid JSON: expected a key in double quotes")
            key = self.value()
            self._take(":")
            self.peek()
            yield key

    def check_end(self) -> None:
        if self.peek():
            raise self._refusal("not valid JSON: more follows the end of the document")

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        while True:
            self.peek()
            yield
            if self._take("," + closing) == closing:
                return

    def _take(self, allowed: str) -> str:
        found = self.peek()
        if not found:
            raise self._refusal("not valid JSON: the file ends too soon")
        if found not in allowed:
            raise self._refusal(f"not valid JSON: expected {' or '.join(map(repr, allowed))}")
        self._at += 1
        return found

    def _read_on(self) -> bool:
        """Drops what has been read, and at least doubles the rest. False at the end of the file, with no change."""
        if not (more := self._text.read(max(_BLOCK, len(self._buffer) - self._at))):
            return False
        self._line = self.line
        self._buffer, self._at, self._counted_to = self._buffer[self._at :] + more, 0, 0
        return True

    def _read_on_or_refuse(self, error: json.JSONDecodeError) -> None:
        """A value that does not parse may only be cut by the end of the buffer."""
        held = len(self._buffer) - self._at
        if held <= MAX_FILE_BYTES and self._read_on():
            return
        if held > MAX_FILE_BYTES and error.pos - self._at > held // 2:
            fault = f"one record is over the limit of {MAX_FILE_BYTES >> 20} MB"
            raise CatalogError(self._where, fault, "Give the key of the list of rows as `record_path`.", self.line)
        self._at = error.pos
        raise self._refusal(f"not valid JSON: {error.msg}")

    def _refusal(self, fault: str) -> CatalogError:
        return CatalogError(self._where, fault, "Mend the file, or get a new copy.", self.line)


@contextmanager
def open_json(tree: Tree, path: str, encoding: str) -> Iterator[JsonStream]:
    where = tree.root.address_of(path)
    try:
        with tree.open(path) as file:
            yield JsonStream(io.TextIOWrapper(file, encoding), where)
    except UnicodeError as error:
        fault = f"expected {encoding} text, found other bytes"
        raise CatalogError(where, fault, "Declare the file's `encoding`, or save it as UTF-8.") from error
