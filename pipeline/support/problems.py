"""What can be wrong with a row, and the table that records it."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

import pyarrow as pa


class Kind(StrEnum):
    UNRESOLVED_PATH = "unresolved_path"
    AMBIGUOUS_PATH = "ambiguous_path"
    OUTSIDE_ROOT = "outside_root"
    BAD_NUMBER = "bad_number"
    SHORT_ROW = "short_row"
    MALFORMED_ROW = "malformed_row"
    UNPAIRED_SIDECAR = "unpaired_sidecar"
    UNREADABLE_FILE = "unreadable_file"
    MISSING_SPLIT = "missing_split"
    DUPLICATE = "duplicate"
    HELD_OUT = "held_out"
    UNMATCHED_KEY = "unmatched_key"
    UNMATCHED_PATTERN = "unmatched_pattern"


PATH_KINDS = (Kind.UNRESOLVED_PATH, Kind.AMBIGUOUS_PATH, Kind.OUTSIDE_ROOT)
INTENDED_KINDS = (Kind.DUPLICATE, Kind.HELD_OUT)
"""Rows that a training set drops by design."""

REMEDIES: dict[str, str] = {
    Kind.UNRESOLVED_PATH: "Add the files, or mend base_audio_path, file_extension or path_match_strategy.",
    Kind.AMBIGUOUS_PATH: "Narrow base_audio_path, or compose the full name with path_template.",
    Kind.OUTSIDE_ROOT: "Copy the files into the dataset, and name them relative to it.",
    Kind.BAD_NUMBER: "Mend the cells, declare `decimal`, or give the column another dtype.",
    Kind.SHORT_ROW: "Check that these rows were not cut off; their missing cells are null.",
    Kind.MALFORMED_ROW: "Mend these rows in the source, or check `separator` and `quoting`.",
    Kind.UNPAIRED_SIDECAR: "Add the audio beside each sidecar, or mend audio_extension or file_pattern.",
    Kind.UNREADABLE_FILE: "Mend or remove the files, or declare their `encoding`.",
    Kind.MISSING_SPLIT: "Add its file, or take it out of `splits` or `sections`.",
    Kind.DUPLICATE: "Nothing needs mending: an utterance is in a set once.",
    Kind.HELD_OUT: "Nothing needs mending. `hold_out` and `hold_out_by` decide which rows go.",
    Kind.UNMATCHED_KEY: "Give each key one row in the joined file, or mend `join`; these rows' joined cells are null.",
    Kind.UNMATCHED_PATTERN: "Mend the cells, or the column's `extract`.",
}


class Problem(NamedTuple):
    kind: str
    column: str | None
    row: int | None
    """Position in its batch, later in its partition. None where the row was left out."""
    file: str | None
    line: int | None
    value: str | None
    message: str
    split: str | None = None
    """The partition that a left-out row would have joined, where that is known. Not stored."""


PROBLEM_SCHEMA = pa.schema(
    [(name, pa.int64() if name in ("row", "line") else pa.string()) for name in Problem._fields if name != "split"]
)


class Fault(NamedTuple):
    """What is wrong with one cell or file, before its place is known."""

    kind: Kind
    message: str


def problem_table(columns: Iterable[Any] = ()) -> pa.Table:
    """Problems in bulk, from a column for each field of `Problem`."""
    schema = PROBLEM_SCHEMA.append(pa.field("split", pa.string()))
    return pa.table(list(columns) or [[]] * len(schema), schema=schema)


def problems_in(table: pa.Table | pa.RecordBatch) -> list[Problem]:
    return [Problem(**row) for row in table.to_pylist()]


def place(problem: Problem) -> str:
    return (problem.file or "") + ("" if problem.line is None else f":{problem.line}")
