"""Reads one version of a dataset, whole, whatever is published or pruned meanwhile."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Partition, StoredFile, Version
from pipeline.catalog.names import version_name
from pipeline.mapping.times import Segments, segments_of
from pipeline.support.arrays import Flags, Ints
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.problems import Kind, Problem, problems_in
from pipeline.support.stopping import stop_if_interrupted
from pipeline.support.text import listed, quoted

_BATCH_ROWS = 16_384


class Rows(NamedTuple):
    table: pa.Table
    """The published columns."""
    utterances: pa.Table
    """The same rows by role: `row` (its position in the partition), `path`, `text`, `speaker` and `split`; `start` and
    `end` in seconds, where a null end is the recording's and two nulls are the whole clip; and `unreadable_time`."""


class OpenPartition:
    def __init__(self, dataset: Dataset, version: Version, partition: Partition, stack: ExitStack) -> None:
        self.version, self.partition, self.name = version, partition, partition.name
        self._dataset, self._stack = dataset, stack

    @cached_property
    def table_file(self) -> pq.ParquetFile:
        return self._open(self.partition.table)

    @cached_property
    def problems_file(self) -> pq.ParquetFile:
        return self._open(self.partition.problems)

    def read(self) -> pa.Table:
        with self._damage_reported():
            return self.table_file.read()

    def tables(self, size: int = _BATCH_ROWS, columns: list[str] | None = None) -> Iterator[pa.Table]:
        with self._damage_reported():
            for batch in self.table_file.iter_batches(size, columns=columns, use_threads=False):
                yield pa.Table.from_batches([batch])

    def rows(self, size: int = _BATCH_ROWS, only_roles: bool = False) -> Iterator[Rows]:
        """With `only_roles`, the columns that have no role are not read."""
        roles = self.version.roles
        with_roles = [roles.audio, roles.text, roles.speaker, roles.split, *roles.units_per_second]
        first = 0
        for table in self.tables(size, list(dict.fromkeys(filter(None, with_roles))) if only_roles else None):
            stop_if_interrupted()
            yield self._with_roles(table, np.arange(first, first + len(table)))
            first += len(table)

    def rows_at(self, positions: Ints) -> Iterator[Rows]:
        """The rows at these sorted positions. Only the row groups that hold them are read."""
        first = 0
        for group in range(self.table_file.num_row_groups if len(positions) else 0):
            count = self.table_file.metadata.row_group(group).num_rows
            if len(own := positions[(positions >= first) & (positions < first + count)]):
                with self._damage_reported():
                    table = self.table_file.read_row_group(group)
                yield self._with_roles(table.take(own - first), own)
            first += count

    def _with_roles(self, table: pa.Table, positions: Ints) -> Rows:
        roles = self.version.roles
        columns = {"row": pa.array(positions)}
        for role, name in {
            "path": roles.audio,
            "text": roles.text,
            "speaker": roles.speaker,
            "split": roles.split,
        }.items():
            columns[role] = table[name].cast(pa.string()) if name else pa.nulls(len(table), pa.string())
        start, end, is_unreadable = self.segments(table, positions)
        return Rows(table, pa.table(columns | {"start": start, "end": end, "unreadable_time": is_unreadable}))

    def segments(self, table: pa.Table, positions: Ints) -> Segments:
        """The times of the rows at these positions, given a table of them that has the columns of times."""
        segments = segments_of(table, self.version.roles)
        has_no_start = segments.start.is_null().to_numpy(zero_copy_only=False)
        return segments._replace(is_unreadable=segments.is_unreadable | (has_no_start & self._has_lost_time[positions]))

    def problems(self, kinds: Collection[str] = ()) -> Iterator[Problem]:
        """Of those kinds, or else all."""
        if self.partition.counts.problems:
            with self._damage_reported():
                yield from problems_of(self.problems_file, kinds)

    @cached_property
    def _has_lost_time(self) -> Flags:
        """A time that was no number, or was cut off its row, is null in the table. That must not pass for no time."""
        is_lost = np.zeros(self.partition.counts.rows, bool)
        time_columns = list(self.version.roles.units_per_second)
        if time_columns and self.partition.counts.problems:
            with self._damage_reported():
                problems = self.problems_file.read(["kind", "column", "row"])
            concerns_times = pc.field("column").isin(time_columns) | (pc.field("kind") == Kind.SHORT_ROW.value)
            is_lost[problems.filter(concerns_times)["row"].drop_null().to_numpy()] = True
        return is_lost

    def _open(self, stored: StoredFile) -> pq.ParquetFile:
        with self._damage_reported():
            file = self._stack.enter_context(self._dataset.files.open(stored.name))
            if file.size() != stored.bytes:
                raise self._damaged()
            return pq.ParquetFile(file, pre_buffer=False)

    @contextmanager
    def _damage_reported(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise
        except (OSError, pa.ArrowException) as error:
            raise self._damaged() from error

    def _damaged(self) -> CatalogError:
        fault = f"a file of partition {quoted(self.name)} in version {self.version.number} is damaged or gone"
        return CatalogError(self._dataset.folder, fault, "`catalog ingest --force` writes the table again.")


@dataclass(frozen=True)
class OpenVersion:
    version: Version
    partitions: list[OpenPartition]
    """Those that were asked for, in source order."""


@contextmanager
def open_version(
    dataset: Dataset, number: int | None = None, partitions: Collection[str] = ()
) -> Iterator[OpenVersion]:
    """The current version or a numbered one. Inside the block no publish or prune changes it, or its audio."""
    with ExitStack() as stack:
        with disk_errors(dataset.folder):
            dataset.settle_if_allowed()
            version = dataset.version(number)
            while dataset.numbers() and not stack.enter_context(dataset.files.in_use(version_name(version.number))):
                version = dataset.version(number)  # It was pruned just now.
        chosen = _chosen(dataset, version, partitions)
        yield OpenVersion(version, [OpenPartition(dataset, version, partition, stack) for partition in chosen])


@contextmanager
def open_known(dataset: Dataset, version: Version) -> Iterator[OpenVersion]:
    """A version whose manifest is read already. It is quicker than `open_version`, for hundreds of datasets."""
    with ExitStack() as stack:
        is_kept = stack.enter_context(dataset.files.in_use(version_name(version.number)))
        if not is_kept and dataset.numbers():
            raise CatalogError(dataset.id, f"version {version.number} was pruned just now", "Run this again.")
        yield OpenVersion(version, [OpenPartition(dataset, version, it, stack) for it in version.partitions])


def _chosen(dataset: Dataset, version: Version, names: Collection[str]) -> list[Partition]:
    for name in names:
        if not any(name in (it.name, it.key) for it in version.partitions):
            known = listed(it.name for it in version.partitions)
            raise CatalogError(dataset.folder, f"no partition {quoted(name)}", f"The partitions: {known}.")
    return [it for it in version.partitions if not names or it.name in names or it.key in names]


def problems_of(file: pq.ParquetFile, kinds: Collection[str] = ()) -> Iterator[Problem]:
    for batch in file.iter_batches(2048):
        yield from problems_in(batch.filter(pc.is_in(batch["kind"], pa.array(list(kinds)))) if kinds else batch)
