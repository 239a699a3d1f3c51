"""A dataset's folders and files. Each folder is listed once, and all that is looked at is stamped."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pipeline.storage.contents import read_contents
from pipeline.storage.names import Names
from pipeline.support.filenames import is_litter
from pipeline.support.problems import Fault, Kind
from pipeline.support.stamps import Stamp, stamp
from pipeline.support.workers import on_all_cores

_FILES_WORTH_WORKERS = 12_000
OUTSIDE = Fault(Kind.OUTSIDE_ROOT, "a link leads outside the dataset, where nothing is read")


_NO_NAMES = Names()


@dataclass(slots=True)
class Folder:
    stamps: dict[str, Stamp]
    files: Names = _NO_NAMES
    folders: Names = _NO_NAMES
    links: frozenset[str] = frozenset()
    error: str | None = None


class Tree:
    """Paths are relative to the root. A folder's path ends in a slash, and the root's is empty."""

    def __init__(self, root: Path, also_readable: Sequence[Path] = (), skip: Path | None = None) -> None:
        """`skip` is a folder that is no part of the dataset even if it lies inside: the output."""
        self.root = root
        self.prefix = os.path.join(root, "")
        self.readable = tuple(os.path.join(folder, "") for folder in (root, *also_readable))
        self.stamps: dict[str, Stamp] = {}
        self._skip = str(skip)
        self._folders: dict[str, Folder] = {}
        self._real_folders: dict[str, str] = {}
        self._listing = threading.Lock()

    def fork(self) -> "Tree":
        """A view that shares the listings and keeps its own record of what it looked at."""
        view = object.__new__(Tree)
        view.__dict__ = self.__dict__ | {"stamps": {}}
        return view

    def stamps_now(self, paths: Sequence[str]) -> dict[str, Stamp]:
        return {path: stamp(self.prefix + path) for path in paths}

    def folder(self, path: str) -> Folder:
        if path not in self._folders:
            with self._listing:
                if path not in self._folders:
                    self._folders[path] = self._list(path)
        folder = self._folders[path]
        if path not in self.stamps:
            self.stamps.update(folder.stamps)
        return folder

    def _list(self, path: str) -> Folder:
        folder = Folder({path: stamp(self.prefix + path)})
        folders: list[str] = []
        links: list[str] = []

        def is_linked_file(entry: os.DirEntry[str]) -> bool:
            """Notes whatever is not a plain file."""
            if entry.is_symlink():
                links.append(entry.name)
                # A target comes and goes without a trace in this folder.
                folder.stamps[path + entry.name] = stamp(entry.path)
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                folders.extend([entry.name] * (entry.path != self._skip))
            return entry.is_symlink() and os.path.isfile(entry)

        try:
            with os.scandir(self.prefix + path) as entries:
                folder.files = Names(
                    it.name for it in entries if it.is_file(follow_symlinks=False) or is_linked_file(it)
                )
        except OSError as error:
            folder.error = error.strerror
        folder.folders = Names(sorted(folders)) if folders else _NO_NAMES
        folder.links = frozenset(links) if links else folder.links
        return folder

    def levels(self, start: str = "", aliases: bool = False) -> Iterator[list[str]]:
        """The folders at each depth from `start` down. A folder with two names comes once, by its own if it can.

        With `aliases` it comes by each name, and it is each link that is followed once.
        """
        home = self.real(start)
        followed, seen = [home], {home}
        level = {start: home}
        while level:
            yield list(level)
            parents, level = level, {}
            for path, real in parents.items():
                folder = self.folder(path)
                for name in folder.folders:
                    child = place = f"{real}{name}/"
                    if name in folder.links:
                        child = self.real(path + name)
                        is_repeat = place in seen if aliases else child.startswith(tuple(followed))
                        if is_repeat or home.startswith(child):
                            continue
                        followed.append(child)
                    if (aliases or child not in seen) and not is_litter(name):
                        seen |= {child, place}
                        level[f"{path}{name}/"] = child

    def walk(self, start: str = "", aliases: bool = False) -> Iterator[tuple[str, Folder]]:
        return ((path, self.folder(path)) for level in self.levels(start, aliases) for path in level)

    def real(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.join(os.path.realpath(self.prefix + folder), "")
        return self._real_folders[folder]

    def may_read(self, path: str) -> bool:
        return os.path.realpath(self.prefix + path).startswith(self.readable)

    def read_texts(self, paths: list[str], encoding: str, tidy: bool = False) -> Iterator[str | Fault]:
        """The text of each listed file, or why there is none."""
        refused = self._outside(paths)
        allowed = [path for path in paths if path not in refused] if refused else paths
        contents = on_all_cores(read_contents, allowed, self.prefix, encoding, tidy, worth=_FILES_WORTH_WORKERS)
        with closing(contents):
            for path in paths:
                if path in refused:
                    yield OUTSIDE
                    continue
                stamped, text, fault = next(contents)
                self.stamps.setdefault(path, stamped)
                yield Fault(Kind.UNREADABLE_FILE, fault) if text is None else text

    def _outside(self, paths: list[str]) -> set[str]:
        homes = {f"{home}/".lstrip("/") for home in {path.rpartition("/")[0] for path in paths}}
        linked = {home for home in homes if self.folder(home).links or not self.real(home).startswith(self.readable)}
        if not linked:
            return set()
        return {path for path in paths if path[: path.rfind("/") + 1] in linked and not self.may_read(path)}
