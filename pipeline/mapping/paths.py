"""Finds the files that a column names, from folder listings alone.

Rows that share their folders are looked up together, so the work on folders is done once for a group.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.claims import FALLBACK, Likeness, rank_of
from pipeline.mapping.containing import ContainsSearch, in_portions
from pipeline.mapping.exact import ExactSearch
from pipeline.mapping.matches import Files, Matches, ambiguity
from pipeline.mapping.searched_files import AMBIGUOUS, Found, SearchedFiles
from pipeline.readers.base import Source
from pipeline.schema import Column
from pipeline.schema.model import PLACEHOLDER
from pipeline.storage.names import hashes_of
from pipeline.storage.path_columns import folders_of, is_absolute, slashed
from pipeline.storage.spellings import folder_within, folders_like, is_on_this_machine, other_spellings
from pipeline.storage.tree import folders_above
from pipeline.support.arrays import Ints
from pipeline.support.problems import Fault, Kind
from pipeline.support.text import listed, quoted

_OUTSIDE = Fault(Kind.OUTSIDE_ROOT, "the path leaves the dataset's folder")
_EMPTY = Fault(Kind.UNRESOLVED_PATH, "the cell is empty")
Bases = tuple[str, ...]
Anchors = tuple[str, ...]
# Once `contains` has scanned this many files, reading the source's values ahead costs less than going on so.
_FILES_WORTH_READING_AHEAD = 100_000


class Question(NamedTuple):
    """One column of one batch."""

    matches: Matches
    bases: Sequence[str | pa.Array]
    """Each is one folder, or one for each row."""
    homes: str | pa.Array | None
    """Likewise. It gives rows anchors of their own."""


class Search(NamedTuple):
    files: SearchedFiles
    exact: ExactSearch
    contains: ContainsSearch


Searches = dict[str, Search]
"""A column's searches by the folder that they start from."""


class Resolver:
    """Finds each value's best file. Whether another value has a better claim to it is judged afterwards."""

    def __init__(
        self,
        source: Source,
        column: Column,
        is_audio: bool,
        searches: Searches,
        source_homes: set[str],
        all_questions: Callable[[], Iterable[Question]],
    ) -> None:
        """`source_homes` holds the nearest anchor of each of the dataset's sources.

        `all_questions` reads the source anew.
        """
        schema = source.schema
        self.tree, self.anchors, self.strict, self.column = source.tree, tuple(source.anchors), schema.strict, column
        self.extension = column.file_extension
        if not self.extension and schema.format == "json" and column.dtype == "file_path":
            self.extension = schema.audio_extension
        self.suffixes = ["", self.extension] if self.extension else [""]
        self.is_direct = column.path_match_strategy == "direct"
        self._wants_audio: bool | None = None
        if is_audio or column.dtype == "file_content":
            self._wants_audio = is_audio
        self._searches, self._source_homes = searches, source_homes
        self._has_base_for_each_row = any(PLACEHOLDER.search(base) for base in schema.bases)
        self._all_questions, self._files_scanned, self._has_read_ahead = all_questions, 0, False

    def prepare(self, matches: Matches) -> None:
        """Hashes the names, with the extension too if the first lacks it."""
        matches.name_hashes("")
        if self.extension and not matches.names[0].as_py().endswith(self.extension):
            matches.name_hashes(self.extension)

    def resolve(self, question: Question) -> Files:
        matches = question.matches
        if not self.column.optional:
            matches.fail(np.flatnonzero(~matches.is_filled), _EMPTY)
        # Rows are gathered by the folder to search, so that one that many groups share is searched once.
        searched: dict[tuple[str, bool, Anchors], list[Ints]] = defaultdict(list)
        for head, bases, anchors, rows in self._grouped(question):
            rows = self._look_up(matches, rows, head, bases, anchors)
            if len(rows):
                by_name = self.column.path_match_strategy == "exact" or is_absolute(head)
                for start in self._search_starts(bases, anchors):
                    # Only a value with folders needs its anchors, to judge whether they fit.
                    searched[start, by_name, anchors if head else self.anchors].append(rows)
        for (start, by_name, anchors), parts in searched.items():
            self._search(matches, np.concatenate(parts), start, by_name, anchors)
        return matches.finish()

    def _grouped(self, question: Question) -> Iterator[tuple[str, Bases, Anchors, Ints]]:
        """The rows that have a value, by its folders and by where it is sought."""
        matches, bases, homes = question
        keys = [matches.heads, "" if homes is None else homes, *map(slashed, bases)]
        for (head, home, *folders), rows in _groups(keys, np.flatnonzero(matches.is_filled)):
            yield head, tuple(folders), self.anchors if homes is None else tuple(folders_above(home)), rows

    def _look_up(self, matches: Matches, rows: Ints, head: str, bases: Bases, anchors: Anchors) -> Ints:
        """Looks for rows whose values start with the folders in `head`. Returns those that a search should seek."""
        places = self._places(anchors, bases, head)
        # A split's own folder comes before the root, whose files may be another split's.
        nearest_first = self._places(sorted(anchors, key=len, reverse=True), bases, head)
        rows = self._as_written(matches, rows, nearest_first, head, anchors)
        if len(rows) and not self.strict and (self.is_direct or head):  # A search ignores a bare name's case itself.
            rows = self._in_another_case(matches, rows, nearest_first, head)
        if not len(rows):
            return rows

        if self._leaves_root(head, bases, anchors):
            matches.fail(rows, _OUTSIDE)
            if self.strict or not head.startswith("/"):
                return rows[:0]
            return rows[~is_on_this_machine(head, matches.names.take(rows).to_pylist(), self.suffixes)]
        if not self.is_direct:
            below = listed([start or "./" for start in self._search_starts(bases, anchors)], 5)
            message = f"the {self.column.path_match_strategy} search below {below} found no file"
            matches.fail(rows, Fault(Kind.UNRESOLVED_PATH, message))
            return rows
        self._report_missing(matches, rows, places)
        return rows if is_absolute(head) and not head.startswith("/") and not self.strict else rows[:0]

    def _places(self, anchors: Sequence[str], bases: Bases, head: str) -> list[str]:
        """The folders that may hold a value's file, in the order to try."""
        if head.startswith("/"):
            return self._inside([head])
        return self._inside([start + head for start in [*_under(anchors, bases), *anchors, ""]])

    def _search_starts(self, bases: Bases, anchors: Anchors) -> list[str]:
        return self._inside(_under(anchors, bases) or anchors[:1])

    def _inside(self, folders: Sequence[str]) -> list[str]:
        places = (folder_within(self.tree, folder) for folder in folders)
        return list(dict.fromkeys(place for place in places if place is not None))

    def _leaves_root(self, head: str, bases: Bases, anchors: Anchors) -> bool:
        starts = [*_under(anchors[:1], bases[:1]), anchors[0]]
        return any(folder_within(self.tree, posixpath.join(start, head)) is None for start in starts)

    def _as_written(self, matches: Matches, rows: Ints, places: list[str], head: str, anchors: Anchors) -> Ints:
        """Returns the rows that are in none of the places."""
        for suffix in self.suffixes:
            is_fallback = False
            for place in places:
                folder = self.tree.folder(place)
                found = folder.files.holds(matches.name_hashes(suffix)[rows])
                matches.place(rows[found], place, suffix)
                if is_fallback or (place != places[0] and self._may_be_anothers(place, head, anchors)):
                    matches.claims["rank"][rows[found]] = FALLBACK
                rows = rows[~found]
                if not len(rows):
                    return rows
                is_fallback = is_fallback or not folder.error
        return rows

    def _may_be_anothers(self, place: str, head: str, anchors: Anchors) -> bool:
        """Whether rows whose own folder is absent could find the files of other rows in this place."""
        if self._has_base_for_each_row:
            return True
        has_one_home = len(self._source_homes) <= 1 and anchors == self.anchors
        if has_one_home or place.startswith(home_of(anchors)):
            return False
        names_a_home = place == head and any(home and head.startswith(home) for home in self._source_homes)
        return not names_a_home

    def _in_another_case(self, matches: Matches, rows: Ints, places: list[str], head: str) -> Ints:
        """Takes a match that differs in case, Unicode form or spaces around slashes. Returns the other rows."""
        for suffix in self.suffixes:
            likeness = Likeness.OTHER_CASE_WITH_EXTENSION if suffix else Likeness.OTHER_CASE
            rank = rank_of(likeness, len(folders_of(head)))
            has_passed_a_folder = False
            for place in places:
                if not (folders := folders_like(self.tree, place, self.strict)):
                    continue
                names = pc.utf8_ltrim_whitespace(matches.names.take(rows)).to_pylist()
                if suffix:
                    names = [name + suffix for name in names]
                spellings: dict[int, list[str]] = defaultdict(list)
                for folder in folders:
                    for at, files in other_spellings(self.tree.folder(folder).files, names).items():
                        spellings[at] += [folder + file for file in files]
                unique = [at for at, paths in spellings.items() if len(paths) == 1]
                taken = rows[unique]
                matches.offer(taken, [spellings[at][0] for at in unique], rank)
                matches.claims["value"][taken] = hashes_of([place + names[at] for at in unique])
                matches.claims["flaws"][taken] = has_passed_a_folder
                for at, paths in spellings.items():
                    if len(paths) > 1:
                        matches.faults[int(rows[at])] = ambiguity(paths)
                rows = np.delete(rows, list(spellings))
                if not len(rows):
                    return rows
                has_passed_a_folder = True
        return rows

    def _report_missing(self, matches: Matches, rows: Ints, places: list[str]) -> None:
        existing = [place for place in places if not self.tree.folder(place).error]
        likeliest = next((place for place in existing if place), places[0])
        tried = listed([place or "./" for place in places], 5)
        if self.extension:
            tried += f", with or without {self.extension}"
        for row, name in zip(rows.tolist(), matches.names.take(rows).to_pylist(), strict=True):
            if self.extension and not name.lower().endswith(self.extension.lower()):
                name += self.extension
            matches.faults[row] = Fault(Kind.UNRESOLVED_PATH, f"expected {quoted(likeliest + name)}; not in {tried}")
        if self.column.dtype == "file_path":
            matches.place(rows, places[0], "")

    def _search_below(self, start: str) -> Search | None:
        if start not in self._searches:
            if not (folders := folders_like(self.tree, start, self.strict)):
                return None
            files = SearchedFiles(self.tree.fork(), folders, self.column.file_extension, self._wants_audio)
            self._searches[start] = Search(files, ExactSearch(files, self.strict), ContainsSearch(files))
        return self._searches[start]

    def _search(self, matches: Matches, rows: Ints, start: str, by_name: bool, anchors: Anchors) -> None:
        folders = folders_like(self.tree, start, self.strict)
        if not (search := self._search_below(start)):
            return
        values = matches.values.take(rows).to_pylist()
        found = search.exact.find(values, self.extension, anchors) if by_name else self._containing(search, values)
        self.tree.depend_on(search.files.tree)

        for at in np.flatnonzero(found.files == AMBIGUOUS).tolist():
            choices = search.files.paths(np.array(found.choices[at]))
            matches.offer_several(int(rows[at]), choices, int(found.ranks[at]))
        hits = np.flatnonzero(found.files >= 0)
        hits = hits[matches.offer(rows[hits], search.files.paths(found.files[hits]), found.ranks[hits])]
        taken, claims = rows[hits], matches.claims
        claims["value"][taken] = hashes_of(values)[hits] ^ hash(start)
        claims["flaws"][taken] = found.is_respelled[hits] | (folders != [start])
        if not by_name:
            claims["after"][taken] = found.letters_after[hits]
            claims["length"][taken] = pc.utf8_length(matches.values.take(taken)).to_numpy()

    def _containing(self, search: Search, values: list[str]) -> Found:
        self._files_scanned += len(search.files)
        if self._files_scanned >= _FILES_WORTH_READING_AHEAD and not self._has_read_ahead:
            self._has_read_ahead = True
            for portion in in_portions(self._values_by_start()):
                for start, later_values in portion.items():
                    if later_search := self._search_below(start):
                        later_search.contains.prepare(later_values)
        return search.contains.find(values)

    def _values_by_start(self) -> Iterator[tuple[str, list[str]]]:
        for question in self._all_questions():
            for _, bases, anchors, rows in self._grouped(question):
                values = question.matches.values.take(rows).to_pylist()
                for start in self._search_starts(bases, anchors):
                    yield start, values


def home_of(anchors: Sequence[str]) -> str:
    """The anchor that is nearest to the source's file."""
    return max(anchors, key=len, default="")


def _under(anchors: Sequence[str], bases: Bases) -> list[str]:
    return [f"./{anchor}{base}/" for anchor in anchors for base in bases]


def _groups(keys: Sequence[str | pa.Array], rows: Ints) -> Iterator[tuple[Sequence[str], Ints]]:
    """`rows` by their values in `keys`, each of which is a column or the same for all."""
    if not len(rows):
        return
    codes = np.zeros(len(rows), np.int64)
    for key in keys:
        if not isinstance(key, str):
            own = key.take(rows).dictionary_encode().indices.to_numpy()
            codes = pa.array(codes * len(rows) + own).dictionary_encode().indices.to_numpy().astype(np.int64)
    order = codes.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    firsts = rows[order[starts]]
    values = [[key] * len(starts) if isinstance(key, str) else key.take(firsts).to_pylist() for key in keys]
    yield from zip(zip(*values, strict=True), np.split(rows[order], starts[1:]), strict=True)
