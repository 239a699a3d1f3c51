"""Maps one source's batches to the planned columns. No row is dropped here: a bad cell is reported."""

from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.numbers import NUMBER_TYPES, parse_numbers
from pipeline.mapping.paths import Resolver
from pipeline.mapping.plan import Plan
from pipeline.problems import Fault, Problem
from pipeline.schema import Column, FieldName
from pipeline.schema.model import PLACEHOLDER
from pipeline.sources.base import Batch, Source, coalesce, text_array
from pipeline.sources.delimited import Delimited
from pipeline.sources.tree import tidy
from pipeline.threads import ahead

Cells = dict[FieldName, pa.Array]
# `contains` reads every file name once for each batch, so its batches are few.
_CONTAINS_BATCH_BYTES = 128 << 20


class Mapped(NamedTuple):
    table: pa.Table
    problems: list[Problem]


def map_source(source: Source, plan: Plan) -> Generator[Mapped, None, None]:
    mapper = _Mapper(source, plan)
    batches = source.batches()
    if any(column.names_file and column.path_match_strategy == "contains" for column in plan.columns.values()):
        batches = coalesce(batches, _CONTAINS_BATCH_BYTES)
    with closing(ahead(batches)) as stream:
        yield from map(mapper.map, stream)


class _Mapper:
    def __init__(self, source: Source, plan: Plan) -> None:
        self.source, self.schema, self.plan = source, source.schema, plan
        self.resolvers = {name: Resolver(source, column) for name, column in plan.columns.items() if column.names_file}

    def map(self, batch: Batch) -> Mapped:
        if not len(batch):
            return Mapped(self.plan.arrow_schema.empty_table(), batch.problems)
        label: Cells = {}
        if self.source.partition:
            label[self.schema.partition_column] = pa.repeat(self.source.partition, len(batch))
        cells, arrays, problems = label | batch.cells, [], list(batch.problems)
        for name, column in self.plan.columns.items():
            text = label[name] if name in label else cells.get(column.source_column, pa.nulls(len(batch), pa.string()))
            array, shown, faults = self._convert(name, column, text, cells)
            arrays.append(array)
            if faults:
                rows = sorted(faults)
                lines = batch.lines or [None] * len(batch)
                problems += [
                    Problem(faults[row].kind, name, row, batch.files[row], lines[row], value, faults[row].message)
                    for row, value in zip(rows, shown.take(rows).to_pylist(), strict=True)
                ]
        return Mapped(pa.Table.from_arrays(arrays, schema=self.plan.arrow_schema), problems)

    def _convert(
        self, name: str, column: Column, text: pa.Array, cells: Cells
    ) -> tuple[pa.Array, pa.Array, dict[int, Fault]]:
        """The column, the values to show beside its faults, and those faults by row."""
        if column.dtype in NUMBER_TYPES:
            decimal = self.schema.decimal if isinstance(self.source, Delimited) else None
            numbers, faults = parse_numbers(text, column.dtype, decimal)
            return numbers, text, faults
        if column.dtype == "category":
            return text.dictionary_encode(), text, {}
        is_found = column.source_column in self.source.own_paths and not column.path_template
        if not column.names_file or (is_found and column.dtype == "file_path"):
            return text, text, {}
        value = pc.utf8_trim_whitespace(text)
        names = value
        if column.path_template:
            names = pc.if_else(value.is_valid(), _render(column.path_template, value, cells), None)
        bases = [_render(base, value, cells) if PLACEHOLDER.search(base) else base for base in self.schema.bases]
        paths, faults = self.resolvers[name].resolve(names, bases)
        return self._contents(paths, faults) if column.dtype == "file_content" else paths, names, faults

    def _contents(self, paths: pa.Array, faults: dict[int, Fault]) -> pa.ChunkedArray:
        """The files' text. Those that cannot be read are added to `faults`."""
        tree = self.source.tree
        found = {row: path[len(tree.prefix) :] for row, path in enumerate(paths.to_pylist()) if path}
        texts: list[str | None] = [None] * len(paths)
        for row, text in zip(found, tree.read_texts(list(found.values()), self.schema.encoding), strict=True):
            if isinstance(text, Fault):
                faults[row] = text
            else:
                texts[row] = tidy(text)
        return text_array(texts)


def _render(template: str, value: pa.Array, cells: Cells) -> pa.Array:
    parts = PLACEHOLDER.split(template)
    parts[1::2] = [value if name == "value" else pc.utf8_trim_whitespace(cells[name]) for name in parts[1::2]]
    return pc.binary_join_element_wise(pa.nulls(len(value), pa.string()), *parts, "", null_handling="replace")
