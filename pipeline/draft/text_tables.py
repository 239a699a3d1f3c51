"""Reads delimited text and JSON as tables: their encoding, separator and header."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from pipeline.draft.encoding import guess_encoding
from pipeline.draft.patterns import kinds_of
from pipeline.draft.survey import Survey, Table, sample_rows, spread
from pipeline.readers.blocks import HEAD_BYTES, TextFile
from pipeline.readers.headers import HEADER_LINES
from pipeline.readers.json_records import parse_json
from pipeline.readers.json_sources import DATA_ROOT
from pipeline.readers.records import Dialect
from pipeline.readers.separators import SEPARATORS, implied_separator
from pipeline.readers.strategies import table_source
from pipeline.schema import FieldName, load_schema
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, suffix_of

_MOSTLY_SIDECARS = (".txt", ".json")
_SUFFIXES = (".tsv", ".csv", ".psv", ".tab", ".jsonl", ".ndjson", ".json", ".txt")
_MAX_FILES = 60
_MAX_SIDECAR_LIKE = 20


def text_tables(survey: Survey) -> list[Table]:
    """Each file that reads as a table. Of many files, some of each kind are read."""
    tables = []
    for suffix in _SUFFIXES:
        paths = survey.others[suffix]
        if suffix in _MOSTLY_SIDECARS:
            paths = _without_sidecars(survey, paths)
        sample = _some_of_each_kind(paths, _MAX_SIDECAR_LIKE if suffix in _MOSTLY_SIDECARS else _MAX_FILES)
        survey.unread.update(set(paths).difference(sample))
        for path in sample:
            try:
                if survey.tree.may_read(path) and (table := _read_table(survey, path)):
                    tables.append(table)
            except CatalogError as error:
                if suffix not in _MOSTLY_SIDECARS:
                    survey.notes.append(str(error))
    return tables


def _without_sidecars(survey: Survey, paths: list[str]) -> list[str]:
    kept = []
    for folder, files in groupby(paths, lambda path: path[: path.rfind("/") + 1]):
        stems = {name.partition(".")[0] for name in survey.audio.get(folder, [])}
        kept += [path for path in files if posixpath.basename(path).partition(".")[0] not in stems]
    return kept


def _some_of_each_kind(paths: list[str], count: int) -> list[str]:
    if len(paths) <= count:
        return paths
    kinds = kinds_of(paths)
    return [path for kind in kinds.values() for path in spread(kind, max(2, count // len(kinds)))]


def _read_table(survey: Survey, path: str) -> Table | None:
    file = TextFile(survey.tree.fork(), path, guess_encoding(survey.tree, [path]))
    keys: dict[str, Any] = {}
    wanted: Sequence[FieldName] = []
    if suffix_of(path) == ".json" and _is_json_lines(file):
        keys["format"] = "jsonl"
    elif "json" not in suffix_of(path):
        separator, head = _sniff(file, implied_separator(path))
        if not separator:
            return None
        if separator != implied_separator(path):
            keys["separator"] = separator
        if (at := header_row(head)) is None:
            keys["has_header"] = False
        else:
            wanted = [cell for cell in head[at] if cell and head[at].count(cell) == 1]
        wanted = wanted or range(Counter(map(len, head)).most_common(1)[0][0])
    mapped = {f"c{at}": {"source_column": name} for at, name in enumerate(wanted)}
    schema = load_schema(
        {"dataset_id": "draft", "index_file": "sample", "encoding": file.encoding, "columns": mapped} | keys
    )
    columns, rows, _ = sample_rows(table_source(schema, survey.tree, path, None, [""]))
    if "json" in suffix_of(path):  # The reader drops the placeholder only once it knows which column names files.
        columns = {name: [it and re.sub(DATA_ROOT, "", it) for it in cells] for name, cells in columns.items()}
    return Table(path, keys, columns, rows)


def _is_json_lines(file: TextFile) -> bool:
    """Whether the first line is a whole object and more follows, as in NeMo's manifests, which are named .json."""
    head = next(file.chunks(), b"").decode("utf-8-sig", errors="replace")
    first, _, rest = head.strip().partition("\n")
    try:
        return bool(rest) and isinstance(parse_json(first), dict)
    except ValueError:
        return False


def _sniff(file: TextFile, implied: str | None) -> tuple[str | None, list[list[str]]]:
    """The separator that cuts most of the first lines into the same number of cells, and those lines."""
    heads: dict[str, tuple[float, list[list[str]]]] = {}
    for separator in SEPARATORS:
        records = next(file.records(Dialect(separator.encode(), file.newline(), separator in ",;"), HEAD_BYTES), None)
        if records is not None and len(rows := np.flatnonzero(records.filled)[:200]):
            width, count = Counter(records.counts[rows].tolist()).most_common(1)[0]
            head = [[cell.strip('"\ufeff \t') for cell in records.cells(row)] for row in rows[: 2 * HEADER_LINES]]
            heads[separator] = (count / len(rows) if width > 1 else 0), head
    most = max((share for share, _ in heads.values()), default=0)
    # Sentences have commas, and seldom tabs or pipes: the rarer mark wins a near tie.
    best = next((separator for separator, (share, _) in heads.items() if share >= max(0.5, 0.8 * most)), implied)
    return (best, heads[best][1]) if best in heads else (None, [])


def header_row(head: list[list[str]]) -> int | None:
    """The first row of the usual width, if its cells are labels, as those below it are not."""
    width = Counter(map(len, head)).most_common(1)[0][0]
    rows = [at for at, row in enumerate(head) if len(row) == width and sum(map(bool, row)) >= min(2, width)]
    if not rows or not all(_is_label(cell) for cell in head[rows[0]] if cell):
        return None
    first, below = head[rows[0]], [head[at] for at in rows[1:]]
    shape = [re.sub(r"\d+", "0", cell) for cell in first]
    is_numbered_alike = any(
        "0" in mine and sum(re.sub(r"\d+", "0", row[at]) == mine for row in below) > len(below) / 2
        for at, mine in enumerate(shape)
    )
    return None if is_numbered_alike else rows[0]


def _is_label(cell: str) -> bool:
    is_prose = len(cell.split()) > 5 or cell.endswith((".", "?", "!", "。"))
    return len(cell) <= 60 and any(map(str.isalpha, cell)) and not is_prose and suffix_of(cell) not in AUDIO_SUFFIXES
