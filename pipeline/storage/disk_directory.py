"""A folder on a disk that we write to."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pyarrow as pa

from pipeline.storage.directory import Directory, StoredState


class DiskDirectory(Directory):
    path: Path
    is_shared = False

    def __init__(self, path: Path, scratch: Path) -> None:
        """Unfinished files are kept in `scratch`, which is on the same disk."""
        self.path, self.local, self._scratch = path, path, scratch

    def names(self, folder: str = "") -> list[str]:
        try:
            return sorted(os.listdir(self.path / folder))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def state(self, name: str) -> StoredState | None:
        try:
            status = os.stat(self.path / name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return StoredState(status.st_size, status.st_mtime_ns)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def open(self, name: str) -> pa.NativeFile:
        return pa.OSFile(str(self.path / name))

    def create(self, name: str, content: bytes) -> bool:
        with self._draft() as draft:
            draft.write_bytes(content)
            sync(draft)
            target = self._target(name)
            try:
                os.link(draft, target)
            except FileExistsError:
                return False
            except OSError:  # The disk has no hard links, so only the writers' lock keeps them apart.
                if target.exists():
                    return False
                os.replace(draft, target)
        sync(target.parent)
        return True

    def replace(self, name: str, content: bytes) -> None:
        with self._draft() as draft:
            draft.write_bytes(content)
            self.put(name, draft)

    def put(self, name: str, file: Path) -> None:
        sync(file)
        os.replace(file, target := self._target(name))
        sync(target.parent)

    def take(self, files: dict[str, Path]) -> None:
        """They become read-only."""
        for name, file in files.items():
            with suppress(PermissionError):  # Some disks keep no modes.
                file.chmod(0o444)
            os.replace(file, self._target(name))
        for folder in {(self.path / name).parent for name in files}:
            sync(folder)

    def mirror(self, source: str, name: str) -> None:
        """Where the disk has hard links, a mirror takes no space."""
        with self._draft() as draft:
            try:
                os.link(self.path / source, draft)
            except OSError:
                shutil.copy2(self.path / source, draft)
                sync(draft)
            os.replace(draft, self._target(name))

    def rename(self, name: str, new_name: str) -> None:
        os.replace(self.path / name, target := self.path / new_name)
        sync(target.parent)

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def _lock_file(self, name: str) -> Path:
        return self.path / name

    def _target(self, name: str) -> Path:
        (target := self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return target

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        self._scratch.mkdir(parents=True, exist_ok=True)
        draft = self._scratch / f"{uuid4().hex}.tmp"
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def write_back(descriptor: int) -> None:
    """Starts a growing file's way to the disk, and frees the memory of what has arrived.

    Otherwise a large export would push all else out of the page cache, and wait for the disk only at its end.
    """
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
