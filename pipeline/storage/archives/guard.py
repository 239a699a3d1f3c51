"""What an archive is refused for, whether it is unpacked or read in place."""

import posixpath
import struct
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.storage.archives.member import Member, UnsupportedError
from pipeline.storage.archives.streams import DamagedMemberError
from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

FREE_BYTES = 1 << 30
MAX_EXPANSION = 200
HEADER_BYTES = 512
"""Is counted for each member, so that empty ones count towards the limits."""
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, struct.error, DamagedMemberError, EOFError, ValueError)


@contextmanager
def archive_errors(archive: object) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        raise CatalogError(archive, str(error), "Unpack it with another tool, and give its folder.") from error
    except _DAMAGE as error:
        remedy = "Download it again, or wait until it has been copied. If it is no archive, give its folder."
        found = error.strerror if isinstance(error, OSError) else error
        raise CatalogError(archive, f"expected a whole tar or zip archive, found: {found}", remedy) from error


class Guard:
    def __init__(self, archive: object, archive_bytes: int) -> None:
        self._archive = archive
        self._allowed = max(FREE_BYTES, MAX_EXPANSION * archive_bytes)

    def check_expansion(self, member: Member, bytes_so_far: int) -> None:
        if bytes_so_far > self._allowed:
            raise self.refusal(member, f"makes the archive expand over the limit of {MAX_EXPANSION} times, like a bomb")

    def inside(self, member: Member, name: str) -> str:
        """The name from the archive's folder, which stands for the root of an absolute name."""
        name = posixpath.normpath(name.lstrip("/"))
        if name.startswith("../") or name == ".." or "\0" in name:
            raise self.refusal(member, "leads outside the archive's folder")
        return name

    def leads_outside(self, member: Member) -> CatalogError:
        return self.refusal(member, f"is a link to {quoted(member.target)}, outside the archive")

    def joined_twice(self, member: Member) -> CatalogError:
        fault = f"it is several archives joined together, which hold {quoted(member.name)} with different content"
        return CatalogError(self._archive, fault, "Unpack each into a folder of its own.")

    def refusal(self, member: Member, fault: str) -> CatalogError:
        fault = f"member {quoted(member.name)} {fault}"
        return CatalogError(self._archive, fault, "Ask its publisher for a sound one.")
