"""Runs a set's query in a process of its own, which writes the rows to a file. `selection.py` starts and watches it.

Schemas may come from a remote registry, so the query is not trusted. DuckDB is locked against files, networks,
extensions and settings. On top of that, only one SELECT over the set's own views is let through.
"""

import json
import signal
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.descriptions import stored_description
from pipeline.sql.datasets import Listed, dataset_rows
from pipeline.sql.members import Member
from pipeline.sql.syntax import Syntax
from pipeline.sql.views import Views, read_rows
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.imports import keep_pandas_out
from pipeline.support.places import parse_place
from pipeline.support.text import quoted

REFUSED = 3
"""The exit status with which the error is on stdout."""
_ROW_MAKERS = ("range", "generate_series", "unnest")
_READS_SETTINGS = ("current_setting", "getvariable", "getenv", "json_serialize_plan")
_CLOCKS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")
_CLOCK_MACROS = ("ago", "pg_conf_load_time", "pg_postmaster_start_time")  # DuckDB gives macros no stability.
# In every form: `+` and `range` vary only for times with a time zone.
_VARYING_FUNCTIONS = (
    "SELECT function_name FROM duckdb_functions() GROUP BY 1 HAVING bool_and(stability <> 'CONSISTENT')"
)
_NUMBER_TYPES = {
    "BIGINT": ("tinyint", "smallint", "integer", "bigint", "hugeint", "utinyint", "usmallint", "uinteger"),
    "DOUBLE": ("float", "double", "decimal"),
}


@dataclass(frozen=True)
class Task:
    sql: str
    schema_file: str
    out: str
    versions: dict[str, int]
    """Of the datasets that the query sees."""
    folder: str
    """Holds `<dataset_id>.seconds` for each of them with audio, and takes `rows.arrow`."""
    seconds: int
    memory_bytes: int
    max_rows: int


def _run(task: Task) -> None:
    views, syntax = _views(task), None
    with _locked_connection(task) as connection:
        try:
            syntax = Syntax.of(connection, task.sql)
            _check_reach(syntax, views, task.schema_file)
            _check_repeatable(syntax, connection, task.schema_file)
            relation = views.bind(connection, syntax)
            assert relation is not None
            _write(_with_plain_types(relation, task.schema_file), task)
        except duckdb.Error as error:
            raise views.explain(error, syntax, task.schema_file) from None


def _views(task: Task) -> Views:
    members, listed = [], []
    for dataset_id, number in task.versions.items():
        dataset = Dataset(parse_place(task.out), dataset_id)
        version, description = dataset.version(number), stored_description(dataset)
        members.append(Member(dataset, version, description, partial(_seconds, Path(task.folder), dataset_id)))
        listed.append(Listed(dataset, description, version.task, version))
    return Views(members, partial(dataset_rows, listed, dict))


def _seconds(folder: Path, dataset_id: str) -> pa.ChunkedArray:
    return pa.ipc.open_file(folder / f"{dataset_id}.seconds").read_all()["seconds"]


def _locked_connection(task: Task) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "threads": 1,  # With more, joins and groups give their rows in no fixed order.
            "memory_limit": f"{task.memory_bytes // 2}B",  # The rest is for what DuckDB does not count.
            "temp_directory": str(Path(task.folder, "spill")),
            "max_temp_directory_size": f"{20 * task.memory_bytes}B",
        }
    )
    for setting in ("enable_progress_bar = false", "enable_external_access = false", "lock_configuration = true"):
        connection.sql(f"SET {setting}")
    return connection


def _check_reach(syntax: Syntax, views: Views, where: str) -> None:
    remedy = "A set's query is one SELECT over the views of its `datasets`."
    if len(syntax.statements) != 1 or any(syntax.nodes("SHOW_REF")):
        raise CatalogError(where, "the query is not one SELECT", remedy)
    if unknown := views.unknown_tables(syntax):
        fault = f"the query names {quoted(unknown[0])}, which is not among its `datasets`"
        raise CatalogError(where, fault, views.unknown_table(unknown[0], where).remedy)
    tables = [node["function"].get("function_name", "").lower() for node in syntax.nodes("TABLE_FUNCTION")]
    refused = [name for name in tables if name not in _ROW_MAKERS] + sorted(_functions(syntax) & set(_READS_SETTINGS))
    if refused:
        raise CatalogError(where, f"the query calls {quoted(refused[0])}, which is not allowed", remedy)


def _check_repeatable(syntax: Syntax, connection: duckdb.DuckDBPyConnection, where: str) -> None:
    remedy = "For a shuffled share that stays the same, use ORDER BY hash(audio_path) with a LIMIT."
    varying = connection.sql(_VARYING_FUNCTIONS).fetchall()
    clocks = {node["column_names"][0].lower() for node in syntax.nodes("COLUMN_REF")} & set(_CLOCKS)
    clocks |= _functions(syntax) & set(_CLOCK_MACROS)
    if used := sorted(clocks | (_functions(syntax) & {name for (name,) in varying if name != "error"})):
        raise CatalogError(where, f"{quoted(used[0])} would give other rows at each run", remedy)
    if any(not node["sample"].get("repeatable") for node in syntax.nodes() if node.get("sample")):
        raise CatalogError(where, "a sample with no seed would give other rows at each run", remedy)


def _functions(syntax: Syntax) -> set[str]:
    return {node["function_name"].lower() for node in syntax.nodes("FUNCTION")}


def _with_plain_types(relation: duckdb.DuckDBPyRelation, where: str) -> duckdb.DuckDBPyRelation:
    """Whole numbers, floats and text, as in every other dataset."""
    names = [name.lower() for name in relation.columns]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise CatalogError(where, f"the query gives the column {quoted(twice)} twice", "Use EXCLUDE or REPLACE.")
    casts = []
    for position, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        plain = next((plain for plain, kinds in _NUMBER_TYPES.items() if kind.id in kinds), "VARCHAR")
        identifier = name.replace('"', '""')
        casts.append(f'CAST(#{position} AS {plain}) AS "{identifier}"')
    return relation.project(", ".join(casts))


def _write(relation: duckdb.DuckDBPyRelation, task: Task) -> None:
    reader, count = read_rows(relation), 0
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(str(Path(task.folder, "rows.arrow")), reader.schema, options=options) as writer:
        for batch in reader:
            count += len(batch)
            if count > task.max_rows:
                fault = f"the query was stopped at {task.max_rows:,} rows, far more than its datasets have"
                raise CatalogError(task.schema_file, fault, "Check the conditions of its joins.")
            writer.write_batch(batch)


def main() -> None:
    keep_pandas_out()
    task = Task(**json.load(sys.stdin))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(task.seconds)  # Its default action ends the process, even if its parent has been killed.
    try:
        with disk_errors(task.folder):
            _run(task)
    except CatalogError as error:
        json.dump([error.where, error.fault, error.remedy], sys.stdout)
        sys.exit(REFUSED)
