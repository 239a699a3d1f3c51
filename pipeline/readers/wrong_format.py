"""Tells a schema that names a file of another format which `format` would read it."""

from contextlib import closing

from pipeline.readers.base import Source
from pipeline.readers.recognising import HEAD_BYTES, UNMISTAKABLE, recognise
from pipeline.readers.separators import SeparatorError
from pipeline.schema.formats import FORMATS, format_of_suffix
from pipeline.schema.strategies import MATCHED_FILES
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import suffix_of

_BINARY = ("xlsx", "parquet", "docx", "pdf")
_INDEXED = ("index", "multi_split", "multi_sections")


def check_format(source: Source) -> None:
    """Goes by the source's first file. Where its looks leave doubt, it is refused only if reading fails too."""
    if source.schema.root_strategy not in _INDEXED and source.schema.strategy is not MATCHED_FILES:
        return
    if not (files := source.row_files()):
        return
    path = files[0]
    declared = source.schema.format or format_of_suffix(suffix_of(path)) or "txt"
    seen = _format_of(source, path)
    if seen is None or seen not in FORMATS or FORMATS[seen].reader == FORMATS[declared].reader:
        return
    where, remedy = source.tree.root.address_of(path), f"Put `format: {seen}` in the schema."
    is_plain = seen in _BINARY or (seen in UNMISTAKABLE and declared != "lines")
    if is_plain and len(files) == 1:
        raise CatalogError(where, f"expected the format {declared}, found {seen}", remedy)
    try:
        fault = _why_unreadable(source)
    except SeparatorError:
        raise
    except CatalogError as error:
        remedy = f"{error.remedy} The file looks like another format: try `format: {seen}`."
        raise CatalogError(error.where, error.fault, remedy.strip(), error.line) from error
    if fault:
        raise CatalogError(where, f"expected the format {declared}, found what looks like {seen}: {fault}", remedy)


def _format_of(source: Source, path: str) -> str | None:
    try:
        with source.tree.fork().open(path) as file:
            return recognise(file.read(HEAD_BYTES), path)
    except CatalogError:
        return None  # The reader reports a file that cannot be opened.


def _why_unreadable(source: Source) -> str | None:
    """The first problem of a source that gives no row at all."""
    fault = None
    trial = source.unread_copy(source.tree.fork())
    trial.fields()
    with closing(trial.batches()) as batches:
        for batch in batches:
            if len(batch):
                return None
            if batch.problems:
                fault = fault or batch.problems[0].message
    return fault
