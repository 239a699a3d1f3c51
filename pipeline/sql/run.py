"""`catalog query` and `pipeline.query`: the user's own SQL over all that is published."""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import TypeVar
from uuid import uuid4

import duckdb
import pyarrow as pa

from pipeline.audit.row_facts import stored_row_facts
from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.catalog.descriptions import description_of, stored_description
from pipeline.catalog.manifest import Version
from pipeline.schema.registry import Entry, scan
from pipeline.sql.datasets import Listed, dataset_rows
from pipeline.sql.members import Member
from pipeline.sql.syntax import Syntax
from pipeline.sql.views import Views, read_rows
from pipeline.status.overview import dataset_statuses, overview
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import is_text
from pipeline.support.settings import Settings
from pipeline.support.threads import result_of

Result = TypeVar("Result")
_INTERRUPT_SECONDS = 0.05


@contextmanager
def query(sql: str, settings: Settings, with_schemas: bool = True) -> Iterator[pa.RecordBatchReader]:
    """Streams the result. Without schemas, it sees only what the output folder says of itself."""
    if not is_text(sql):
        raise CatalogError("query", "it has bytes that are not UTF-8", "Set the terminal's encoding to UTF-8.")
    listed = list_datasets(settings, scan(settings) if with_schemas else {})

    def statuses() -> dict[str, str]:
        return dict(dataset_statuses(overview(settings))) if with_schemas else {}

    members = [member_of(it.dataset, it.version, it) for it in listed if it.version]
    views, syntax = Views(members, partial(dataset_rows, listed, statuses)), None
    spill = os.path.join(tempfile.gettempdir(), f"catalog-query-{uuid4().hex}")  # DuckDB makes it only if it must.
    with duckdb.connect(config={"python_enable_replacements": False, "temp_directory": spill}) as connection:
        try:
            syntax = Syntax.of(connection, sql)
            relation = _stoppably(connection, partial(views.bind, connection, syntax))
            if relation is None:
                yield pa.table({}).to_reader()
                return
            reader = _stoppably(connection, partial(read_rows, relation))
            batches = iter(lambda: _stoppably(connection, lambda: next(reader, None)), None)
            yield pa.RecordBatchReader.from_batches(reader.schema, batches)
        except duckdb.Error as error:
            raise views.explain(error, syntax, "query") from None


def _stoppably(connection: duckdb.DuckDBPyConnection, work: Callable[[], Result]) -> Result:
    """A thread that is inside DuckDB may never hear Ctrl-C, so another goes in while this one waits."""
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(copy_context().run, work)
        try:
            return result_of(result)
        finally:
            while not result.done():  # More than once, as an interrupt between two statements is forgotten.
                connection.interrupt()
                wait([result], _INTERRUPT_SECONDS)


def list_datasets(settings: Settings, entries: dict[str, Entry]) -> list[Listed]:
    """Each that has a schema or a table. A valid schema's description is the newer one."""
    listed = []
    for dataset_id in sorted({*entries, *published_ids(settings.out)}):
        dataset, entry = Dataset(settings.out, dataset_id), entries.get(dataset_id)
        version = dataset.current()
        if entry and not entry.error:
            listed.append(Listed(dataset, description_of(entry.schema, settings.data), entry.schema.task, version))
        elif entry or version:
            listed.append(Listed(dataset, stored_description(dataset), version.task if version else None, version))
    return listed


def member_of(dataset: Dataset, version: Version, listed: Listed) -> Member:
    def seconds() -> pa.ChunkedArray | None:
        facts = stored_row_facts(dataset, version, ["seconds"])
        return None if facts is None else facts["seconds"]

    return Member(dataset, version, listed.description, seconds)


def with_plain_numbers(table: pa.Table) -> pa.Table:
    """DuckDB gives a sum of whole numbers as a decimal, which pandas and JSON would not take for a number."""
    for at, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            with suppress(pa.ArrowInvalid):  # Too large for 64 bits.
                numbers = table[at].cast(pa.float64() if field.type.scale else pa.int64())
                table = table.set_column(at, field.name, numbers)
    return table
