"""What a split is for, going by its name, and which partitions hold clips that are meant to be held out."""

import re
from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from pipeline.catalog.reading import OpenPartition, OpenVersion
from pipeline.support.hashes import NO_VALUE, Hashes, column_hashes
from pipeline.support.text import counted, quoted


class Purpose(IntEnum):
    UNKNOWN = 0
    TRAIN = 1
    DEV = 2
    TEST = 3


HELD_OUT = (Purpose.DEV, Purpose.TEST)
_WORDS = {
    Purpose.TRAIN: "train|training|trn",
    Purpose.DEV: "dev|devel|development|devtest|val|valid|validation",
    Purpose.TEST: "test|testing|tst|eval|evaluation|held[-_ ]?out|hold[-_ ]?out",
}
_CAPITAL_IN_A_WORD = re.compile("(?<=[a-z])(?=[A-Z])")


def purpose_of(name: str) -> Purpose:
    """A name such as `train_dev`, which says both, says nothing."""
    words = _CAPITAL_IN_A_WORD.sub(" ", name).lower()
    named = [it for it, word in _WORDS.items() if re.search(f"(?<![a-z])({word})(set|data)?(?![a-z])", words)]
    if not named or (Purpose.TRAIN in named and len(named) > 1):
        return Purpose.UNKNOWN
    return named[-1]


def split_of(partition: str, cell: str | None) -> tuple[str, Purpose]:
    """A row's split: its cell in the `split` column where that says more than its partition's name does."""
    by_partition, by_cell = purpose_of(partition), purpose_of(cell or "")
    if by_partition in HELD_OUT or by_cell in (Purpose.UNKNOWN, by_partition):
        return partition, by_partition
    return f"{partition}/{cell}", by_cell


def held_out_warnings(opened: OpenVersion) -> list[str]:
    """Compares the paths in the partitions that are open, and reads no audio."""
    if len({purpose_of(part.name) in HELD_OUT for part in opened.partitions}) < 2:
        return []
    return warnings_for({part.name: _distinct_paths(part) for part in opened.partitions})


def _distinct_paths(partition: OpenPartition) -> Hashes:
    batches = [column_hashes(rows.utterances["path"]) for rows in partition.rows(only_roles=True)]
    return distinct(np.concatenate([np.empty(0, np.uint64), *batches]))


def distinct(hashes: Hashes) -> Hashes:
    """Sorted, and without `NO_VALUE`."""
    ordered = np.sort(hashes)
    values: Hashes = ordered[np.diff(ordered, prepend=np.uint64(NO_VALUE)) != 0]
    return values


def warnings_for(clips_of: Mapping[str, Hashes]) -> list[str]:
    """`clips_of` has the `distinct` clips of each partition."""
    held_out = [name for name in clips_of if purpose_of(name) in HELD_OUT]
    warnings = []
    for name, clips in clips_of.items():
        if name in held_out:
            continue
        shared = {other: _count_among(clips_of[other], clips) for other in held_out}
        amounts = [f"{counted(count, 'clip')} of {quoted(other)}" for other, count in shared.items() if count]
        if amounts:
            warnings.append(f"{quoted(name)} holds {' and '.join(amounts)}, so training on it would spoil their scores")
    return warnings


def subsets_of(name: str, clips_of: Mapping[str, Hashes]) -> list[str]:
    """The partitions whose clips are all in this one too. Between train and test that is a leak instead."""
    return [
        other
        for other, theirs in clips_of.items()
        if other != name
        and not _must_differ(name, other)
        and 0 < len(theirs) <= len(clips_of[name])
        and _count_among(theirs, clips_of[name]) == len(theirs)
    ]


def _must_differ(one: str, other: str) -> bool:
    purposes = {purpose_of(one), purpose_of(other)}
    return len(purposes) == 2 and Purpose.UNKNOWN not in purposes


def _count_among(clips: Hashes, others: Hashes) -> int:
    if not len(others):
        return 0
    places = np.searchsorted(others, clips).clip(max=len(others) - 1)
    return int(np.count_nonzero(others[places] == clips))
