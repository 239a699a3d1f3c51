"""The kinds of NumPy array that the packages pass each other, and small steps that NumPy lacks."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Ints = npt.NDArray[np.intp]
Floats = npt.NDArray[np.float64]
Flags = npt.NDArray[np.bool_]


def flags(values: pa.Array | pa.ChunkedArray) -> Flags:
    """False where a value is null."""
    return np.array(values.fill_null(False), bool)


def distinct_numbers(numbers: Ints) -> Ints:
    """As `np.unique`, and many times as fast for the small numbers that routes and folders go by."""
    return np.flatnonzero(np.bincount(numbers))


def positions_in(table: npt.NDArray[np.int64], wanted: npt.NDArray[np.int64]) -> tuple[Ints, Flags]:
    """Where each of `wanted` is in the sorted table, and whether it is there."""
    if not len(table):
        return np.zeros(len(wanted), np.intp), np.zeros(len(wanted), bool)
    places = table.searchsorted(wanted)
    places.clip(max=len(table) - 1, out=places)
    return places, table[places] == wanted


def runs_in(table: npt.NDArray[np.integer], wanted: npt.NDArray[np.integer]) -> tuple[Ints, Ints]:
    """Where the equals of each of `wanted` start in the sorted table, and how many they are."""
    starts, counts = np.zeros((2, len(wanted)), np.intp)
    if len(table):
        order = wanted.argsort()  # Sorted questions walk the table once.
        starts[order] = table.searchsorted(wanted[order])
        counts[:] = table.take(starts, mode="clip") == wanted
        several = np.flatnonzero(table.take(starts + 1, mode="clip") == wanted)  # Few need a second search.
        counts[several] = table.searchsorted(wanted[several], "right") - starts[several]
    return starts, counts


def spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Spells out ranges: starts [5, 9] and counts [2, 1] give the owners [0, 0, 1] and the members [5, 6, 9]."""
    owners = np.repeat(np.arange(len(starts)), counts)
    firsts = counts.cumsum() - counts
    return owners, starts[owners] + np.arange(len(owners)) - firsts[owners]
