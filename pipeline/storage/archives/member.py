"""What the tar and zip readers give."""

from collections.abc import Callable
from typing import Literal, NamedTuple

CHUNK_BYTES = 1 << 20

Kind = Literal["file", "folder", "symlink", "hardlink", "device"]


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


class UnsupportedError(Exception):
    """The archive may be sound, but it cannot be read in full."""
