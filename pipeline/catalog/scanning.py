"""Reads a version by row group, on several cores. A position counts rows through all of its partitions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenPartition, OpenVersion
from pipeline.support.arrays import Flags, Ints
from pipeline.support.errors import CatalogError
from pipeline.support.settings import cores
from pipeline.support.threads import in_threads

Result = TypeVar("Result")
_MAX_THREADS = 8


class RowGroup(NamedTuple):
    partition: OpenPartition
    number: int
    first_row: int
    """In its partition."""
    span: slice
    """Its positions."""


class Row(NamedTuple):
    partition: str
    key: str
    """The partition's."""
    number: int
    """In its partition."""
    position: int
    cells: dict[str, Any]
    clip: str | None
    speaker: str | None
    start: float | None
    end: float | None
    has_unreadable_time: bool


def first_positions(version: Version) -> dict[str, int]:
    """By the name of each partition."""
    firsts, position = {}, 0
    for partition in version.partitions:
        firsts[partition.name] = position
        position += partition.counts.rows
    return firsts


def spans_of(version: Version) -> dict[str, slice]:
    """The positions of each partition's rows, by its name."""
    firsts = first_positions(version)
    return {it.name: slice(firsts[it.name], firsts[it.name] + it.counts.rows) for it in version.partitions}


def text_columns(version: Version) -> list[str]:
    """The column of text or, where none has that role, as in parallel text, all that could hold some."""
    if version.roles.text:
        return [version.roles.text]
    taken = {*version.path_columns, version.roles.speaker, version.roles.split, *version.roles.units_per_second}
    return [name for name, dtype in version.dtypes.items() if dtype in ("string", "file_content") and name not in taken]


def scan(
    dataset: Dataset,
    opened: OpenVersion,
    columns: Sequence[str],
    is_wanted: Flags,
    work: Callable[[RowGroup, pa.Table], Result],
) -> Iterator[Result]:
    """What `work` makes of each row group that holds a wanted position, in order."""
    groups = [group for group in _row_groups(opened) if is_wanted[group.span].any()]
    with ExitStack() as stack:
        names = {group.partition.partition.table.name for group in groups}
        files = {name: stack.enter_context(dataset.files.open(name)) for name in names}

        def read(group: RowGroup) -> Result:
            file, metadata = files[group.partition.partition.table.name], group.partition.table_file.metadata
            try:
                # A reader of its own, since threads cannot share one.
                reader = pq.ParquetFile(file, metadata=metadata, pre_buffer=False)
                table = reader.read_row_group(group.number, list(dict.fromkeys(columns)), use_threads=False)
            except (OSError, pa.ArrowException) as error:
                remedy = "`catalog ingest --force` writes the table again."
                raise CatalogError(dataset.folder, "a table is damaged", remedy) from error
            return work(group, table)

        yield from in_threads(read, groups, min(cores(), _MAX_THREADS))


def rows_at(dataset: Dataset, opened: OpenVersion, positions: Ints, columns: Sequence[str]) -> list[Row]:
    """In the order given, with the cells of those columns."""
    roles = opened.version.roles
    is_wanted = np.zeros(opened.version.counts.rows, bool)
    is_wanted[positions] = True
    needed = [name for name in (roles.audio, roles.speaker, *roles.units_per_second, *columns) if name]

    def wanted_rows(group: RowGroup, table: pa.Table) -> tuple[RowGroup, Ints, pa.Table]:
        offsets = np.flatnonzero(is_wanted[group.span])
        return group, offsets, table.take(offsets)

    found = {}
    for group, offsets, table in scan(dataset, opened, needed, is_wanted, wanted_rows):
        partition = group.partition.partition
        starts, ends, is_unreadable = group.partition.segments(table, offsets + group.first_row)
        speakers = table[roles.speaker].cast(pa.string()) if roles.speaker else pa.nulls(len(table))
        for at, (offset, cells) in enumerate(zip(offsets.tolist(), table.to_pylist(), strict=True)):
            found[group.span.start + offset] = Row(
                partition=partition.name,
                key=partition.key,
                number=group.first_row + offset,
                position=group.span.start + offset,
                cells={name: cells[name] for name in columns},
                clip=cells[roles.audio] if roles.audio else None,
                speaker=speakers[at].as_py(),
                start=starts[at].as_py(),
                end=ends[at].as_py(),
                has_unreadable_time=bool(is_unreadable[at]),
            )
    return [found[position] for position in positions.tolist()]


def _row_groups(opened: OpenVersion) -> Iterator[RowGroup]:
    firsts = first_positions(opened.version)
    for partition in opened.partitions:
        metadata, row = partition.table_file.metadata, 0
        for number in range(metadata.num_row_groups):
            first, count = firsts[partition.name] + row, metadata.row_group(number).num_rows
            yield RowGroup(partition, number, row, slice(first, first + count))
            row += count
