"""Reads the members of a tar, and of any tars that were joined to its end, in one forward pass."""

import io
import os
import re
import tarfile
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


class _Forward:
    """A stream of chunks as a file that seeks only forwards, which spares `tarfile` its own slow buffering."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()
        self._position = 0
        self.last_read = b""

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        while self._position < position and self.read(min(position - self._position, CHUNK_BYTES)):
            pass

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_HEADER_BYTES:
            raise tarfile.ReadError("a member's header is over 16 MB")
        data = self._chunk.read(size)
        while len(data) < size and (chunk := next(self._chunks, b"")):
            self._chunk = io.BytesIO(chunk)
            data += self._chunk.read(size - len(data))
        self._position += len(data)
        self.last_read = data
        return data

    def unread(self, data: bytes) -> None:
        self._chunk = io.BytesIO(data + self._chunk.read())
        self._position -= len(data)


def tar_members(chunks: Generator[bytes, None, None]) -> Iterator[Member]:
    with closing(ahead(chunks)) as prefetched:
        stream = _Forward(prefetched)
        yield from _members(stream, is_joined=False)
        while _reach_next_tar(stream):
            yield from _members(stream, is_joined=True)


def _members(stream: Any, is_joined: bool) -> Iterator[Member]:
    tar: Any = tarfile.TarFile(fileobj=stream)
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
