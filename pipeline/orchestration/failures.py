"""How an expected failure reaches the UI: as its message, with no retry, and in the UI's own terms."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from pipeline.ingestion.contracts import BreachError
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.places import Place


def worded(error: str, option: str | None) -> str:
    """Adds how to set the option that would accept the table."""
    if option is None:
        return error
    return f"{error} In Dagster, set resources.catalog.config.{option} in the launchpad."


@contextmanager
def plain_failures(out: Place) -> Iterator[None]:
    try:
        with disk_errors(out):
            yield
    except BreachError as breach:
        raise dg.Failure(worded(str(breach), breach.option), allow_retries=False) from None
    except CatalogError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
