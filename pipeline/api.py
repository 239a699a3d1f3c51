"""The functions of the package: `load`, `ingest`, `read`, `query` and `export_dataset`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.frames import as_frame, read_table, without_paths_into
from pipeline.catalog.reading import open_version
from pipeline.derive.dispatch import make_candidate
from pipeline.ingestion import run
from pipeline.ingestion.contracts import broken_contract
from pipeline.ingestion.discovery import Request
from pipeline.ingestion.loading import load_table
from pipeline.schema import Schema, load_schema
from pipeline.storage.archives.in_place import replaced_archives
from pipeline.storage.buckets.listing import listing_once
from pipeline.storage.tree import is_gone
from pipeline.support.errors import (
    CatalogError,
    DataLoadWarning,
    SchemaValidationWarning,
    TaskValidationWarning,
    disk_errors,
)
from pipeline.support.places import Place, parse_place
from pipeline.support.settings import Settings, archives_in_place
from pipeline.support.stopping import interruptible
from pipeline.support.text import counted, listed, visible

if TYPE_CHECKING:
    import pandas as pd

    from pipeline.export.run import Export

PathLike = str | os.PathLike[str]


def load(
    schema: PathLike | Mapping[str, Any],
    root: PathLike,
    *,
    max_unresolved: float | None = None,
    in_place: bool | None = None,
) -> "pd.DataFrame":
    """The dataset as one table in source order, under the same checks as `ingest`. Writes no catalog."""
    parsed = _schema(schema)
    if parsed.is_set:
        raise CatalogError(parsed.file, "a training set has no files to load", "Use `ingest`, and then `read`.")
    with interruptible(), disk_errors(root), listing_once():
        loaded = load_table(parsed, parse_place(root), max_unresolved, bool(_in_place(in_place)))
    if broken := broken_contract(parsed.task, loaded.table.column_names):
        warnings.warn(broken, TaskValidationWarning, stacklevel=2)
    if loaded.warnings:
        _warn(parsed.dataset_id, "; ".join(loaded.warnings))
    return as_frame(loaded.table)


def ingest(
    schema: PathLike | Mapping[str, Any],
    root: PathLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
    *,
    max_unresolved: float | None = None,
    in_place: bool | None = None,
) -> run.Report:
    """Publishes the dataset at `root`, a folder or an archive, as Parquet under `out`. A training set has no root."""
    parsed = _schema(schema)
    dataset = Dataset(_out(out), parsed.dataset_id)
    if root is None and not parsed.is_set:
        raise CatalogError(parsed.file, "expected a root, which only a training set can do without", "Give one.")
    source = dataset.out if root is None or parsed.is_set else parse_place(root)
    request = Request(parsed, source, dataset, force, max_unresolved, in_place=_in_place(in_place))
    with interruptible():
        return run.ingest(request, make_candidate)


def query(sql: str, out: PathLike | None = None) -> "pd.DataFrame":
    """Runs DuckDB's SQL over the views `datasets`, `utterances` and `"<dataset_id>"`."""
    from pipeline.sql import run as sql_run

    usual = Settings.from_env()
    settings = replace(usual, out=_out(out))
    # The schemas folder of the settings says nothing about another output folder.
    with (
        interruptible(),
        disk_errors(settings.out),
        sql_run.query(sql, settings, with_schemas=settings == usual) as reader,
    ):
        return as_frame(sql_run.with_plain_numbers(reader.read_all()))


def read(
    dataset_id: str,
    out: PathLike | None = None,
    partition: str | None = None,
    version: int | None = None,
    root: PathLike | None = None,
) -> "pd.DataFrame":
    """The current version or a numbered one: every partition, or one. `root` is where the data is now, if it moved."""
    dataset = Dataset(_out(out), dataset_id)
    with (
        interruptible(),
        disk_errors(dataset.folder),
        open_version(dataset, version, [] if partition is None else [partition]) as opened,
    ):
        published = opened.version
        if published.unpublished and partition is None:
            _warn(dataset_id, f"partition {listed(published.unpublished)} is not published")
        if root is None and published.path_columns and is_gone(published.root):
            _warn(dataset_id, f"its paths start with {published.root}, which is gone. Give its new place as root=")
        table = read_table(dataset, opened, None if root is None else parse_place(root))
        if root is None and published.path_columns and (replaced := replaced_archives(published.readable, dataset.out)):
            lost = f"version {published.number} was made from an earlier {replaced[0]}, so its paths are left empty"
            _warn(dataset_id, f"{lost}. Give that archive as root=")
            table = without_paths_into(replaced, table, published)
        return as_frame(table)


def export_dataset(
    dataset_id: str,
    format: str,
    to: PathLike,
    out: PathLike | None = None,
    *,
    partitions: str | Sequence[str] = (),
    version: int | None = None,
    audio: str | None = None,
    sample_rate: int | None = None,
    mono: bool = False,
    force: bool = False,
) -> "Export":
    """As `catalog export`. Rows that are left out or altered are counted in the result, and warned of."""
    from pipeline.export.request import Request as ExportRequest
    from pipeline.export.run import export

    chosen = [partitions] if isinstance(partitions, str) else partitions
    request = ExportRequest(format, parse_place(to), chosen, version, force, audio, sample_rate, mono)
    with interruptible():
        result = export(Dataset(_out(out), dataset_id), request, lambda message: None)
    for reason, count in result.left_out.items():
        _warn(dataset_id, f"{counted(count, 'row')} left out as {reason}")
    for message in result.warnings:
        _warn(dataset_id, message)
    return result


def _warn(dataset_id: str, message: str) -> None:
    warnings.warn(visible(f"{dataset_id}: {message}"), DataLoadWarning, stacklevel=3)


def _schema(source: PathLike | Mapping[str, Any]) -> Schema:
    schema = load_schema(source)
    for message in schema.warnings:
        warnings.warn(message, SchemaValidationWarning, stacklevel=3)
    return schema


def _in_place(given: bool | None) -> bool | None:
    return archives_in_place() if given is None else given


def _out(out: PathLike | None) -> Place:
    return Settings.from_env().out if out is None else parse_place(out)
