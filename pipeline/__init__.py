"""Turns dataset schemas and raw corpora into checked Parquet."""

from typing import TYPE_CHECKING, Any

from pipeline.support.errors import CatalogError, DataLoadWarning, SchemaValidationWarning, TaskValidationWarning

if TYPE_CHECKING:
    from pipeline.api import export_dataset, ingest, load, query, read
    from pipeline.storage.published import open as open  # Not in `__all__`, where it would hide the built-in.

__all__ = [
    "CatalogError",
    "DataLoadWarning",
    "SchemaValidationWarning",
    "TaskValidationWarning",
    "export_dataset",
    "ingest",
    "load",
    "query",
    "read",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `catalog --help` does not wait for Arrow.
    if name in ("export_dataset", "ingest", "load", "query", "read"):
        from pipeline import api

        return getattr(api, name)
    if name == "open":
        from pipeline.storage import published

        return published.open
    raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
