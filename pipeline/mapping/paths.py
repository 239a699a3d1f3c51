"""Finds the file that a cell names, from folder listings alone.

Rows that share their folders are looked up together, so the work on folders is done once for a group.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.mapping.search import Found, Search
from pipeline.problems import Fault, Kind
from pipeline.schema import Column
from pipeline.sources.base import Source
from pipeline.sources.patterns import is_text
from pipeline.sources.tree import Folder, fold
from pipeline.text import listed

_OUTSIDE = Fault(Kind.OUTSIDE_ROOT, "the path leaves the dataset's folder")


@dataclass
class Resolved:
    paths: list[str | None]
    """Absolute. An unresolved `direct` file_path has its constructed path."""
    faults: dict[int, Fault] = field(default_factory=dict)


class Resolver:
    def __init__(self, source: Source, column: Column) -> None:
        schema = source.schema
        self.tree, self.anchors, self.strict, self.column = source.tree, source.anchors, schema.strict, column
        is_json_audio = schema.format == "json" and column.dtype == "file_path"
        extension = column.file_extension or (schema.audio_extension if is_json_audio else None)
        self.suffixes = ["", extension] if extension else [""]
        self._searches: dict[tuple[str, ...], Search] = {}

    def resolve(self, values: list[str], bases: tuple[str, ...]) -> Resolved:
        """`values` have forward slashes, and none is empty."""
        if "/" not in "".join(values):
            resolved = self._direct("", values, bases)
        else:
            resolved = Resolved([None] * len(values))
            groups: dict[str, list[int]] = defaultdict(list)
            for row, value in enumerate(values):
                groups[value[: value.rfind("/") + 1]].append(row)
            for head, rows in groups.items():
                part = self._direct(head, [values[row][len(head) :] for row in rows], bases)
                merge(resolved, rows, part)
        if self.column.path_match_strategy != "direct":
            self._search(resolved, values, bases)
        return resolved

    def _direct(self, head: str, names: list[str], bases: tuple[str, ...]) -> Resolved:
        """Looks for `names`, whose values all start with the folders in `head`."""
        starts = self._starts(head, bases)
        places = list(dict.fromkeys(place for start in starts if (place := self._within(start + head)) is not None))
        paths: list[str | None] = [None] * len(names)
        pending: Sequence[int] = range(len(names))
        for suffix, place in ((suffix, place) for suffix in self.suffixes for place in places):
            files, prefix = self.tree.folder(place).files, self.tree.prefix + place
            tried = names if len(pending) == len(names) else [names[row] for row in pending]
            tried = [name + suffix for name in tried] if suffix else tried
            if files.keys().isdisjoint(tried):
                continue
            hits = [prefix + name if name in files else None for name in tried]
            if len(hits) == len(paths):
                paths = hits
            else:
                for row, path in zip(pending, hits, strict=True):
                    paths[row] = path
            if all(hits):
                return Resolved(paths)
            pending = [row for row, path in zip(pending, hits, strict=True) if path is None]

        resolved = Resolved(paths)
        if self.column.path_match_strategy == "direct" or head:  # The searches ignore a bare name's case themselves.
            pending = self._loosely(resolved, pending, names, places)
        if self._within(head if head.startswith("/") else self.anchors[0] + head) is None or not places:
            resolved.faults.update(dict.fromkeys(pending, _OUTSIDE))
            return resolved
        extension = f", also with {self.suffixes[-1]}" * (len(self.suffixes) > 1)
        fault = Fault(Kind.UNRESOLVED_PATH, f"not in {listed([place or './' for place in places], 5)}{extension}")
        resolved.faults.update(dict.fromkeys(pending, fault))
        if self.column.path_match_strategy == "direct" and self.column.dtype == "file_path":
            prefix = self.tree.prefix + places[0]
            for row in pending:
                paths[row] = prefix + names[row]
        return resolved

    def _starts(self, head: str, bases: tuple[str, ...]) -> list[str]:
        if head.startswith("/"):
            return [""]
        return [*(f"./{anchor}{base}/" for anchor in self.anchors for base in bases), *self.anchors, ""]

    def _within(self, folder: str) -> str | None:
        """The folder's plain path below the root, or None if it is not there."""
        if folder.startswith("/"):
            folder = os.path.join(posixpath.normpath(folder), "")
            if not folder.startswith(self.tree.prefix) and "\0" not in folder:
                folder = os.path.join(os.path.realpath(folder), "")  # The root may go by another name.
            return folder[len(self.tree.prefix) :] if folder.startswith(self.tree.prefix) else None
        folder = posixpath.normpath(folder) + "/"
        return None if folder.startswith("../") else folder.removeprefix("./")

    def _loosely(
        self, resolved: Resolved, pending: Sequence[int], names: list[str], places: list[str]
    ) -> Sequence[int]:
        """Takes a unique match that differs in case, Unicode form or spaces around slashes. Returns the rest."""
        for place in () if self.strict else places:
            folders = self._folders_like(place)
            for suffix in self.suffixes if folders else ():
                keys = [fold(names[row].lstrip() + suffix) for row in pending]
                matches: dict[int, list[str]] = defaultdict(list)
                for path, folder in folders:
                    if not folder.could_hold(keys):
                        continue
                    for row, key in zip(pending, keys, strict=True):
                        for name in folder.alike(key):
                            if name in folder.files and is_text(path + name):
                                matches[row].append(path + name)
                for row, paths in matches.items():
                    if len(paths) == 1:
                        resolved.paths[row] = self.tree.prefix + paths[0]
                    else:
                        resolved.faults[row] = Fault(Kind.AMBIGUOUS_PATH, f"matches {listed(sorted(paths), 3)}")
                pending = [row for row in pending if row not in matches] if matches else pending
        return pending

    def _folders_like(self, place: str) -> list[tuple[str, Folder]]:
        paths = [place]
        if self.tree.folder(place).error:
            paths = [""]
            for part in place.split("/")[:-1]:
                paths = [
                    f"{path}{name}/"
                    for path in paths
                    for name in self.tree.folder(path).alike(fold(part.strip()))
                    if name in self.tree.folder(path).folders
                ]
        return [(path, self.tree.folder(path)) for path in paths]

    def _search(self, resolved: Resolved, values: list[str], bases: tuple[str, ...]) -> None:
        rows = [row for row, fault in resolved.faults.items() if fault.kind is Kind.UNRESOLVED_PATH]
        if not rows:
            return
        starts = [f"./{anchor}{base}/" for anchor in self.anchors for base in bases] or self.anchors[:1]
        folders = [place for start in starts if (place := self._within(start)) is not None]
        if bases not in self._searches:
            existing = folders if self.strict else [path for place in folders for path, _ in self._folders_like(place)]
            self._searches[bases] = Search(self.tree, existing, self.column.file_extension, self.strict)
        search, wanted = self._searches[bases], [values[row] for row in rows]
        strategy = self.column.path_match_strategy
        found: list[Found] = search.exact(wanted, self.suffixes) if strategy == "exact" else search.contains(wanted)
        below = listed([folder or "./" for folder in folders], 5)
        missing = Fault(Kind.UNRESOLVED_PATH, f"the {strategy} search below {below} found no file")
        for row, result in zip(rows, found, strict=True):
            if isinstance(result, str):
                resolved.paths[row] = result
                del resolved.faults[row]
            else:
                resolved.faults[row] = result or missing


def merge(whole: Resolved, rows: Sequence[int], part: Resolved) -> None:
    for row, path in zip(rows, part.paths, strict=True):
        whole.paths[row] = path
    whole.faults.update({rows[at]: fault for at, fault in part.faults.items()})
