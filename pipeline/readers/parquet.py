"""The format `parquet`. A row's line is its number in the file, from 1."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.readers.base import BATCH_BYTES, BATCH_ROWS, Batch, Batches, Source, text_array
from pipeline.readers.parquet_cells import Leaf, as_texts, is_binary, is_file, leaves, values_at
from pipeline.schema import FieldName
from pipeline.storage.embedded import Embedded, unpacked_addresses
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import quoted


class _Column(NamedTuple):
    leaf: Leaf
    kind: pa.DataType

    @property
    def name(self) -> str:
        return ".".join(self.leaf)


class Parquet(Source):
    @cached_property
    def _footer(self) -> tuple[pa.Schema, int]:
        with self._open() as file:
            return file.schema_arrow, file.metadata.num_rows

    @property
    def row_count(self) -> int:
        return self._footer[1]

    @cached_property
    def columns(self) -> dict[FieldName, _Column]:
        found = [_Column(*it) for it in leaves(self._footer[0], self.schema.wanted)]
        names = [column.name for column in found]
        if not self.schema.columns and len(set(names)) < len(names):
            raise CatalogError(self.where, "two of its columns have the same name", "Declare `columns`.")
        return {field: found[at] for field, at in self.bind(names).items()}

    def fields(self) -> list[FieldName]:
        return list(self.columns)

    def gives_addresses(self, name: FieldName | None) -> bool:
        """Plain bytes are a file only where the schema says so."""
        if name is None or name not in self.columns:
            return False
        kind = self.columns[name].kind
        return is_file(kind) or (is_binary(kind) and bool(self._file_columns_from(name)))

    def batches(self) -> Batches:
        embedded = {
            name: unpacked_addresses(self.tree, self.origin, column.name, partial(self.embedded_files, column))
            for name, column in self.columns.items()
            if self.gives_addresses(name)
        }
        plain = {name: column for name, column in self.columns.items() if name not in embedded}
        line = 1
        for values in self._read([column.name for column in plain.values()]):
            cells = {}
            unreadable: dict[int, FieldName] = {}
            for name, column in plain.items():
                cells[name], failed = as_texts(values_at(values, column.leaf))
                unreadable |= dict.fromkeys(failed, name)
            cells |= {name: text_array(list(islice(found, len(values)))) for name, found in embedded.items()}
            yield self._batch(cells, np.arange(line, line + len(values)), unreadable)
            line += len(values)

    def embedded_files(self, column: _Column) -> Iterator[Embedded]:
        for batch in self._read([column.name]):
            for value in values_at(batch, column.leaf).to_pylist():
                if isinstance(value, dict):
                    yield Embedded(str(value.get("path") or ""), value["bytes"])
                else:
                    yield Embedded(None, value)

    def _file_columns_from(self, name: FieldName) -> list[str]:
        """The table's columns of files that this source column fills."""
        if not self.schema.columns:
            return [str(name)] if name == self.schema.audio_column else []
        return [own for own, it in self.schema.columns.items() if it.source_column == name and it.names_file]

    def _batch(self, cells: dict[FieldName, pa.Array], lines: np.ndarray, unreadable: dict[int, FieldName]) -> Batch:
        problems = []
        for row, name in sorted(unreadable.items()):
            message = f"{quoted(name)} holds bytes that are not UTF-8; if they are a file, declare `dtype: file_path`"
            problems.append(Problem(Kind.MALFORMED_ROW, None, None, self.origin, int(lines[row]), None, message))
        if unreadable:
            kept = np.delete(np.arange(len(lines)), list(unreadable))
            cells, lines = {name: texts.take(kept) for name, texts in cells.items()}, lines[kept]
        for name in filter(self.gives_addresses, cells):
            problems += self._without_file(name, cells[name], lines)
        return Batch(cells, [self.origin] * len(lines), lines.tolist(), problems)

    def _without_file(self, name: FieldName, addresses: pa.Array, lines: np.ndarray) -> list[Problem]:
        message = f"the row holds no bytes; where the files lie beside the table, their names are in '{name}.path'"
        rows = np.flatnonzero(addresses.is_null()).tolist()
        return [
            Problem(Kind.UNRESOLVED_PATH, column, row, self.origin, int(lines[row]), None, message)
            for column in self._file_columns_from(name)
            if column in self.schema.required_file_columns
            for row in rows
        ]

    def _read(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            for group in range(file.num_row_groups):
                stated, found = file.metadata.row_group(group), 0
                for batch in file.iter_batches(_rows_a_batch(stated, names), [group], names, use_threads=False):
                    found += len(batch)
                    yield batch
                if found != stated.num_rows:  # Arrow stops in silence where the shortest column does.
                    raise pa.ArrowInvalid(f"row group {group} should have {stated.num_rows:,} rows, and has {found:,}")

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with self.tree.open(self.origin) as stream:
            try:
                # With a buffer, a column is read page by page, and not a whole row group at once.
                yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True)
            except (pa.ArrowException, OSError, UnicodeError) as error:
                fault = f"cannot be read as Parquet: {str(error).strip()}"
                raise CatalogError(self.where, fault, "Get a new copy of the file.") from error


def _rows_a_batch(group: pq.RowGroupMetaData, names: list[str]) -> int:
    chunks = [group.column(at) for at in range(group.num_columns)]
    starts = tuple(f"{name}." for name in names)
    size = sum(it.total_uncompressed_size for it in chunks if f"{it.path_in_schema}.".startswith(starts))
    return int(np.clip(BATCH_BYTES * group.num_rows // (size + 1), 1, BATCH_ROWS))
