"""Settles the table's columns before any row is mapped, so that all partitions have one Arrow schema."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.claims import Verdicts
from pipeline.mapping.file_index import FileIndex
from pipeline.mapping.numbers import NUMBER_TYPES, TypeGuess
from pipeline.mapping.roles import Roles, settle_roles
from pipeline.mapping.searches import Searches
from pipeline.readers.base import Source
from pipeline.readers.headers import UNNAMED
from pipeline.readers.wrong_format import check_format
from pipeline.schema import Column, FieldName, Schema
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.text import listed

_ARROW_TYPES = NUMBER_TYPES | {"category": pa.dictionary(pa.int32(), pa.string())}
_PANDAS_TYPES = {"int": ("int64", "Int64"), "float": ("float64", "float64"), "category": ("categorical", "int32")}


class SharedLookups:
    """What a dataset's sources work out about its files once, when the first of them needs it."""

    def __init__(self) -> None:
        self.index = FileIndex()
        self.searches: dict[str, Searches] = {}
        """By column."""
        self.lock = threading.Lock()
        self.verdicts: Verdicts | None = None
        self.view: Tree | None = None
        """It has looked at all that the verdicts depend on."""


@dataclass(frozen=True)
class Plan:
    columns: dict[str, Column]
    roles: Roles
    sources: Sequence[Source]
    """All of the dataset's, as a row's file may depend on the rows of another."""
    shared: SharedLookups = field(default_factory=SharedLookups, compare=False)

    @property
    def dtypes(self) -> dict[str, str]:
        return {name: column.dtype for name, column in self.columns.items()}

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        # Without pandas' own metadata, it reads whole numbers with gaps as floats.
        described = [_pandas_column(name, dtype) for name, dtype in self.dtypes.items()]
        metadata = {"pandas": json.dumps({"index_columns": [], "column_indexes": [], "columns": described})}
        return pa.schema(
            [(name, _ARROW_TYPES.get(dtype, pa.string())) for name, dtype in self.dtypes.items()], metadata
        )


def _pandas_column(name: str, dtype: str) -> dict[str, str | None]:
    pandas_type, numpy_type = _PANDAS_TYPES.get(dtype, ("object", "str"))
    return {"name": name, "field_name": name, "pandas_type": pandas_type, "numpy_type": numpy_type, "metadata": None}


def plan_columns(schema: Schema, sources: Sequence[Source]) -> Plan:
    for source in sources:
        check_format(source)
    label = schema.partition_column
    declared = schema.columns or _undeclared(schema, sources)
    columns: dict[str, Column] = {}
    for source in sources:
        if not (fields := source.fields()):
            continue
        supplied = [*fields, label] if source.partition else fields
        for name, column in declared.items():
            is_there = column.source_column in (supplied if schema.columns else fields)
            if is_there or column.value is not None:
                _check_placeholders(schema, source, column, supplied)
                columns.setdefault(name, column)
        if source.partition or schema.strategy.supplies_split:
            is_category = label in declared and declared[label].dtype == "category"
            columns[label] = Column(source_column=label, dtype="category" if is_category else "string")
    if schema.columns and not columns and any(source.fields() for source in sources):
        raise CatalogError(schema.file, "found none of the declared columns", "Mend source_column.")
    return Plan(columns, settle_roles(schema, columns) if columns else Roles(), sources)


def _check_placeholders(schema: Schema, source: Source, column: Column, supplied: list[FieldName]) -> None:
    if missing := [name for name in schema.placeholders(column) if name not in supplied]:
        fault = f"a template names the column {listed(missing)}, which this file lacks"
        raise CatalogError(source.where, fault, "Mend path_template or base_audio_path.")


def _undeclared(schema: Schema, sources: Sequence[Source]) -> dict[str, Column]:
    """Every source column under its own name. An index is read through once to find their types."""
    label = schema.partition_column
    guesses = {str(name): TypeGuess(source.decimal) for source in sources for name in source.fields()}
    own_labels = False
    for source in sources:
        if source.is_all_text:
            continue
        for batch in source.batches():
            for name, cells in batch.cells.items():
                guesses[str(name)].see(cells)
            if source.partition and label in batch.cells:
                own_labels |= bool(pc.not_equal(batch.cells[label], source.partition).true_count)
            elif all(guess.is_settled for guess in guesses.values()):
                break
    columns = {
        name: Column.model_validate({"source_column": name, "dtype": guess.dtype})
        for name, guess in guesses.items()
        if not (guess.is_empty and name.startswith(UNNAMED))
    }
    if (audio := schema.roles.get("audio")) in columns:
        columns[audio] = Column(source_column=audio, dtype="file_path")
    # The partition's name takes that column, so values of the file's own that differ move aside.
    aside = f"source_{label}"
    while aside in columns:
        aside += "_"
    if own_labels:
        columns[aside] = columns[label]
    return columns
