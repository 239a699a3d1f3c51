"""Reads small text files whole. Worker processes import this, so it imports little."""

import os
from collections.abc import Iterator

from pipeline.storage.read_ahead import fetched_ahead
from pipeline.support.stamps import Stamp, stamp, stamp_of

MAX_FILE_BYTES = 64 << 20
TOO_LARGE = "the file is over the limit of 64 MB"
_LIST_BYTES = 32 << 10
_BYTES_BESIDE_TEXT = 32  # So that a list of empty files fills up too.
Content = tuple[int, bytes | None, str | None]
"""The hash of a file's stamp; and its text as UTF-8, or else why there is none."""


def read_contents(paths: list[str], prefix: str, encoding: str, tidy: bool) -> Iterator[list[Content]]:
    contents: list[Content] = []
    held = 0
    root = os.open(prefix, os.O_RDONLY)
    try:
        for path in fetched_ahead(paths, prefix):
            try:
                content = _read(path, root, encoding, tidy)
            except OSError as error:
                content = no_content(stamp(prefix + path), error.strerror)
            contents.append(content)
            _, text, _ = content
            held += len(text or b"") + _BYTES_BESIDE_TEXT
            if held > _LIST_BYTES:
                yield contents
                contents, held = [], 0
    finally:
        os.close(root)
    yield contents


def _read(path: str, root: int, encoding: str, tidy: bool) -> Content:
    descriptor = os.open(path, os.O_RDONLY, dir_fd=root)
    try:
        stamped = stamp_of(os.fstat(descriptor))
        size = stamped[0]
        if size > MAX_FILE_BYTES:
            return no_content(stamped, TOO_LARGE)
        raw = os.read(descriptor, size)
        while len(raw) < size and (more := os.read(descriptor, size - len(raw))):  # A network disk may give less.
            raw += more
        return content_of(stamped, raw, encoding, tidy)
    finally:
        os.close(descriptor)


def content_of(stamped: Stamp, raw: bytes, encoding: str, tidy: bool) -> Content:
    """A byte-order mark is dropped. `tidy` makes the text a cell: stripped, and the same whichever system saved it."""
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
        if tidy:
            text = text.replace("\r\n", "\n").strip()
        encoded = text.encode()
    except UnicodeError:
        encoded = None
    if encoded is None or 0 in encoded:  # UTF-16 without its mark decodes as UTF-8, with zeros.
        return no_content(stamped, f"not {encoding} text; declare the files' `encoding`")
    return hash(stamped), encoded, None


def no_content(stamped: Stamp, why: str | None) -> Content:
    return hash(stamped), None, why
