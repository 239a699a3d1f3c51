"""Which value of a dataset names each file best, so that a row whose file is missing cannot take another row's."""

from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from pipeline.support.arrays import Flags, positions_in
from pipeline.support.errors import disk_errors

Table = npt.NDArray[np.void]
MAX_TAIL = 100
_BYTES_IN_MEMORY = 4 << 20
_SHARES = 8


class Likeness(IntEnum):
    """How a value is like a file's name, best first."""

    NAME = 0
    NAME_WITH_EXTENSION = 1
    STEM = 2
    OTHER_CASE = 3
    OTHER_CASE_WITH_EXTENSION = 4
    PART_OF_NAME = 5
    PART_OF_FOLDER = 6


def rank_of(likeness: Likeness, tail: int = 0) -> int:
    """Lower is better. `tail` counts the value's last folders that are the file's too, and weighs the most."""
    return 1 + (MAX_TAIL - min(tail, MAX_TAIL)) * len(Likeness) + likeness


FALLBACK = 0
"""The rank of a file that is named exactly, but only after a folder that should have had it."""

LOOSE_CLAIM = np.dtype(
    [
        ("file", np.int64),  # The hash of its path.
        ("value", np.int64),  # The hash of the value, and of the folder that it was sought in.
        ("rank", np.int16),
        ("flaws", np.int8),  # Settles equal ranks: folders in another case, or a file far from the row's source.
        ("after", np.int16),  # For `contains`, the letters of the path that follow the match,
        ("length", np.int16),  # and those that it covers.
    ]
)


class Claims(NamedTuple):
    """What one column of one batch lays claim to."""

    direct: npt.NDArray[np.int64]
    """The hashes of the paths that are where their values say."""
    loose: Table


class Ledger:
    """Gathers claims end to end: 8 bytes for each direct one, 23 for each loose one, and no text.

    Millions wait in temporary files, as the searches need the memory until the last is made. The loose ones are
    dealt into shares by their file, so that they can be weighed a share at a time.
    """

    def __init__(self) -> None:
        self._direct, *self._shares = (SpooledTemporaryFile(_BYTES_IN_MEMORY) for _ in range(1 + _SHARES))  # noqa: SIM115

    def add(self, claims: Claims) -> None:
        share_of = claims.loose["file"] % _SHARES
        tables = [claims.direct, *(claims.loose.compress(share_of == share) for share in range(_SHARES))]
        with disk_errors("the temporary folder (TMPDIR)"):
            for file, table in zip([self._direct, *self._shares], tables, strict=True):
                file.write(table.tobytes())
                file.flush()

    def direct(self) -> npt.NDArray[np.int64]:
        self._direct.seek(0)
        return np.frombuffer(self._direct.read(), np.int64)

    def loose_shares(self) -> Iterator[Table]:
        for file in self._shares:
            file.seek(0)
            yield np.frombuffer(file.read(), LOOSE_CLAIM)

    def close(self) -> None:
        for file in (self._direct, *self._shares):
            with suppress(OSError):  # What a full disk refused is tried again here.
                file.close()


class Verdicts:
    """Keeps the hash of each claimed file, and the best claim only to those that have rivals."""

    def __init__(self, ledger: Ledger) -> None:
        self._direct = np.sort(ledger.direct())
        self._claimed = np.concatenate([share["file"].copy() for share in ledger.loose_shares()])
        self._claimed.sort()
        self._best, self._is_tied = _winners(np.concatenate(list(map(_contested, ledger.loose_shares()))))
        self._contested = np.ascontiguousarray(self._best["file"])

    @property
    def refuses_any(self) -> bool:
        return bool(len(self._contested) or positions_in(self._direct, self._claimed)[1].any())

    def judge(self, loose: Table) -> tuple[Flags, Flags]:
        """Which claims lose to a better one, and which tie with another value's."""
        order = loose["file"].argsort()  # Sorted questions walk the tables once.
        claims = loose.take(order)
        is_beaten = positions_in(self._direct, claims["file"])[1]
        is_tied = np.zeros(len(claims), bool)
        places, is_contested = positions_in(self._contested, claims["file"])
        if is_contested.any():
            best = self._best.take(places)
            is_level = _are_level(claims, best)
            is_tied = is_contested & is_level & self._is_tied[places] & ~is_beaten
            is_beaten |= is_contested & ~is_tied & ~(is_level & (claims["value"] == best["value"]))
        # A claim is unknown only if the data changed while it was read.
        is_known = positions_in(self._claimed, claims["file"])[1]
        verdicts = np.empty((2, len(claims)), bool)
        verdicts[:, order] = is_beaten | ~is_known, is_tied
        return verdicts[0], verdicts[1]


def _contested(claims: Table) -> Table:
    """Those to a file that is claimed in more than one way."""
    claims = claims.take(claims["file"].argsort())
    earlier, later = claims[:-1], claims[1:]
    are_rivals = ~_are_level(earlier, later) | (earlier["value"] != later["value"])
    contested = later["file"][are_rivals & (earlier["file"] == later["file"])]
    return claims.compress(positions_in(contested, claims["file"])[1])


def _winners(claims: Table) -> tuple[Table, Flags]:
    """The best claim to each file, sorted by file, and whether another value's is as good."""
    claims = claims.take(np.lexsort((-claims["length"], claims["flaws"], claims["rank"], claims["file"])))
    is_first = np.ones(len(claims), bool)
    is_first[1:] = claims["file"][1:] != claims["file"][:-1]
    winners, owners = claims[is_first], is_first.cumsum() - 1
    best = winners.take(owners)
    # Of clip_a and clip_a_b, the longer names clip_a_b.wav better. Of two parts that do not nest, neither does.
    is_inside = (
        (claims["length"] < best["length"])
        & (claims["after"] >= best["after"])
        & (claims["after"] + claims["length"] <= best["after"] + best["length"])
    )
    is_tied = np.zeros(len(winners), bool)
    is_tied[owners[_are_level(claims, best) & (claims["value"] != best["value"]) & ~is_inside]] = True
    return winners, is_tied


def _are_level(claims: Table, others: Table) -> Flags:
    level: Flags = (claims["rank"] == others["rank"]) & (claims["flaws"] == others["flaws"])
    return level
