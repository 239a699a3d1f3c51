"""How a member of an archive is addressed, and how a version says which release of the archive it means.

zip://clips/a.mp3::/data/x.zip                            a member, as fsspec opens it
tar://a.mp3::tar://train/audio.tar::s3://bucket/x.tar.gz  a member of an inner archive
index:///out/.indexes/<key>::/data/x.zip/                 a pin, which a version keeps in `readable`
"""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

MEMBER_SCHEMES = ("zip://", "tar://")
_ARCHIVE = r"(?:/|(?:zip|tar|s3)://)"
_MEMBER = re.compile(rf"(zip|tar)://(.*?)::({_ARCHIVE}.*)", re.DOTALL)
_PIN = re.compile(r"index://(.*?)/(\d+-[0-9a-f]{32})::(.*)/", re.DOTALL)


class MemberUrl(NamedTuple):
    scheme: str
    name: str
    archive: str

    def __str__(self) -> str:
        return f"{self.scheme}://{self.name}::{self.archive}"

    @property
    def path(self) -> str:
        """The name without `./` and the like."""
        name = self.name.replace("\\", "/") if self.scheme == "zip" else self.name
        return posixpath.normpath(name.lstrip("/"))


class Pin(NamedTuple):
    home: str
    """The folder of indexes."""
    key: str
    """The archive's size, a dash, and a digest of its content."""
    archive: str

    def __str__(self) -> str:
        return f"index://{self.home}/{self.key}::{self.archive}/"


def member_url(address: str) -> MemberUrl | None:
    match = _MEMBER.fullmatch(address)
    return MemberUrl._make(match.groups()) if match else None


def can_be_addressed(name: str) -> bool:
    return "::" not in name or not re.search(f"::{_ARCHIVE}", name)


def file_name_of(address: str) -> str:
    url = member_url(address)
    return (url.path if url else address).rpartition("/")[2]


def outermost(address: str) -> str:
    """The file or object that holds it."""
    while url := member_url(address):
        address = url.archive
    return address


@lru_cache(maxsize=64)
def pins_in(readable: tuple[str, ...]) -> tuple[Pin, ...]:
    """An archive comes before those inside it."""
    return tuple(Pin._make(match.groups()) for match in map(_PIN.fullmatch, readable) if match)


def releases_in(readable: tuple[str, ...]) -> set[tuple[str, str]]:
    """Equal for two versions whose addresses mean the same bytes, wherever their indexes are."""
    return {(pin.archive, pin.key) for pin in pins_in(readable)}


def archive_bytes(key: str) -> int:
    return int(key.partition("-")[0])
