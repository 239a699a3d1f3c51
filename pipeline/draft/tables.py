"""Drafts for datasets with index files: their encoding, separator and header, and whether they are splits."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.draft.anchors import common_folder, deepest_anchor, upwards
from pipeline.draft.columns import draft_columns, text_score
from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.naming import AudioFinder, Naming
from pipeline.draft.survey import SAMPLE_ROWS, SPLIT_NAMES, Columns, Draft, Survey, sample_rows, spread
from pipeline.readers.blocks import HEAD_BYTES, TextFile
from pipeline.readers.delimited import HEADER_LINES
from pipeline.readers.documents import parse_json
from pipeline.readers.records import Dialect
from pipeline.readers.separators import SEPARATORS, implied_separator
from pipeline.readers.strategies import table_source
from pipeline.schema import FieldName, load_schema
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, stem_of, suffix_of
from pipeline.support.text import listed

_SUFFIXES = (".tsv", ".csv", ".psv", ".tab", ".jsonl", ".ndjson", ".json", ".txt")
_MOSTLY_SIDECARS = (".txt", ".json")
_MAX_FILES = 60


@dataclass
class Table:
    path: str
    keys: dict[str, Any]
    """How to read it, less its encoding."""
    columns: Columns
    rows: int


def read_tables(survey: Survey, notes: list[str]) -> list[Table]:
    """Each file that reads as a table. `notes` gains why others did not."""
    clip_stems = {name.partition(".")[0] for names in survey.audio.values() for name in names[:_MAX_FILES]}
    tables = []
    for suffix in _SUFFIXES:
        paths = survey.others[suffix]
        if suffix in _MOSTLY_SIDECARS:
            paths = [
                path for path in paths[:_MAX_FILES] if posixpath.basename(path).partition(".")[0] not in clip_stems
            ]
            del paths[10:]
        for path in paths[:_MAX_FILES]:
            try:
                if survey.tree.may_read(path) and (table := _read_table(survey, path)):
                    tables.append(table)
            except CatalogError as error:
                if suffix not in _MOSTLY_SIDECARS:
                    notes.append(str(error))
    return tables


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
        if (at := _header_row(head)) is None:
            keys["has_header"] = False
        else:
            wanted = [cell for cell in head[at] if cell and head[at].count(cell) == 1]
        wanted = wanted or range(Counter(map(len, head)).most_common(1)[0][0])
    mapped = {f"c{at}": {"source_column": name} for at, name in enumerate(wanted)}
    schema = load_schema(
        {"dataset_id": "draft", "index_file": "sample", "encoding": file.encoding, "columns": mapped} | keys
    )
    columns, rows, _ = sample_rows(table_source(schema, survey.tree, path, None, [""]))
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
    for strategy, group in _groupings(tables):
        if draft := _draft_group(survey, strategy, group):
            if others := [table.path for table in tables if table not in group and is_prose(table)]:
                draft.doubts.append(f"these files hold text and are not used: {listed(others, 5)}")
            drafts.append(draft)
    return drafts


def _draft_group(survey: Survey, strategy: str, group: list[Table]) -> Draft | None:
    largest, paths = max(group, key=lambda table: table.rows), [table.path for table in group]
    are_splits = strategy == "multi_split"
    columns = _pooled(group if are_splits else [largest], are_splits)
    if not any(columns.values()):
        return None
    if strategy == "multi_sections":
        anchors = [common_folder([largest.path])]
    elif are_splits:
        anchors = upwards(common_folder(paths))
    else:
        anchors = upwards(deepest_anchor(survey.tree, paths, common_folder(paths)))
    anchor, audio = _find_audio(survey, columns, anchors)
    if audio and strategy == "multi_sections":
        _fit_all_sections(survey, group, audio)
    if are_splits:
        del columns["split"]
    is_text_corpus = not (survey.clips or names_audio(group[0]) or suffix_of(paths[0]) in _MOSTLY_SIDECARS)
    if not (audio or (is_text_corpus and group[0].rows > 1)):
        return None
    if not (draft := draft_columns(survey, columns, anchor, audio)):
        return None

    layout = {"root_strategy": strategy} | _layout(survey, strategy, paths, anchor)
    draft.keys = {"task": draft.keys["task"]} | layout | group[0].keys | draft.keys
    draft.clips = round(sum(table.rows for table in group) * (audio.share if audio else 1))
    declare_encoding(draft, guess_encoding(survey.tree, paths))
    if are_splits and not any("train" in name.lower() for name in layout["splits"]):
        draft.doubts.append("files with the same columns are taken for splits; they may be copies")
    if strategy == "index" and (split := _split_column(draft.keys["columns"], columns)):
        draft.keys["roles"]["split"] = split
    return draft


def _find_audio(survey: Survey, columns: Columns, anchors: list[str]) -> tuple[str, Naming | None]:
    """Of these folders, deepest first, the first from which most of the audio is found, and how."""
    best_anchor, best, clips_seen = anchors[0], None, 0
    for anchor in anchors:
        if (clips := survey.clips_under(anchor)) == clips_seen:
            continue
        clips_seen = clips
        audio = AudioFinder(survey, columns, anchor).find()
        if audio and (not best or audio.share > best.share):
            best_anchor, best = anchor, audio
        if best and best.share == 1:
            break
    return best_anchor, best


def _layout(survey: Survey, strategy: str, paths: list[str], anchor: str) -> dict[str, Any]:
    """The keys that say where the tables are."""
    names = [posixpath.basename(path) for path in paths]
    if strategy == "multi_split":
        return {"splits": sorted(map(stem_of, names)), "splits_file_pattern": f"**/*{suffix_of(names[0])}"}
    if strategy == "index":
        return {"index_file": paths[0].removeprefix(anchor)}
    parent = common_folder(paths)
    return {
        "section_root": parent.removeprefix(deepest_anchor(survey.tree, paths, parent)).rstrip("/") or ".",
        "sections": [posixpath.basename(posixpath.dirname(path)) for path in paths],
        "index_file": names[0],
    }


def _split_column(mapped: dict[str, dict[str, Any]], columns: Columns) -> str | None:
    if "split" in mapped:
        return "split"
    for name, column in mapped.items():
        values = {(cell or "").lower() for cell in columns[column["source_column"]]}
        if len(values) > 1 and values <= SPLIT_NAMES:
            return name
    return None


def _fit_all_sections(survey: Survey, sections: list[Table], audio: Naming) -> None:
    """The naming was found in one section. Where others lack its folders, they are searched instead."""
    homes = [posixpath.dirname(table.path) for table in sections]
    if any("$" not in base and survey.tree.folder(f"{home}/{base}").error for home in homes for base in audio.bases):
        audio.bases = []
        audio.column.setdefault("path_match_strategy", "exact")


def _groupings(tables: list[Table]) -> list[tuple[str, list[Table]]]:
    """Tables with the same columns as one dataset: a folder each are sections, a name each are splits."""
    alike: dict[object, list[Table]] = defaultdict(list)
    for table in tables:
        alike[suffix_of(table.path), *table.columns, *table.keys.items()].append(table)
    groupings = []
    for group in alike.values():
        folders, names = zip(*(posixpath.split(table.path) for table in group), strict=True)
        parents = {posixpath.dirname(folder) for folder in folders}
        if len(group) > 1 and len(set(names)) == len(parents) == 1 and all(folders):
            groupings.append(("multi_sections", group))
        elif len(group) > 1 and len(set(names)) == len(names):
            groupings.append(("multi_split", group))
        else:
            groupings += [("index", [table]) for table in group[:5]]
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
    is_index = suffix_of(table.path) not in _MOSTLY_SIDECARS
    return is_index and any(text_score(name, cells) > 0.5 for name, cells in table.columns.items())


def names_audio(table: Table) -> bool:
    return any(suffix_of(cell or "") in AUDIO_SUFFIXES for cells in table.columns.values() for cell in cells[:5])
