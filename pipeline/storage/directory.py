"""A folder that we write to. Each change is one step, so a kill never leaves half a file."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import pyarrow as pa


class FileState(NamedTuple):
    """Equal for a file and its mirror."""

    bytes: int
    modified_ns: int


class Directory:
    """Names are paths below the folder."""

    def __init__(self, path: Path, scratch: Path) -> None:
        """Unfinished files are kept in `scratch`, which is on the same disk."""
        self.path, self._scratch = path, scratch

    def names(self, folder: str = "") -> list[str]:
        try:
            return sorted(os.listdir(self.path / folder))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def state(self, name: str) -> FileState | None:
        try:
            status = os.stat(self.path / name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return FileState(status.st_size, status.st_mtime_ns)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def open(self, name: str) -> pa.NativeFile:
        return pa.OSFile(str(self.path / name))

    def create(self, name: str, content: bytes) -> bool:
        """Writes the file unless it exists. Of several writers that race, one gets True."""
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
            sync(draft)
            os.replace(draft, target := self._target(name))
        sync(target.parent)

    def take(self, files: dict[str, Path]) -> None:
        """Moves finished local files in, under the names given, and makes them read-only."""
        for name, file in files.items():
            with suppress(PermissionError):  # Some disks keep no modes.
                file.chmod(0o444)
            os.replace(file, self._target(name))
        for folder in {(self.path / name).parent for name in files}:
            sync(folder)

    def mirror(self, source: str, name: str) -> None:
        """Shows the file `source` under `name` too. Where the disk has hard links, that takes no space."""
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

    @contextmanager
    def in_use(self, name: str) -> Iterator[bool]:
        """Keeps `claim` from the file for the length of the block. Yields False if the file is gone."""
        try:
            file = open(self.path / name, "rb")  # noqa: SIM115
        except FileNotFoundError:
            yield False
            return
        with file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield self.state(name) is not None

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """Keeps `in_use` waiting for the length of the block. Yields False if someone is using the file."""
        with open(self.path / name, "r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield False
            else:
                yield True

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


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
