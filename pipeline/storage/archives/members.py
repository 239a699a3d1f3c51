"""Reads a tar or zip archive as one stream of members, and hashes it in the same pass."""

import hashlib
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from isal import igzip_lib

from pipeline.storage.archives.compression import decompressed
from pipeline.storage.archives.member import CHUNK_BYTES, Member, UnsupportedError
from pipeline.storage.archives.tar import tar_members
from pipeline.storage.archives.zip import ZIP_STARTS, zip_members

DAMAGE: tuple[Any, ...] = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    igzip_lib.IsalError,
    lzma.LZMAError,
    ValueError,
)
_OTHER_FORMATS = {b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sha256 = hashlib.sha256()
        """Complete once `members` has ended."""

    def members(self) -> Generator[Member, None, None]:
        with open(self.path, "rb") as stream:
            start = stream.peek(4)[:4]
            if start in _OTHER_FORMATS:
                raise UnsupportedError(f"it is a {_OTHER_FORMATS[start]} file, which is not supported")
            chunks = self._hashed_chunks(stream)
            if start in ZIP_STARTS:
                for offset, member in zip_members(self.path):
                    # The hash keeps pace with the members, so that the disk gives each byte once.
                    while stream.tell() < offset and next(chunks, b""):
                        pass
                    yield member
            else:
                yield from tar_members(decompressed(chunks))
            for _ in chunks:
                pass

    def _hashed_chunks(self, stream: BinaryIO) -> Iterator[bytes]:
        while chunk := stream.read(CHUNK_BYTES):
            self.sha256.update(chunk)
            yield chunk
