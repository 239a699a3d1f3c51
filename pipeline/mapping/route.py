"""Where a value is sought. Rows that agree in their folders share a route."""

import os
import posixpath
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from pipeline.storage.path_columns import folders_of, is_absolute
from pipeline.storage.spellings import folder_within, folders_like
from pipeline.storage.tree import Tree, folders_above
from pipeline.support.filenames import fold
from pipeline.support.text import listed


class Layout(NamedTuple):
    """What all the routes of a column have in common, within one source."""

    tree: Tree
    strict: bool
    strategy: str
    anchors: tuple[str, ...]
    source_homes: set[str]
    """The nearest anchor of each of the dataset's sources."""
    has_base_for_each_row: bool


class Spelled(NamedTuple):
    """A folder as it is written, and the one or more that it stands for."""

    written: str
    folders: list[str]


class Expected(NamedTuple):
    """Where a missing file should have been."""

    first: str
    likeliest: str
    listed: str


class Route:
    """Its places are tried in turn as they are written, then in other spellings, and then its searches are run."""

    def __init__(self, layout: Layout, head: str, home: str | None, *bases: str) -> None:
        """`head` holds the value's own folders. A `home` gives the row anchors of its own."""
        self._layout, self._bases, self.head = layout, bases, head
        self.anchors = layout.anchors if home is None else tuple(folders_above(home))
        # A split's own folder comes before the root, whose files may be another split's.
        self.places = self._places_below(sorted(self.anchors, key=len, reverse=True))

    def has_place(self, turn: int) -> bool:
        return turn < len(self.places)

    def is_fallback(self, turn: int) -> bool:
        """Whether a file in this place is only a loose match."""
        has_passed_a_folder = any(not self._layout.tree.folder(place).error for place in self.places[:turn])
        return has_passed_a_folder or (turn > 0 and self._may_be_anothers(self.places[turn]))

    def _may_be_anothers(self, place: str) -> bool:
        """Whether rows whose own folder is absent could find the files of other rows in this place."""
        if self._layout.has_base_for_each_row:
            return True
        homes = self._layout.source_homes
        has_one_home = len(homes) <= 1 and self.anchors == self._layout.anchors
        if has_one_home or place.startswith(home_of(self.anchors)):
            return False
        names_a_home = place == self.head and any(home and self.head.startswith(home) for home in homes)
        return not names_a_home

    @cached_property
    def respelled_places(self) -> list[Spelled]:
        is_left_to_search = self._layout.strategy != "direct" and not self.head  # It ignores a bare name's case itself.
        return [] if self._layout.strict or is_left_to_search else self._existing(self.places)

    def has_spelling(self, turn: int, spelling: int) -> bool:
        return turn < len(self.respelled_places) and spelling < len(self.respelled_places[turn].folders)

    def leaves_root(self) -> bool:
        starts = [*_under(self.anchors[:1], self._bases[:1]), self.anchors[0]]
        return any(folder_within(self._layout.tree, posixpath.join(start, self.head)) is None for start in starts)

    def may_search(self) -> bool:
        """Another machine's absolute path is searched for under any strategy."""
        if self.leaves_root():
            return not self._layout.strict and self.head.startswith("/")
        has_drive_or_scheme = is_absolute(self.head) and not self.head.startswith("/")
        return self._layout.strategy != "direct" or (has_drive_or_scheme and not self._layout.strict)

    def is_elsewhere_on_this_machine(self) -> bool:
        return self.head.startswith("/") and self.leaves_root() and os.path.isdir(self.head)

    def searches_by_name(self) -> bool:
        return self._layout.strategy == "exact" or is_absolute(self.head)

    def _written_starts(self) -> list[str]:
        """The folders that a search goes down from."""
        return self._inside(_under(self.anchors, self._bases) or self.anchors[:1])

    @cached_property
    def starts(self) -> list[Spelled]:
        return self._existing(self._written_starts())

    def has_start(self, turn: int) -> bool:
        return turn < len(self.starts)

    def depth(self) -> int:
        return len(folders_of(self.head))

    def tail_hash(self, length: int) -> int:
        return tail_hash(self.head, length)

    @cached_property
    def expected(self) -> Expected:
        places = self._places_below(self.anchors)
        existing = [place for place in places if place and not self._layout.tree.folder(place).error]
        return Expected(places[0], (existing or places)[0], listed([place or "./" for place in places], 5))

    @cached_property
    def searched(self) -> str:
        return listed([start or "./" for start in self._written_starts()], 5)

    def _places_below(self, anchors: Sequence[str]) -> list[str]:
        if self.head.startswith("/"):
            return self._inside([self.head])
        return self._inside([start + self.head for start in [*_under(anchors, self._bases), *anchors, ""]])

    def _inside(self, folders: Sequence[str]) -> list[str]:
        places = (folder_within(self._layout.tree, folder) for folder in folders)
        return list(dict.fromkeys(place for place in places if place is not None))

    def _existing(self, folders: list[str]) -> list[Spelled]:
        spellings = (Spelled(it, folders_like(self._layout.tree, it, self._layout.strict)) for it in folders)
        return [spelled for spelled in spellings if spelled.folders]


def tail_hash(folder: str, length: int) -> int:
    """Of the last `length` names in a folder's path, in any case."""
    return hash("/".join(folders_of(fold(folder))[-length:]) + "/") if length else 0


def home_of(anchors: Sequence[str]) -> str:
    """The anchor that is nearest to the source's file."""
    return max(anchors, key=len, default="")


def _under(anchors: Sequence[str], bases: Sequence[str]) -> list[str]:
    return [f"./{anchor}{base}/" for anchor in anchors for base in bases]
