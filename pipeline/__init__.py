"""Turns dataset schemas and raw corpora into checked Parquet."""

TYPE_CHECKING = False  # Not from `typing`, which would be a third of a worker process's start.
if TYPE_CHECKING:
    from typing import Any

    from pipeline.api import export_dataset, ingest, load, query, read
    from pipeline.storage.published import open as open  # Not in `__all__`, where it would hide the built-in.
    from pipeline.support.errors import CatalogError, DataLoadWarning, SchemaValidationWarning, TaskValidationWarning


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


def __dir__() -> list[str]:
    return [*__all__, "open"]


def __getattr__(name: str) -> "Any":
    # On first use, so that `catalog --help` does not wait for Arrow.
    if name in ("export_dataset", "ingest", "load", "query", "read"):
        from pipeline import api

        return getattr(api, name)
    if name in ("CatalogError", "DataLoadWarning", "SchemaValidationWarning", "TaskValidationWarning"):
        from pipeline.support import errors

        return getattr(errors, name)
    if name == "open":
        from pipeline.storage import published

        return published.open
    raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
