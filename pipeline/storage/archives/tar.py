"""Reads the members of a tar, and of any tars that were joined to its end, in one forward pass."""

import io
import os
import re
import struct
import tarfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

from pipeline.storage.archives.member import CHUNK_BYTES, Extent, Kind, Member, UnsupportedError
from pipeline.support.text import quoted
from pipeline.support.threads import ahead

_END_BLOCK = bytes(tarfile.BLOCKSIZE)
_MAX_HEADER_BYTES = 16 * CHUNK_BYTES
_MAX_TRAILING_BYTES = CHUNK_BYTES
_ARCHIVE_SIGNATURE = re.compile(
    rb"ustar[\0 ]|\x1f\x8b\x08[\0-\x1f]|PK\x03\x04|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a"
)
_VOLUME_LABEL, _SOLARIS_PERMISSIONS, _INCREMENTAL_FOLDER, _CONTINUED_FILE = b"V", b"A", b"D", b"M"
_KINDS: dict[bytes, Kind] = {
    tarfile.DIRTYPE: "folder",
    _INCREMENTAL_FOLDER: "folder",
    tarfile.SYMTYPE: "symlink",
    tarfile.LNKTYPE: "hardlink",
}


# Name, size, checksum, type, and the folders that come before a long name.
_HEADER = struct.Struct("100s24x12s12x8sc188x155s12x")
_CHECKSUM_AS_SPACES = 8 * ord(" ")


def _byte_sum(header: bytes) -> int:
    """Adler-32's low half is the sum of the bytes, modulo 65,521. `tarfile` is left a header that reaches that."""
    return zlib.adler32(header, 0) & 0xFFFF


class _Header(tarfile.TarInfo):
    """Reads only what we use of a file's header. Owners, modes and times take `tarfile` most of its time."""

    @classmethod
    def frombuf(cls, buf: Any, encoding: str, errors: str) -> Any:
        try:
            name, size, checksum, kind, folders = _HEADER.unpack(buf)
            info = cls(name.partition(b"\0")[0].decode(encoding, errors))
            info.size, info.type = int(size.rstrip(b"\0"), 8), kind
            is_whole = int(checksum.rstrip(b"\0 "), 8) == _byte_sum(buf) - sum(checksum) + _CHECKSUM_AS_SPACES
        except (struct.error, ValueError):
            return super().frombuf(buf, encoding, errors)
        if is_whole and info.size >= 0 and kind in (tarfile.REGTYPE, tarfile.XHDTYPE) and not folders[0]:
            return info
        return super().frombuf(buf, encoding, errors)


class _Forward:
    """A stream of chunks as a file that seeks only forwards, which spares `tarfile` its own slow buffering."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._take(b"")
        self._position = 0
        self.last_read = b""

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            return
        while (left := self._chunk_bytes - self._chunk.tell()) < position - self._position:
            self._position += left
            self._take(next(self._chunks, b""))
            if not self._chunk_bytes:
                return
        self._chunk.seek(position - self._position, os.SEEK_CUR)
        self._position = position

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_HEADER_BYTES:
            raise tarfile.ReadError("a member's header is over 16 MB")
        data = self._chunk.read(size)
        while len(data) < size and (chunk := next(self._chunks, b"")):
            self._take(chunk)
            data += self._chunk.read(size - len(data))
        self._position += len(data)
        self.last_read = data
        return data

    def unread(self, data: bytes) -> None:
        self._take(data + self._chunk.read())
        self._position -= len(data)

    def _take(self, chunk: bytes) -> None:
        self._chunk, self._chunk_bytes = io.BytesIO(chunk), len(chunk)


def tar_members(chunks: Generator[bytes, None, None]) -> Iterator[Member]:
    with closing(ahead(chunks)) as prefetched:
        stream = _Forward(prefetched)
        yield from _members(stream, is_joined=False)
        while _reach_next_tar(stream):
            yield from _members(stream, is_joined=True)


def _members(stream: Any, is_joined: bool) -> Iterator[Member]:
    tar: Any = tarfile.TarFile(fileobj=stream, tarinfo=_Header)
    while info := tar.next():
        tar.members.clear()  # It would keep millions.
        if info.type in (_VOLUME_LABEL, _SOLARIS_PERMISSIONS):
            continue
        name = _name(info, header=stream.last_read)
        if info.type == _CONTINUED_FILE:
            raise UnsupportedError(f"it is one volume of several, and {quoted(name)} starts in an earlier one")
        if not info.isreg():
            yield Member(name, _KINDS.get(info.type, "device"), 0, info.linkname, stream.read, is_joined)
        elif name.endswith("/"):
            yield Member(name, "folder", 0, "", stream.read, is_joined)
        elif info.issparse():
            yield Member(name, "file", info.size, "", tar.extractfile(info).read, is_joined)
        else:
            extent = Extent(info.offset_data, info.size)
            yield Member(name, "file", info.size, "", stream.read, is_joined, extent, info.name)
    if stream.last_read != _END_BLOCK:  # tarfile takes a cut or garbled header for the end.
        raise tarfile.ReadError("it ends too early")


def _name(info: tarfile.TarInfo, header: bytes) -> str:
    """GNU's incremental format keeps a time where others keep a name's folders, and `tarfile` takes it for them."""
    if header[257:265] == tarfile.GNU_MAGIC and header[345]:
        time = os.fsdecode(header[345:357].partition(b"\0")[0])
        return info.name.removeprefix(f"{time}/")
    return info.name


def _reach_next_tar(stream: _Forward) -> bool:
    """Reads on from a tar's first end block. Bytes that follow are passed over only if they can hide no member."""
    if stream.read(tarfile.BLOCKSIZE).strip(b"\0"):
        raise tarfile.ReadError("a member's header is blank")
    rest = b""
    while not rest and (chunk := stream.read(CHUNK_BYTES)):
        rest = chunk.lstrip(b"\0")
    rest += stream.read(tarfile.BLOCKSIZE)
    if _is_header(rest[: tarfile.BLOCKSIZE]):
        stream.unread(rest)
        return True
    rest += stream.read(_MAX_TRAILING_BYTES)
    hides_members = len(rest.rstrip(b"\0")) > _MAX_TRAILING_BYTES or _ARCHIVE_SIGNATURE.search(rest)
    if hides_members or not _only_zeros_remain(stream):
        raise UnsupportedError("its end is followed by what may be another archive, or it is damaged there")
    return False


def _is_header(block: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def _only_zeros_remain(stream: _Forward) -> bool:
    while chunk := stream.read(CHUNK_BYTES):
        if chunk.strip(b"\0"):
            return False
    return True
