"""The separator is declared, never guessed. But where it is plainly wrong, the error says which would be right."""

import posixpath
from collections.abc import Sequence

from pipeline.readers.base import find_field
from pipeline.schema import FieldName, Schema
from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

SEPARATORS = ("\t", "|", ";", ",")
"""From the least to the most likely to occur in a sentence."""
SEPARATOR_OF = {"csv": ",", "tsv": "\t", "tab": "\t", "pipe": "|", "psv": "|"}
SPREADSHEETS = (".xlsx", ".xls", ".ods")


class SeparatorError(CatalogError):
    """Another separator would give the columns."""


def declared_separator(schema: Schema, file: str) -> str:
    suffix = posixpath.splitext(file)[1][1:].lower()
    if f".{suffix}" in SPREADSHEETS:
        raise CatalogError(file, "expected text, found a spreadsheet", "Save it as CSV in UTF-8, and name that file.")
    if separator := schema.separator or SEPARATOR_OF.get(schema.format or "") or SEPARATOR_OF.get(suffix):
        return separator
    fault = "neither `separator`, `format` nor the file's suffix says what separates its cells"
    raise CatalogError(file, fault, f"Add a line such as {_as_line(SEPARATORS[0])}.")


def check_separator(
    schema: Schema, file: str, required: Sequence[FieldName], names: Sequence[str], lines: Sequence[str]
) -> None:
    """`names` are the columns as they were read, and `lines` the first of the file."""
    used = declared_separator(schema, file)
    is_complete = all(find_field(names, name, schema.strict) for name in required)
    named = [name for name in required or schema.wanted if isinstance(name, str)] if schema.has_header else []
    if named and is_complete and any(find_field(names, name, schema.strict) for name in named):
        return
    for other in (other for other in SEPARATORS if other != used):
        counts = {line.count(other) for line in lines}
        if named:
            split = [[cell.strip(' "') for cell in line.split(other)] for line in lines]
            found = [cells for cells in split if all(find_field(cells, name, strict=False) for name in named)]
            line = lines[split.index(found[0])] if found and len(found[0]) > 1 else None
        else:
            is_rarer = used in SEPARATORS and SEPARATORS.index(other) < SEPARATORS.index(used)
            is_implied = not (schema.separator or schema.format)
            is_one_column = len(names) == 1 and (schema.has_header or (not schema.columns and (is_rarer or is_implied)))
            is_regular = is_rarer and len(counts) == 1 and is_implied
            line = lines[0] if 0 not in counts and (not is_complete or is_one_column or is_regular) else None
        if line:
            fault = f"with the separator {quoted(used)}, {quoted(line)} does not come apart into its columns"
            raise SeparatorError(file, fault, f"Put {_as_line(other)} in the schema.")


def _as_line(separator: str) -> str:
    return '`separator: "' + separator.replace("\t", "\\t") + '"`'
