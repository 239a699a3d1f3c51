"""The one interface to source data. A back end lists, stamps and opens the files below a root.

Paths are relative to the root. A folder's path ends in a slash, and the root's is empty.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from io import BufferedReader

from pipeline.storage.contents import Content
from pipeline.storage.names import Names
from pipeline.storage.root import Root
from pipeline.support.stamps import Stamp

NO_NAMES = Names()


@dataclass(slots=True)
class Folder:
    stamps: dict[str, Stamp]
    """Of the folder, and of whatever else can change its listing."""
    files: Names = NO_NAMES
    folders: Names = NO_NAMES
    """Sorted."""
    links: frozenset[str] = frozenset()
    error: str | None = None
    """Why it cannot be listed."""


class Volume(ABC):
    root: Root
    readable: tuple[str, ...]
    """The places that content may come from, through links too. Each ends in a slash."""

    @abstractmethod
    def list(self, folder: str) -> Folder: ...

    @abstractmethod
    def stamp(self, path: str) -> Stamp:
        """Differs after any change to the file, or to the folder's listing."""

    @abstractmethod
    def open(self, path: str) -> AbstractContextManager[tuple[BufferedReader, Stamp]]:
        """The file, and the stamp of what it holds."""

    def in_turn(self, paths: Sequence[str]) -> Iterator[str]:
        """Yields the paths to a reader that opens each, so that a back end which is far away can fetch ahead."""
        return iter(paths)

    @abstractmethod
    def read_contents(self, paths: Sequence[str], encoding: str, tidy: bool) -> Generator[Content, None, None]:
        """Many small text files, in order, as fast as this back end can."""

    @abstractmethod
    def real(self, path: str) -> str:
        """One text for all the names that links give a file or folder. It starts with one of `readable` if inside."""

    @abstractmethod
    def inner_folder(self, absolute: str) -> str | None:
        """The path of a folder that a cell gives in full, or None if it is not below the root."""
