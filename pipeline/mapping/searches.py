"""Looks for a column's files in all the folders below its bases.

A start is a folder that a search goes down from, as it is written. It goes by a number, and may exist in several cases.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from pipeline.mapping.containing import ContainsSearch
from pipeline.mapping.exact import ExactSearch
from pipeline.mapping.matches import Matches
from pipeline.mapping.route import Route, Spelled
from pipeline.mapping.routing import Routed
from pipeline.mapping.searched_files import AMBIGUOUS, Found, SearchedFiles
from pipeline.storage.names import hashes_of
from pipeline.storage.tree import Tree
from pipeline.support.arrays import Flags, Ints, distinct_numbers

# Once `contains` has scanned this many files, reading the source's values ahead costs less than going on so.
_FILES_WORTH_READING_AHEAD = 100_000


class Search:
    def __init__(self, files: SearchedFiles, strict: bool) -> None:
        self.files, self.exact, self.contains = files, ExactSearch(files, strict), ContainsSearch(files)


class Searches:
    """A column's, which a dataset's sources share. One search covers all the starts that are new in a batch."""

    def __init__(self, strict: bool, extension: str | None, wants_audio: bool | None) -> None:
        self._strict, self._extension, self._wants_audio = strict, extension, wants_audio
        self._numbers: dict[str, int] = {}
        self._uncovered: dict[int, list[str]] = {}
        self._searches: list[Search] = []
        self._first_starts: list[int] = []
        self._lock = threading.Lock()

    def number_of(self, start: Spelled) -> int:
        with self._lock:
            if start.written not in self._numbers:
                self._uncovered[len(self._numbers)] = start.folders
                self._numbers[start.written] = len(self._numbers)
            return self._numbers[start.written]

    def covering(self, tree: Tree, starts: Ints) -> Iterator[tuple[Search, Flags]]:
        """Each search that these starts need, and which of them it covers."""
        with self._lock:
            if self._uncovered:
                files = SearchedFiles(tree, self._uncovered, self._extension, self._wants_audio)
                self._searches.append(Search(files, self._strict))
                self._first_starts.append(min(self._uncovered))
                self._uncovered = {}
            search_of = np.searchsorted(self._first_starts, starts, "right") - 1
        for number in distinct_numbers(search_of).tolist():
            yield self._searches[number], search_of == number


class _Part(NamedTuple):
    """Rows whose start at this turn lies in one search."""

    search: Search
    turn: int
    sought: Routed
    starts: Ints


class Searcher:
    """Searches for one source."""

    def __init__(
        self,
        tree: Tree,
        searches: Searches,
        extension: str | None,
        all_rows: Callable[[], Iterable[tuple[Matches, Routed]]],
    ) -> None:
        """`all_rows` reads the source anew."""
        self._tree, self._searches, self._extension = tree, searches, extension
        self._all_rows, self._files_scanned, self._has_read_ahead = all_rows, 0, False
        self._starts_taken: set[int] = set()
        self._stamps_taken: dict[SearchedFiles, int] = {}

    def offer_files(self, matches: Matches, sought: Routed) -> None:
        by_name = sought.where(Route.searches_by_name)
        for part in self._parts(by_name):
            names = matches.names.take(part.sought.rows).to_pylist()
            self._offer(matches, part, part.search.exact.find(names, part.sought, part.starts, self._extension))
        for part in self._parts(sought.without(by_name.rows)):
            self._read_ahead_if_worth_it(part.search)
            values = matches.values.take(part.sought.rows)
            found = part.search.contains.find(values.to_pylist(), part.starts)
            is_taken = self._offer(matches, part, found)
            taken = part.sought.rows[is_taken]
            matches.claims["after"][taken] = found.letters_after[is_taken]
            matches.claims["length"][taken] = pc.utf8_length(values).to_numpy()[is_taken]

    def _parts(self, sought: Routed) -> Iterator[_Part]:
        for turn in count():
            if not (sought := sought.where(Route.has_start, turn)):
                return
            starts = sought.each(_start_number, self._searches, turn)
            for search, is_covered in self._searches.covering(self._tree, starts):
                yield _Part(search, turn, sought.only(is_covered), starts[is_covered])

    def _offer(self, matches: Matches, part: _Part, found: Found) -> Flags:
        """Returns which of the rows took their file."""
        files, rows = part.search.files, part.sought.rows
        self._depend_on(files, part.starts)
        for at in np.flatnonzero(found.files == AMBIGUOUS).tolist():
            matches.offer_several(int(rows[at]), files.paths(np.array(found.choices[at])), int(found.ranks[at]))
        is_taken = found.files >= 0
        hits = np.flatnonzero(is_taken)
        is_taken[hits] = matches.offer(rows[hits], files.paths(found.files[hits]), found.ranks[hits])
        taken = part.sought.only(is_taken)
        values = hashes_of(matches.values.take(taken.rows).to_pylist())
        matches.claims["value"][taken.rows] = values ^ taken.each(_start_hash, part.turn)
        matches.claims["flaws"][taken.rows] = found.is_respelled[is_taken] | taken.each(_is_respelled, part.turn)
        return is_taken

    def _read_ahead_if_worth_it(self, scanned: Search) -> None:
        self._files_scanned += len(scanned.files)
        if self._files_scanned < _FILES_WORTH_READING_AHEAD or self._has_read_ahead:
            return
        self._has_read_ahead = True
        for matches, routed in self._all_rows():
            for part in self._parts(routed.without(routed.where(Route.searches_by_name).rows)):
                part.search.contains.expect(matches.values.take(part.sought.rows).to_pylist(), part.starts)

    def _depend_on(self, files: SearchedFiles, starts: Ints) -> None:
        """Not on the search's other starts, which may be another source's. Stamps are many, so each is taken once."""
        for start in set(distinct_numbers(starts).tolist()) - self._starts_taken:
            self._starts_taken.add(start)
            self._tree.depend_on(files.views[start])
        if self._stamps_taken.get(files) != (stamps := len(files.tree.stamps)):
            self._stamps_taken[files] = stamps
            self._tree.depend_on(files.tree)


def _start_number(route: Route, searches: Searches, turn: int) -> int:
    return searches.number_of(route.starts[turn])


def _start_hash(route: Route, turn: int) -> int:
    return hash(route.starts[turn].written)


def _is_respelled(route: Route, turn: int) -> bool:
    return route.starts[turn].folders != [route.starts[turn].written]
