"""The kinds of NumPy array that the packages pass each other."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Ints = npt.NDArray[np.intp]
Floats = npt.NDArray[np.float64]
Flags = npt.NDArray[np.bool_]


def flags(values: pa.Array | pa.ChunkedArray) -> Flags:
    """False where a value is null."""
    return np.array(values.fill_null(False), bool)
