"""Undoes gzip, bzip2 and xz. Their file readers fail on, or hide, whatever follows the last compressed stream."""

import bz2
import lzma
import re
from collections.abc import Generator, Iterator
from typing import Any

from isal import igzip_lib

from pipeline.storage.archives.member import CHUNK_BYTES

_SIGNATURE_BYTES = 10
_MAX_OUTPUT_BYTES = 4 * CHUNK_BYTES


def decompressed(chunks: Iterator[bytes]) -> Generator[bytes, None, None]:
    """The content of each compressed stream in turn, and then any other bytes as they are. No chunk is empty."""
    pending = next(chunks, b"")
    while decompressor := _decompressor_for(pending):
        while not decompressor.eof:
            if decompressor.needs_input and not pending:
                pending = next(chunks, b"")
                if not pending:
                    raise EOFError("it ends too early")
            try:
                plain = decompressor.decompress(pending, _MAX_OUTPUT_BYTES)
            except OSError as error:  # How bz2 reports damage.
                raise ValueError(error) from error
            pending = b""
            if plain:
                yield plain
        pending = _after_padding(decompressor.unused_data, chunks)
    if pending:
        yield pending
    yield from chunks


def _decompressor_for(start: bytes) -> Any:
    if start.startswith(b"\x1f\x8b\x08"):
        return igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)
    if re.match(rb"BZh\d1AY&SY", start):
        return bz2.BZ2Decompressor()
    if start.startswith(b"\xfd7zXZ"):
        return lzma.LZMADecompressor()
    return None


def _after_padding(pending: bytes, chunks: Iterator[bytes]) -> bytes:
    """Skips zeros, and returns enough of what follows to tell its format."""
    pending = pending.lstrip(b"\0")
    while len(pending) < _SIGNATURE_BYTES and (chunk := next(chunks, b"")):
        pending = (pending + chunk).lstrip(b"\0")
    return pending
