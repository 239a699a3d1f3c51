"""Where data, output or an export is: a path on a disk, or a key in a bucket."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pipeline.support.errors import CatalogError
from pipeline.support.filenames import is_text

BUCKET_SCHEME = "s3://"
# `Path("s3://a")` is `s3:/a`, so one slash is enough to make a scheme.
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)::?/+(.*)", re.DOTALL)
_CHAINED_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)::[A-Za-z0-9]+://")
_BUCKET_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


@dataclass(frozen=True, order=True)
class BucketPath:
    """Joins and compares as a `Path` does. It is not path-like, so nothing can take it for a local folder."""

    bucket: str
    key: str = ""
    """With no slash at either end."""

    @classmethod
    def of(cls, address: str) -> "BucketPath":
        bucket, _, key = address.removeprefix(BUCKET_SCHEME).partition("/")
        return cls(bucket, key.strip("/"))

    def __str__(self) -> str:
        return f"{BUCKET_SCHEME}{self.bucket}/{self.key}".removesuffix("/")

    def __truediv__(self, name: str) -> "BucketPath":
        return BucketPath(self.bucket, f"{self.key}/{name}".strip("/"))

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2] or self.bucket

    @property
    def parent(self) -> "BucketPath":
        return BucketPath(self.bucket, self.key.rpartition("/")[0])

    @property
    def prefix(self) -> str:
        """What the keys below it start with."""
        return f"{self.key}/" if self.key else ""

    def resolve(self) -> "BucketPath":
        """A bucket has no links."""
        return self


Place = Path | BucketPath


def is_in_bucket(address: str) -> bool:
    return address.startswith(BUCKET_SCHEME)


def is_within(place: Place, folder: Place) -> bool:
    """True for the folder itself too. Links are not followed."""
    return f"{place}/".startswith(str(folder).removesuffix("/") + "/")


def require_utf8(place: Place) -> None:
    """Arrow opens no other path, and a table can hold none."""
    if not is_text(str(place)):
        raise CatalogError(place, "the path is not UTF-8", "Rename it.")


def parse_place(given: "str | os.PathLike[str] | BucketPath", home: Path = Path()) -> Place:
    """A local path is made absolute, from `home`. A URL of any scheme but `s3` and `file` is refused."""
    if isinstance(given, BucketPath):
        return given
    text = os.fspath(given)
    if url := _CHAINED_URL.match(text.strip()):
        raise _unknown_scheme(url[1])
    if not (url := _URL.fullmatch(text.strip())):
        return (home / os.path.expanduser(text)).absolute()
    scheme, rest = url[1].lower(), url[2]
    if scheme == "s3":
        return _bucket_path(rest)
    if scheme == "file" and text.lower().startswith("file:///"):
        return Path("/" + rest)
    raise _unknown_scheme(scheme)


def parse_local(given: "str | os.PathLike[str]", home: Path = Path()) -> Path:
    if isinstance(place := parse_place(given, home), BucketPath):
        raise CatalogError(place, "only data, output and exports can be in a bucket", "Give a path on this machine.")
    return place


def _unknown_scheme(scheme: str) -> CatalogError:
    # The rest of a URL may hold a password, so it is not shown.
    return CatalogError(f"{scheme}://", "this kind of address is not supported", "Give a path or s3://bucket/prefix.")


def _bucket_path(text: str) -> BucketPath:
    bucket, *names = text.split("/")
    if not _BUCKET_NAME.fullmatch(bucket):
        remedy = "Write s3://bucket/prefix. Keys and the server's address go in the AWS_* variables."
        raise CatalogError(BUCKET_SCHEME, "expected a bucket's name after it", remedy)
    place = BucketPath(bucket, "/".join(name for name in names if name))
    if "." in names or ".." in names or not text.isprintable():
        raise CatalogError(place, "a prefix cannot hold `.`, `..` or control characters", "Write it out in full.")
    return place
