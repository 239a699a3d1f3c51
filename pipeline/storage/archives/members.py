"""Reads tar and zip archives as one stream of members, hashing the archive on the way."""

import bz2
import hashlib
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from isal import igzip, isal_zlib

from pipeline.support.threads import ahead

CHUNK_BYTES = 1 << 20
DAMAGE: tuple[Any, ...] = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    igzip.BadGzipFile,
    NotImplementedError,
    ValueError,
)
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": igzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}


class Member(NamedTuple):
    name: str
    kind: Literal["file", "folder", "symlink", "hardlink", "device"]
    size: int
    target: str
    read: Callable[[int], bytes]


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sha256 = hashlib.sha256()
        """Complete once `members` has ended."""

    def members(self) -> Generator[Member, None, None]:
        with open(self.path, "rb") as stream:
            magic = stream.peek(4)[:4]
            hashed = _Hashed(stream, self.sha256.update)
            if magic in (b"PK\x03\x04", b"PK\x05\x06"):
                yield from _zip_members(self.path)
            else:
                yield from _tar_members(_DECOMPRESSORS.get(magic[:3], lambda plain: plain)(hashed))
            while hashed.read(CHUNK_BYTES):
                pass


class _Hashed(io.RawIOBase):
    def __init__(self, stream: io.BufferedReader, update: Callable[[Any], None]) -> None:
        self._stream, self._update = stream, update

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._update(memoryview(buffer)[:size])
        return size


class _Forward:
    """A stream of chunks as a file that seeks only forwards, which spares `tarfile` its own slow buffering."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._chunk, self._position = chunks, io.BytesIO(), 0
        self.last_read = b""

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        while self._position < position and self.read(min(position - self._position, CHUNK_BYTES)):
            pass

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 16 * CHUNK_BYTES:
            raise tarfile.ReadError("a member's header is over 16 MB")
        data = self._chunk.read(size)
        while len(data) < size and (chunk := next(self._chunks, b"")):
            self._chunk = io.BytesIO(chunk)
            data += self._chunk.read(size - len(data))
        self._position += len(data)
        self.last_read = data
        return data


def _tar_members(stream: IO[bytes]) -> Iterator[Member]:
    with closing(ahead(chunk for chunk in iter(lambda: stream.read(4 * CHUNK_BYTES), b""))) as chunks:
        plain: Any = _Forward(chunks)
        tar: Any = tarfile.TarFile(fileobj=plain)
        while info := tar.next():
            tar.members.clear()  # It would keep millions.
            if info.isreg():
                read = tar.extractfile(info).read if info.issparse() else plain.read
                yield Member(info.name, "file", info.size, "", read)
            else:
                kinds: Any = {tarfile.DIRTYPE: "folder", tarfile.SYMTYPE: "symlink", tarfile.LNKTYPE: "hardlink"}
                yield Member(info.name, kinds.get(info.type, "device"), 0, info.linkname, plain.read)
        if plain.last_read != bytes(tarfile.BLOCKSIZE):  # tarfile takes a cut or garbled header for the end.
            raise tarfile.ReadError("it ends too early")
        for _ in chunks:  # The compression's own checksum comes last.
            pass


def _zip_members(path: Path) -> Iterator[Member]:
    try:
        archive = zipfile.ZipFile(path, metadata_encoding="utf-8")  # macOS writes UTF-8 names and does not say so.
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(path)
    with archive:
        for info in archive.infolist():
            name = info.filename.replace("\\", "/")
            try:
                content = archive.open(info)
            except (RuntimeError, NotImplementedError) as error:
                reason = "it needs a password" if info.flag_bits & 1 else str(error)
                raise zipfile.BadZipFile(f"{name}: {reason}") from error
            with content:
                if stat.S_ISLNK(info.external_attr >> 16):
                    yield Member(name, "symlink", 0, content.read(4096).decode(errors="replace"), content.read)
                else:
                    yield Member(name, "folder" if name.endswith("/") else "file", info.file_size, "", content.read)
