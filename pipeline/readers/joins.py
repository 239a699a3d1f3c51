"""`join`: further files whose columns are added to a source's rows, by a key or line by line."""

from collections.abc import Callable
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import Batch, Batches, Decimals, Source, find_field, text_array
from pipeline.readers.cell_parts import matched_parts
from pipeline.readers.joined_file import ABSENT, REPEATED, JoinedFile, JoinedFiles, line_keys
from pipeline.readers.registry import reader_for
from pipeline.schema import FieldName
from pipeline.schema.parts import Join
from pipeline.support.arrays import Ints
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Kind, Problem, place
from pipeline.support.text import listed, quoted

_SAMPLE_FOLDERS = 200


class Joined(Source):
    """A row is never multiplied or lost. Where its key is missing or repeated, its joined cells are null."""

    def __init__(self, main: Source, files: JoinedFiles) -> None:
        super().__init__(main.schema, main.tree, main.origin, main.partition, main.anchors)
        self.has_anchors_by_row, self.is_all_text = main.has_anchors_by_row, main.is_all_text
        self._unread_main, self._files = main, files

    def inner_versions(self) -> list[int]:
        main, schema = self._unread_main, self.schema
        readers = [reader_for(schema.for_joined_file(join, join.file), join.file) for join in schema.join]
        return [main.version, *main.inner_versions(), *(reader.version for reader in readers)]

    @cached_property
    def _offered(self) -> dict[FieldName, tuple[Join, str]]:
        """The join and column behind each name. A column goes by its own name, and by `<join's name>.<column>`."""
        offered: dict[FieldName, tuple[Join, str]] = {}
        for join in self.schema.join:
            for column in self._first_file(join).names:
                offered.setdefault(f"{join.label}.{column}", (join, column))
                if not column.isdecimal():
                    offered.setdefault(column, (join, column))
        return offered

    def _first_file(self, join: Join) -> JoinedFile:
        for path in self._unread_main.unread_copy(self.tree).row_files()[:_SAMPLE_FOLDERS]:
            if file := self._files.find(join, path, self.tree):
                return file
        raise CatalogError(self.where, f"found no {quoted(join.file)} to join", "Mend `join`, or add the file.")

    def _offer_for(self, name: FieldName) -> tuple[Join, str] | None:
        names = list(map(str, self._offered))
        places = find_field(names, name, self.schema.strict) if isinstance(name, str) else []
        return self._offered[names[places[0]]] if places else None

    @cached_property
    def _main(self) -> Source:
        main = self._unread_main.unread_copy(self.tree)
        main.warnings = self.warnings
        keys = {join.key for join in self.schema.join}
        main.supplied = frozenset(name for name in self.schema.wanted if name not in keys and self._offer_for(name))
        return main

    @cached_property
    def _joined(self) -> dict[FieldName, tuple[Join, str]]:
        """The fields that come from joined files. The source's own column wins."""
        own = self._main.fields()
        if self.schema.columns:
            return {name: offer for name in self.schema.wanted if name not in own and (offer := self._offer_for(name))}
        joined: dict[FieldName, tuple[Join, str]] = {}
        for join in self.schema.join:
            for column in self._first_file(join).names:
                is_taken = column in own or column in joined or column.isdecimal()
                if join.key is None or column != str(join.key_in_file):
                    joined[f"{join.label}.{column}" if is_taken else column] = join, column
        return joined

    @property
    def decimal(self) -> Decimals:
        return self._main.decimal

    def gives_addresses(self, name: FieldName | None) -> bool:
        return name not in self._joined and self._main.gives_addresses(name)

    def fields(self) -> list[FieldName]:
        own = self._main.fields()
        return [*own, *self._joined] if own else []

    def batches(self) -> Batches:
        lines_seen: dict[str, list[np.ndarray]] = {}
        for batch in self._main.batches():
            if any(join.key is None for join in self.schema.join):
                self._note_lines(batch, lines_seen)
            yield self._with_joined_cells(batch) if len(batch) else batch
        for path, lines in lines_seen.items():
            yield Batch({}, [], None, self._partnerless_lines(path, np.concatenate(lines)))

    def _with_joined_cells(self, batch: Batch) -> Batch:
        cells, problems = dict(batch.cells), list(batch.problems)
        for join in self.schema.join:
            wanted = {name: column for name, (its_join, column) in self._joined.items() if its_join is join}
            keys = self._keys(join, batch)
            if join.extract:
                keys = matched_parts(keys, join.extract)
            pieces: dict[FieldName, list[pa.Array]] = {name: [] for name in wanted}
            first = 0
            for file, paths in groupby(batch.files, self._file_finder(join)):
                own_keys = keys.slice(first, sum(1 for _ in paths))
                rows = file.rows_of(own_keys) if file else np.full(len(own_keys), ABSENT)
                for name, column in wanted.items():
                    pieces[name].append(file.take(column, rows) if file else pa.nulls(len(rows), pa.string()))
                for at in np.flatnonzero(rows < 0).tolist():
                    problems.append(_unmatched(join, file, batch, first + at, own_keys[at].as_py(), rows[at]))
                if file and file.content.flaws:
                    problems += _flawed(file, own_keys, rows, [pieces[name][-1] for name in wanted], first)
                first += len(rows)
            cells |= {name: pa.concat_arrays(arrays) for name, arrays in pieces.items()}
        return Batch(cells, batch.files, batch.lines, problems)

    def _file_finder(self, join: Join) -> Callable[[str], JoinedFile | None]:
        found: dict[str, JoinedFile | None] = {}

        def find(path: str) -> JoinedFile | None:
            if path not in found:
                found[path] = self._files.find(join, path, self.tree)
            return found[path]

        return find

    def _keys(self, join: Join, batch: Batch) -> pa.Array:
        if join.key is None:
            return line_keys(batch, self.schema).cast(pa.string())
        if join.key in batch.cells:
            return batch.cells[join.key]
        if self.partition and join.key == self.schema.partition_column:
            return text_array([self.partition] * len(batch))
        names = list(batch.cells)
        if places := find_field(list(map(str, names)), join.key, self.schema.strict):
            return batch.cells[names[places[0]]]
        raise CatalogError(self.where, f"expected the join's key {quoted(join.key)}, found {listed(names)}", "Mend it.")

    def _note_lines(self, batch: Batch, lines_seen: dict[str, list[np.ndarray]]) -> None:
        lines, first = line_keys(batch, self.schema).to_numpy(), 0
        for path, rows in groupby(batch.files):
            count = sum(1 for _ in rows)
            lines_seen.setdefault(path, []).append(lines[first : first + count])
            first += count

    def _partnerless_lines(self, path: str, lines: np.ndarray) -> list[Problem]:
        """The joined lines that stand beside no row. If the files end on different lines, no pair can be trusted."""
        problems = []
        for join in self.schema.join:
            if join.key is None and (file := self._files.find(join, path, self.tree)):
                if file.last_line != lines.max():
                    fault = f"it ends on line {file.last_line:,}, and {quoted(path)} on line {lines.max():,}"
                    remedy = "Files that are joined line by line must have the same lines."
                    raise CatalogError(self.tree.root.address_of(file.path), fault, remedy)
                for line, text in file.lines_other_than(lines):
                    message = f"the same line of {quoted(path)} gives no row"
                    problems.append(Problem(Kind.MALFORMED_ROW, None, None, file.path, line, text, message))
        return problems


def _flawed(file: JoinedFile, keys: pa.Array, rows: Ints, joined: list[pa.Array], first: int) -> list[Problem]:
    """A joined row that was cut short is reported for each row that lacks one of its cells."""
    lacks_a_cell = np.zeros(len(rows), bool)
    for cells in joined:
        lacks_a_cell |= cells.is_null().to_numpy(zero_copy_only=False)
    suspects = np.flatnonzero(lacks_a_cell & (rows >= 0))
    flaws = map(file.content.flaws.get, pc.utf8_trim_whitespace(keys.take(suspects)).to_pylist())
    return [flaw._replace(row=first + at) for at, flaw in zip(suspects.tolist(), flaws, strict=True) if flaw]


def _unmatched(join: Join, file: JoinedFile | None, batch: Batch, row: int, key: str | None, why: int) -> Problem:
    if file is None:
        message = f"found no {quoted(join.file)} for this file"
    elif why == REPEATED:
        message = f"{quoted(file.path)} has this key more than once"
    else:
        message = f"{quoted(file.path)} has no such {'line' if join.key is None else 'key'}"
        if left_out := file.content.first_left_out:
            message += f", unless among its unreadable rows, as at {place(left_out)}: {left_out.message}"
    line = batch.lines[row] if batch.lines else None
    return Problem(Kind.UNMATCHED_KEY, None, row, batch.files[row], line, key, message)
