"""The one pass over an archive that lists it, hashes it, finds its seek points and takes notes on its clips."""

import hashlib
import json
import sqlite3
import zlib
from collections import deque
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import xxhash

from pipeline.storage.archives.compression import points_of_deflate
from pipeline.storage.archives.content import Content
from pipeline.storage.archives.guard import HEADER_BYTES, Guard, archive_errors
from pipeline.storage.archives.index import TABLES, Facts, Index, as_blob, as_name, split_path
from pipeline.storage.archives.links import Links
from pipeline.storage.archives.member import CHUNK_BYTES, Extent, Extras, Member, SeekPoint, TakeNotes, UnsupportedError
from pipeline.storage.archives.members import Archive
from pipeline.storage.archives.overlay import may_hold_data
from pipeline.storage.archives.streams import Slice, same_bytes
from pipeline.storage.archives.urls import can_be_addressed, file_name_of, outermost
from pipeline.support.filenames import AUDIO_SUFFIXES, suffix_of
from pipeline.support.places import is_in_bucket
from pipeline.support.text import quoted

_MAX_NOTED_BYTES = 16 * CHUNK_BYTES
_KEPT_SHARE = 0.01
_ROW_BYTES = 16
_BATCH_ROWS = 2_000
_SETTINGS = "pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -131072;"
# Rows hold no None and no bytes: for each of those sqlite3 seeks an adapter, which takes longer than the insert.
_ZIP_ROW = "(?, ?, nullif(?, ''), nullif(?, ''), ?, ?, ?, ?, ?, ?)"
_TAR_ROW = "(?, ?, nullif(?, ''), nullif(?, ''), ?, ?, null, null, null, null)"
_ROWS_A_STATEMENT = 99  # Each statement passes the GIL, and an old SQLite takes 999 values.


def build_index(address: str, size: int, file: Path, extras: Extras, deflated: Slice | None) -> Facts:
    """`deflated` is an inner archive as its zip holds it, if that is deflated."""
    with archive_errors(address), closing(sqlite3.connect(file, check_same_thread=False)) as database:
        database.executescript(_SETTINGS + TABLES)
        content_digest, sha256 = xxhash.xxh3_128(), hashlib.sha256()
        archive = Archive(address, size, [content_digest, sha256] if extras.wants_sha256 else [content_digest])
        # Notes save a second pass. Where a clip costs no more than a file does, the audit's workers are faster.
        is_dear = archive.is_gzip or (is_in_bucket(outermost(address)) and not archive.is_zip)
        listing = _Listing(database, archive, Guard(address, size), extras.take_notes if is_dear else None)
        with closing(archive.members(listing.points.append)) as members:
            for count, member in enumerate(members):
                if count % _BATCH_ROWS == 0:
                    listing.flush()
                    extras.progress(f"indexing {file_name_of(address)}, {count:,} files")
                listing.add(member)
                if archive.is_zip:  # Its list holds the CRC of each member, so it stands for the content.
                    content_digest.update(as_blob(f"{member.name}\0{member.kind}{tuple(member.extent or ())}"))
        checksum = sha256.hexdigest() if extras.wants_sha256 and not archive.is_zip else None
        facts = listing.finish(f"{size}-{content_digest.hexdigest()}", checksum)
        if deflated:
            chunks = iter(lambda: deflated.read(CHUNK_BYTES), b"")
            points_of_deflate(chunks, lambda point: _insert_point(database, "zip_points", point))
        database.execute("insert into facts values (?)", [json.dumps(facts._asdict())])
        database.commit()
    return facts


class _Listing:
    def __init__(
        self, database: sqlite3.Connection, archive: Archive, guard: Guard, take_notes: TakeNotes | None
    ) -> None:
        self.points: deque[SeekPoint] = deque()
        """They come from the thread that inflates."""
        self._database, self._index = database, Index(database)
        self._archive, self._guard, self._take_notes = archive, guard, take_notes
        self._rows: list[tuple[Any, ...]] = []
        self._folders = {b""}
        self._links = Links(guard, self._index)
        self._joined_twice: list[tuple[Member, Extent, Extent]] = []
        self._bytes, self._room_to_keep = 0, int(archive.size * _KEPT_SHARE)
        self._lead: str | None = None
        self._closed_to_fsspec: str | None = None

    def add(self, member: Member) -> None:
        path = self._guard.inside(member, member.name)
        self._bytes += member.size + HEADER_BYTES
        self._guard.check_expansion(member, self._bytes)
        if member.kind == "file":
            if not member.extent:
                raise UnsupportedError(f"member {quoted(member.name)} is sparse, so it cannot be read in place")
            notes = self._look_at(member, member.extent)
            self._add_file(member, path, member.url_name or member.name, notes, member.extent)
        elif member.kind == "folder":
            if path != ".":
                self._add_folder(as_blob(path) + b"/")
        elif member.kind == "symlink":
            self._add_folder(split_path(path)[0])
            self._links.add(member, path)
        elif member.kind == "hardlink":
            self._add_hard_link(member, path)
        else:
            raise self._guard.refusal(member, "is a device or a pipe, not a file")

    def flush(self) -> None:
        """A later member of one name is an update."""
        row = _ZIP_ROW if self._archive.is_zip else _TAR_ROW
        for start in range(0, len(self._rows), _ROWS_A_STATEMENT):
            rows = self._rows[start : start + _ROWS_A_STATEMENT]
            statement = f"insert or replace into files values {','.join([row] * len(rows))}"
            self._database.execute(statement, list(chain.from_iterable(rows)))
        self._rows.clear()
        while self.points:
            _insert_point(self._database, "points", self.points.popleft())

    def finish(self, key: str, sha256: str | None) -> Facts:
        self.flush()
        self._check_joined_files()
        self._add_symlinks()
        self.flush()
        both = "select parent, folders.name from folders join files on folder = parent and files.name = folders.name"
        if found := self._database.execute(both).fetchone():
            member = Member(as_name(b"".join(found)), "file", 0, "", bytes)
            raise self._guard.refusal(member, "is a file, and also a folder")
        archive = self._archive
        odd_name = self._database.execute("select 1 from files where url_name is not null limit 1").fetchone()
        return Facts(
            key=key,
            scheme="zip" if archive.is_zip else "tar",
            lead=self._lead or "",
            sha256=sha256,
            is_gzip=archive.is_gzip,
            has_odd_names=bool(odd_name),
            closed_to_fsspec=self._closed_to_fsspec,
        )

    def _look_at(self, member: Member, extent: Extent) -> str | None:
        """Gives the notes on a clip. Another small file is kept, so that reading it later inflates nothing."""
        if suffix_of(member.name) in AUDIO_SUFFIXES:
            if self._take_notes and 0 < member.size <= _MAX_NOTED_BYTES:
                return self._take_notes(member.read(member.size))
        elif self._archive.is_gzip and 0 < member.size <= min(CHUNK_BYTES, self._room_to_keep):
            content = zlib.compress(member.read(member.size), 1)
            self._database.execute("insert into kept values (?, ?)", (extent.offset, content))
            self._room_to_keep -= len(content) + _ROW_BYTES
        return None

    def _add_file(self, member: Member, path: str, url_name: str, notes: str | None, extent: Extent) -> None:
        if self._lead is None:
            self._lead = "./" if url_name.startswith("./") else ""
        if "::" in url_name or url_name.startswith("/"):
            if not can_be_addressed(url_name):
                raise UnsupportedError(f"member {quoted(member.name)} has a name that no URL can hold")
            self._closed_to_fsspec = self._closed_to_fsspec or url_name
        if member.is_joined and may_hold_data(path):
            self.flush()
            if earlier := self._index.entry(path):
                self._joined_twice.append((member, earlier.extent, extent))
        folder, name = split_path(path)
        if folder not in self._folders:
            self._add_folder(folder)
        odd_name = "" if url_name == self._lead + path else as_blob(url_name)
        place = extent if self._archive.is_zip else (extent.offset, extent.size)
        self._rows.append((bytearray(folder), bytearray(name), odd_name, notes or "", *place))

    def _add_folder(self, folder: bytes) -> None:
        while folder not in self._folders:
            self._folders.add(folder)
            folder, name = split_path(as_name(folder[:-1]))
            self._database.execute("insert into folders values (?, ?, null)", (folder, name))

    def _add_hard_link(self, member: Member, path: str) -> None:
        target = self._guard.inside(member, member.target)
        self.flush()
        if symlink := self._links.members.get(target):
            self._links.add(symlink._replace(url_name=member.name), path)
        elif entry := self._index.entry(target):
            self._add_file(member, path, member.name, entry.notes, entry.extent)
        else:
            raise self._guard.refusal(member, f"is a link to {quoted(member.target)}, which is no file of the archive")

    def _add_symlinks(self) -> None:
        for path, target in self._links.targets().items():
            member = self._links.members[path]
            if entry := self._index.entry(target):
                # fsspec would give the text of a zip's link, and follows a tar's only part of the way.
                url_name = entry.url_name or f"{self._lead}{entry.path}"
                if not self._archive.is_zip and self._links.is_direct(path, target):
                    url_name = member.url_name or member.name
                self._add_file(member._replace(is_joined=False), path, url_name, entry.notes, entry.extent)
            elif self._index.has_folder(folder := f"{target}/".lstrip("/")):
                self._database.execute("insert into folders values (?, ?, ?)", (*split_path(path), as_blob(folder)))

    def _check_joined_files(self) -> None:
        content = Content(self._archive.read_at, self._index, self._archive.is_gzip)
        for member, earlier, later in self._joined_twice:
            if not same_bytes(content.open(earlier), content.open(later)):
                raise self._guard.joined_twice(member)


def _insert_point(database: sqlite3.Connection, table: str, point: SeekPoint) -> None:
    """Of two at one position, the first is that of an empty stream."""
    row = (*point[:3], zlib.compress(point.window, 1))
    database.execute(f"insert or replace into {table} values (?,?,?,?)", row)
