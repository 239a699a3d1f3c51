"""`pipeline.load`, `pipeline.ingest` and `pipeline.read`."""

import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.frames import as_frame, read_table
from pipeline.catalog.reading import open_version
from pipeline.ingestion import run
from pipeline.ingestion.contracts import broken_contract
from pipeline.ingestion.discovery import Request
from pipeline.ingestion.loading import load_table
from pipeline.schema import Schema, load_schema
from pipeline.storage.buckets.listing import listing_once
from pipeline.storage.tree import is_gone
from pipeline.support.errors import DataLoadWarning, SchemaValidationWarning, TaskValidationWarning, disk_errors
from pipeline.support.places import Place, parse_place
from pipeline.support.settings import Settings
from pipeline.support.text import listed, visible

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


def load(
    schema: PathLike | Mapping[str, Any], root: PathLike, *, max_unresolved: float | None = None
) -> "pd.DataFrame":
    """The dataset as one table in source order, under the same checks as `ingest`. Writes no catalog."""
    parsed = _schema(schema)
    with disk_errors(root), listing_once():
        loaded = load_table(parsed, parse_place(root), max_unresolved)
    if broken := broken_contract(parsed.task, loaded.table.column_names):
        warnings.warn(broken, TaskValidationWarning, stacklevel=2)
    if loaded.warnings:
        _warn(parsed.dataset_id, "; ".join(loaded.warnings))
    return as_frame(loaded.table)


def ingest(
    schema: PathLike | Mapping[str, Any],
    root: PathLike,
    out: PathLike | None = None,
    force: bool = False,
    *,
    max_unresolved: float | None = None,
) -> run.Report:
    """Publishes the dataset at `root`, a folder or an archive, as Parquet under `out`."""
    parsed = _schema(schema)
    return run.ingest(Request(parsed, parse_place(root), Dataset(_out(out), parsed.dataset_id), force, max_unresolved))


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
        disk_errors(dataset.folder),
        open_version(dataset, version, [] if partition is None else [partition]) as opened,
    ):
        published = opened.version
        if published.unpublished and partition is None:
            _warn(dataset_id, f"partition {listed(published.unpublished)} is not published")
        if root is None and published.path_columns and is_gone(published.root):
            _warn(dataset_id, f"its paths start with {published.root}, which is gone. Give its new place as root=")
        return as_frame(read_table(dataset, opened, None if root is None else parse_place(root)))


def _warn(dataset_id: str, message: str) -> None:
    warnings.warn(visible(f"{dataset_id}: {message}"), DataLoadWarning, stacklevel=3)


def _schema(source: PathLike | Mapping[str, Any]) -> Schema:
    schema = load_schema(source)
    for message in schema.warnings:
        warnings.warn(message, SchemaValidationWarning, stacklevel=3)
    return schema


def _out(out: PathLike | None) -> Place:
    return Settings.from_env().out if out is None else parse_place(out)
