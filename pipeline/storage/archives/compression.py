"""Undoes gzip, bzip2, xz and Zstandard. Their file readers fail on, or hide, whatever follows the last stream."""

import bz2
import lzma
import re
import sys
from collections.abc import Callable, Generator, Iterator
from typing import Any

from pipeline.storage.archives.inflater import Inflater
from pipeline.storage.archives.member import CHUNK_BYTES, SeekPoint, Start, UnsupportedError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SEEK_SPACING_BYTES = 3 * CHUNK_BYTES
"""A point costs up to 32 kB, and a random read inflates half of this on average."""
GZIP_START = b"\x1f\x8b\x08"
_SIGNATURE_BYTES = 10
_MAX_OUTPUT_BYTES = 4 * CHUNK_BYTES
# A frame, or one of the skippable frames with which `pzstd` starts.
_ZSTD_START = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_ZSTD_LONG_WINDOWS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # For `zstd --long`.

OnPoint = Callable[[SeekPoint], None]


def decompressed(chunks: Iterator[bytes], on_point: OnPoint | None = None) -> Generator[bytes, None, None]:
    """The content of each compressed stream in turn, and then any other bytes as they are. No chunk is empty.

    `on_point` is told of the places at which reading can start later.
    """
    source = _Counted(chunks)
    pending, position = next(source, b""), 0
    while decompressor := _decompressor_for(pending):
        if on_point:
            if not isinstance(decompressor, Inflater):
                raise UnsupportedError("of compressed tars only a .tar.gz can be read in place")
            on_point(SeekPoint(position, Start.GZIP, 8 * (source.bytes - len(pending))))
        for plain in _stream(decompressor, pending, source, position, on_point):
            position += len(plain)
            yield plain
        pending = _after_padding(decompressor.unused_data, source)
    if pending:
        if on_point:
            on_point(SeekPoint(position, Start.PLAIN, 8 * (source.bytes - len(pending))))
        yield pending
    yield from source


def points_of_deflate(chunks: Iterator[bytes], on_point: OnPoint) -> None:
    """Finds the seek points of a bare deflate stream, as a zip holds one."""
    on_point(SeekPoint(0, Start.BLOCK, 0))
    for _ in _stream(Inflater(window=b""), b"", _Counted(chunks), 0, on_point):
        pass


class _Counted(Iterator[bytes]):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self.bytes = chunks, 0

    def __next__(self) -> Any:
        chunk = next(self._chunks)
        self.bytes += len(chunk)
        return chunk


def _stream(
    decompressor: Any, pending: bytes, source: _Counted, position: int, on_point: OnPoint | None
) -> Iterator[bytes]:
    last_point = position
    while not decompressor.eof:
        if decompressor.needs_input and not pending:
            pending = next(source, b"")
            if not pending:
                raise EOFError("it ends too early")
        try:
            plain = decompressor.decompress(pending, _MAX_OUTPUT_BYTES)
        except (OSError, lzma.LZMAError, zstd.ZstdError) as error:  # bz2 reports damage as an OSError.
            raise ValueError(error) from error
        pending = b""
        position += len(plain)
        if on_point:
            if boundary := decompressor.boundary():
                on_point(SeekPoint(position, Start.BLOCK, 8 * source.bytes - boundary.unread_bits, boundary.window))
                last_point = position
            decompressor.stops_at_block = position - last_point >= SEEK_SPACING_BYTES
        if plain:
            yield plain


def _decompressor_for(start: bytes) -> Any:
    if start.startswith(GZIP_START):
        return Inflater()
    if re.match(rb"BZh\d1AY&SY", start):
        return bz2.BZ2Decompressor()
    if start.startswith(b"\xfd7zXZ"):
        return lzma.LZMADecompressor()
    if _ZSTD_START.match(start):
        return zstd.ZstdDecompressor(options=_ZSTD_LONG_WINDOWS)
    return None


def _after_padding(pending: bytes, chunks: Iterator[bytes]) -> bytes:
    """Skips zeros, and returns enough of what follows to tell its format."""
    pending = pending.lstrip(b"\0")
    while len(pending) < _SIGNATURE_BYTES and (chunk := next(chunks, b"")):
        pending = (pending + chunk).lstrip(b"\0")
    return pending
