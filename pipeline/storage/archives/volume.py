"""An archive as a volume, read where it lies."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from errno import ENOENT
from io import BufferedReader
from os import strerror

import pyarrow as pa

from pipeline.storage.archives.in_place import present_release, release_number
from pipeline.storage.archives.index import Entry, Index
from pipeline.storage.archives.releases import Release, opened
from pipeline.storage.archives.urls import MemberUrl, file_name_of, member_url
from pipeline.storage.contents import MAX_FILE_BYTES, TOO_LARGE, Content, content_of, no_content
from pipeline.storage.names import Names
from pipeline.storage.root import Root
from pipeline.storage.volume import Folder, Volume
from pipeline.support.errors import disk_errors
from pipeline.support.places import Place
from pipeline.support.stamps import ABSENT, Stamp
from pipeline.support.text import quoted

_TEXTS_AT_ONCE, _TEXT_BYTES_AT_ONCE = 200_000, 1 << 27


@dataclass(frozen=True)
class _ArchiveRoot(Root):
    """Gives each file the name that the archive has for it, since fsspec knows it by no other."""

    release: Release
    folder_name: str

    @property
    def name(self) -> str:
        return self.folder_name

    @property
    def _index(self) -> Index:
        return opened(self.release).index

    def address_of(self, path: str) -> str:
        facts, path = self._index.facts, _through_links(self._index, path)
        if facts.has_odd_names and (entry := self._index.entry(path)) and entry.url_name:
            return str(MemberUrl(facts.scheme, entry.url_name, self.release.pin.archive))
        return super().address_of(path)

    def addresses_of(self, paths: pa.Array) -> pa.Array:
        if self._index.facts.has_odd_names or self._index.folder_links:
            return self.addresses_one_by_one(paths)
        return super().addresses_of(paths)

    def path_of(self, address: str) -> str:
        url = member_url(address)
        is_odd = self._index.facts.has_odd_names
        if is_odd and url and url.archive == self.release.pin.archive and (entry := self._index.entry_at(url)):
            return entry.path
        return super().path_of(address)


class ArchiveVolume(Volume):
    def __init__(self, release: Release, folder_name: str) -> None:
        """`folder_name` is that of the folder that it would be unpacked into."""
        self._release, self._number = release, release_number(release.pin.key)
        self.pin, self.facts = release.pin, self._index.facts
        top = MemberUrl(self.facts.scheme, self.facts.lead, release.pin.archive)
        self.root = _ArchiveRoot(str(top), release, folder_name)
        self.readable = (str(release.pin),)

    @property
    def _index(self) -> Index:
        return opened(self._release).index

    def list(self, folder: str) -> Folder:
        index, listing = self._index, Folder({folder: self.stamp(folder)})
        real = _through_links(index, folder)
        if not index.has_folder(real):
            listing.error = strerror(ENOENT)
            return listing
        folders = sorted(index.folder_names(real))
        listing.files, listing.folders = Names(index.file_names(real)), Names(folders)
        listing.links = frozenset(name for name in folders if f"{real}{name}/" in index.folder_links)
        return listing

    def stamp(self, path: str) -> Stamp:
        """All stamps change with the archive, as the audio behind any row may have."""
        return self._stamp(self._entry(path))

    @contextmanager
    def open(self, path: str) -> Iterator[tuple[BufferedReader, Stamp]]:
        with disk_errors(self.root.address_of(path)):
            if not (entry := self._entry(path)):
                raise FileNotFoundError(ENOENT, strerror(ENOENT))
            with opened(self._release).content.open(entry.extent) as file:
                yield file, self._stamp(entry)

    def read_contents(self, paths: Sequence[str], encoding: str, tidy: bool) -> Generator[Content, None, None]:
        for entries in self._portions(paths):
            offsets = [entry.extent.offset if entry else 0 for entry in entries]
            in_stored_order = sorted(range(len(entries)), key=offsets.__getitem__)
            contents = {at: self._content(entries[at], encoding, tidy) for at in in_stored_order}
            for at in range(len(entries)):
                yield contents.pop(at)

    def real(self, path: str) -> str:
        return self.readable[0] + _through_links(self._index, f"{path}/".lstrip("/").replace("//", "/"))

    def inner_folder(self, absolute: str) -> str | None:
        return None

    def obstacle_to_fsspec(self) -> str | None:
        """What it cannot open, however the URL is written."""
        archive = quoted(file_name_of(self.pin.archive))
        if self.facts.closed_to_fsspec:
            return f"a name such as {quoted(self.facts.closed_to_fsspec)} in {archive}"
        # It tells a tar's compression by the suffix, and inside another tar by that one's.
        named = self.pin.archive
        while (url := member_url(named)) and url.scheme == "tar":
            named = url.archive
        if self.facts.scheme == "tar" and self.facts.is_gzip != file_name_of(named).lower().endswith(".gz"):
            return f"the files in {archive}, as it tells their compression from the name {quoted(file_name_of(named))}"
        return None

    def _entry(self, path: str) -> Entry | None:
        return self._index.entry(_through_links(self._index, path))

    def _stamp(self, entry: Entry | None) -> Stamp:
        size = entry.extent.size if entry else ABSENT[0]
        return size, self._number, 0

    def _portions(self, paths: Sequence[str]) -> Iterator[Sequence[Entry | None]]:
        """As many as memory allows, since each portion may take a pass over the archive."""
        entries, size = [], 0
        for entry in map(self._entry, paths):
            entries.append(entry)
            size += entry.extent.size if entry else 0
            if len(entries) >= _TEXTS_AT_ONCE or size >= _TEXT_BYTES_AT_ONCE:
                yield entries
                entries, size = [], 0
        yield entries

    def _content(self, entry: Entry | None, encoding: str, tidy: bool) -> Content:
        stamp = self._stamp(entry)
        if not entry:
            return no_content(stamp, strerror(ENOENT))
        if entry.extent.size > MAX_FILE_BYTES:
            return no_content(stamp, TOO_LARGE)
        try:
            return content_of(stamp, opened(self._release).content.read(entry.extent), encoding, tidy)
        except OSError as error:
            return no_content(stamp, error.strerror)


def volume_as_it_is(archive: str, out: Place) -> ArchiveVolume:
    """For a look at its names, whichever release is there now."""
    with disk_errors(archive):
        return ArchiveVolume(present_release(archive, out), "")


def _through_links(index: Index, path: str) -> str:
    if not index.folder_links:
        return path
    *folders, name = path.split("/")
    reached = ""
    for folder in folders:
        reached = index.folder_links.get(f"{reached}{folder}/", f"{reached}{folder}/")
    return reached + name
