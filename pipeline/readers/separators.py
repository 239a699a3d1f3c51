"""The separator is declared, never guessed. But where it is plainly wrong, the error says which would be right."""

from collections.abc import Sequence

from pipeline.readers.base import find_field
from pipeline.schema import FieldName, Schema
from pipeline.storage.archives.urls import file_name_of
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import suffix_of
from pipeline.support.text import quoted

SEPARATORS = ("\t", "|", ";", ",")
"""From the least to the most likely to occur in a sentence."""
SEPARATOR_OF = {"csv": ",", "tsv": "\t", "tab": "\t", "pipe": "|", "psv": "|"}


class SeparatorError(CatalogError):
    """Another separator would give the columns."""


def implied_separator(file: str) -> str | None:
    return SEPARATOR_OF.get(suffix_of(file_name_of(file)).removeprefix("."))


def declared_separator(schema: Schema, file: str) -> str:
    if separator := schema.separator or SEPARATOR_OF.get(schema.format or "") or implied_separator(file):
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
    for other in SEPARATORS:
        if other == used:
            continue
        if named:
            line = _header_under(other, named, lines)
        else:
            line = lines[0] if _fits_better(schema, used, other, len(names), is_complete, lines) else None
        if line:
            fault = f"with the separator {quoted(used)}, {quoted(line)} does not come apart into its columns"
            raise SeparatorError(file, fault, f"Put {_as_line(other)} in the schema.")


def _header_under(separator: str, named: Sequence[str], lines: Sequence[str]) -> str | None:
    """The line that `separator` would cut into the named columns."""
    for line in lines:
        cells = [cell.strip(' "') for cell in line.split(separator)]
        if all(find_field(cells, name, strict=False) for name in named):
            return line if len(cells) > 1 else None
    return None


def _fits_better(schema: Schema, used: str, other: str, width: int, is_complete: bool, lines: Sequence[str]) -> bool:
    """Whether `other` is plainly the separator, where no column's name can tell."""
    counts = {line.count(other) for line in lines}
    if 0 in counts:
        return False
    if not is_complete:
        return True
    is_rarer = used in SEPARATORS and SEPARATORS.index(other) < SEPARATORS.index(used)
    is_implied = not (schema.separator or schema.format)
    if width == 1 and (schema.has_header or (not schema.columns and (is_rarer or is_implied))):
        return True
    return is_rarer and is_implied and len(counts) == 1


def _as_line(separator: str) -> str:
    return '`separator: "' + separator.replace("\t", "\\t") + '"`'
