"""Finds files by glob pattern, at any depth."""

import fnmatch
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from pipeline.storage.names import Names
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import is_text
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import listed, visible

Run = tuple[str, Names]
"""A folder and some of its files' names."""
Piece = list[tuple[str, list[str]]]
"""Runs with their names spelled out."""


def paths_in(runs: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    return [folder + name for folder, names in runs for name in names]


class Pattern:
    def __init__(self, pattern: str, strict: bool) -> None:
        flags = 0 if strict else re.IGNORECASE
        *folders, name = (f"{pattern}/*" if pattern.endswith("**") else pattern).split("/")
        while folders[:1] == ["**"]:
            del folders[0]
        self._folders = [None if part == "**" else re.compile(_glob(part), flags).match for part in folders]
        self._name = re.compile(rf"(?!\._)(?:{_glob(name)})", flags).match

    @property
    def names_folders(self) -> bool:
        return bool(self._folders)

    def names(self, folder: str, names: Iterable[str]) -> list[str]:
        """Those of a folder's names that match."""
        if not self._folders:
            return list(filter(self._name, names))
        parts = folder.split("/")[:-1]
        reached = set(range(len(parts) + 1))
        for matches in self._folders:
            if matches is None:
                reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(parts) and matches(parts[at])}
        return list(filter(self._name, names)) if len(parts) in reached else []


def _glob(part: str) -> str:
    # A name with brackets also matches itself.
    return fnmatch.translate(part) + (rf"|{re.escape(part)}\Z" if "[" in part else "")


@dataclass
class Matches:
    """Runs of files that share a folder, in the order of their paths, and what could not be looked at."""

    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def paths(self) -> list[str]:
        return paths_in(self.runs)

    def by_folder(self, key: Callable[[str], str] = str) -> dict[str, Names]:
        """The names in each folder, or in all the folders that have one `key`."""
        runs: dict[str, list[Names]] = defaultdict(list)
        for folder, names in self.runs:
            runs[key(folder)].append(names)
        return {folder: Names.joined(parts) for folder, parts in runs.items()}

    def pieces(self, size: int) -> Iterator[Piece]:
        """The runs, spelled out `size` files at a time."""
        piece, room = [], size
        for folder, names in self.runs:
            remaining = iter(names)
            while some := list(islice(remaining, room)):
                piece.append((folder, some))
                room -= len(some)
                if not room:
                    yield piece
                    piece, room = [], size
        if piece:
            yield piece


def match_files(tree: Tree, pattern: Pattern, start: str = "") -> Matches:
    found = Matches()
    entries: dict[str, list[str | Run]] = {}

    def unreadable(path: str, message: str) -> None:
        found.problems.append(Problem(Kind.UNREADABLE_FILE, None, None, visible(path), None, None, message))

    # A pattern may match a linked folder by only one of its names.
    folders, matched = dict(tree.walk(start, aliases=pattern.names_folders)), set()
    for path, folder in folders.items():
        if folder.error:
            unreadable(path, f"the folder cannot be listed: {folder.error}")
        for name in pattern.names(path[len(start) :], folder.links):
            if name not in folder.files and name not in folder.folders:
                unreadable(path + name, "the link leads to no file")
        names = pattern.names(path[len(start) :], folder.files)
        if names and pattern.names_folders:
            if tree.real(path) in matched:
                names.clear()
            matched.add(tree.real(path))
        if not is_text(path + "".join(names)):
            for name in sorted(name for name in names if not is_text(path + name)):
                unreadable(path + name, "the file's name is not UTF-8; rename it")
            names = [name for name in names if is_text(path + name)]
        names.sort()
        subfolders = [child for child in folder.folders if f"{path}{child}/" in folders]
        entries[path] = list(_around_subfolders(path, names, subfolders))

    pending: list[str | Run] = [start]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pending += reversed(entries[item])
        else:
            found.runs.append(item)
    return found


def _around_subfolders(path: str, names: list[str], subfolders: list[str]) -> Iterator[str | Run]:
    """Cuts a folder's sorted names where a subfolder sorts among them, and puts that folder's path between."""
    done = 0
    for child in subfolders:
        cut = bisect_left(names, child)
        if cut > done:
            yield path, Names(names[done:cut])
        yield f"{path}{child}/"
        done = cut
    if done < len(names):
        yield path, Names(islice(names, done, None))


def shallowest(
    tree: Tree, candidates: Callable[[str], Iterable[tuple[str, str]]], keys: Iterable[str]
) -> dict[str, str]:
    """The shallowest path for each key, given the (key, path) pairs in a folder. Deeper folders are not listed."""
    wanted = set(keys)
    found: dict[str, list[str]] = {}
    for level in tree.levels():
        here = [(key, path) for folder in level for key, path in candidates(folder) if key in wanted and is_text(path)]
        for key, path in here:
            found.setdefault(key, []).append(path)
        wanted -= found.keys()
        if not wanted:
            break
    for key, paths in found.items():
        if len(paths) > 1:
            remedy = "Name its folder in the schema, or remove one."
            raise CatalogError(
                tree.root.address, f"expected one {key}, found {listed(sorted(paths))} at one depth", remedy
            )
    return {key: paths[0] for key, paths in found.items()}


def locate(tree: Tree, path: str, strict: bool, is_folder: bool = False) -> str | None:
    """Where `path` is as written or, unless strict, the shallowest place that ends in it."""
    parent, slash, name = path.rpartition("/")
    home = tree.folder(parent + slash)
    if name in (home.folders if is_folder else home.files):
        return path
    if strict:
        return None
    pattern = Pattern(path, strict)

    def candidates(folder: str) -> list[tuple[str, str]]:
        listing = tree.folder(folder)
        names = pattern.names(folder, listing.folders if is_folder else listing.files)
        if name in names:  # The exact spelling wins over those in another case.
            return [(path, folder + name)]
        return [(path, folder + match) for match in names]

    return shallowest(tree, candidates, [path]).get(path)
