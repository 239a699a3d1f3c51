"""The one interface to a folder that we write to. Each change is one step, so a kill never leaves half a file."""

import fcntl
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import pyarrow as pa

from pipeline.support.places import Place


class StoredState(NamedTuple):
    """Equal for a file and its mirror."""

    bytes: int
    identity: int | str


class Directory(ABC):
    """Names are paths below the folder."""

    path: Place
    local: Path
    """Where its drafts and locks are on this machine. On a disk, that is the folder itself."""
    is_shared: bool
    """Whether other writers may be at work that no lock of ours keeps out."""

    @abstractmethod
    def names(self, folder: str = "") -> list[str]:
        """Of its files and folders, sorted."""

    @abstractmethod
    def state(self, name: str) -> StoredState | None: ...

    @abstractmethod
    def read(self, name: str) -> bytes | None: ...

    @abstractmethod
    def open(self, name: str) -> pa.NativeFile: ...

    @abstractmethod
    def create(self, name: str, content: bytes) -> bool:
        """Writes the file unless it exists. Of several writers that race with different content, one gets True."""

    @abstractmethod
    def replace(self, name: str, content: bytes) -> None: ...

    @abstractmethod
    def put(self, name: str, file: Path) -> None:
        """Moves a finished local file in, over any of that name."""

    @abstractmethod
    def take(self, files: dict[str, Path]) -> None:
        """Moves finished local files in, under the names given, to stay as they are."""

    @abstractmethod
    def mirror(self, source: str, name: str) -> None:
        """Shows the file `source` under `name` too."""

    @abstractmethod
    def rename(self, name: str, new_name: str) -> None:
        """In a bucket, a kill may leave both names."""

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def _lock_file(self, name: str) -> Path:
        """The local file whose lock stands for this one."""

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Yields a hidden local file to write, which then takes the name in one step."""
        draft = (self.local / name).with_name(f".{uuid4().hex}.tmp")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            self.put(name, draft)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def in_use(self, name: str) -> Iterator[bool]:
        """Keeps this machine's `claim` from the file for the length of the block. Yields False if the file is gone."""
        try:
            file = open(self._lock_file(name), "rb")  # noqa: SIM115
        except FileNotFoundError:
            yield False
            return
        with file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield self.state(name) is not None

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """Keeps `in_use` waiting for the length of the block. Yields False if someone is using the file."""
        with open(self._lock_file(name), "r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield False
            else:
                yield True
