"""Reads what is published, as one consistent version."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.catalog import manifest
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.footer import Footer
from pipeline.catalog.manifest import Version
from pipeline.mapping.roles import roles_by_name
from pipeline.mapping.times import segments_of
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.problems import Kind, Problem, problems_in
from pipeline.support.text import listed, quoted


@dataclass(frozen=True)
class Partition:
    stem: str
    footer: Footer
    file: pq.ParquetFile

    def read(self, columns: list[str] | None = None) -> pa.Table:
        try:
            return self.file.read(columns)
        except (OSError, pa.ArrowException) as error:
            where = f"{self.footer.dataset_id}/{self.stem}.parquet"
            raise CatalogError(where, "the file is damaged", "Ingest it again with --force.") from error


@contextmanager
def open_partitions(dataset: Dataset, only: str | None = None) -> Iterator[list[Partition]]:
    """In source order. The files are open, so a later publish does not change what they hold."""
    with ExitStack() as stack:
        with disk_errors(dataset.folder), dataset.settled():
            footers = dataset.footers_unlocked()
            _check_whole(dataset, footers)
            stems = [stem for stem, footer in footers.items() if only in (None, stem, footer.partition)]
            if not stems:
                known = listed(footer.partition for footer in footers.values())
                raise CatalogError(dataset.folder, f"no partition {quoted(only)}", f"The partitions: {known}.")
            files = [stack.enter_context(pq.ParquetFile(dataset.table_path(stem), pre_buffer=False)) for stem in stems]
        yield [Partition(stem, footers[stem], file) for stem, file in zip(stems, files, strict=True)]


def _check_whole(dataset: Dataset, footers: dict[str, Footer]) -> None:
    for path in dataset.table_paths():
        if path.stem not in footers:
            raise CatalogError(path, "the file is damaged or was not published here", "Move it away, and ingest again.")
    if not footers:
        raise dataset.not_published()
    if len({(footer.schema_digest, *footer.dtypes.items()) for footer in footers.values()}) > 1:
        raise CatalogError(dataset.folder, "the partitions are a mix of two schema versions", "Ingest it again.")


def iter_problems(path: Path, kinds: list[str] | None = None) -> Iterator[Problem]:
    with disk_errors(path), pq.ParquetFile(path) as file:
        for batch in file.iter_batches(2048):
            yield from problems_in(batch.filter(pc.is_in(batch["kind"], pa.array(kinds))) if kinds else batch)


def first_problems(path: Path, kinds: list[str], limit: int) -> list[Problem]:
    return list(islice(iter_problems(path, kinds), limit))


class Rows(NamedTuple):
    table: pa.Table
    """The published columns."""
    utterances: pa.Table
    """The same rows by role: `row` (its position in the partition), `path`, `text`, `speaker` and `split`; `start` and
    `end` in seconds, where a null end is the recording's and two nulls are the whole clip; and `unreadable_time`."""


@dataclass(frozen=True)
class OpenPartition:
    version: Version
    partition: manifest.Partition
    table_file: pq.ParquetFile
    problems_file: pq.ParquetFile

    @property
    def name(self) -> str:
        return self.partition.name

    def rows(self, size: int = 16_384, only_roles: bool = False) -> Iterator[Rows]:
        """With `only_roles`, the columns that have no role are not read."""
        roles = self.version.roles
        texts = {"path": roles.audio, "text": roles.text, "speaker": roles.speaker, "split": roles.split}
        with_roles = list(dict.fromkeys(filter(None, [*texts.values(), *roles.units_per_second])))
        lost_times, first = self._rows_with_lost_times(), 0
        for batch in self.table_file.iter_batches(size, columns=with_roles if only_roles else None, use_threads=False):
            table = pa.Table.from_batches([batch])
            positions = np.arange(first, first + len(table))
            columns = {"row": pa.array(positions)}
            for role, name in texts.items():
                columns[role] = table[name].cast(pa.string()) if name else pa.nulls(len(table), pa.string())
            segments = segments_of(table, roles)
            columns |= {"start": segments.start, "end": segments.end}
            has_no_start = segments.start.is_null().to_numpy(zero_copy_only=False)
            columns["unreadable_time"] = segments.is_unreadable | (has_no_start & np.isin(positions, lost_times))
            yield Rows(table, pa.table(columns))
            first += len(table)

    def _rows_with_lost_times(self) -> list[int]:
        """A time that was no number, or was cut off its row, is null in the table. That must not pass for no time."""
        time_columns = list(self.version.roles.units_per_second)
        if not time_columns or not self.partition.counts.problems:
            return []
        problems = self.problems_file.read(["kind", "column", "row"])
        is_lost = pc.field("column").isin(time_columns) | (pc.field("kind") == Kind.SHORT_ROW.value)
        rows: list[int] = problems.filter(is_lost)["row"].to_pylist()
        return rows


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
    with open_partitions(dataset) as parts, ExitStack() as stack:
        first, unknown = parts[0].footer, manifest.StoredFile("", 0)
        described = tuple(
            manifest.Partition(
                it.footer.partition,
                it.stem,
                manifest.Counts(**vars(it.footer.counts)),
                unknown,
                unknown,
                it.footer.fingerprint,
            )
            for it in parts
        )
        roles = roles_by_name(first.audio_column, first.dtypes)
        version = Version(
            dataset.id,
            1,
            first.published_at,
            first.task,
            first.dtypes,
            roles,
            described,
            (),
            first.source,
            first.root,
            tuple(first.readable),
            first.schema_digest,
            first.schema_commit,
            None,
        )
        if number not in (None, 1):
            raise CatalogError(dataset.folder, f"there is no version {number}")
        for name in partitions:
            if not any(name in (it.name, it.key) for it in described):
                known = listed(it.name for it in described)
                raise CatalogError(dataset.folder, f"no partition {quoted(name)}", f"The partitions: {known}.")
        yield OpenVersion(
            version,
            [
                OpenPartition(
                    version, it, part.file, stack.enter_context(pq.ParquetFile(dataset.problems_path(it.key)))
                )
                for it, part in zip(described, parts, strict=True)
                if not partitions or it.name in partitions or it.key in partitions
            ],
        )
