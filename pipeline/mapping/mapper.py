"""Maps one source's batches to the planned columns. No row is dropped here: a bad cell is reported."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.numbers import NUMBER_TYPES, parse_numbers
from pipeline.mapping.paths import Resolver
from pipeline.mapping.plan import Plan
from pipeline.mapping.times import parse_times
from pipeline.readers.base import BATCH_BYTES, Batch, Source, coalesce, text_array
from pipeline.schema import Column, FieldName
from pipeline.schema.model import PLACEHOLDER
from pipeline.support.problems import Fault, problem_table
from pipeline.support.threads import ahead

Cells = dict[FieldName, pa.Array]
# `contains` reads every file name once for each batch, so its batches are few.
_CONTAINS_BATCH_BYTES = 128 << 20


class Mapped(NamedTuple):
    table: pa.Table
    problems: pa.Table


def map_source(source: Source, plan: Plan) -> Generator[Mapped, None, None]:
    mapper = _Mapper(source, plan)
    batches = source.batches()
    if any(column.names_file and column.path_match_strategy == "contains" for column in plan.columns.values()):
        batches = coalesce(batches, _CONTAINS_BATCH_BYTES)
    with closing(ahead(batches)) as stream:
        for batch in stream:
            yield from mapper.map(batch)


class _Mapper:
    def __init__(self, source: Source, plan: Plan) -> None:
        self.source, self.schema, self.plan = source, source.schema, plan
        self.resolvers = {name: Resolver(source, column) for name, column in plan.columns.items() if column.names_file}

    def map(self, batch: Batch) -> Iterator[Mapped]:
        problems = [problem_table(zip(*batch.problems, strict=True))]
        if not len(batch):
            yield Mapped(self.plan.arrow_schema.empty_table(), problems[0])
            return
        label: Cells = {}
        if self.source.partition:
            label[self.schema.partition_column] = pa.repeat(self.source.partition, len(batch))
        cells, arrays, unread = label | batch.cells, [], {}
        for name, column in self.plan.columns.items():
            text = label[name] if name in label else cells.get(column.source_column)
            array, shown, faults = self._convert(name, column, text or pa.nulls(len(batch), pa.string()), cells)
            arrays.append(array)
            if faults:
                problems.append(_located(faults, name, shown, batch))
            if column.dtype == "file_content":
                unread[name] = shown
        mapped = Mapped(pa.Table.from_arrays(arrays, schema=self.plan.arrow_schema), pa.concat_tables(problems))
        yield from self._with_contents(mapped, unread, batch) if unread else [mapped]

    def _with_contents(self, mapped: Mapped, unread: dict[str, pa.Array], batch: Batch) -> Iterator[Mapped]:
        """Puts each file's text in place of its path. The files may be large, so the batch is cut as they add up."""
        rows = zip(*(self._texts(mapped.table[name].to_pylist()) for name in unread), strict=True)
        start = 0
        while held := _take_bytes(rows):
            table, row = mapped.table.slice(start, len(held)), pc.field("row")
            problems = [
                mapped.problems.filter((row >= start) & (row < start + len(held)) | (row.is_null() & (start == 0)))
            ]
            for (name, shown), texts in zip(unread.items(), zip(*held, strict=True), strict=True):
                faults = {at: text for at, text in enumerate(texts, start) if isinstance(text, Fault)}
                problems += [_located(faults, name, shown, batch)] if faults else []
                column = text_array([text if isinstance(text, str) else None for text in texts])
                table = table.set_column(table.schema.get_field_index(name), name, column)
            found = pa.concat_tables(problems)
            yield Mapped(
                table, found.set_column(found.schema.get_field_index("row"), "row", pc.subtract(found["row"], start))
            )
            start += len(held)

    def _texts(self, paths: list[str | None]) -> Iterator[str | Fault | None]:
        tree = self.source.tree
        texts = tree.read_texts([path[len(tree.prefix) :] for path in paths if path], self.schema.encoding, tidy=True)
        return texts if all(paths) else (next(texts) if path else None for path in paths)

    def _convert(
        self, name: str, column: Column, text: pa.Array, cells: Cells
    ) -> tuple[pa.Array, pa.Array, dict[int, Fault]]:
        """The column, the values to show beside its faults, and those faults by row."""
        if column.dtype in NUMBER_TYPES and (per_second := self.plan.roles.units_per_second.get(name)):
            times, faults = parse_times(text, column.dtype, self.source.decimal, per_second)
            return times, text, faults
        if column.dtype in NUMBER_TYPES:
            numbers, faults = parse_numbers(text, column.dtype, self.source.decimal)
            return numbers, text, faults
        if column.dtype == "category":
            return text.dictionary_encode(), text, {}
        is_found = column.source_column in self.source.own_paths and not column.path_template
        if not column.names_file or is_found:
            return text, text, {}
        value = pc.utf8_trim_whitespace(text)
        names = value
        if column.path_template:
            names = pc.if_else(value.is_valid(), _render(column.path_template, value, cells), None)
        bases = [_render(base, value, cells) if PLACEHOLDER.search(base) else base for base in self.schema.bases]
        paths, faults = self.resolvers[name].resolve(names, bases)
        return paths, names, faults


def _take_bytes(rows: Iterator[tuple[str | Fault | None, ...]]) -> list[tuple[str | Fault | None, ...]]:
    held, size = [], 0
    for row in rows:
        held.append(row)
        for text in row:
            size += len(text or "")
        if size > BATCH_BYTES:
            break
    return held


def _located(faults: dict[int, Fault], column: str, values: pa.Array, batch: Batch) -> pa.Table:
    rows = sorted(faults)
    kinds, messages = ([faults[row][part] for row in rows] for part in (0, 1))
    files, lines = [batch.files[row] for row in rows], [batch.lines[row] if batch.lines else None for row in rows]
    nothing = pa.nulls(len(rows), pa.string())
    return problem_table(
        [kinds, pa.repeat(column, len(rows)), rows, files, lines, values.take(rows), messages, nothing]
    )


def _render(template: str, value: pa.Array, cells: Cells) -> pa.Array:
    parts = PLACEHOLDER.split(template)
    parts[1::2] = [value if name == "value" else pc.utf8_trim_whitespace(cells.get(name, "")) for name in parts[1::2]]
    return pc.binary_join_element_wise(pa.nulls(len(value), pa.string()), *parts, "", null_handling="replace")
