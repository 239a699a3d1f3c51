"""What the tar and zip readers give."""

from collections.abc import Callable
from enum import IntEnum
from typing import Literal, NamedTuple

CHUNK_BYTES = 1 << 20

Kind = Literal["file", "folder", "symlink", "hardlink", "device"]
ReadAt = Callable[[int, int], bytes]
"""Takes an offset and a size. It gives fewer bytes only at the end."""
TakeNotes = Callable[[bytes], str | None]
"""Says what is worth keeping about a clip's content, so that nobody has to read it again for that."""


class Extent(NamedTuple):
    """Where a file is in its archive."""

    offset: int
    """Of the content in the uncompressed tar, or of the member's header in a zip."""
    size: int
    zip_method: int | None = None
    zip_bytes: int | None = None
    zip_crc: int | None = None
    zip_name_crc: int | None = None
    """Of the name in the zip's list, which the member's own header must repeat."""


class Member(NamedTuple):
    name: str
    kind: Kind
    size: int
    target: str
    """Where a link leads."""
    read: Callable[[int], bytes]
    """Gives the content, until the next member is asked for."""
    is_joined: bool = False
    """Whether it comes from a further archive that was joined to the end of the first."""
    extent: Extent | None = None
    """None for a sparse file, which is not in one piece."""
    url_name: str | None = None
    """The name by which `tarfile` or `zipfile`, and so fsspec, knows it, if that is not `name`."""


class Extras(NamedTuple):
    """What the pass that indexes an archive does besides."""

    progress: Callable[[str], None] = lambda message: None
    take_notes: TakeNotes | None = None
    wants_sha256: bool = False


class Start(IntEnum):
    PLAIN = 0
    GZIP = 1
    BLOCK = 2


class SeekPoint(NamedTuple):
    position: int
    """In the uncompressed content."""
    start: int
    """The `Start` of what is found there."""
    bit: int
    """In the archive's file."""
    window: bytes = b""


class UnsupportedError(Exception):
    """The archive may be sound, but it cannot be read in full."""
