"""Finds the files that a column names, from folder listings alone.

Rows that share their folders are looked up together, so the work on folders is done once for a group.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.search import NOT_FOUND, Search
from pipeline.readers.base import Ints, Source, text_array
from pipeline.schema import Column
from pipeline.storage.names import Hashes, hashes_of
from pipeline.storage.path_columns import slashed, split_paths
from pipeline.support.filenames import fold, is_text
from pipeline.support.problems import Fault, Kind
from pipeline.support.text import listed

_OUTSIDE = Fault(Kind.OUTSIDE_ROOT, "the path leaves the dataset's folder")
Bases = tuple[str, ...]


class _Lookup:
    """The file names in one batch, and what has been found for them so far."""

    def __init__(self, names: pa.Array) -> None:
        self.names = names
        self.faults: dict[int, Fault] = {}
        self._others: list[tuple[Ints, pa.Array]] = []
        self._around: dict[tuple[str, str], int] = {}
        self._which = np.full(len(names), -1)
        self._hashes: dict[str, Hashes] = {}

    def hashes(self, suffix: str) -> Hashes:
        if suffix not in self._hashes:
            names = pc.binary_join_element_wise(self.names, suffix, "") if suffix else self.names
            self._hashes[suffix] = hashes_of(names.to_pylist())
        return self._hashes[suffix]

    def place(self, rows: Ints, prefix: str, suffix: str = "") -> None:
        self._which[rows] = self._around.setdefault((prefix, suffix), len(self._around))

    def replace(self, rows: Ints, paths: pa.Array) -> None:
        """For files whose name is not the one that was written."""
        self._others.append((rows, paths))

    def paths(self) -> pa.Array:
        which = pa.array(self._which, mask=self._which < 0)
        prefixes, suffixes = (text_array([pair[side] for pair in self._around]).take(which) for side in (0, 1))
        paths = pc.binary_join_element_wise(prefixes, self.names, suffixes, "")
        if not self._others:
            return paths
        rows, others = zip(*self._others, strict=True)
        chosen, replaced = np.arange(len(paths)), np.concatenate(rows)
        chosen[replaced] = np.arange(len(paths), len(paths) + len(replaced))
        return pa.concat_arrays([paths, *others]).take(chosen)


class Resolver:
    def __init__(self, source: Source, column: Column) -> None:
        schema = source.schema
        self.tree, self.anchors, self.strict, self.column = source.tree, source.anchors, schema.strict, column
        is_json_audio = schema.format == "json" and column.dtype == "file_path"
        extension = column.file_extension or (schema.audio_extension if is_json_audio else None)
        self.suffixes = ["", extension] if extension else [""]
        self._searches: dict[Bases, Search] = {}

    def resolve(self, values: pa.Array, bases: Sequence[str | pa.Array]) -> tuple[pa.Array, dict[int, Fault]]:
        """Absolute paths, and the faults by row. Each base is one folder, or one for each row."""
        values = slashed(values.fill_null(""))
        heads, names = split_paths(values)
        lookup = _Lookup(names)
        searched: dict[Bases, list[Ints]] = defaultdict(list)
        filled = np.flatnonzero(pc.binary_length(values).to_numpy())
        for (head, *folders), rows in _groups([heads, *(slashed(base) for base in bases)], filled):
            searched[tuple(folders)].append(self._direct(lookup, rows, head, tuple(folders)))
        for key, parts in searched.items() if self.column.path_match_strategy != "direct" else ():
            self._search(lookup, np.concatenate(parts), values, key)
        return lookup.paths(), lookup.faults

    def _direct(self, lookup: _Lookup, rows: Ints, head: str, bases: Bases) -> Ints:
        """Looks for rows whose values start with the folders in `head`. Returns those that a search might find."""
        starts = [""] if head.startswith("/") else [*self._under_anchors(bases), *self.anchors, ""]
        places = list(dict.fromkeys(place for start in starts if (place := self._within(start + head)) is not None))
        for suffix in self.suffixes:
            for place in places:
                found = self.tree.folder(place).files.holds(lookup.hashes(suffix)[rows])
                lookup.place(rows[found], self.tree.prefix + place, suffix)
                if not len(rows := rows[~found]):
                    return rows
        is_direct = self.column.path_match_strategy == "direct"
        if not self.strict and (is_direct or head):  # The searches ignore a bare name's case themselves.
            rows = self._loosely(lookup, rows, places)
        if None in (self._within(starts[0] + head), self._within(posixpath.join(self.anchors[0], head))):
            lookup.faults.update(dict.fromkeys(rows.tolist(), _OUTSIDE))
            return rows[:0]
        if is_direct:
            tried = listed([place or "./" for place in places], 5)
            if extension := self.suffixes[-1]:
                tried += f", also with {extension}"
            lookup.faults.update(dict.fromkeys(rows.tolist(), Fault(Kind.UNRESOLVED_PATH, f"not in {tried}")))
            if self.column.dtype == "file_path":
                lookup.place(rows, self.tree.prefix + places[0])
        return rows

    def _under_anchors(self, bases: Bases) -> list[str]:
        return [f"./{anchor}{base}/" for anchor in self.anchors for base in bases]

    def _within(self, folder: str) -> str | None:
        """The folder's plain path below the root, or None if it is not there."""
        folder = folder.replace("\0", "\ufffd")  # No file has one, and the system refuses to look.
        if folder.startswith("/"):
            folder = os.path.join(posixpath.normpath(folder), "")
            if not folder.startswith(self.tree.prefix):
                folder = os.path.join(os.path.realpath(folder), "")  # The root may go by another name.
            return folder[len(self.tree.prefix) :] if folder.startswith(self.tree.prefix) else None
        folder = posixpath.normpath(folder) + "/"
        return None if folder.startswith("../") else folder.removeprefix("./")

    def _loosely(self, lookup: _Lookup, rows: Ints, places: list[str]) -> Ints:
        """Takes a unique match that differs in case, Unicode form or spaces around slashes. Returns the rest."""
        names = pc.utf8_ltrim_whitespace(lookup.names.take(rows)).to_pylist()
        is_open = np.ones(len(rows), bool)
        for suffix in self.suffixes:
            keys = fold(f"{suffix}/".join([*names, ""])).split("/")[:-1]
            hashes = hashes_of(keys)
            for place in places:
                matches: dict[int, list[str]] = defaultdict(list)
                for path in self._folders_like(place):
                    files = self.tree.folder(path).files
                    for at in np.flatnonzero(files.folded.holds(hashes) & is_open).tolist():
                        matches[at] += [path + name for name in files.alike(keys[at]) if is_text(path + name)]
                unique = {at: self.tree.prefix + paths[0] for at, paths in matches.items() if len(paths) == 1}
                if unique:
                    lookup.replace(rows[list(unique)], text_array(unique.values()))
                for at, paths in matches.items():
                    is_open[at] = not paths
                    if len(paths) > 1:
                        lookup.faults[int(rows[at])] = Fault(Kind.AMBIGUOUS_PATH, f"matches {listed(sorted(paths), 3)}")
        return rows[is_open]

    def _folders_like(self, place: str) -> list[str]:
        if self.strict or not self.tree.folder(place).error:
            return [place]
        paths = [""]
        for part in place.split("/")[:-1]:
            paths = [
                f"{path}{name}/" for path in paths for name in self.tree.folder(path).folders.alike(fold(part.strip()))
            ]
        return paths

    def _search(self, lookup: _Lookup, rows: Ints, values: pa.Array, bases: Bases) -> None:
        if not len(rows):
            return
        folders = [
            place
            for start in self._under_anchors(bases) or self.anchors[:1]
            if (place := self._within(start)) is not None
        ]
        if bases not in self._searches:
            existing = [path for place in folders for path in self._folders_like(place)]
            self._searches[bases] = Search(self.tree, existing, self.column.file_extension, self.strict)
        search, wanted = self._searches[bases], values.take(rows).to_pylist()
        strategy = self.column.path_match_strategy
        found = search.exact(wanted, self.suffixes) if strategy == "exact" else search.contains(wanted)
        below = listed([folder or "./" for folder in folders], 5)
        missing = Fault(Kind.UNRESOLVED_PATH, f"the {strategy} search below {below} found no file")
        lookup.faults |= dict.fromkeys(rows[found.files == NOT_FOUND].tolist(), missing)
        lookup.faults |= {int(rows[at]): fault for at, fault in found.faults.items()}
        lookup.replace(rows[found.files >= 0], search.paths.take(found.files[found.files >= 0]).cast(pa.string()))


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
