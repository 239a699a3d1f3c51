"""`catalog query`."""

import json
import math
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import TYPE_CHECKING

import click

from pipeline.cli.options import as_json, with_settings
from pipeline.cli.output import print_table, progress, say
from pipeline.support.errors import CatalogError
from pipeline.support.settings import Settings
from pipeline.support.text import counted, quoted

if TYPE_CHECKING:
    import pyarrow as pa


@click.command()
@click.argument("sql")
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=100,
    show_default=True,
    help="Rows of the table; 0 for all. JSON has all.",
)
@as_json
@with_settings
def query(settings: Settings, sql: str, limit: int, as_json: bool) -> None:
    """Run SQL over the views datasets, utterances and "<dataset_id>"."""
    from pipeline.sql import run

    with ExitStack() as stack:
        with progress("running the query"):
            reader = stack.enter_context(run.query(sql, settings))
        try:
            if as_json:
                _print_json(reader)
            elif reader.schema.names:
                _print_rows(reader, limit)
        except OverflowError:
            raise CatalogError("query", "a date or time is out of range", "Cast it to VARCHAR.") from None


def _print_json(reader: "pa.RecordBatchReader") -> None:
    """A batch at a time, since the result may be larger than the memory."""
    names = reader.schema.names
    if twice := next((name for name in names if names.count(name) > 1), None):
        fault = f"the column {quoted(twice)} is given twice, and a JSON object holds only one"
        raise CatalogError("query", fault, "Rename one with AS, or leave it out with EXCLUDE.")
    batches = _tables(reader)
    with progress("running the query"):  # Only until there is something to print.
        first = list(islice(batches, 1))
    opening = "["
    for batch in chain(first, batches):
        if len(batch):
            rows = [json.dumps(_plain(row), default=str) for row in batch.to_pylist()]
            click.echo(opening + "\n  " + ",\n  ".join(rows), nl=False)
            opening = ","
    click.echo("[]" if opening == "[" else "\n]")


def _print_rows(reader: "pa.RecordBatchReader", limit: int) -> None:
    rows: list[tuple[object, ...]] = []
    with progress("running the query") as report_progress:
        for batch in _tables(reader):
            rows += zip(*(column.to_pylist() for column in batch.columns), strict=True)
            report_progress(counted(len(rows), "row"))
            if 0 < limit < len(rows):
                break
    print_table(reader.schema.names, rows[: limit or None])
    if 0 < limit < len(rows):
        say(f"These are the first {counted(limit, 'row')}; --limit 0 shows all.")


def _tables(reader: "pa.RecordBatchReader") -> "Iterator[pa.Table]":
    import pyarrow as pa

    from pipeline.sql.run import with_plain_numbers

    return (with_plain_numbers(pa.Table.from_batches([batch])) for batch in reader)


def _plain(value: object) -> object:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
