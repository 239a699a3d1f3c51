"""Reads small text files whole. Worker processes import this, so it imports little."""

import os
from collections.abc import Iterator

from pipeline.support.stamps import Stamp, stamp, stamp_of

MAX_FILE_BYTES = 64 << 20
_LIST_BYTES = 32 << 10
Content = tuple[Stamp, str | None, str | None]
"""A file's stamp; and its text, or else why there is none."""


def read_contents(paths: list[str], prefix: str, encoding: str, tidy: bool) -> Iterator[list[Content]]:
    """A byte-order mark is dropped. `tidy` makes the text a cell: stripped, and the same whichever system saved it."""
    contents: list[Content] = []
    held = 0
    root = os.open(prefix, os.O_RDONLY)
    try:
        for path in paths:
            text = fault = None
            try:
                descriptor = os.open(path, os.O_RDONLY, dir_fd=root)
                try:
                    stamped = stamp_of(os.fstat(descriptor))
                    if stamped[0] > MAX_FILE_BYTES:
                        fault = "the file is over the limit of 64 MB"
                    else:
                        text = os.read(descriptor, stamped[0]).decode(encoding).removeprefix("\ufeff")
                finally:
                    os.close(descriptor)
                if text and "\0" in text:  # UTF-16 without its mark decodes as UTF-8, with zeros.
                    raise UnicodeError
            except OSError as error:
                stamped, fault = stamp(prefix + path), error.strerror
            except UnicodeError:
                text, fault = None, f"not {encoding} text; declare the files' `encoding`"
            contents.append((stamped, text.replace("\r\n", "\n").strip() if text and tidy else text, fault))
            if (held := held + stamped[0] + 32) > _LIST_BYTES:
                yield contents
                contents, held = [], 0
    finally:
        os.close(root)
    yield contents
