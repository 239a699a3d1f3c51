"""The part of each cell that the group of a schema's `extract` matches."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

# An escape, a character class, or the bracket that opens an unnamed group.
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\((?!\?)", re.DOTALL)


def matched_parts(cells: pa.Array, pattern: str) -> pa.Array:
    """Null where the pattern does not match.

    Arrow's engine takes time in proportion to the text, whatever pattern a remote registry's schema holds.
    """
    named = _TOKEN.sub(lambda token: "(?P<part>" if token[0] == "(" else token[0], pattern)
    try:
        (parts,) = pc.extract_regex(cells, f"(?s){named}").flatten()
    except pa.ArrowInvalid as error:
        raise CatalogError(quoted(pattern), str(error), "`extract` takes the syntax of RE2.") from error
    return parts
