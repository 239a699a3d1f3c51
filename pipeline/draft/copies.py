"""Tells a split from a copy of an index: a backup, or a shuffled or filtered list."""

import posixpath
from contextlib import closing

import numpy as np
import pyarrow.compute as pc

from pipeline.draft.encoding import UTF8, guess_encoding
from pipeline.draft.folders import words_of
from pipeline.draft.survey import SPLIT_NAMES, Survey, Table
from pipeline.readers.strategies import table_source
from pipeline.schema import FieldName, load_schema
from pipeline.storage.names import NameHashes, hashes_of
from pipeline.support.filenames import stem_of

# Releases name these as partitions, though `validated` repeats the rows of the usual three.
_PARTITION_NAMES = SPLIT_NAMES | {"validated", "invalidated", "other"}
_BACKUP_WORDS = frozenset({"backup", "backups", "bak", "bkp", "copy", "old", "orig"})
_MOST_SHARED = 0.5


def is_backup(path: str) -> bool:
    """Of a folder only the last word counts, as `old-english` is none."""
    *folders, name = path.split("/")
    last_words = [word for folder in folders for word in words_of(folder)[-1:]]
    return not _BACKUP_WORDS.isdisjoint([*last_words, *words_of(name)])


def without_copies(survey: Survey, tables: list[Table], identity: list[FieldName]) -> list[Table]:
    """The tables less those that mostly repeat a better one. Rows are the same if they agree in `identity`."""
    is_one_folder = len({posixpath.dirname(table.path) for table in tables}) == 1
    if len(tables) == 1 or (is_one_folder and all(map(_is_partition, tables))):
        return tables
    kept: dict[str, NameHashes] = {}
    for table in sorted(tables, key=_precedence):
        rows = _row_hashes(survey, table, identity)
        rivals = [hashes for path, hashes in kept.items() if not _are_siblings(table, path)]
        if not _repeats(rows, rivals):
            kept[table.path] = rows
    return [table for table in tables if table.path in kept]


def _stem(table: Table) -> str:
    return stem_of(posixpath.basename(table.path)).lower()


def _is_partition(table: Table) -> bool:
    return _stem(table) in _PARTITION_NAMES


def _are_siblings(table: Table, other: str) -> bool:
    """Named partitions that lie side by side are all meant, whatever they share."""
    return _is_partition(table) and posixpath.dirname(table.path) == posixpath.dirname(other)


def _precedence(table: Table) -> tuple[bool, bool, bool, int, int]:
    names_a_split = not SPLIT_NAMES.isdisjoint(words_of(table.path))
    return is_backup(table.path), not _is_partition(table), not names_a_split, -table.rows, len(table.path)


def _repeats(rows: NameHashes, rivals: list[NameHashes]) -> bool:
    """Whether most of the rows are the rivals', or most of the rivals' are among the rows."""
    if not rivals:
        return False
    known = np.unique(np.concatenate(rivals))
    shared = len(np.intersect1d(rows, known, assume_unique=True))
    return shared > _MOST_SHARED * min(len(rows), len(known))


def _row_hashes(survey: Survey, table: Table, identity: list[FieldName]) -> NameHashes:
    columns = {f"c{at}": {"source_column": name} for at, name in enumerate(identity)}
    encoding = guess_encoding(survey.tree, [table.path]) if table.is_text else UTF8
    keys = {"dataset_id": "draft", "index_file": "sample", "encoding": encoding, "columns": columns}
    source = table_source(load_schema(keys | table.keys), survey.tree, table.path, None, [""])
    parts = [hashes_of([])]
    with closing(source.batches()) as batches:
        for batch in filter(len, batches):
            cells = [batch.cells[name].fill_null("") for name in identity]
            parts.append(hashes_of(pc.binary_join_element_wise(*cells, "\t").to_pylist()))
    return np.unique(np.concatenate(parts))
