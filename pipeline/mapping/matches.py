"""The files found for one column of one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.claims import LOOSE_CLAIM, Claims, Table, Verdicts
from pipeline.mapping.searched_files import MAX_SHOWN
from pipeline.readers.base import text_array
from pipeline.storage.names import NameHashes, hashes_of
from pipeline.storage.path_columns import slashed, split_paths, surrounded
from pipeline.support.arrays import Flags, Ints
from pipeline.support.problems import Fault, Kind
from pipeline.support.text import listed, quoted

_NO_CLAIM = np.iinfo(np.int16).max
_FAR_FROM_SOURCE = 2


def ambiguity(paths: Sequence[str]) -> Fault:
    message = f"matches {listed(sorted(paths)[:MAX_SHOWN])}"
    if len(paths) > MAX_SHOWN:
        message += " and more"
    elif len(paths) == 1:
        message += ", among many files of that name"
    return Fault(Kind.AMBIGUOUS_PATH, message)


class Matches:
    """Collects each row's best file while the look-ups and searches run."""

    def __init__(self, written: pa.Array) -> None:
        self.written = written
        self.values = values = slashed(written.fill_null(""))
        self.heads, self.names = split_paths(values)
        self.is_filled: Flags = pc.binary_length(values).to_numpy() > 0
        self.faults: dict[int, Fault] = {}
        self.claims: Table = np.zeros(len(values), LOOSE_CLAIM)
        """By row. Only a row that was not found where it says has one."""
        self.claims["rank"] = _NO_CLAIM
        self._placed: list[pa.Array] = []
        self._place_of = np.full(len(values), -1)
        """Each row's position among all the paths in `_placed`."""
        self._hashes: dict[str, NameHashes] = {}
        self._choices: dict[int, list[str]] = {}
        self._has_offers = False

    def name_hashes(self, suffix: str) -> NameHashes:
        if suffix not in self._hashes:
            self._hashes[suffix] = hashes_of(surrounded(self.names, "", suffix).to_pylist())
        return self._hashes[suffix]

    def place(self, rows: Ints, folders: str | pa.Array, suffix: str) -> None:
        """For files that have the name that was written, in one folder or in one for each row. Rows are in order."""
        if not len(rows):
            return
        names = self.names if len(rows) == len(self.names) else self.names.take(rows)
        if isinstance(folders, str):
            paths = surrounded(names, folders, suffix)
        else:
            paths = pc.binary_join_element_wise(folders, names, suffix, "")
        self._place_of[rows] = sum(map(len, self._placed)) + np.arange(len(rows))
        self._placed.append(paths)

    def has_no_offer(self, rows: Ints) -> Flags:
        has_none: Flags = self.claims["rank"][rows] == _NO_CLAIM
        return has_none

    @cached_property
    def _offered(self) -> npt.NDArray[np.object_]:
        return np.full(len(self.values), None, object)

    def offer(self, rows: Ints, paths: list[str], ranks: npt.NDArray[np.int16]) -> Flags:
        """Gives rows these paths where they rank above what they have. Returns which were taken."""
        self._has_offers = True
        offered, held = np.array(paths, object), self.claims["rank"][rows]
        for at in np.flatnonzero((held == ranks) & (self._offered[rows] != offered)).tolist():
            self.offer_several(int(rows[at]), [paths[at]], int(held[at]))
        is_better: Flags = ranks < held
        taken = rows[is_better]
        self._offered[taken] = offered[is_better]
        self.claims["rank"][rows] = np.minimum(held, ranks)
        for row in taken[held[is_better] != _NO_CLAIM].tolist():
            self._choices.pop(row, None)
            self.faults.pop(row, None)
        return is_better

    def offer_several(self, row: int, paths: list[str], rank: int) -> None:
        """Makes a row ambiguous, unless it has something better."""
        held = self.claims["rank"][row]
        if rank > held:
            return
        if rank == held:
            paths = [*self._choices.get(row, [self._offered[row]]), *paths]
        self._choices[row] = list(dict.fromkeys(paths))
        self.faults[row] = ambiguity(self._choices[row])
        self._offered[row], self._place_of[row], self.claims["rank"][row] = None, -1, rank

    def _placed_paths(self) -> pa.Array:
        if len(self._placed) == 1 and self._place_of.min() == 0:
            return self._placed[0]
        paths = pa.concat_arrays(self._placed or [text_array([])])
        return paths.take(pa.array(self._place_of, mask=self._place_of < 0))

    def finish(self) -> "Files":
        paths = self._placed_paths()
        if self._has_offers:
            paths = pc.coalesce(text_array(self._offered.tolist()), paths)
        is_loose = self.claims["rank"] != _NO_CLAIM
        is_loose[list(self._choices)] = False
        return Files(self.written, paths, self.faults, np.flatnonzero(is_loose), self.claims[is_loose])


@dataclass
class Files:
    """A column's paths below the root, and its faults by row. A loose row keeps its path if its claim stands."""

    values: pa.Array
    paths: pa.Array
    faults: dict[int, Fault]
    loose_rows: Ints
    loose: Table

    def stake(self, homes: str | pa.Array) -> Claims:
        """What these rows lay claim to. A row's home is the folder of the file that it was read from."""
        paths = self.paths.take(self.loose_rows)
        texts = paths.to_pylist()
        if isinstance(homes, str):
            is_near = pc.starts_with(paths, homes).to_numpy(zero_copy_only=False)
        else:
            own_homes = homes.take(self.loose_rows).to_pylist()
            is_near = np.fromiter(map(str.startswith, texts, own_homes), bool)
        self.loose["file"] = hashes_of(texts)
        self.loose["flaws"][~is_near] |= _FAR_FROM_SOURCE
        is_direct = np.ones(len(self.paths), bool)
        is_direct[self.loose_rows] = False
        is_direct[list(self.faults)] = False
        return Claims(hashes_of(self.paths.filter(is_direct).drop_null().to_pylist()), self.loose)

    def settle(self, verdicts: Verdicts) -> None:
        """After `stake`, takes back each file that another value names better, or as well."""
        is_beaten, is_tied = verdicts.judge(self.loose)
        is_refused = np.zeros(len(self.paths), bool)
        outcomes = (is_beaten, Kind.UNRESOLVED_PATH, "better"), (is_tied, Kind.AMBIGUOUS_PATH, "as well")
        for is_lost, kind, how in outcomes:
            rows = self.loose_rows[is_lost]
            is_refused[rows] = True
            for row, path in zip(rows.tolist(), self.paths.take(rows).to_pylist(), strict=True):
                self.faults[row] = Fault(kind, f"found only {quoted(path)}, which another value names {how}")
        if is_refused.any():
            self.paths = pc.if_else(is_refused, None, self.paths)
