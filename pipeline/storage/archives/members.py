"""Reads a tar or zip archive as one stream of members, and hashes it in the same pass."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from pipeline.storage.addresses import open_address
from pipeline.storage.archives.compression import GZIP_START, OnPoint, decompressed
from pipeline.storage.archives.member import CHUNK_BYTES, Member, UnsupportedError
from pipeline.storage.archives.streams import SharedFile
from pipeline.storage.archives.tar import tar_members
from pipeline.storage.archives.zip import ZIP_STARTS, zip_members
from pipeline.support.threads import ahead

_OTHER_FORMATS = {b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR"}
_READ_BYTES = 4 * CHUNK_BYTES  # The reading thread waits for the GIL after each read.


class Archive:
    def __init__(self, address: str, size: int, digests: Sequence[Any]) -> None:
        """The `digests` are given each byte of the archive that is read in order."""
        self._address, self.size = address, size
        self.read_at = SharedFile(open_address(address)).read_at
        start = self.read_at(0, 4)
        self.is_zip, self.is_gzip = start in ZIP_STARTS, start.startswith(GZIP_START)
        self._other_format = _OTHER_FORMATS.get(start)
        self._digests = digests

    def members(self, on_point: OnPoint | None = None) -> Generator[Member, None, None]:
        """Reads all of a tar, and of a zip only its list."""
        if self._other_format:
            raise UnsupportedError(f"it is a {self._other_format} file, which is not supported")
        if self.is_zip:
            yield from zip_members(self.read_at, self.size)
            return
        with closing(ahead(self.hashed_chunks())) as chunks:
            yield from tar_members(decompressed(chunks, on_point))
            for _ in chunks:
                pass

    def stored_members(self) -> Generator[Member, None, None]:
        """Reads all of the archive, and gives its members in the order in which they are stored."""
        if not self.is_zip:
            yield from self.members()
            return
        chunks, hashed = self.hashed_chunks(), 0
        for member in sorted(self.members(), key=_offset):
            # The hash keeps pace with the members, so that the disk gives each byte once.
            while hashed < _offset(member) and (chunk := next(chunks, b"")):
                hashed += len(chunk)
            yield member
        for _ in chunks:
            pass

    def hashed_chunks(self) -> Generator[bytes, None, None]:
        with open_address(self._address) as file:
            while chunk := file.read(_READ_BYTES):
                for digest in self._digests:
                    digest.update(chunk)
                yield chunk


def _offset(member: Member) -> int:
    return member.extent.offset if member.extent else 0
