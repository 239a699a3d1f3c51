"""The registry of formats. A format is one module in `pipeline/readers/` and one line here.

The readers are named and not imported, so that a schema is checked without them, and each loads only when it is used.
"""

from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    """A module in `pipeline/readers/`, then the name of its `Source` class."""
    suffixes: tuple[str, ...] = ()
    """A file with one of these needs no `format` in its schema. In lower case."""


FORMATS = {
    "csv": Format("delimited.Delimited", (".csv",)),
    "tsv": Format("delimited.Delimited", (".tsv", ".tab")),
    "pipe": Format("delimited.Delimited", (".psv",)),
    "txt": Format("delimited.Delimited"),
    "json": Format("json_sources.JsonIndex", (".json",)),
    "jsonl": Format("json_sources.JsonLines", (".jsonl", ".ndjson")),
    "lines": Format("lines.Lines"),
}


def format_of_suffix(suffix: str) -> str | None:
    return next((name for name, form in FORMATS.items() if suffix in form.suffixes), None)
