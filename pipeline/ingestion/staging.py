"""Writes one source's mapped batches to staged files, a pair for each partition."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Self
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.catalog.footer import FOOTER_KEY, Footer
from pipeline.catalog.manifest import Counts
from pipeline.catalog.names import MAX_SPLITS, UNSPLIT
from pipeline.readers.base import text_array
from pipeline.storage.disk_directory import sync
from pipeline.support.arrays import Ints
from pipeline.support.problems import PROBLEM_SCHEMA
from pipeline.support.threads import ahead

_SAMPLE_BYTES = 32 << 10


class TooManySplitsError(Exception):
    """The `split` column has too many values to be partitions."""


class PartitionWriter:
    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        self.counts = Counts()
        self._paths = folder / f"{uuid4().hex}.tmp", folder / f"{uuid4().hex}.tmp"
        self._schema = schema
        self._table: pq.ParquetWriter | None = None
        self._problems = pq.ParquetWriter(
            self._paths[1], PROBLEM_SCHEMA, use_dictionary=["kind", "column", "file", "message"], write_statistics=False
        )

    def _opened(self, sample: pa.Table) -> pq.ParquetWriter:
        """Hashing or ranking unique text, and compressing digests, takes time and saves nothing."""
        if not self._table:
            schema = self._schema
            self._table = pq.ParquetWriter(
                self._paths[0],
                schema,
                use_dictionary=[it.name for it in schema if it.type != pa.string() or it.name in ("split", "section")],
                write_statistics=[it.name for it in schema if it.type in (pa.int64(), pa.float64())],
                compression={name: "none" if _is_noise(sample[name]) else "snappy" for name in schema.names},
                write_batch_size=1 << 14,
            )
        return self._table

    def write(self, table: pa.Table, problems: pa.Table, rows: Ints | None = None) -> None:
        """`rows` gives each row of the batch its position in `table`, if that is only a part of the batch."""
        if len(table):
            self._opened(table).write_table(table)
        if len(problems):
            row = pc.add(problems["row"] if rows is None else pc.take(rows, problems["row"]), self.counts.rows)
            stored = problems.drop_columns("split").set_column(PROBLEM_SCHEMA.get_field_index("row"), "row", row)
            self._problems.write_table(stored)
        self.counts += Counts.of(len(table), problems)

    def finish(self, footer: Footer) -> tuple[Path, Path]:
        """Returns the files of the table and of its problems."""
        for writer, path in zip((self._opened(self._schema.empty_table()), self._problems), self._paths, strict=True):
            writer.add_key_value_metadata({FOOTER_KEY: json.dumps(footer)})
            writer.close()
            sync(path)
        return self._paths

    def abandon(self) -> None:
        for writer in filter(None, (self._table, self._problems)):
            with suppress(OSError, pa.ArrowException):
                writer.close()
            writer.is_open = False  # Or its finalizer would try again, and complain.


def _is_noise(column: pa.ChunkedArray) -> bool:
    values = column.chunk(0) if len(column) else pa.nulls(0)
    values = values.dictionary if pa.types.is_dictionary(values.type) else values
    if values.type != pa.string() or not (text := values.buffers()[2]) or len(text) < _SAMPLE_BYTES:
        return False
    return len(pa.compress(text[:_SAMPLE_BYTES], "snappy")) > 0.9 * _SAMPLE_BYTES


class SourceWriter:
    """Writes to the partition given, or else to the one that each row's split column names."""

    def __init__(self, folder: Path, schema: pa.Schema, partition: str | None, split_column: str | None) -> None:
        self.folder, self._schema, self._split_column = folder, schema, split_column
        self._only = partition or (None if split_column else UNSPLIT)
        self._writers: dict[str, PartitionWriter] = {}
        self._first: PartitionWriter | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for writer in filter(None, {*self._writers.values(), self._first}):
            writer.abandon()

    def write(self, batches: Iterable[tuple[pa.Table, pa.Table]]) -> None:
        """Each batch is a table and its problems. One is divided among the partitions while the last is written."""
        if self._only:
            for table, problems in batches:
                self._writer(self._only).write(table, problems)
            return
        with closing(ahead(list(self._divided(*batch)) for batch in batches)) as divided:
            for writer, table, problems, rows in chain.from_iterable(divided):
                writer.write(table, problems, rows)

    def _divided(
        self, table: pa.Table, problems: pa.Table
    ) -> Iterator[tuple[PartitionWriter, pa.Table, pa.Table, Ints | None]]:
        cells = table[self._split_column].combine_chunks()
        if not pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_encode()
        # Each distinct value is named once. The last stands for null.
        split_of_value = [value or UNSPLIT for value in [*cells.dictionary.cast(pa.string()).to_pylist(), None]]
        values = cells.indices.fill_null(len(cells.dictionary))
        present = [split_of_value[value] for value in values.unique().to_pylist()]
        if len({*present, *self._writers} - {UNSPLIT}) > MAX_SPLITS:
            raise TooManySplitsError
        names = text_array(list(dict.fromkeys([*self._writers, *present])))
        row_codes = pc.index_in(text_array(split_of_value), names).take(values)
        problem_codes = pc.coalesce(row_codes.take(problems["row"]), pc.index_in(problems["split"], names))
        codes, problem_codes = row_codes.to_numpy(), problem_codes.fill_null(0).to_numpy()
        for code, name in enumerate(names.to_pylist() or [None]):
            mine = codes == code
            writer = self._writer(name) if name else self._first_writer()
            rows = table if mine.all() else table.filter(mine)
            own_problems = problems.filter(problem_codes == code)
            yield writer, rows, own_problems, mine.cumsum() - 1 if len(own_problems) else None

    def declare(self, partitions: list[str]) -> None:
        """These get a file, in this order, whether or not they get a row."""
        for partition in partitions:
            self._writer(partition)

    def partitions(self) -> dict[str, PartitionWriter]:
        if not self._writers:
            self._writer(self._only or UNSPLIT)
        return self._writers

    def _writer(self, partition: str) -> PartitionWriter:
        if partition not in self._writers:
            fresh = PartitionWriter(self.folder, self._schema) if self._writers else self._first_writer()
            self._writers[partition] = fresh
        return self._writers[partition]

    def _first_writer(self) -> PartitionWriter:
        """Takes the left-out rows that belong to no partition, even before the first partition has a name."""
        self._first = self._first or PartitionWriter(self.folder, self._schema)
        return self._first
