"""The `exact` and `contains` searches, over every file below some folders. Neither compares each name to each file."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.substrings import find_needles
from pipeline.readers.base import Ints
from pipeline.storage.names import Names, hashes_of
from pipeline.storage.tree import Tree
from pipeline.support.filenames import fold, is_text, stem_of
from pipeline.support.problems import Fault, Kind
from pipeline.support.text import listed

NOT_FOUND, AMBIGUOUS = -1, -2
_MAX_SHOWN = 3


class _Index:
    """Files by hashed key. A file's repeats of one key must be next to each other."""

    def __init__(self, keys: npt.NDArray[Any], files: Ints) -> None:
        order = keys.argsort(kind="stable")
        keys, files = keys[order], files[order]
        is_new = np.concatenate(([True], (keys[1:] != keys[:-1]) | (files[1:] != files[:-1])))[: len(keys)]
        self._keys, self.files = keys[is_new], files[is_new]

    def spans(self, keys: npt.NDArray[Any]) -> tuple[Ints, Ints]:
        """Where each key's files start and stop in `files`."""
        order = keys.argsort()
        starts, stops = np.empty((2, len(keys)), np.intp)
        starts[order], stops[order] = (self._keys.searchsorted(keys[order], side) for side in ("left", "right"))
        return starts, stops


class Found:
    def __init__(self, count: int) -> None:
        self.files = np.full(count, NOT_FOUND)
        """For each value, its position in `Search.paths`."""
        self.faults: dict[int, Fault] = {}


class Search:
    def __init__(self, tree: Tree, folders: Sequence[str], extension: str | None, strict: bool) -> None:
        """With an `extension`, only files that have it are searched."""
        self._strict, self._prefix = strict, tree.prefix
        self._runs: dict[str, tuple[str, Names]] = {}
        suffix = (extension or "").lower()
        for start in folders:
            for path, folder in tree.walk(start):
                if path not in self._runs and is_text(path):
                    names = [name for name in folder.files if name.lower().endswith(suffix) and name[:2] != "._"]
                    self._runs[path] = (
                        path[len(start) :],
                        Names(names if is_text("".join(names)) else filter(is_text, names)),
                    )
        self._indexes: dict[Callable[[str], str], _Index] = {}

    def _names(self) -> Iterator[str]:
        return chain.from_iterable(names for _, names in self._runs.values())

    @cached_property
    def paths(self) -> pa.Array:
        """Absolute."""
        owners = np.repeat(np.arange(len(self._runs)), [len(names) for _, names in self._runs.values()])
        folders = pa.array([self._prefix + path for path in self._runs], pa.large_string()).take(owners)
        names = pa.array(self._names(), pa.large_string(), size=len(owners))
        return pc.binary_join_element_wise(folders, names, pa.scalar("", pa.large_string()))

    def exact(self, values: Sequence[str], suffixes: Sequence[str]) -> Found:
        """By name, with each of `suffixes`; then by stem; then, unless strict, whatever its case."""
        names = [value[value.rfind("/") + 1 :] for value in values]
        tiers: list[tuple[Callable[[str], str], str]] = [*((str, suffix) for suffix in suffixes), (stem_of, "")]
        found = Found(len(values))
        for key_of, suffix in tiers + [(fold, suffix) for suffix in suffixes if not self._strict]:
            if not len(rows := np.flatnonzero(found.files == NOT_FOUND)):
                break
            if key_of not in self._indexes:
                keys = np.fromiter(map(hash, map(key_of, self._names())), np.int64)
                self._indexes[key_of] = _Index(keys, np.arange(len(keys)))
            wanted = [names[row] + suffix for row in rows.tolist()]
            keys = hashes_of(list(map(fold, wanted)) if key_of is fold else wanted)
            self._take(found, rows, self._indexes[key_of], keys)
        return found

    def contains(self, values: Sequence[str]) -> Found:
        """The file whose path below the searched folder holds the value, whatever its case."""
        texts = (text for folder, names in self._runs.values() for text in map(fold(folder).__add__, names.folded))
        keys, hits, files = find_needles([fold(value).replace("\0", "/.../") for value in values], texts)
        found = Found(len(values))
        self._take(found, np.arange(len(values)), _Index(hits, files), keys)
        return found

    def _take(self, found: Found, rows: Ints, index: _Index, keys: npt.NDArray[Any]) -> None:
        starts, stops = index.spans(keys)
        counts = stops - starts
        found.files[rows[counts == 1]] = index.files[starts[counts == 1]]
        found.files[rows[counts > 1]] = AMBIGUOUS
        for row, start, count in zip(*(part[counts > 1].tolist() for part in (rows, starts, counts)), strict=True):
            paths = [self.paths[file].as_py() for file in index.files[start : start + min(count, _MAX_SHOWN)].tolist()]
            shown = listed(sorted(path.removeprefix(self._prefix) for path in paths))
            more = f" and {count - _MAX_SHOWN:,} more" * (count > _MAX_SHOWN)
            found.faults[row] = Fault(Kind.AMBIGUOUS_PATH, f"matches {shown}{more}")
