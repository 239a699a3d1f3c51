"""Loads the reader of a file's format. `schema/formats.py` lists the formats."""

from importlib import import_module

from pipeline.readers.base import Source
from pipeline.schema import Schema
from pipeline.schema.formats import FORMATS, format_of_suffix
from pipeline.support.filenames import suffix_of


def reader_for(schema: Schema, path: str) -> type[Source]:
    """A file of no known format is taken for delimited text, whose reader asks for its `separator`."""
    name = schema.format or format_of_suffix(suffix_of(path)) or "txt"
    module, _, class_name = FORMATS[name].reader.rpartition(".")
    reader: type[Source] = getattr(import_module(f"pipeline.readers.{module}"), class_name)
    return reader
