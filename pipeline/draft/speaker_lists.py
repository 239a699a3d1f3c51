"""Speaker tables that are laid out for the eye. The format `kaldi` reads each line as an id and a rest.

ID  AGE  GENDER  REGION              ;ID |SEX| NAME
p1  23   F       Mid Glamorgan       60  | M | A name may hold a |
"""

import re
from itertools import takewhile
from typing import Any, NamedTuple

from pipeline.draft.columns import dtype_of
from pipeline.readers.recognising import HEAD_BYTES

_FREE_COLUMNS = 2

Mapped = dict[str, dict[str, Any]]


class SpeakerList(NamedTuple):
    ids: set[str]
    columns: Mapped
    """By their labels."""


def speaker_list(head: bytes) -> SpeakerList | None:
    """The header is the first line, or else the last of the opening comments that is made of labels."""
    lines = [line for line in head.decode("utf-8-sig", errors="replace").splitlines() if line.strip()]
    if len(head) == HEAD_BYTES:
        del lines[-1:]
    comments = list(takewhile(lambda line: line.startswith(";"), lines))
    headers = [line[1:] for line in comments] or lines[:1]
    rows = lines[len(headers) :]
    header = next((line for line in reversed(headers) if _is_header(line)), None)
    if header is None or not rows:
        return None
    ids = {row.split()[0] for row in rows}
    if "|" not in header:
        return SpeakerList(ids, _spaced_columns(header.split()[1:], [row.split()[1:] for row in rows]))
    labels = [label.strip() for label in header.split("|")[1:]]
    cells = [[cell.strip() for cell in row.split("|", len(labels))[1:]] for row in rows]
    if not comments or any(len(row) != len(labels) for row in cells):
        return None
    return SpeakerList(ids, _piped_columns(labels, cells))


def _is_header(line: str) -> bool:
    labels = re.findall(r"[^\s|]+", line)
    return "\t" not in line and len(labels) > 1 and all(map(str.isidentifier, labels))


def _spaced_columns(labels: list[str], rows: list[list[str]]) -> Mapped:
    """A word to each column. In ragged rows, the last columns may be empty or of several words, and stay together."""
    single = len(labels)
    if any(len(row) != len(labels) for row in rows):
        single = max(0, min(len(labels) - _FREE_COLUMNS, *map(len, rows)))
    columns = {}
    for at, label in enumerate(labels[:single]):
        columns[label] = _column(rf"^(?:\S+\s+){{{at}}}(\S+)", [row[at] for row in rows])
    if single < len(labels):
        columns[" ".join(labels[single:])] = {"source_column": "text", "extract": rf"^(?:\S+\s*){{{single}}}(.*)"}
    return columns


def _piped_columns(labels: list[str], rows: list[list[str]]) -> Mapped:
    columns = {}
    for at, label in enumerate(labels):
        cell = "(.*)" if at == len(labels) - 1 else r"([^|]*?)\s*\|"
        columns[label] = _column(rf"^(?:\|[^|]*){{{at}}}\|\s*{cell}", [row[at] for row in rows])
    return columns


def _column(extract: str, cells: list[str | None]) -> dict[str, Any]:
    return {"source_column": "text", "extract": extract, "dtype": dtype_of(cells)}
