"""What changed between two versions. A row is known by its clip and start or, without audio, by its content."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.matching import (
    Comparison,
    HashedRows,
    clip_names,
    comparable,
    comparisons,
    hash_rows,
    pair_up,
)
from pipeline.catalog.reading import OpenPartition, Rows, open_version
from pipeline.support.arrays import Ints
from pipeline.support.errors import CatalogError
from pipeline.support.hashes import mixed
from pipeline.support.threads import in_threads

Change = Literal["added", "removed", "changed", "moved"]


@dataclass(frozen=True)
class Example:
    change: Change
    partition: str
    """Where the row is, or for a removed row where it was."""
    row: int
    clip: str | None
    start: float | None
    text: str | None
    moved_from: str | None = None
    cells: dict[str, list[Any]] = field(default_factory=dict)
    """The old and the new value of each column that differs."""


@dataclass(frozen=True)
class Diff:
    dataset_id: str
    from_version: int | None
    """None if `to_version` is the first, so that every row is added."""
    to_version: int
    added: int
    removed: int
    changed: int
    moved: int
    columns_added: list[str]
    columns_removed: list[str]
    examples: list[Example]


class _Side(NamedTuple):
    partitions: Sequence[OpenPartition]
    comparison: Comparison


class _Shown(NamedTuple):
    partition: str
    row: int
    clip: str | None
    start: float | None
    text: str | None
    cells: dict[str, Any]


def diff(dataset: Dataset, first: int | None = None, second: int | None = None, limit: int | None = 10) -> Diff:
    """From `first` to `second`, or else to the current version. With neither, the last change."""
    if first is None:
        first, second = _last_change(dataset)
    with open_version(dataset, second) as after, open_version(dataset, first or after.version.number) as before:
        old_way, new_way = comparisons(dataset, before.partitions, after.partitions)
        # A file that both versions hold pairs with itself row for row.
        shared = set(before.version.file_sizes) & set(after.version.file_sizes) if first else set()
        old_parts = [it for it in before.partitions if first and it.partition.table.name not in shared]
        new_parts = [it for it in after.partitions if it.partition.table.name not in shared]
        old, new = _Side(old_parts, old_way), _Side(new_parts, new_way)
        old_rows, new_rows = in_threads(lambda side: hash_rows(*side), [old, new])
        pa.default_memory_pool().release_unused()  # What reading took, before pairing takes as much again.
        changes = _changes(old_rows, new_rows)
        examples = _examples(changes, old, new, limit)
    return Diff(
        dataset_id=dataset.id,
        from_version=first,
        to_version=after.version.number,
        added=len(changes["added"][1]),
        removed=len(changes["removed"][0]),
        changed=len(changes["changed"][1]),
        moved=len(changes["moved"][1]),
        columns_added=[name for name in after.version.dtypes if name not in before.version.dtypes],
        columns_removed=[name for name in before.version.dtypes if name not in after.version.dtypes],
        examples=examples,
    )


def _last_change(dataset: Dataset) -> tuple[int | None, int]:
    numbers = dataset.numbers() or [dataset.version().number]
    if len(numbers) > 1:
        return numbers[-2], numbers[-1]
    if numbers[0] > 1:
        raise CatalogError(dataset.id, f"only version {numbers[0]} is kept, so there is nothing to compare it to")
    return None, numbers[0]


def _changes(old: HashedRows, new: HashedRows) -> dict[Change, tuple[Ints, Ints]]:
    """For each kind of change, the positions of its rows in the old version and in the new."""
    old_left, new_left = np.arange(len(old.identity)), np.arange(len(new.identity))
    pairs = []
    # The closest likeness first: the very row, the row edited, the row moved, the row moved and edited.
    for fields in (("partition", "content"), ("partition",), ("content",), ()):
        old_keys = mixed(old.identity[old_left], *(getattr(old, name)[old_left] for name in fields))
        new_keys = mixed(new.identity[new_left], *(getattr(new, name)[new_left] for name in fields))
        ours, theirs = pair_up(old_keys, new_keys)
        pairs.append((old_left[ours], new_left[theirs]))
        old_left, new_left = np.delete(old_left, ours), np.delete(new_left, theirs)
    _, edited, moved, moved_and_edited = pairs
    return {
        "added": (new_left[:0], new_left),
        "removed": (old_left, old_left[:0]),
        "changed": _in_table_order(edited, moved_and_edited),
        "moved": _in_table_order(moved, moved_and_edited),
    }


def _in_table_order(*pairs: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    old, new = (np.concatenate(side) for side in zip(*pairs, strict=True))
    order = new.argsort()
    return old[order], new[order]


def _examples(changes: dict[Change, tuple[Ints, Ints]], old: _Side, new: _Side, limit: int | None) -> list[Example]:
    chosen = {change: (ours[:limit], theirs[:limit]) for change, (ours, theirs) in changes.items()}
    was = _shown(old, np.concatenate([ours for ours, _ in chosen.values()]))
    now = _shown(new, np.concatenate([theirs for _, theirs in chosen.values()]))
    examples = [Example("added", *now[at][:5]) for at in chosen["added"][1]]
    examples += [Example("removed", *was[at][:5]) for at in chosen["removed"][0]]
    for change in ("changed", "moved"):
        for old_at, new_at in zip(*chosen[change], strict=True):
            before, after = was[old_at], now[new_at]
            cells = {name: [before.cells[name], it] for name, it in after.cells.items() if it != before.cells[name]}
            moved_from = before.partition if before.partition != after.partition else None
            examples.append(Example(change, *after[:5], moved_from, cells))
    return examples


def _shown(side: _Side, positions: Ints) -> dict[int, _Shown]:
    """The rows at these positions, which count through all of the side's partitions."""
    wanted = np.unique(positions)
    shown: dict[int, _Shown] = {}
    first = 0
    for partition in side.partitions:
        count = partition.partition.counts.rows
        own = wanted[(wanted >= first) & (wanted < first + count)] - first
        for rows in partition.rows_at(own):
            shown |= {first + row.row: row for row in _describe(partition, rows, side.comparison)}
        first += count
    return shown


def _describe(partition: OpenPartition, rows: Rows, comparison: Comparison) -> list[_Shown]:
    version, utterances = partition.version, rows.utterances
    clips = clip_names(utterances["path"], comparison).to_pylist()
    cells = comparable(rows, version, comparison).to_pylist() or [{}] * len(clips)
    return [
        _Shown(partition.name, it["row"], clip, it["start"], it["text"] if version.roles.text else _joined(own), own)
        for it, clip, own in zip(utterances.to_pylist(), clips, cells, strict=True)
    ]


def _joined(cells: dict[str, Any]) -> str:
    return " | ".join(str(value) for value in cells.values() if value is not None)
