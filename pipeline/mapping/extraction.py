"""A column's `extract`: the part of each cell that a regular expression's group matches."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.schema import Column
from pipeline.support.errors import CatalogError
from pipeline.support.problems import Fault, Kind
from pipeline.support.text import quoted

# An escape, a character class, or the bracket that opens an unnamed group.
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\((?!\?)", re.DOTALL)


def extract(cells: pa.Array, column: Column) -> tuple[pa.Array, dict[int, Fault]]:
    """The parts, and a fault for each filled cell that has none.

    Arrow's engine takes time in proportion to the text, whatever pattern a remote registry's schema holds.
    """
    if column.extract is None:
        return cells, {}
    named = _TOKEN.sub(lambda token: "(?P<part>" if token[0] == "(" else token[0], column.extract)
    try:
        (parts,) = pc.extract_regex(cells, f"(?s){named}").flatten()
    except pa.ArrowInvalid as error:
        raise CatalogError(quoted(column.extract), str(error), "`extract` takes the syntax of RE2.") from error
    unmatched = np.flatnonzero(pc.and_(cells.is_valid(), parts.is_null()).to_numpy(zero_copy_only=False))
    fault = Fault(Kind.UNMATCHED_PATTERN, f"expected {quoted(column.extract)}")
    return pc.if_else(pc.equal(parts, ""), None, parts), dict.fromkeys(unmatched.tolist(), fault)
