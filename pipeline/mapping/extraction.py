"""A column's `extract`: the part of each cell that a regular expression's group matches."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.cell_parts import matched_parts
from pipeline.schema import Column
from pipeline.support.problems import Fault, Kind
from pipeline.support.text import quoted


def extract(cells: pa.Array, column: Column) -> tuple[pa.Array, dict[int, Fault]]:
    """The parts, and a fault for each filled cell that has none."""
    if column.extract is None:
        return cells, {}
    parts = matched_parts(cells, column.extract)
    unmatched = np.flatnonzero(pc.and_(cells.is_valid(), parts.is_null()).to_numpy(zero_copy_only=False))
    fault = Fault(Kind.UNMATCHED_PATTERN, f"expected {quoted(column.extract)}")
    return pc.if_else(pc.equal(parts, ""), None, parts), dict.fromkeys(unmatched.tolist(), fault)
