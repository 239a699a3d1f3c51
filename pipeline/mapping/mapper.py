"""Maps one source's batches to the planned columns. No row is dropped here: a bad cell is reported."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.extraction import extract
from pipeline.mapping.file_columns import with_files, written_text
from pipeline.mapping.matches import Files
from pipeline.mapping.numbers import NUMBER_TYPES, parse_numbers
from pipeline.mapping.plan import Plan
from pipeline.mapping.times import parse_times
from pipeline.readers.base import BATCH_BYTES, Batch, Source, utf8_array
from pipeline.schema import Column
from pipeline.support.problems import Fault, problem_table

Content = bytes | Fault | None


class Mapped(NamedTuple):
    table: pa.Table
    problems: pa.Table


def map_source(source: Source, plan: Plan, on_trust: bool = False) -> Generator[Mapped, None, None]:
    """`on_trust` saves a pass, for a caller that can start again after a `ClaimRefusedError`."""
    mapper = _Mapper(source, plan)
    with closing(with_files(source, plan, on_trust)) as stream:
        for batch, files in stream:
            yield from mapper.map(batch, files)


class _Mapper:
    def __init__(self, source: Source, plan: Plan) -> None:
        self.source, self.schema, self.plan = source, source.schema, plan

    def map(self, batch: Batch, files: dict[str, Files]) -> Iterator[Mapped]:
        problems = [problem_table(zip(*batch.problems, strict=True))]
        if not len(batch):
            yield Mapped(self.plan.arrow_schema.empty_table(), problems[0])
            return
        arrays, unread = [], {}
        for name, column in self.plan.columns.items():
            if name in files:
                array = self.source.tree.root.addresses_of(files[name].paths)
                shown, faults = files[name].values, files[name].faults
            else:
                shown = written_text(self.source, name, column, batch)
                text, unmatched = extract(shown, column)
                array, faults = self._convert(name, column, text)
                faults |= unmatched
            arrays.append(array)
            if faults:
                problems.append(_located(faults, name, shown, batch))
            if column.dtype == "file_content":
                unread[name] = shown
        mapped = Mapped(pa.Table.from_arrays(arrays, schema=self.plan.arrow_schema), pa.concat_tables(problems))
        if unread:
            yield from self._with_contents(mapped, unread, batch)
        else:
            yield mapped

    def _with_contents(self, mapped: Mapped, unread: dict[str, pa.Array], batch: Batch) -> Iterator[Mapped]:
        """Puts each file's text in place of its path. The files may be large, so the batch is cut as they add up."""
        rows = zip(*(self._texts(mapped.table[name]) for name in unread), strict=True)
        start = 0
        while held := _take_bytes(rows):
            count = len(held) // len(unread)
            table, row = mapped.table.slice(start, count), pc.field("row")
            problems = [mapped.problems.filter((row >= start) & (row < start + count) | (row.is_null() & (start == 0)))]
            for position, (name, shown) in enumerate(unread.items()):
                texts = held[position :: len(unread)]
                faults = {at: text for at, text in enumerate(texts, start) if isinstance(text, Fault)}
                if faults:
                    problems.append(_located(faults, name, shown, batch))
                column = utf8_array([text if isinstance(text, bytes) else None for text in texts])
                table = table.set_column(table.schema.get_field_index(name), name, column)
            found = pa.concat_tables(problems)
            yield Mapped(
                table, found.set_column(found.schema.get_field_index("row"), "row", pc.subtract(found["row"], start))
            )
            start += count

    def _texts(self, addresses: pa.ChunkedArray) -> Iterator[Content]:
        tree = self.source.tree
        paths = tree.root.paths_of(addresses.drop_null()).to_pylist()
        texts = tree.read_as_utf8(paths, self.schema.encoding, tidy=True)
        if not addresses.null_count:
            return texts
        return (next(texts) if has_file else None for has_file in addresses.is_valid().to_pylist())

    def _convert(self, name: str, column: Column, text: pa.Array) -> tuple[pa.Array, dict[int, Fault]]:
        """The column, and its faults by row."""
        if column.dtype in NUMBER_TYPES and (per_second := self.plan.roles.units_per_second.get(name)):
            return parse_times(text, column.dtype, self.source.decimal, per_second)
        if column.dtype in NUMBER_TYPES:
            return parse_numbers(text, column.dtype, self.source.decimal)
        if column.dtype == "category":
            return text.dictionary_encode(), {}
        return text, {}


def _take_bytes(rows: Iterator[tuple[Content, ...]]) -> list[Content]:
    """The cells of the next rows, end to end."""
    held: list[Content] = []
    size = 0
    for row in rows:
        held += row
        for text in row:
            size += len(text or b"")
        if size > BATCH_BYTES:
            break
    return held


def _located(faults: dict[int, Fault], column: str, values: pa.Array, batch: Batch) -> pa.Table:
    rows = sorted(faults)
    kinds = [faults[row].kind for row in rows]
    messages = [faults[row].message for row in rows]
    files = [batch.files[row] for row in rows]
    lines = [batch.lines[row] if batch.lines else None for row in rows]
    nothing = pa.nulls(len(rows), pa.string())
    return problem_table(
        [kinds, pa.repeat(column, len(rows)), rows, files, lines, values.take(rows), messages, nothing]
    )
