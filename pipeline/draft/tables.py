"""Drafts for datasets with index files: where their audio is, and whether they are splits."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean
from typing import Any

from pipeline.draft.anchors import common_folder, deepest_anchor
from pipeline.draft.columns import draft_columns, text_score
from pipeline.draft.copies import is_backup, without_copies
from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.folders import add_folder_columns, add_speaker_from_names, are_split_names
from pipeline.draft.kaldi import accept_missing_audio
from pipeline.draft.many_tables import find_audio_of_many
from pipeline.draft.naming import Naming, find_audio
from pipeline.draft.patterns import kinds_of, patterns_for
from pipeline.draft.sheet_tables import sheet_tables
from pipeline.draft.survey import SPLIT_NAMES, Columns, Draft, Survey, Table, pooled
from pipeline.draft.text_tables import text_tables
from pipeline.schema import FieldName
from pipeline.schema.model import PLACEHOLDER
from pipeline.storage.tree import folders_above
from pipeline.support.filenames import AUDIO_SUFFIXES, stem_of, suffix_of

_TABLE_READERS: list[Callable[[Survey], list[Table]]] = [
    text_tables,
    sheet_tables,
]
"""Each finds the files of its formats that read as tables. A further format is one more line."""

_MAX_ALONE = 5
_MAX_UNUSUAL_SPLITS = 12


def table_drafts(survey: Survey) -> list[Draft]:
    survey.tables = [table for read in _TABLE_READERS for table in read(survey)]
    survey.transcripts += [
        table.path for table in survey.tables if is_prose(table) or _file_column(table.columns) is not None
    ]
    alike: dict[object, list[Table]] = defaultdict(list)
    splits = [table for table in survey.tables if are_split_names([stem_of(posixpath.basename(table.path))])]
    for table in survey.tables:
        if table in splits:
            table = _widened(table, splits)
        alike[table.shape].append(table)
    return [draft for group in _across_formats(alike.values()) for draft in _alike_drafts(survey, group)]


def _across_formats(groups: Iterable[list[Table]]) -> list[list[Table]]:
    """`test.tsv` is one dataset with `train.csv`. `train.tsv` is not, since it may be that file saved again."""
    merged: list[list[Table]] = []
    for group in groups:
        if partner := next((other for other in merged if _are_other_splits(group, other)), None):
            partner += group
        else:
            merged.append(group)
    return merged


def _are_other_splits(first: list[Table], second: list[Table]) -> bool:
    if first[0].columns.keys() != second[0].columns.keys() or first[0].keys != second[0].keys:
        return False
    mine, theirs = ({stem_of(posixpath.basename(table.path)).lower() for table in group} for group in (first, second))
    return mine.isdisjoint(theirs) and mine | theirs <= SPLIT_NAMES


def _widened(table: Table, splits: list[Table]) -> Table:
    """A split that has its text may lack other columns of its neighbours."""
    wider = [other for other in splits if other.keys == table.keys and other.columns.keys() > table.columns.keys()]
    if not wider or table.keys.get("has_header") is False or not is_prose(table):
        return table
    nulls: list[str | None] = [None] * len(next(iter(table.columns.values())))
    widest = max(wider, key=lambda other: len(other.columns))
    return replace(table, columns={name: table.columns.get(name, nulls) for name in widest.columns})


def _alike_drafts(survey: Survey, tables: list[Table]) -> list[Draft]:
    """Tables with the same columns as one dataset, and on its own each that repeats the rows of others."""
    whole = _draft_group(survey, tables, _paths_like(survey, tables, []))
    if len(tables) == 1:
        return [whole] if whole else []
    originals = _originals(survey, tables, whole) if whole else []
    if whole and len(originals) == len(tables):
        return [whole]
    others = [table for table in tables if table not in originals]
    drafts = [_draft_group(survey, originals, _paths_like(survey, originals, others))] if originals else []
    for table in sorted(others, key=lambda table: (is_backup(table.path), -table.rows))[:_MAX_ALONE]:
        if not (is_backup(table.path) and any(drafts)):
            drafts.append(_draft_group(survey, [table], [table.path]))
    return [draft for draft in drafts if draft]


def _paths_like(survey: Survey, tables: list[Table], copies: list[Table]) -> list[str]:
    """The tables' paths. Of a kind of file that was only sampled, they stand for all if they are most of the sample."""
    own = {table.path for table in tables}
    read = {table.path for table in survey.tables}
    paths = set(own)
    for kind in kinds_of(survey.others[suffix_of(tables[0].path)]).values():
        sample = read.intersection(kind)
        if len(own & sample) > len(sample) / 2 and not survey.unread.isdisjoint(kind):
            paths.update(path for path in kind if path in sample or path in survey.unread)
    return sorted(paths - {table.path for table in copies})


def _originals(survey: Survey, tables: list[Table], draft: Draft) -> list[Table]:
    """Tables that have their clips to themselves are not compared, as two speakers may both have a `1.wav`."""
    columns = draft.keys["columns"]
    roles = ("audio_path", "start_time") if "audio_path" in columns else ("text",)
    identity = [columns[name]["source_column"] for name in roles if name in columns]
    templates = str([draft.keys.get("base_audio_path"), columns.get("audio_path", {}).get("path_template")])
    placeholders = set(PLACEHOLDER.findall(templates)) - {"value"}
    by_name = {str(name): name for name in tables[0].columns}
    if not placeholders <= by_name.keys():  # The file's own name is a part of its clips' paths.
        return tables
    identity += [by_name[name] for name in sorted(placeholders)]
    rivals: dict[str, list[Table]] = defaultdict(list)
    for table in tables:
        home = common_folder([table.path])
        has_own_clips = len(draft.files) > 1 and home != common_folder(draft.files) and survey.clips_under(home)
        rivals[home if has_own_clips else ""].append(table)
    return [table for group in rivals.values() for table in without_copies(survey, group, identity)]


def _strategy(paths: list[str], are_all_read: bool) -> str:
    """A folder each makes sections, and a name each makes splits. Anything else is read by pattern."""
    if len(paths) == 1:
        return "index"
    if len(set(map(suffix_of, paths))) > 1:
        return "index_files"
    folders, names = zip(*map(posixpath.split, paths), strict=True)
    if are_all_read and len(set(names)) == len(names):
        is_one_folder = len(set(folders)) == 1 and len(names) <= _MAX_UNUSUAL_SPLITS
        if is_one_folder or are_split_names(names):
            return "multi_split"
    are_siblings = len(set(names)) == len(set(map(posixpath.dirname, folders))) == 1 and all(folders)
    if are_all_read and are_siblings and not are_split_names(list(map(posixpath.basename, folders))):
        return "multi_sections"
    return "index_files"


def _draft_group(survey: Survey, tables: list[Table], paths: list[str]) -> Draft | None:
    if not any(table.rows for table in tables):
        return None
    strategy = _strategy(paths, are_all_read=len(paths) == len(tables))
    columns, anchor, audio = _sample_and_audio(survey, strategy, tables)
    rows = round(fmean(table.rows for table in tables) * len(paths))
    if audio:
        draft = draft_columns(survey, columns, anchor, audio)
    else:
        draft = _draft_without_audio(survey, tables[0], columns, rows)
    if not draft or not (layout := _layout(survey, strategy, paths, anchor)):
        return None

    draft.keys = {"task": draft.keys["task"]} | layout | tables[0].keys | draft.keys
    draft.files, draft.rows = paths, rows
    if texts := [table.path for table in tables if table.is_text]:
        declare_encoding(draft, guess_encoding(survey.tree, texts))
    if strategy == "multi_split" and not any("train" in name.lower() for name in layout["splits"]):
        draft.doubts.append("files with the same columns and different rows are taken for splits")
    if strategy in ("index", "index_files") and (split := _split_column(draft.keys["columns"], columns)):
        draft.keys["roles"]["split"] = split
    if strategy == "index_files":
        _add_path_columns(draft, paths)
    if audio:
        draft.clips = min(survey.clips, round(rows * audio.share))
        draft.misses = round(rows * (1 - audio.share))
        add_speaker_from_names(draft, audio.clips, columns[audio.column["source_column"]])
    return draft


def _sample_and_audio(survey: Survey, strategy: str, tables: list[Table]) -> tuple[Columns, str, Naming | None]:
    """Sampled rows, the folder that their paths start from, and how they name the audio."""
    largest, paths = max(tables, key=lambda table: table.rows), [table.path for table in tables]
    if strategy == "index_files":
        columns, audio = find_audio_of_many(survey, tables)
        is_own_column = audio and audio.share and audio.column["source_column"] in columns
        return columns, common_folder(paths), audio if is_own_column else None
    if strategy == "multi_split":
        columns, files = pooled(tables)
        splits: Columns = {"split": [stem_of(posixpath.basename(path)) for path in files]}
        anchor, audio = find_audio(survey, columns | splits, folders_above(common_folder(paths)))
        columns.pop("split", None)
        return columns, anchor, audio if audio and audio.column["source_column"] in columns else None
    columns, _ = pooled([largest])
    if strategy == "index":
        anchors = folders_above(deepest_anchor(survey.tree, paths, common_folder(paths)))
        return columns, *find_audio(survey, columns, anchors)
    anchor, audio = find_audio(survey, columns, [common_folder([largest.path])])
    if audio:
        _fit_all_sections(survey, tables, audio)
    return columns, anchor, audio


def _draft_without_audio(survey: Survey, table: Table, columns: Columns, rows: int) -> Draft | None:
    """A text corpus, or an index whose audio is absent. Any other separator in a .txt file may be punctuation."""
    is_plain_text = suffix_of(table.path) == ".txt" and table.keys.get("separator") not in ("\t", "|")
    if survey.clips or is_plain_text or rows < 2:
        return None
    file_column = _file_column(columns)
    if file_column is None:
        if draft := draft_columns(survey, columns, "", None):
            draft.doubts.append(
                "found no audio, so this is taken for a text corpus; if it has clips, add them and draft again"
            )
        return draft
    if survey.archives:
        return None
    column = {"source_column": file_column, "dtype": "file_path", "path_match_strategy": "exact"}
    if draft := draft_columns(survey, columns, "", Naming(column, [], clips=list(columns[file_column]))):
        draft.keys["columns"].setdefault("audio_name", {"source_column": file_column})
        draft.clips = rows
        accept_missing_audio(draft)
    return draft


def _layout(survey: Survey, strategy: str, paths: list[str], anchor: str) -> dict[str, Any] | None:
    """The keys that say where the tables are."""
    names = [posixpath.basename(path) for path in paths]
    if strategy == "index_files":
        candidates = [path for suffix in set(map(suffix_of, paths)) for path in survey.others[suffix]]
        patterns = patterns_for(paths, candidates)
        return {"index_files": patterns} if patterns else None
    keys = {"root_strategy": strategy}
    if strategy == "multi_split":
        return keys | {"splits": sorted(map(stem_of, names)), "splits_file_pattern": f"**/*{suffix_of(names[0])}"}
    if strategy == "index":
        return keys | {"index_file": paths[0].removeprefix(anchor)}
    parent = common_folder(paths)
    return keys | {
        "section_root": parent.removeprefix(deepest_anchor(survey.tree, paths, parent)).rstrip("/") or ".",
        "sections": [posixpath.basename(posixpath.dirname(path)) for path in paths],
        "index_file": names[0],
    }


def _add_path_columns(draft: Draft, paths: list[str]) -> None:
    stems = {stem_of(posixpath.basename(path)) for path in paths}
    columns = draft.keys["columns"]
    if not SPLIT_NAMES.isdisjoint(stem.lower() for stem in stems) or are_split_names(stems):
        columns.setdefault("split", {"source_column": "stem"})
    elif len(stems) > 1:
        columns.setdefault("source_file", {"source_column": "stem", "dtype": "category"})
    add_folder_columns(draft, paths)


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


def is_prose(table: Table) -> bool:
    is_index = suffix_of(table.path) != ".txt" or table.keys.get("separator") in ("\t", "|")
    return is_index and table.rows > 1 and any(text_score(name, cells) > 0.5 for name, cells in table.columns.items())


def _file_column(columns: Columns) -> FieldName | None:
    """The first whose cells are mostly the names of audio files."""
    for name, cells in columns.items():
        if sum(suffix_of((cell or "").strip()) in AUDIO_SUFFIXES for cell in cells) > len(cells) / 2:
            return name
    return None
