"""Drafts for datasets with index files: their encoding, separator and header, and whether they are splits."""

import codecs
import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.draft.columns import draft_columns, text_score
from pipeline.draft.naming import AudioFinder, Naming
from pipeline.draft.survey import SAMPLE_ROWS, Columns, Draft, Survey, sample_rows, spread
from pipeline.readers.blocks import HEAD_BYTES, TextFile
from pipeline.readers.delimited import HEADER_LINES
from pipeline.readers.records import Dialect
from pipeline.readers.separators import SEPARATOR_OF, SEPARATORS
from pipeline.readers.strategies import table_source
from pipeline.schema import load_schema
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, stem_of, suffix_of
from pipeline.support.text import listed

_SUFFIXES = (".tsv", ".csv", ".psv", ".tab", ".jsonl", ".ndjson", ".json", ".txt")
_MAX_FILES = 60


@dataclass
class Table:
    path: str
    keys: dict[str, Any]
    """How to read it."""
    columns: Columns
    rows: int


def read_tables(survey: Survey, notes: list[str]) -> list[Table]:
    """Each file that reads as a table. `notes` gains why others did not."""
    clip_stems = {name.partition(".")[0] for names in survey.audio.values() for name in names[:_MAX_FILES]}
    tables = []
    for suffix in _SUFFIXES:
        paths = survey.others[suffix]
        if suffix in (".txt", ".json"):  # Mostly sidecars.
            paths = [
                path for path in paths[:_MAX_FILES] if posixpath.basename(path).partition(".")[0] not in clip_stems
            ][:10]
        for path in paths[:_MAX_FILES]:
            try:
                if table := _read_table(survey, path):
                    tables.append(table)
            except CatalogError as error:
                notes += [str(error)] * (suffix not in (".txt", ".json"))
    return tables


def _read_table(survey: Survey, path: str) -> Table | None:
    if not survey.tree.may_read(path):
        return None
    with open(survey.tree.prefix + path, "rb") as stream:
        is_utf16 = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    try:
        return _sample(survey, path, {"encoding": "utf-16"} if is_utf16 else {})
    except CatalogError as error:
        if "Extra data" in error.fault:  # JSON Lines under the suffix .json, as NeMo's manifests are.
            return _sample(survey, path, {"format": "jsonl"})
        if is_utf16 or "`encoding`" not in error.remedy:
            raise
    return _sample(survey, path, {"encoding": "cp1252"})


def _sample(survey: Survey, path: str, keys: dict[str, Any]) -> Table | None:
    names: list[str] | None = None
    if "json" not in suffix_of(path):
        file = TextFile(survey.tree.fork(), path, keys.get("encoding", "utf-8"))
        separator, head = _sniff(file, SEPARATOR_OF.get(suffix_of(path)[1:]))
        if not separator:
            return None
        if separator != SEPARATOR_OF.get(suffix_of(path)[1:]):
            keys = keys | {"separator": separator}
        if (at := _header_row(head)) is None:
            keys = keys | {"has_header": False}
        else:
            names = [cell for cell in head[at] if cell and head[at].count(cell) == 1]
        wanted = names or range(Counter(map(len, head)).most_common(1)[0][0])
        keys_with_columns = keys | {"columns": {f"c{at}": {"source_column": name} for at, name in enumerate(wanted)}}
    else:
        keys_with_columns = keys
    schema = load_schema({"dataset_id": "draft", "index_file": "sample"} | keys_with_columns)
    columns, rows, _ = sample_rows(table_source(schema, survey.tree, path, None, [""]))
    return Table(path, keys, columns, rows)


def _sniff(file: TextFile, implied: str | None) -> tuple[str | None, list[list[str]]]:
    """The separator that cuts most of the first lines into the same number of cells, and those lines."""
    heads: dict[str, tuple[float, list[list[str]]]] = {}
    for separator in SEPARATORS:
        records = next(file.records(Dialect(separator.encode(), file.newline(), separator in ",;"), HEAD_BYTES), None)
        if records is not None and len(rows := np.flatnonzero(records.filled)[:200]):
            width, count = Counter(records.counts[rows].tolist()).most_common(1)[0]
            head = [[cell.strip('"\ufeff \t') for cell in records.cells(row)] for row in rows[: 2 * HEADER_LINES]]
            heads[separator] = (width > 1) * count / len(rows), head
    most = max((share for share, _ in heads.values()), default=0)
    # Sentences have commas, and seldom tabs or pipes: the rarer mark wins a near tie.
    best = next((separator for separator, (share, _) in heads.items() if share >= max(0.5, 0.8 * most)), implied)
    return (best, heads[best][1]) if best in heads else (None, [])


def _header_row(head: list[list[str]]) -> int | None:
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


def table_drafts(survey: Survey, tables: list[Table]) -> list[Draft]:
    drafts = []
    for layout, group, anchor in _groupings(tables):
        columns = _pooled(
            group if "splits" in layout else [max(group, key=lambda table: table.rows)], "splits" in layout
        )
        if not any(columns.values()):
            continue
        audio = AudioFinder(survey, columns, anchor).find() if survey.clips else None
        if audio and "sections" in layout:
            _fit_all_sections(survey, group, audio)
        if "splits" in layout:
            del columns["split"]
        is_text_corpus = not survey.clips and not names_audio(group[0]) and group[0].rows > 1
        is_text_corpus &= suffix_of(group[0].path) not in (".txt", ".json")
        if (audio or is_text_corpus) and (draft := draft_columns(survey, columns, anchor, audio)):
            draft.keys = {"task": draft.keys["task"]} | layout | group[0].keys | draft.keys
            draft.clips = round(sum(table.rows for table in group) * (audio.share if audio else 1))
            if group[0].keys.get("encoding") == "cp1252":
                draft.doubts.append("the index is not UTF-8, and cp1252 is a guess: check its accented letters")
            if "splits" in layout and not any("train" in name.lower() for name in layout["splits"]):
                draft.doubts.append("files with the same columns are taken for splits; they may be copies")
            others = [table.path for table in tables if table not in group and is_prose(table)]
            draft.doubts += [f"these files hold text and are not used: {listed(others, 5)}"] * bool(others)
            drafts.append(draft)
    return drafts


def _fit_all_sections(survey: Survey, sections: list[Table], audio: Naming) -> None:
    """The naming was found in one section. Where others lack its folders, they are searched instead."""
    homes = [posixpath.dirname(table.path) for table in sections]
    if any("$" not in base and survey.tree.folder(f"{home}/{base}").error for home in homes for base in audio.bases):
        audio.bases = []
        audio.column.setdefault("path_match_strategy", "exact")


def _groupings(tables: list[Table]) -> list[tuple[dict[str, Any], list[Table], str]]:
    """Tables with the same columns as one dataset: a folder each are sections, a name each are splits."""
    alike: dict[object, list[Table]] = defaultdict(list)
    for table in tables:
        alike[suffix_of(table.path), *table.columns, *table.keys.items()].append(table)
    groupings = []
    for group in alike.values():
        folders, names = zip(*(posixpath.split(table.path) for table in group), strict=True)
        parents = {posixpath.dirname(folder) for folder in folders}
        if len(group) > 1 and len(set(names)) == len(parents) == 1 and all(folders):
            sections = [posixpath.basename(folder) for folder in folders]
            layout = {"section_root": parents.pop() or ".", "sections": sections, "index_file": names[0]}
            anchor = posixpath.dirname(max(group, key=lambda table: table.rows).path) + "/"
            groupings.append(({"root_strategy": "multi_sections"} | layout, group, anchor))
        elif len(group) > 1 and len(set(names)) == len(names):
            layout = {"splits": sorted(map(stem_of, names)), "splits_file_pattern": f"**/*{suffix_of(names[0])}"}
            groupings.append(({"root_strategy": "multi_split"} | layout, group, ""))
        else:
            groupings += [({"root_strategy": "index", "index_file": table.path}, [table], "") for table in group[:5]]
    return groupings


def _pooled(tables: list[Table], with_split: bool) -> Columns:
    columns: Columns = defaultdict(list)
    for table in tables:
        size = len(next(iter(table.columns.values()), []))
        split: Columns = {"split": [stem_of(posixpath.basename(table.path))] * size} if with_split else {}
        for name, cells in (table.columns | split).items():
            columns[name] += spread(cells, max(20, SAMPLE_ROWS // len(tables)))
    return dict(columns)


def is_prose(table: Table) -> bool:
    is_index = suffix_of(table.path) not in (".txt", ".json")
    return is_index and any(text_score(name, cells) > 0.5 for name, cells in table.columns.items())


def names_audio(table: Table) -> bool:
    return any(suffix_of(cell or "") in AUDIO_SUFFIXES for cells in table.columns.values() for cell in cells[:5])
