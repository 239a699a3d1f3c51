"""What a strategy provides: sources, each a stream of raw batches with the folders that its paths start from."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import pyarrow as pa

from pipeline.schema import FieldName, Schema
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import fold
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import listed, quoted

BATCH_ROWS = 16_384
BATCH_BYTES = 8 << 20
MAX_ROW_BYTES = 16 << 20

Decimals = Literal[".", ",", "either", "machine"]
"""The decimal mark. With `either`, as in a spreadsheet, a point may mark thousands; with `machine` it never does."""


@dataclass
class Batch:
    """Rows as text, with where each came from, and the problems found in reading them."""

    cells: dict[FieldName, pa.Array]
    files: Sequence[str]
    lines: Sequence[int | None] | None = None
    problems: list[Problem] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.files)


Batches = Generator[Batch, None, None]


def coalesce(batches: Batches, size: int) -> Batches:
    """Joins batches until they hold `size` bytes."""
    held: list[Batch] = []
    held_bytes = 0
    for batch in batches:
        if not len(batch):
            if batch.problems:
                yield batch
            continue
        held.append(batch)
        held_bytes += sum(cells.get_total_buffer_size() for cells in batch.cells.values())
        if held_bytes > size:
            yield _joined(held)
            held, held_bytes = [], 0
    if held:
        yield _joined(held)


def _joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    files: list[str] = []
    lines: list[int | None] = []
    problems: list[Problem] = []
    for part in batches:
        problems += [it if it.row is None else it._replace(row=it.row + len(files)) for it in part.problems]
        files += part.files
        lines += part.lines or [None] * len(part)
    cells = {name: pa.concat_arrays([part.cells[name] for part in batches]) for name in batches[0].cells}
    return Batch(cells, files, lines, problems)


class Source(ABC):
    """The rows of one declared partition, or of the whole dataset. Making one reads nothing."""

    version = 1
    """Raise it when the same files come to give other rows. That makes what this reader published stale."""
    own_paths: tuple[str, ...] = ()
    """Fields that hold the address of a file that was found."""
    reads_many = False
    """True if one instance reads all of `paths`. Otherwise each file of `index_files` gets an instance of its own."""
    has_anchors_by_row = False
    """True if a row's paths start from the folder of its own file, and then from those above."""
    is_all_text = False
    """True if no undeclared column may be taken for numbers, as a folder named 2019 is no number."""

    def __init__(
        self, schema: Schema, tree: Tree, origin: str, partition: str | None = None, anchors: Sequence[str] = ("",)
    ) -> None:
        """`origin` is the file or pattern that the rows come from."""
        self.schema, self.tree = schema, tree.fork()
        self.origin, self.partition, self.anchors = origin, partition, list(anchors)
        self.paths = [origin]
        self.supplied: frozenset[FieldName] = frozenset()
        """The source columns that come from elsewhere, such as a joined file, if the source lacks them."""
        self.warnings: list[str] = []
        """What the user should know of how the source was read. Complete once `batches` has ended."""

    @abstractmethod
    def fields(self) -> list[FieldName]:
        """Those of the schema's source columns that exist, or every column if it names none."""

    @abstractmethod
    def batches(self) -> Batches:
        """Every row, with a cell for each of `fields()`."""

    @property
    def where(self) -> str:
        """For messages."""
        return self.tree.root.address_of(self.origin)

    @property
    def decimal(self) -> Decimals:
        return "machine"

    @property
    def required(self) -> list[FieldName]:
        label = self.schema.partition_column if self.partition else None
        needed = [name for name, required in self.schema.wanted.items() if required]
        return [name for name in needed if name != label and name not in self.supplied]

    def inner_versions(self) -> list[int]:
        """Of the readers that it reads through."""
        return []

    def gives_addresses(self, name: FieldName | None) -> bool:
        return name in self.own_paths

    def row_files(self) -> list[str]:
        """The files that the rows come from."""
        return self.paths

    def unread_copy(self, view: Tree) -> Self:
        """The source as it was made, stamping `view`. Another thread may be reading the original."""
        fresh = copy.copy(self)
        for name in list(vars(fresh)):
            if isinstance(getattr(type(fresh), name, None), cached_property):
                delattr(fresh, name)
        fresh.tree, fresh.warnings = view, []
        return fresh

    def bind(self, names: Sequence[str], remedy: str = "") -> dict[FieldName, int]:
        """The position among `names` of each source column in use."""
        if not self.schema.columns:
            return {name: at for at, name in enumerate(names)}
        found = {wanted: find_field(names, wanted, self.schema.strict) for wanted in self.schema.wanted}
        if missing := [wanted for wanted in self.required if not found[wanted]]:
            remedy = remedy or "Mend source_column or the template, or mark the column `optional: true`."
            raise CatalogError(self.where, f"expected the column {listed(missing)}, found {listed(names)}", remedy)
        for wanted, places in found.items():
            if len(places) > 1:
                fault = f"the column {quoted(wanted)} stands at positions {places[0]} and {places[1]}"
                raise CatalogError(self.where, fault, "Rename one, or give its position as source_column.")
        return {wanted: places[0] for wanted, places in found.items() if places}


class MissingSplit(Source):
    def fields(self) -> list[FieldName]:
        return []

    def batches(self) -> Batches:
        message = f"found no {self.origin}"
        yield Batch({}, [], None, [Problem(Kind.MISSING_SPLIT, None, None, self.origin, None, self.partition, message)])


def find_field(names: Sequence[str], wanted: FieldName, strict: bool) -> list[int]:
    """The positions that `wanted` may mean: by name, else by position, else by name whatever its case and spacing."""
    places = [at for at, name in enumerate(names) if name == str(wanted)]
    if isinstance(wanted, int):
        return [wanted] if not places and wanted < len(names) else places
    if places or strict:
        return places
    loose = fold(wanted).split()
    return [at for at, name in enumerate(names) if fold(name).split() == loose]


def text_array(values: Iterable[str | None]) -> pa.Array:
    return pa.array(values, pa.string())


def utf8_array(values: Iterable[bytes | None]) -> pa.Array:
    """Of texts that Python has encoded, which Arrow need not check."""
    return pa.array(values, pa.binary()).view(pa.string())
