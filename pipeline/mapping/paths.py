"""Finds the files that a column names, from folder listings alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.claims import FALLBACK, Likeness, rank_of
from pipeline.mapping.file_index import FileIndex
from pipeline.mapping.matches import Files, Matches, ambiguity
from pipeline.mapping.route import Layout, Route
from pipeline.mapping.routing import Routed, Router
from pipeline.mapping.searches import Searcher, Searches
from pipeline.readers.base import Source
from pipeline.schema import Column
from pipeline.schema.model import PLACEHOLDER
from pipeline.storage.names import hashes_of
from pipeline.storage.path_columns import slashed, surrounded
from pipeline.storage.spellings import is_on_this_machine
from pipeline.storage.tree import Tree
from pipeline.support.arrays import Ints
from pipeline.support.problems import Fault, Kind
from pipeline.support.text import quoted

_OUTSIDE = Fault(Kind.OUTSIDE_ROOT, "the path leaves the dataset's folder")
_EMPTY = Fault(Kind.UNRESOLVED_PATH, "the cell is empty")


class Question(NamedTuple):
    """One column of one batch."""

    matches: Matches
    bases: Sequence[str | pa.Array]
    """Each is one folder, or one for each row."""
    homes: str | pa.Array | None
    """Likewise. It gives rows anchors of their own."""


class Resolver:
    """Finds each value's best file. Whether another value has a better claim to it is judged afterwards."""

    def __init__(
        self,
        source: Source,
        column: Column,
        index: FileIndex,
        searches: Searches,
        source_homes: set[str],
        all_questions: Callable[[], Iterable[Question]],
    ) -> None:
        """`all_questions` reads the source anew."""
        schema = source.schema
        self._tree, self.column, self._index = source.tree, column, index
        self._extension = column.file_extension
        if not self._extension and schema.format == "json" and column.dtype == "file_path":
            self._extension = schema.audio_extension
        self._suffixes = ["", self._extension] if self._extension else [""]
        layout = Layout(
            source.tree,
            schema.strict,
            column.path_match_strategy,
            tuple(source.anchors),
            source_homes,
            has_base_for_each_row=any(PLACEHOLDER.search(base) for base in schema.bases),
        )
        self._router = router = Router(layout)

        def all_rows() -> Iterator[tuple[Matches, Routed]]:
            return ((question.matches, _routed(question, router)) for question in all_questions())

        self._searcher = Searcher(source.tree, searches, self._extension, all_rows)

    def prepare(self, matches: Matches) -> None:
        """Hashes the names, with the extension too if the first lacks it."""
        matches.name_hashes("")
        if self._extension and not matches.names[0].as_py().endswith(self._extension):
            matches.name_hashes(self._extension)

    def resolve(self, question: Question) -> Files:
        matches = question.matches
        if not self.column.optional:
            matches.faults |= dict.fromkeys(np.flatnonzero(~matches.is_filled).tolist(), _EMPTY)
        missing = self._as_written(matches, _routed(question, self._router))
        if missing:
            missing = self._in_another_case(matches, missing)
            self._searcher.offer_files(matches, self._to_search(matches, missing))
            self._report(matches, missing.only(matches.has_no_offer(missing.rows)))
        return matches.finish()

    def _as_written(self, matches: Matches, missing: Routed) -> Routed:
        """Returns the rows that are in none of their places."""
        for suffix in self._suffixes:
            for turn in count():
                if not (trying := missing.where(Route.has_place, turn)):
                    break
                folders = trying.each(_place_number, self._index, self._tree, turn)
                is_found = self._index.holds(folders, matches.name_hashes(suffix)[trying.rows])
                found = trying.only(is_found)
                matches.place(found.rows, self._index.folders_of(folders[is_found]), suffix)
                matches.claims["rank"][found.where(Route.is_fallback, turn).rows] = FALLBACK
                missing = missing.without(found.rows)
        return missing

    def _in_another_case(self, matches: Matches, missing: Routed) -> Routed:
        """Takes a match that differs in case, Unicode form or spaces around slashes. Returns the other rows."""
        for suffix in self._suffixes:
            for turn in count():
                if not (trying := missing.where(Route.has_spelling, turn, 0)):
                    break
                rows, paths = self._spellings(matches, trying, turn, suffix)
                missing = missing.without(rows)
                ambiguities = _ambiguities(rows, paths)
                matches.faults |= ambiguities
                taken = trying.only(np.isin(trying.rows, rows)).without(np.array(list(ambiguities), np.intp))
                path_of = dict(zip(rows.tolist(), paths, strict=True))
                likeness = Likeness.OTHER_CASE_WITH_EXTENSION if suffix else Likeness.OTHER_CASE
                offered = [path_of[row] for row in taken.rows.tolist()]
                matches.offer(taken.rows, offered, taken.each(_rank, likeness).astype(np.int16))
                names = hashes_of(_trimmed_names(matches, taken, suffix))
                matches.claims["value"][taken.rows] = names ^ taken.each(_respelled_place_hash, turn)
                matches.claims["flaws"][taken.rows] = turn > 0
        return missing

    def _spellings(self, matches: Matches, trying: Routed, turn: int, suffix: str) -> tuple[Ints, list[str]]:
        """Pairs of a row and a file, from all the folders that one of the row's places stands for."""
        rows, paths = [], []
        for spelling in count():
            if not (trying := trying.where(Route.has_spelling, turn, spelling)):
                break
            folders = trying.each(_spelling_number, self._index, self._tree, turn, spelling)
            positions, found = self._index.spellings(folders, _trimmed_names(matches, trying, suffix))
            rows.append(trying.rows[positions])
            paths += found
        return np.concatenate(rows), paths

    def _to_search(self, matches: Matches, missing: Routed) -> Routed:
        """Not a path to a file that does exist outside the dataset."""
        sought = missing.where(Route.may_search)
        outside = sought.where(Route.is_elsewhere_on_this_machine).rows
        return sought.without(outside[is_on_this_machine(matches.values.take(outside).to_pylist(), self._suffixes)])

    def _report(self, matches: Matches, missing: Routed) -> None:
        outside = missing.where(Route.leaves_root).rows
        matches.faults |= dict.fromkeys(outside.tolist(), _OUTSIDE)
        if self.column.path_match_strategy == "direct":
            self._report_expected(matches, missing.without(outside))
        else:
            self._report_searched(matches, missing.without(outside))

    def _report_expected(self, matches: Matches, missing: Routed) -> None:
        also = f", with or without {self._extension}" if self._extension else ""
        for (row, route), name in zip(missing, matches.names.take(missing.rows).to_pylist(), strict=True):
            if self._extension and not name.lower().endswith(self._extension.lower()):
                name += self._extension
            message = f"expected {quoted(route.expected.likeliest + name)}; not in {route.expected.listed}{also}"
            matches.faults[row] = Fault(Kind.UNRESOLVED_PATH, message)
        if self.column.dtype == "file_path":
            folders = missing.each(_expected_number, self._index, self._tree)
            matches.place(missing.rows, self._index.folders_of(folders), "")

    def _report_searched(self, matches: Matches, missing: Routed) -> None:
        for row, route in missing:
            message = f"the {self.column.path_match_strategy} search below {route.searched} found no file"
            matches.faults[row] = Fault(Kind.UNRESOLVED_PATH, message)


def _routed(question: Question, router: Router) -> Routed:
    """The rows that have a value."""
    matches, bases, homes = question
    return router.route([matches.heads, homes, *map(slashed, bases)], np.flatnonzero(matches.is_filled))


def _ambiguities(rows: Ints, paths: list[str]) -> dict[int, Fault]:
    """Of the rows that are paired with several files."""
    choices = defaultdict(list)
    for at in np.flatnonzero(np.bincount(rows)[rows] > 1).tolist():
        choices[int(rows[at])].append(paths[at])
    return {row: ambiguity(own) for row, own in choices.items()}


def _trimmed_names(matches: Matches, some: Routed, suffix: str) -> list[str]:
    return list(surrounded(pc.utf8_ltrim_whitespace(matches.names.take(some.rows)), "", suffix).to_pylist())


def _place_number(route: Route, index: FileIndex, tree: Tree, turn: int) -> int:
    return index.number_of(tree, route.places[turn])


def _spelling_number(route: Route, index: FileIndex, tree: Tree, turn: int, spelling: int) -> int:
    return index.number_of(tree, route.respelled_places[turn].folders[spelling])


def _expected_number(route: Route, index: FileIndex, tree: Tree) -> int:
    return index.number_of(tree, route.expected.first)


def _respelled_place_hash(route: Route, turn: int) -> int:
    return hash(route.respelled_places[turn].written)


def _rank(route: Route, likeness: Likeness) -> int:
    return rank_of(likeness, route.depth())
