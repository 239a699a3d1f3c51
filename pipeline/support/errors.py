"""The one exception that expected failures raise, and the warnings."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.support.text import visible


class CatalogError(Exception):
    """Says where, what was expected and found, and the remedy."""

    def __init__(self, where: object, fault: str, remedy: str = "", line: int | None = None) -> None:
        super().__init__(str(where), fault, remedy, line)
        self.where, self.fault, self.remedy, self.line = str(where), fault, remedy, line

    def __str__(self) -> str:
        place = self.where if self.line is None else f"{self.where}, line {self.line}"
        return visible(f"{place}: {self.fault.rstrip('.')}. {self.remedy}".rstrip())


class DataLoadWarning(UserWarning):
    """Some rows had problems, or the data is not what its schema was written for."""


class TaskValidationWarning(UserWarning):
    """The table lacks a column that its task needs."""


class SchemaValidationWarning(UserWarning):
    """The schema has a key that is ignored."""


@contextmanager
def disk_errors(where: object) -> Iterator[None]:
    """Turns what the operating system refuses into a `CatalogError`."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some disk space and run again." if full else "Check the path and its permissions."
        raise CatalogError(error.filename or where, error.strerror or str(error), remedy) from error
