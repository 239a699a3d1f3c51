"""What the folder of an export shows does not change until the new files are whole.

.catalog-export/export.json    what the folder holds
.catalog-export/staging/       the new files, laid out as they will be
.catalog-export/pending.json   what it is about to hold; with this, the next export finishes a killed one
.catalog-export/scratch/       the plan and the cuts, always on this machine
"""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from pipeline.export.record import Record, read_listing, read_record
from pipeline.storage.directories import directory_at
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place
from pipeline.support.settings import local_folder
from pipeline.support.text import quoted

MARKER = ".catalog-export"
STAGING, PENDING = f"{MARKER}/staging", f"{MARKER}/pending.json"
_RECORD, _LISTING = f"{MARKER}/export.json", f"{MARKER}/files"


class Destination(ABC):
    is_on_this_machine: bool
    """Otherwise its manifests can name no audio outside it."""
    _waiting = STAGING
    """Where in the folder this run's files wait for the commit."""

    def __init__(self, folder: Place) -> None:
        self._local = local_folder(folder) / MARKER
        self.folder, self.files = folder, directory_at(folder, scratch=self._local)
        self.staging, self.scratch = self._local / "staging", self._local / "scratch"
        """Both are local. Files are written in `staging` under the names that they are to have."""
        self._earlier = Record()

    def record(self) -> Record:
        if (content := self.files.read(_RECORD)) is not None:
            return read_record(content, self.folder / _RECORD)
        if (content := self.files.read(_LISTING)) is not None:
            return read_listing(content, self.folder / _LISTING)
        return Record()

    @contextmanager
    def opened(self, dataset_id: str) -> Iterator["Destination"]:
        """Keeps this machine's other exports out, with `staging` and `scratch` empty."""
        names = self.files.names()
        if self.files.local.is_file() or (names and MARKER not in names):
            fault = "expected an empty folder or an earlier export, found other files"
            raise CatalogError(self.folder, fault, "Choose a new folder.")
        with FileLock(self._local / "lock"):
            self._finish()
            self._earlier = self.record()
            if (held := self._earlier.dataset_id) not in (None, dataset_id):
                raise CatalogError(self.folder, f"it holds an export of {quoted(held or '')}", "Choose another folder.")
            for folder in (self.staging, self.scratch):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
            try:
                self._prepare()
                yield self
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)
                if not self.files.state(PENDING):
                    shutil.rmtree(self.staging, ignore_errors=True)
                    self._tidy(is_used=bool(self.files.state(_RECORD) or self.files.state(_LISTING)))

    def commit(self, record: Record) -> None:
        """Makes the folder hold `record`, with the staged files."""
        for name in sorted(record.files - self._earlier.files):
            if self.files.state(name) or os.path.islink(self.files.local / name):
                raise CatalogError(self.folder / name, "this file was not written by an export", "Move it away.")
        for name in record.files:
            if (self.staging / name).exists():
                self.hand_over(name)
        self._make_room(record)
        pending = replace(record, staged_in=self._waiting).serialized()
        if self.record() != self._earlier or not self.files.create(PENDING, pending):
            raise CatalogError(self.folder, "another export was written here meanwhile", "Run this again.")
        self._finish()

    def rename_staged(self, name: str, new_name: str) -> None:
        """For a file that has been handed over."""
        self.files.rename(f"{self._waiting}/{name}", f"{self._waiting}/{new_name}")

    def _finish(self) -> None:
        """Each step can be done again. Audio comes before the manifests that name it, and goes after them."""
        if (pending := self.files.read(PENDING)) is None:
            return
        old, new = self.record(), read_record(pending, self.folder / PENDING)
        waiting = new.staged_in or STAGING
        for name in {waiting, *old.files, *old.audio_folders, *new.files, *new.audio_folders}:
            if os.path.isabs(name) or ".." in name.split("/"):
                raise CatalogError(self.folder / MARKER, "the export's record is damaged", "Choose a new folder.")
        for name in new.audio_folders:
            self._show_audio(name)
        for name in sorted(new.files):
            if self.files.state(f"{waiting}/{name}"):
                self.files.rename(f"{waiting}/{name}", name)
        for name in old.files - new.files:
            self.files.delete(name)
        for name in old.audio_folders - new.audio_folders:
            self._delete_audio(name)
        self.files.replace(_RECORD, replace(new, staged_in=None).serialized())
        self.files.delete(PENDING)
        self.files.delete(_LISTING)

    @abstractmethod
    def hand_over(self, name: str) -> None:
        """Says that a staged file is finished. It may then leave this machine."""

    @abstractmethod
    def audio_folder(self, key: str) -> str:
        """The name of the folder for the audio that has this key."""

    @abstractmethod
    def take_audio(self, made: Path, name: str) -> None:
        """Moves the files in the local folder `made` towards the audio folder of that name."""

    @abstractmethod
    def _prepare(self) -> None:
        """Before anything is staged."""

    @abstractmethod
    def _make_room(self, record: Record) -> None:
        """What is in the way must show now, while the export can still be given up."""

    @abstractmethod
    def _show_audio(self, name: str) -> None: ...

    @abstractmethod
    def _delete_audio(self, name: str) -> None:
        """Leaves what the user has put there."""

    @abstractmethod
    def _tidy(self, is_used: bool) -> None:
        """After an export, whether it failed or not. A folder that holds none is left as it was found."""
