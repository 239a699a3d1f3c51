"""The folder that an export goes to. Nothing in it changes until the new files are whole.

.catalog-export/export.json    what the folder holds
.catalog-export/staging/       the new files, laid out as they will be
.catalog-export/pending.json   what it is about to hold; with this, the next export finishes a killed one
.catalog-export/scratch/       the plan and the cuts
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pipeline.export.cuts import FILE_PATTERN
from pipeline.export.record import Record, read_listing, read_record
from pipeline.storage.disk_directory import sync
from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

_MARKER = ".catalog-export"


class Destination:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._marker = folder / _MARKER
        self.staging, self.scratch = self._marker / "staging", self._marker / "scratch"
        self._record, self._pending = self._marker / "export.json", self._marker / "pending.json"
        self._listing = self._marker / "files"

    def record(self) -> Record:
        if self._record.exists():
            return read_record(self._record)
        return read_listing(self._listing) if self._listing.exists() else Record()

    @contextmanager
    def opened(self, dataset_id: str) -> Iterator["Destination"]:
        """Keeps other exports out, with `staging` and `scratch` empty."""
        is_new = not self.folder.exists()
        if not (is_new or self._marker.is_dir()) and (not self.folder.is_dir() or any(self.folder.iterdir())):
            fault = "expected an empty folder or an earlier export, found other files"
            raise CatalogError(self.folder, fault, "Choose a new folder.")
        with FileLock(self._marker / "lock"):
            if self._pending.exists():
                self._finish()
            held = self.record().dataset_id
            if held not in (None, dataset_id):
                raise CatalogError(self.folder, f"it holds an export of {quoted(held)}", "Choose another folder.")
            for folder in (self.staging, self.scratch):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
            try:
                yield self
            finally:
                self._tidy(is_new)

    def commit(self, record: Record) -> None:
        """Makes the folder hold `record`, with the staged files."""
        owned = self.record().files
        for name in sorted(record.files - owned):
            if os.path.lexists(self.folder / name):
                raise CatalogError(self.folder / name, "this file was not written by an export", "Move it away.")
        for name in record.files:
            if (self.staging / name).exists():
                sync(self.staging / name)
        # What is in the way shows now, while the export can still be given up.
        for name in [*record.audio_folders, *map(os.path.dirname, record.files)]:
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        record.save(self._pending)
        self._finish()

    def _finish(self) -> None:
        """Each step can be done again. Audio comes before the manifests that name it, and goes after them."""
        old, new = self.record(), read_record(self._pending)
        for name in new.audio_folders:
            for file in _files_in(self.staging / name):
                os.replace(file, self._inside(name) / file.name)
        for name in sorted(new.files):
            if (self.staging / name).exists():
                os.replace(self.staging / name, self._inside(name))
        for name in old.files - new.files:
            self._inside(name).unlink(missing_ok=True)
        for name in old.audio_folders - new.audio_folders:
            self._delete_audio(self._inside(name))
        os.replace(self._pending, self._record)
        self._listing.unlink(missing_ok=True)

    def _inside(self, name: str) -> Path:
        if os.path.isabs(name) or ".." in name.split("/"):
            raise CatalogError(self._marker, "the export's record is damaged", "Choose a new folder.")
        return self.folder / name

    def _delete_audio(self, folder: Path) -> None:
        for file in _files_in(folder):
            if re.fullmatch(FILE_PATTERN, file.name):
                os.unlink(file)
        with suppress(OSError):  # It stays if the user has put something there.
            folder.rmdir()
            folder.parent.rmdir()

    def _tidy(self, is_new: bool) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        if self._pending.exists():
            return
        shutil.rmtree(self.staging, ignore_errors=True)
        if not self._record.exists() and not self._listing.exists():
            shutil.rmtree(self._marker, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    self.folder.rmdir()


def _files_in(folder: Path) -> Iterator[os.DirEntry[str]]:
    if folder.is_dir():
        with os.scandir(folder) as entries:
            yield from entries
