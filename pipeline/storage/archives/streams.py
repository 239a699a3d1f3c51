"""Seekable views of an archive's bytes. Worker processes import this, so it imports little."""

import errno
import io
import os
import threading
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from pipeline.storage.archives.member import CHUNK_BYTES, ReadAt, SeekPoint, Start

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

    from pipeline.storage.archives.inflater import Inflater

_STEP_BYTES = 1 << 18


class DamagedMemberError(OSError):
    def __init__(self, cause: object) -> None:
        super().__init__(errno.EIO, f"damaged in its archive: {cause}")


class SharedFile:
    """A file that threads read at any offset."""

    def __init__(self, file: BinaryIO, is_remote: bool = False) -> None:
        self._file, self._lock = file, threading.Lock()
        # A bucket's requests grow only while the reader goes straight on, so short gaps are read through.
        self._max_gap = CHUNK_BYTES if is_remote else 0

    def __del__(self) -> None:
        self._file.close()

    def read_at(self, offset: int, size: int) -> bytes:
        with self._lock:
            if 0 < (gap := offset - self._file.tell()) <= self._max_gap:
                self._file.read(gap)
            self._file.seek(offset)
            return self._file.read(size)


class Inflated:
    """The content of a gzip file. A read goes on from the last one, or starts at a seek point if that is nearer."""

    def __init__(self, source: ReadAt, point_before: Callable[[int], SeekPoint]) -> None:
        self._source, self._point_before = source, point_before
        self._inflater: Inflater | None = None
        self._input, self._input_start, self._next_input = b"", 0, 0
        self._block, self._block_start = b"", 0
        self._lock = threading.Lock()

    def read_at(self, offset: int, size: int) -> bytes:
        parts = []
        with self._lock:
            while size and (part := self._read_some(offset, size)):
                parts.append(part)
                offset, size = offset + len(part), size - len(part)
        return b"".join(parts)

    def _read_some(self, offset: int, size: int) -> bytes:
        while not 0 <= (at := offset - self._block_start) < len(self._block):
            point, reached = self._point_before(offset), self._block_start + len(self._block)
            if point.start == Start.PLAIN:
                return self._source(point.bit // 8 + offset - point.position, size)
            inflater = self._inflater
            if not inflater or not point.position <= reached <= offset or (inflater.eof and point.position == reached):
                inflater = self._restart(point)
            if not self._inflate_to(inflater, offset):
                return b""
        return self._block[at : at + size]

    def _restart(self, point: SeekPoint) -> "Inflater":
        from pipeline.storage.archives.inflater import Inflater

        inflater = Inflater(point.window if point.start == Start.BLOCK else None)
        byte, used_bits = divmod(point.bit, 8)
        if used_bits:
            inflater.start_within(int.from_bytes(self._source(byte, 1)), used_bits)
            byte += 1
        self._inflater, self._next_input = inflater, byte
        self._block, self._block_start = b"", point.position
        return inflater

    def _input_at(self, offset: int) -> bytes:
        """What was read for one stream also starts the next, of which `bgzip` makes one every 64 kB."""
        if not 0 <= offset - self._input_start < len(self._input):
            self._input, self._input_start = self._source(offset, _STEP_BYTES), offset
        return self._input[offset - self._input_start :]

    def _inflate_to(self, inflater: "Inflater", offset: int) -> bool:
        """False if the stream ends before."""
        while self._block_start + len(self._block) <= offset:
            data = self._input_at(self._next_input) if inflater.needs_input else b""
            if inflater.eof or (inflater.needs_input and not data):
                return False
            self._next_input += len(data)
            self._block_start += len(self._block)
            self._block = b""
            try:
                self._block = inflater.decompress(data, _STEP_BYTES)
            except ValueError as error:
                self._inflater = None
                raise DamagedMemberError(error) from error
        return True


class Slice(io.RawIOBase):
    """A stretch of something larger, as a file. With a `crc`, it is checked when it has been read straight through."""

    def __init__(self, source: ReadAt, offset: int, size: int, crc: int | None = None) -> None:
        self._source, self._offset, self._size, self._position = source, offset, size, 0
        self._expected_crc, self._crc, self._checked_bytes = crc, 0, 0
        self.failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer).cast("B")
        data = self._take(len(target))
        target[: len(data)] = data
        return len(data)

    def read_at(self, offset: int, size: int) -> bytes:
        return self._source(self._offset + offset, max(min(size, self._size - offset), 0))

    def readall(self) -> bytes:
        return self._take(self._size)

    def _take(self, size: int) -> bytes:
        size = min(size, self._size - self._position)
        if size <= 0:
            return b""
        try:
            data = self._source(self._offset + self._position, size)
            if len(data) < size:
                raise DamagedMemberError("it is cut short")
            self._check(data)
        except Exception as error:
            self.failure = error
            raise
        self._position += size
        return data

    def _check(self, data: bytes) -> None:
        if self._expected_crc is None or not self._position <= self._checked_bytes < self._position + len(data):
            return
        self._crc = zlib.crc32(memoryview(data)[self._checked_bytes - self._position :], self._crc)
        self._checked_bytes = self._position + len(data)
        if self._checked_bytes == self._size and self._crc != self._expected_crc:
            raise DamagedMemberError("its CRC is wrong")


class MemberFile(io.BufferedReader):
    def __init__(self, content: Slice) -> None:
        super().__init__(content, 1 << 16)
        self._content = content

    def __exit__(self, *details: object) -> None:
        """A decoder written in C takes a failed read for the file's end, so the failure is raised again here."""
        self.close()
        if self._content.failure:
            raise self._content.failure


def same_bytes(first: BinaryIO, second: BinaryIO) -> bool:
    while chunk := first.read(CHUNK_BYTES):
        if chunk != second.read(CHUNK_BYTES):
            return False
    return not second.read(1)
