"""The `exact` and `contains` searches, over every file below some folders. Neither compares each name to each file."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation

from pipeline.problems import Fault, Kind
from pipeline.sources.globbed import stem_of
from pipeline.sources.patterns import is_text
from pipeline.sources.names import fold
from pipeline.sources.tree import Tree
from pipeline.text import listed

_HAYSTACK_FILES = 20_000
Found = str | Fault | None


class _Index:
    """Paths by key. Few keys have more than one, so those are kept apart and the rest need no list."""

    def __init__(self, keys: Sequence[str], paths: Sequence[str]) -> None:
        self.last = dict(zip(keys, paths, strict=True))
        self.shared: dict[str, list[str]] = {}
        for key, path in zip(keys, paths, strict=True) if len(self.last) < len(keys) else ():
            if path is not self.last[key]:
                self.shared.setdefault(key, [self.last[key]]).append(path)


class Search:
    def __init__(self, tree: Tree, folders: Sequence[str], extension: str | None, strict: bool) -> None:
        """With an `extension`, only files that have it are searched."""
        self.extension, self.strict = extension, strict
        self.names: list[str] = []
        self.paths: list[str] = []
        self._below: list[tuple[str, list[str]]] = []
        suffix, seen = (extension or "").lower(), set()
        for start in folders:
            for path, folder in tree.walk(start):
                if path in seen or not is_text(path):
                    continue
                seen.add(path)
                names = [name for name in folder.files if name.lower().endswith(suffix) and name[:2] != "._"]
                names = names if is_text("".join(names)) else list(filter(is_text, names))
                self.names += names
                self.paths += map((tree.prefix + path).__add__, names)
                self._below.append((path[len(start) :], names))
        self._prefix = tree.prefix

    @cached_property
    def _by_name(self) -> _Index:
        return _Index(self.names, self.paths)

    @cached_property
    def _by_stem(self) -> _Index:
        return _Index(list(map(stem_of, self.names)), self.paths)

    @cached_property
    def _by_folded_name(self) -> _Index:
        return _Index(list(map(fold, self.names)), self.paths)

    def exact(self, values: Sequence[str], suffixes: Sequence[str]) -> list[Found]:
        """By name, with each of `suffixes`; then by stem; then, unless strict, whatever its case."""
        names = [value[value.rfind("/") + 1 :] for value in values]
        found: list[Found] = [None] * len(values)
        pending: Sequence[int] = range(len(values))
        for index, suffix, loose in self._tiers(suffixes):
            keys = [fold(names[at] + suffix) for at in pending] if loose else [names[at] + suffix for at in pending]
            for at, key, path in zip(pending, keys, map(index.last.get, keys), strict=True):
                if index.shared and (paths := index.shared.get(key)):
                    # The folders in a value may tell files of one name apart.
                    near = (
                        [other for other in paths if other.endswith(f"/{values[at]}{suffix}")]
                        if "/" in values[at]
                        else []
                    )
                    found[at] = near[0] if len(near) == 1 else self._ambiguous(paths)
                else:
                    found[at] = path
            if not (pending := [at for at in pending if found[at] is None]):
                break
        return found

    def _tiers(self, suffixes: Sequence[str]) -> Iterator[tuple[_Index, str, bool]]:
        yield from ((self._by_name, suffix, False) for suffix in suffixes)
        yield self._by_stem, "", False
        yield from ((self._by_folded_name, suffix, True) for suffix in (() if self.strict else suffixes))

    def contains(self, values: Sequence[str]) -> list[Found]:
        """The file whose path below the searched folder holds the value, whatever its case."""
        needles: dict[str, int] = {}
        wanted = [needles.setdefault(fold(value), len(needles)) for value in values]
        automaton = BytesAhoCorasick(
            [needle.encode() for needle in needles], implementation=Implementation.ContiguousNFA
        )
        hits = [np.empty(0, np.int64)]
        for first, haystack in self._haystacks():
            if matches := automaton.find_matches_as_indexes(haystack, overlapping=True):
                needle, start, _ = np.array(matches).T
                ends = np.flatnonzero(np.frombuffer(haystack, np.uint8) == 0)
                hits.append(needle * len(self.paths) + first + np.searchsorted(ends, start))
        needle, file = np.divmod(np.unique(np.concatenate(hits)), max(1, len(self.paths)))
        bounds, files = np.searchsorted(needle, np.arange(len(needles) + 1)).tolist(), file.tolist()
        found: list[Found] = []
        for start, stop in pairwise(bounds):
            if stop - start > 1:
                found.append(self._ambiguous([self.paths[at] for at in files[start : min(stop, start + 4)]]))
            else:
                found.append(self.paths[files[start]] if stop > start else None)
        return [found[at] for at in wanted]

    def _haystacks(self) -> Iterator[tuple[int, bytes]]:
        paths = (folder + name for folder, names in self._below for name in names)
        for first in range(0, len(self.paths), _HAYSTACK_FILES):
            yield first, fold("\0".join(islice(paths, _HAYSTACK_FILES))).encode()

    def _ambiguous(self, paths: list[str]) -> Fault:
        shown = listed(sorted(path.removeprefix(self._prefix) for path in paths[:3]))
        return Fault(Kind.AMBIGUOUS_PATH, f"matches {shown}{' and more' * (len(paths) > 3)}")
