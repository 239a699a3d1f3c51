"""The folder of indexes, in the output or in the cache.

<home>/<key>.sqlite        the index of the archive with that content
<home>/seen/<digest>       the key of the archive that had some address and stamp, or another finding about it
<home>/published/<digest>  the key of the archive at some address when its paths were last published
"""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from pipeline.storage.addresses import FileState, open_address, read_address
from pipeline.storage.archives.index import FORMAT, Index
from pipeline.support.fingerprints import digest
from pipeline.support.places import Place, is_in_bucket, parse_place
from pipeline.support.settings import cache_folder

if TYPE_CHECKING:
    from pipeline.storage.directory import Directory


def indexes_in(out: Place) -> "Indexes":
    return Indexes(str(out.resolve() / ".indexes"))


def cached_indexes() -> "Indexes":
    return indexes_in(cache_folder())


def index_name(key: str) -> str:
    return f"{key}.sqlite"


class Indexes:
    def __init__(self, home: str) -> None:
        self.home = home

    def find(self, address: str, state: FileState) -> str | None:
        """The key of the archive in just this state, if its index is here and whole."""
        key = self.recall(address, *state)
        try:
            return key if key and Index.at(self.local_file(key)).facts.key == key else None
        except (FileNotFoundError, sqlite3.Error):
            return None

    def local_file(self, key: str) -> str:
        """An index in a bucket is copied into the cache folder once."""
        copy = self._local_path(key)
        if is_in_bucket(self.home) and not copy.exists():
            with open_address(f"{self.home}/{index_name(key)}") as source:
                copy.parent.mkdir(parents=True, exist_ok=True)
                draft = copy.with_name(f"{uuid4().hex}.tmp")
                with open(draft, "wb") as sink:
                    shutil.copyfileobj(source, sink, 1 << 23)
                    sink.flush()
                    os.fsync(sink.fileno())
            draft.rename(copy)
        return str(copy)

    def has_at_hand(self, key: str) -> bool:
        return self._local_path(key).exists()

    def add(self, address: str, state: FileState, build: Callable[[Path], str]) -> str:
        """`build` writes the index and returns its key. Those who want the same one wait for the first."""
        from pipeline.storage.disk_directory import sync

        with self._draft(address) as draft:
            if key := self.find(address, state):
                return key
            key = build(draft)
            sync(draft)
            self.files.take({index_name(key): draft})
            self.remember(key, address, *state)
        return key

    def recall(self, *subject: object) -> str:
        return self._read(f"seen/{digest(FORMAT, *subject)}")

    def remember(self, finding: str, *subject: object) -> None:
        self.files.replace(f"seen/{digest(FORMAT, *subject)}", finding.encode())

    def published_key(self, address: str) -> str:
        return self._read(f"published/{digest(address)}")

    def mark_published(self, address: str, key: str) -> None:
        if self.published_key(address) != key:
            self.files.replace(f"published/{digest(address)}", key.encode())

    @property
    def files(self) -> "Directory":
        from pipeline.storage.directories import directory_at

        return directory_at(parse_place(self.home), self._scratch)

    def _local_path(self, key: str) -> Path:
        if is_in_bucket(self.home):
            return Path(cached_indexes().home, f"copies-{FORMAT}", digest(self.home), index_name(key))
        return Path(self.home, index_name(key))

    @property
    def _scratch(self) -> Path:
        return Path(cached_indexes().home if is_in_bucket(self.home) else self.home, "drafts")

    @contextmanager
    def _draft(self, address: str) -> Iterator[Path]:
        """Its name comes from the address, so that the next run clears what a killed one left."""
        from filelock import FileLock

        draft = self._scratch / f"{digest(address)}.sqlite"
        with FileLock(draft.with_suffix(".lock")):
            draft.unlink(missing_ok=True)
            try:
                yield draft
            finally:
                draft.unlink(missing_ok=True)

    def _read(self, name: str) -> str:
        try:
            return os.fsdecode(read_address(f"{self.home}/{name}"))
        except (FileNotFoundError, NotADirectoryError):
            return ""
