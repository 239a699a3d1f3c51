"""A file that `join` names, held in memory and looked up by the sorted hashes of its keys."""

import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import Batch, find_field
from pipeline.readers.registry import reader_for
from pipeline.schema import FieldName, Schema
from pipeline.schema.formats import FORMATS
from pipeline.schema.parts import Join
from pipeline.storage.names import hashes_of
from pipeline.storage.patterns import locate
from pipeline.storage.tree import Tree, folders_above
from pipeline.support.arrays import Ints
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Problem
from pipeline.support.text import listed, quoted

ABSENT, REPEATED = -1, -2


def line_keys(batch: Batch, schema: Schema) -> pa.Array:
    """Each row's line, counted from the first below the header."""
    if len(batch) and (not batch.lines or None in batch.lines):
        raise CatalogError(batch.files[0], "its rows have no lines to be joined by", "Give the join a `key`.")
    return pc.subtract(pa.array(batch.lines or [], pa.int64()), _header_lines(schema))


def _header_lines(schema: Schema) -> int:
    return int(schema.has_header and FORMATS[schema.file_format or "txt"].may_have_header)


def _whole(parts: list[pa.Array]) -> pa.Array:
    return pa.chunked_array(parts, pa.string()).cast(pa.large_string()).combine_chunks()


def _distinct_rows(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Without the spaces around each cell, which only line the columns up."""
    trimmed = [pc.utf8_trim_whitespace(cells).to_pylist() for cells in columns.values()]
    rows = set(zip(*trimmed, strict=True))
    return {name: pa.array([row[at] for row in rows], pa.large_string()) for at, name in enumerate(columns)}


class _Content(NamedTuple):
    columns: dict[str, pa.Array]
    keys: pa.Array
    flaws: dict[str, Problem]
    """By key, what is wrong with a row that was read, such as that it is short."""
    first_left_out: Problem | None


class JoinedFile:
    def __init__(self, join: Join, schema: Schema, tree: Tree, path: str) -> None:
        self.path, self._schema = path, schema.for_joined_file(join, path)
        source = reader_for(self._schema, path)(self._schema, tree, path)
        self.names = list(map(str, source.fields()))
        self._join, self._source = join, source
        if join.distinct:
            self.names = [self._column(name) for name in (join.key_in_file, *join.distinct)]

    def _column(self, name: FieldName) -> str:
        names = list(map(str, self._source.fields()))
        places = find_field(names, name, self._schema.strict)
        if len(places) != 1:
            fault = f"expected the column {quoted(name)}, found {listed(names)}"
            raise CatalogError(self._source.where, fault, "Mend the join's `file_key`, `distinct` or `separator`.")
        return names[places[0]]

    @property
    def tree(self) -> Tree:
        return self._source.tree

    @cached_property
    def content(self) -> _Content:
        batches: list[Batch] = []
        flaws: dict[str, Problem] = {}
        first_left_out = None
        for batch in self._source.batches():
            first_left_out = first_left_out or next((it for it in batch.problems if it.row is None), None)
            if len(batch):
                batches.append(batch)
            if flawed := [problem for problem in batch.problems if problem.row is not None]:
                keys = self._keys_of(batch).take([problem.row for problem in flawed])
                flaws.update(zip(keys.to_pylist(), flawed, strict=True))
        columns = {str(name): _whole([it.cells[name] for it in batches]) for name in self._source.fields()}
        if not self._join.distinct:
            return _Content(columns, _whole(list(map(self._keys_of, batches))), flaws, first_left_out)
        columns = _distinct_rows({name: columns[name] for name in self.names})
        return _Content(columns, columns[self.names[0]], flaws, first_left_out)

    def _keys_of(self, batch: Batch) -> pa.Array:
        if self._join.key is None:
            return line_keys(batch, self._schema).cast(pa.string())
        cells = {str(name): column for name, column in batch.cells.items()}
        return pc.utf8_trim_whitespace(cells[self._column(self._join.key_in_file)])

    @cached_property
    def _index(self) -> tuple[np.ndarray, Ints]:
        """The keys' hashes in order, and the row of each."""
        keys = self.content.keys
        parts = [hashes_of(keys.slice(at, 1 << 16).to_pylist()) for at in range(0, len(keys) + 1, 1 << 16)]
        hashes = np.concatenate(parts)
        order = hashes.argsort()
        return hashes[order], order

    def rows_of(self, keys: pa.Array) -> Ints:
        """The row that has each key, or else ABSENT or REPEATED. Spaces around a key do not count."""
        keys = pc.utf8_trim_whitespace(keys)
        hashes, order = self._index
        if not len(hashes):
            return np.full(len(keys), ABSENT)
        wanted = hashes_of(keys.to_pylist())
        starts, stops = hashes.searchsorted(wanted), hashes.searchsorted(wanted, side="right")
        rows = order.take(starts, mode="clip")
        is_same = pc.equal(self.content.keys.take(rows), keys.cast(pa.large_string())).fill_null(False)
        return np.where(is_same.to_numpy(zero_copy_only=False), np.where(stops - starts > 1, REPEATED, rows), ABSENT)

    def take(self, column: str, rows: Ints) -> pa.Array:
        if column not in self.names:
            return pa.nulls(len(rows), pa.string())
        return self.content.columns[column].take(pa.array(rows, mask=rows < 0)).cast(pa.string())

    @cached_property
    def _lines(self) -> Ints:
        lines: Ints = self.content.keys.cast(pa.int64()).to_numpy()
        return lines

    @property
    def last_line(self) -> int:
        return int(self._lines.max(initial=0))

    def lines_other_than(self, lines: Ints) -> list[tuple[int, str | None]]:
        """Each with its line in the file, and its first cell."""
        rows = np.flatnonzero(~np.isin(self._lines, lines))
        numbers = (self._lines[rows] + _header_lines(self._schema)).tolist()
        return list(zip(numbers, self.take(self.names[0], rows).to_pylist(), strict=True))


class JoinedFiles:
    """Shared by a dataset's sources, so that a file which all the splits join is read once."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._read: dict[tuple[Join, str], JoinedFile] = {}
        self._lock = threading.Lock()

    def find(self, join: Join, row_file: str, tree: Tree) -> JoinedFile | None:
        """The file for the rows of `row_file`: the nearest in its folder or above, or else the dataset's only one."""
        name = join.file_for(row_file)
        nearby = (locate(tree, folder + name, strict=True) for folder in folders_above(row_file))
        path = next(filter(None, nearby), None)
        # A search could find the file of another language or split, unless none of them has one of its own.
        if path is None and name == join.file and not self._schema.has_many_indexes:
            path = locate(tree, name, self._schema.strict)
        if path is None:
            return None
        with self._lock:
            if (join, path) not in self._read:
                self._read[join, path] = JoinedFile(join, self._schema, tree, path)
            file = self._read[join, path]
        tree.depend_on(file.tree)
        return file
