"""The views `datasets`, `utterances` and `"<dataset_id>"`.

DuckDB is handed streams of Arrow, and opens no file itself. So buckets need no extension, and a training set's query
can be denied all files. A stream holds only the columns that the query mentions.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import duckdb
import pyarrow as pa

from pipeline.sql.members import Member, utterance_schema
from pipeline.sql.syntax import Syntax
from pipeline.support.errors import CatalogError
from pipeline.support.text import did_you_mean, listed, quoted

DATASETS = pa.schema(
    dict.fromkeys(["dataset_id", "name", "task", "language", "license", "url"], pa.string())
    | {"version": pa.int64(), "status": pa.string(), "rows": pa.int64(), "clips": pa.int64(), "hours": pa.float64()}
    | {"is_set": pa.bool_()}
)
_BATCH_ROWS = 1 << 15
Batches = Callable[[pa.Schema], Iterator[pa.RecordBatch]]


@dataclass
class _View:
    """Gives DuckDB a new stream for each scan, so that a query may use a view twice."""

    schema: pa.Schema
    batches: Batches
    errors: list[CatalogError]

    def __arrow_c_schema__(self) -> Any:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return pa.RecordBatchReader.from_batches(self.schema, self._noting_errors()).__arrow_c_stream__()

    def _noting_errors(self) -> Iterator[pa.RecordBatch]:
        try:
            yield from self.batches(self.schema)
        except CatalogError as error:  # DuckDB would pass on only its traceback, as text.
            self.errors.append(error)
            raise


@dataclass
class Views:
    members: Sequence[Member]
    datasets: Batches
    errors: list[CatalogError] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return ["datasets", "utterances", *(member.dataset.id for member in self.members)]

    def bind(self, connection: duckdb.DuckDBPyConnection, syntax: Syntax) -> duckdb.DuckDBPyRelation | None:
        """The query, ready to run. None for a statement that gives no rows, which has then been run."""
        if not syntax.may_use_every_column():
            self._register(connection, syntax, every_column=False)
            try:
                return connection.sql(syntax.text)
            except duckdb.BinderException:
                pass  # With every column there, the error can name the one that was meant.
        self._register(connection, syntax, every_column=True)
        return connection.sql(syntax.text)

    def explain(self, error: duckdb.Error, syntax: Syntax | None, where: str) -> CatalogError:
        """The error in our words where those are better, and otherwise in DuckDB's."""
        if self.errors:
            return self.errors[0]
        if isinstance(error, duckdb.ParserException | duckdb.CatalogException):
            if syntax and (unknown := self.unknown_tables(syntax)):
                return self.unknown_table(unknown[0], where)
            for name in self.names:
                if not name.isidentifier() and name in getattr(syntax, "text", str(error)):
                    return CatalogError(where, _one_line(error), f'Put a dataset\'s id in double quotes: "{name}".')
        return CatalogError(where, _one_line(error))

    def unknown_tables(self, syntax: Syntax) -> list[str]:
        defined = {it["key"] for node in syntax.nodes() for it in node.get("cte_map", {}).get("map", [])}
        known = {name.lower() for name in [*self.names, *defined]}
        return [it["table_name"] for it in syntax.nodes("BASE_TABLE") if it["table_name"].lower() not in known]

    def unknown_table(self, name: str, where: str) -> CatalogError:
        remedy = did_you_mean(name, self.names) or f"The views: {listed(self.names, 10)}."
        return CatalogError(where, f"there is no view or published dataset {quoted(name)}", remedy)

    def _register(self, connection: duckdb.DuckDBPyConnection, syntax: Syntax, every_column: bool) -> None:
        def add(name: str, schema: pa.Schema, batches: Batches) -> None:
            if not every_column:
                schema = pa.schema([it for it in schema if syntax.mentions(it.name)] or [schema.field(0)])
            connection.register(name, _View(schema, batches, self.errors))

        for member in self.members:
            if syntax.mentions(member.dataset.id):
                add(member.dataset.id, member.own_schema, member.own_rows)
        add("datasets", DATASETS, self.datasets)
        with_audio = [member for member in self.members if member.version.roles.audio]

        def utterances(schema: pa.Schema) -> Iterator[pa.RecordBatch]:
            for member in with_audio:
                yield from member.utterances(schema)

        if syntax.mentions("utterances"):
            add("utterances", utterance_schema(with_audio), utterances)


def read_rows(relation: duckdb.DuckDBPyRelation) -> pa.RecordBatchReader:
    reader = relation.to_arrow_reader(_BATCH_ROWS)

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            yield from reader
        except (OSError, pa.ArrowException) as error:  # Arrow's stream turns DuckDB's errors into these.
            raise duckdb.Error(str(error)) from error

    return pa.RecordBatchReader.from_batches(reader.schema, batches())


def _one_line(error: duckdb.Error) -> str:
    """Less the lines that repeat the query and point into it."""
    lines = [line.strip() for line in str(error).splitlines()]
    return " ".join(line for line in lines if line.strip("^"))
