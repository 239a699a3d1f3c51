"""The folder that holds one dataset's unpacked archives and views.

<home>/<key>/<id>/           an archive's content, embedded audio, or a view of links that lays inner archives over
                             their dataset
<home>/<key>/.sha256         the archive's checksum, by which the folder is known
<home>/<key>/.archive-bytes  the archive's size
<home>/<key>/.bytes          the size of the content
<home>/.seen/<stamps>        what was learnt by reading the files that had those stamps

An archive's key is the start of its checksum. In stored format 1 it came from the archive's stamp, and there were no
sizes. Published paths name those folders, so they are found by `.sha256` and keep their keys.
"""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.fingerprints import digest
from pipeline.support.stamps import stamp, stamp_of

KEY_LENGTH = 16
_UNFINISHED = ".unfinished.part"


class NotUnpackedError(Exception):
    """Raised in place of unpacking, for callers that only look."""


class StoreError(CatalogError):
    """The store cannot be written. That is no fault of the file being read, so the run must end."""


def unpacked_bytes(folder: Path) -> int:
    """The size of the files in a `<key>` folder. Links count for nothing."""
    if recorded := _read_note(folder / ".bytes"):
        return int(recorded)
    size = _file_bytes(folder / folder.parent.name)
    with suppress(OSError):  # Someone who may only read the folder still gets the answer.
        (folder / ".bytes").write_text(str(size))
    return size


def unpacked_key(content: str, dataset_id: str) -> str | None:
    """The key in the path of unpacked content, wherever the output folder was when that path was recorded."""
    path = Path(content)
    return path.parent.name if path.match(f".unpacked/{dataset_id}/*/{dataset_id}") else None


def delete_unpacked(folder: Path) -> None:
    """Deletes a `<key>` folder. It loses its name first, so that half of it is never used."""
    with _changing(folder.parent) as unfinished:
        if folder.exists():
            folder.rename(unfinished)
            _flush_file_system(folder.parent)


def identity(file: Path) -> str:
    """Differs after any change to a file, and between two files of one size and time."""
    status = file.stat()
    return digest(str(file), status.st_ino, stamp_of(status))


class Store:
    def __init__(self, home: Path, look_only: bool) -> None:
        self._home = home.resolve()
        self._dataset_id = home.name
        self._look_only = look_only

    def content_of(self, archive: Path, progress: Callable[[str], None]) -> Path:
        """The archive's unpacked content. An archive that was seen before is not read."""
        with disk_errors(archive):
            seen = identity(archive.resolve())
        if self._holds(key := self.recall(seen)):
            return self._content(key)
        if self._look_only:
            # Two archives can share a key of format 1, so it is good enough to look by, but not to publish by.
            if self._holds(key := digest(stamp(archive))[:KEY_LENGTH]):
                return self._content(key)
            raise NotUnpackedError
        with _changing(self._home) as unfinished:
            key = self.recall(seen)  # Another process may have unpacked it while this one waited.
            if not self._holds(key):
                key = self._recognise(archive, progress) or self._unpack(archive, seen, unfinished, progress)
                self.remember(seen, key)
        return self._content(key)

    def checksum_of(self, content: Path) -> str:
        return _read_note(content.parent / ".sha256")

    def view_of(self, links: dict[str, Path]) -> Path:
        """A folder of these links."""

        def link(view: Path) -> int:
            for name, target in links.items():
                (view / name).parent.mkdir(parents=True, exist_ok=True)
                (view / name).symlink_to(target)
            return 0

        return self.folder_for(digest(sorted(links.items())), link)

    def folder_for(self, content_digest: str, fill: Callable[[Path], int]) -> Path:
        """The folder that is known by this digest. If it is new, `fill` writes its files and returns their size."""
        key = content_digest[:KEY_LENGTH]
        if self._holds(key):
            return self._content(key)
        if self._look_only:
            raise NotUnpackedError
        with _changing(self._home) as unfinished:
            if not self._holds(key):  # Another process may have filled it while this one waited.
                (unfinished / self._dataset_id).mkdir(parents=True)
                size = fill(unfinished / self._dataset_id)
                (unfinished / ".bytes").write_text(str(size))
                self._keep(unfinished, key)
        return self._content(key)

    def recall(self, stamps: str) -> str:
        return _read_note(self._home / ".seen" / stamps)

    def remember(self, stamps: str, finding: str) -> None:
        if self._look_only:
            return
        with disk_errors(self._home):
            (self._home / ".seen").mkdir(exist_ok=True)
            (self._home / ".seen" / stamps).write_text(finding)

    def _content(self, key: str) -> Path:
        return self._home / key / self._dataset_id

    def _holds(self, key: str) -> bool:
        return bool(key) and self._content(key).is_dir()

    def _recognise(self, archive: Path, progress: Callable[[str], None]) -> str | None:
        """The key of the folder that holds the same bytes. The archive is read only if one of its size was unpacked."""
        size = str(archive.stat().st_size)
        candidates = [
            note
            for note in self._home.glob("*/.sha256")
            if self._holds(note.parent.name) and _read_note(note.parent / ".archive-bytes") in (size, "")
        ]
        if not candidates:
            return None
        progress(f"comparing {archive.name} with what is unpacked")
        with open(archive, "rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        # Format 1 could hold the same bytes twice, after a run that failed. The table then names the older folder.
        for note in sorted(candidates, key=os.path.getmtime):
            if _read_note(note) == checksum:
                (note.parent / ".archive-bytes").write_text(size)
                return note.parent.name
        return None

    def _unpack(self, archive: Path, seen: str, unfinished: Path, progress: Callable[[str], None]) -> str:
        from pipeline.storage.archives.unpack import unpack  # Most runs have no archive, and need not load its readers.

        unpacked = unpack(archive, unfinished / self._dataset_id, progress)
        if identity(archive.resolve()) != seen:
            raise CatalogError(archive, "it changed while it was unpacked", "Wait until it is copied, and run again.")
        (unfinished / ".sha256").write_text(unpacked.sha256)
        (unfinished / ".archive-bytes").write_text(str(archive.stat().st_size))
        (unfinished / ".bytes").write_text(str(unpacked.file_bytes))
        key = unpacked.sha256[:KEY_LENGTH]
        self._keep(unfinished, key)
        return key

    def _keep(self, unfinished: Path, key: str) -> None:
        """Gives a filled folder its name, once its files would outlast a power cut."""
        if self._holds(key):
            return
        shutil.rmtree(self._home / key, ignore_errors=True)  # The notes of content that someone has deleted.
        _flush_file_system(unfinished)
        unfinished.rename(self._home / key)


@contextmanager
def _changing(home: Path) -> Iterator[Path]:
    """Holds the lock, and gives a name that no reader uses. Whatever has that name at the end is deleted."""
    with disk_errors(home), FileLock(home / ".lock"):
        for leftover in home.glob("*.part"):
            shutil.rmtree(leftover)
        try:
            yield home / _UNFINISHED
        finally:
            shutil.rmtree(home / _UNFINISHED, ignore_errors=True)


def _flush_file_system(folder: Path) -> None:
    """One call for all the files, because an fsync for each of millions would take hours."""
    if sys.platform != "linux":
        os.sync()
        return
    import ctypes

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor) != 0:
            number = ctypes.get_errno()
            raise OSError(number, os.strerror(number))
    finally:
        os.close(descriptor)


def _file_bytes(folder: Path | str) -> int:
    size = 0
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                size += _file_bytes(entry.path)
            elif entry.is_file(follow_symlinks=False):
                size += entry.stat().st_size
    return size


def _read_note(path: Path) -> str:
    """Empty if there is none. A note is one short write, so a kill leaves it whole or empty."""
    try:
        return path.read_text().strip("\0")  # A power cut can leave zeros in place of what was written.
    except (FileNotFoundError, NotADirectoryError):
        return ""
