"""The simplest kind of reader: it yields one record at a time, and the batches are made here."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import BinaryIO, ClassVar, NamedTuple

from pipeline.readers.base import BATCH_BYTES, BATCH_ROWS, Batch, Batches, Source, text_array
from pipeline.schema import FieldName
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Kind, Problem


class Record(NamedTuple):
    cells: Sequence[str | None]
    """One for each of the reader's `names`, in their order."""
    line: int | None = None


class Unreadable(NamedTuple):
    """A record that is left out, and reported as a `malformed_row`."""

    message: str
    line: int | None = None
    text: str | None = None


class RecordSource(Source):
    names: ClassVar[tuple[str, ...]]
    """The source columns that the format has."""

    @abstractmethod
    def records(self, file: BinaryIO) -> Iterator[Record | Unreadable]:
        """Everything in the file, in order. Nothing may be skipped in silence but blank lines and comments."""

    @cached_property
    def _positions(self) -> dict[FieldName, int]:
        return self.bind(self.names)

    def fields(self) -> list[FieldName]:
        return list(self._positions)

    def batches(self) -> Batches:
        records: list[Record] = []
        problems: list[Problem] = []
        size = 0
        for item in self._read():
            if isinstance(item, Unreadable):
                problems.append(
                    Problem(Kind.MALFORMED_ROW, None, None, self.origin, item.line, item.text, item.message)
                )
            else:
                records.append(item)
                size += sum(len(cell) for cell in item.cells if cell)
            if size > BATCH_BYTES or len(records) + len(problems) >= BATCH_ROWS:
                yield self._batch(records, problems)
                records, problems, size = [], [], 0
        yield self._batch(records, problems)

    def _read(self) -> Iterator[Record | Unreadable]:
        try:
            with self.tree.open(self.origin) as file:
                yield from self.records(file)
        except UnicodeError as error:
            fault = f"expected {self.schema.encoding} text, found other bytes"
            raise CatalogError(self.where, fault, "Declare the file's `encoding`, or save it as UTF-8.") from error

    def _batch(self, records: list[Record], problems: list[Problem]) -> Batch:
        cells = {name: text_array([it.cells[at] for it in records]) for name, at in self._positions.items()}
        return Batch(cells, [self.origin] * len(records), [record.line for record in records], problems)
