"""Drafts for datasets with index files: where their audio is, and whether they are splits."""

import posixpath
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pipeline.draft.anchors import common_folder, deepest_anchor, upwards
from pipeline.draft.columns import draft_columns, text_score
from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.naming import AudioFinder, Naming
from pipeline.draft.sheet_tables import sheet_tables
from pipeline.draft.survey import SAMPLE_ROWS, SPLIT_NAMES, Columns, Draft, Survey, Table, spread
from pipeline.draft.text_tables import MOSTLY_SIDECARS, text_tables
from pipeline.support.filenames import AUDIO_SUFFIXES, stem_of, suffix_of

_TABLE_READERS: list[Callable[[Survey], list[Table]]] = [
    text_tables,
    sheet_tables,
]
"""Each finds the files of its formats that read as tables. A further format is one more line."""


def table_drafts(survey: Survey) -> list[Draft]:
    tables = [table for read in _TABLE_READERS for table in read(survey)]
    survey.transcripts += [table.path for table in tables if is_prose(table) or names_audio(table)]
    drafts = []
    for strategy, group in _groupings(tables):
        if draft := _draft_group(survey, strategy, group):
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
    is_text_corpus = not (survey.clips or names_audio(group[0]) or suffix_of(paths[0]) in MOSTLY_SIDECARS)
    if not (audio or (is_text_corpus and group[0].rows > 1)):
        return None
    if not (draft := draft_columns(survey, columns, anchor, audio)):
        return None

    layout = {"root_strategy": strategy} | _layout(survey, strategy, paths, anchor)
    draft.keys = {"task": draft.keys["task"]} | layout | group[0].keys | draft.keys
    draft.files = paths
    if audio:
        draft.clips = min(survey.clips, round(sum(table.rows for table in group) * audio.share))
    if largest.is_text:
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
    is_index = suffix_of(table.path) not in MOSTLY_SIDECARS
    return is_index and any(text_score(name, cells) > 0.5 for name, cells in table.columns.items())


def names_audio(table: Table) -> bool:
    return any(suffix_of(cell or "") in AUDIO_SUFFIXES for cells in table.columns.values() for cell in cells[:5])
