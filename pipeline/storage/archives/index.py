"""What one pass over an archive has learnt. It is an SQLite file, so that a look-up loads nothing else."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from pipeline.storage.archives.member import Extent, SeekPoint
from pipeline.storage.archives.urls import MemberUrl

FORMAT = 3
# Names are blobs, since a tar's need not be text. A folder's path ends in a slash, and the top one's is empty.
TABLES = """
create table files (folder, name, url_name, notes, offset, size, zip_method, zip_bytes, zip_crc, zip_name_crc,
    primary key (folder, name)) without rowid;
create index odd_names on files (url_name) where url_name is not null;
create table folders (parent, name, leads_to, primary key (parent, name)) without rowid;
create table points (position integer primary key, start, bit, window);
create table zip_points (position integer primary key, start, bit, window);
create table kept (offset integer primary key, content);
create table facts (json);
"""
_PAGE_ROWS = 20_000


class Facts(NamedTuple):
    key: str
    scheme: str
    lead: str
    """What the names start with in the archive: nothing, or `./`."""
    sha256: str | None
    """Only if it was asked for, and never of a zip, which is not read whole."""
    is_gzip: bool
    has_odd_names: bool
    """Whether a file's name in a URL may be other than the lead and its path."""
    closed_to_fsspec: str | None
    """The first name that fsspec cannot take in a URL."""


class Entry(NamedTuple):
    path: str
    url_name: str | None
    """None if it is the lead and the path."""
    notes: str | None
    extent: Extent


def as_blob(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def as_name(blob: bytes) -> str:
    return blob.decode("utf-8", "surrogateescape")


def split_path(path: str) -> tuple[bytes, bytes]:
    folder, slash, name = as_blob(path).rpartition(b"/")
    return folder + slash, name


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._lock = database, threading.Lock()

    def __del__(self) -> None:
        self._database.close()

    @classmethod
    def at(cls, file: str) -> "Index":
        uri = f"file:{quote(as_blob(file))}?mode=ro&immutable=1"
        return cls(sqlite3.connect(uri, uri=True, check_same_thread=False))

    @cached_property
    def facts(self) -> Facts:
        ((text,),) = self._rows("select json from facts")
        return Facts(**json.loads(text))

    def entry(self, path: str) -> Entry | None:
        rows = self._rows("select * from files where folder = ? and name = ?", *split_path(path))
        return _entry(rows[0]) if rows else None

    def entry_at(self, url: MemberUrl) -> Entry | None:
        if self.facts.has_odd_names and (
            rows := self._rows("select * from files where url_name = ?", as_blob(url.name))
        ):
            return _entry(rows[0])
        return self.entry(url.path)

    def has_folder(self, folder: str) -> bool:
        if not folder:
            return True
        return bool(self._rows("select 1 from folders where parent = ? and name = ?", *split_path(folder[:-1])))

    def file_names(self, folder: str) -> Iterator[str]:
        page = "select name from files where folder = ? and name > ? order by name limit ?"
        query, last = f"select cast(group_concat(name, '/') as blob), max(name) from ({page})", b""
        while True:
            ((names, last),) = self._rows(query, as_blob(folder), last, _PAGE_ROWS)
            if names is None:
                return
            yield from as_name(names).split("/")

    def folder_names(self, folder: str) -> list[str]:
        return [as_name(name) for (name,) in self._rows("select name from folders where parent = ?", as_blob(folder))]

    @cached_property
    def folder_links(self) -> dict[str, str]:
        """The folder that each link to a folder leads to in the end."""
        rows = self._rows("select parent, name, leads_to from folders where leads_to is not null")
        return {as_name(parent + name + b"/"): as_name(target) for parent, name, target in rows}

    def kept_content(self, extent: Extent) -> bytes | None:
        """Of a small file that is no clip, such as a transcript, if the index had room for it."""
        rows = self._rows("select content from kept where offset = ?", extent.offset)
        return zlib.decompress(rows[0][0]) if rows else None

    def point_before(self, position: int) -> SeekPoint:
        return self._point("points", position)

    def zip_point_before(self, position: int) -> SeekPoint:
        """For an inner archive that a zip has deflated: a point of that deflate stream."""
        return self._point("zip_points", position)

    @cached_property
    def has_zip_points(self) -> bool:
        return bool(self._rows("select 1 from zip_points limit 1"))

    def _point(self, table: str, position: int) -> SeekPoint:
        query = f"select * from {table} where position <= ? order by position desc limit 1"
        ((found, start, bit, window),) = self._rows(query, position)
        return SeekPoint(found, start, bit, zlib.decompress(window))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()


def _entry(row: Any) -> Entry:
    folder, name, url_name, notes = row[:4]
    return Entry(as_name(folder + name), url_name and as_name(url_name), notes, Extent._make(row[4:]))
