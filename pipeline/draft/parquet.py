"""Drafts for Parquet files: shards, the splits that their names give, and audio inside or beside them."""

import glob
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any

from pipeline.draft.anchors import common_folder
from pipeline.draft.columns import draft_columns
from pipeline.draft.naming import AudioFinder, Naming
from pipeline.draft.survey import SAMPLE_ROWS, SPLIT_NAMES, Columns, Draft, Survey, sample_rows, spread
from pipeline.readers.parquet import Parquet
from pipeline.readers.parquet_cells import is_binary, is_file
from pipeline.schema import FieldName, load_schema
from pipeline.storage.embedded import audio_suffix
from pipeline.storage.patterns import Pattern, match_files
from pipeline.storage.tree import folders_above
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, stem_of, suffix_of
from pipeline.support.text import quoted

_KEYS = {"dataset_id": "draft", "index_file": "sample"}
_SAMPLED_FILES = 4
_SHARD_NAME = r"^(.+?)(?:[-_]\d+(?:-of-\d+.*)?)?$"
"""`train` of `train-00000-of-00002`, `train_0` and `train`."""


def parquet_drafts(survey: Survey) -> list[Draft]:
    alike: dict[frozenset[FieldName], list[Parquet]] = defaultdict(list)
    for path in survey.others[".parquet"]:
        file = Parquet(load_schema(_KEYS), survey.tree, path)
        try:
            alike[frozenset(file.fields())].append(file)
        except CatalogError as error:
            survey.notes.append(str(error))
    drafts = []
    for files in alike.values():
        survey.transcripts += [file.origin for file in files]
        try:
            if draft := _draft(survey, files):
                drafts.append(draft)
        except CatalogError as error:
            survey.notes.append(str(error))
    # Of text corpora, none explains any audio, and the first wins.
    return sorted(drafts, key=lambda draft: -len(draft.files))


def _draft(survey: Survey, files: list[Parquet]) -> Draft | None:
    files = _without_copies(files)
    paths, rows = [file.origin for file in files], sum(file.row_count for file in files)
    filled = [file for file in files if file.row_count]
    if not filled:
        return None
    names = set(map(str, filled[0].fields()))
    if any(name.endswith(".array") and name.removesuffix("array") + "sampling_rate" in names for name in names):
        survey.notes.append(f"{quoted(paths[0])} holds its audio as lists of numbers; save it as WAV or FLAC bytes.")
        return None
    columns = _sample(survey, spread(filled, _SAMPLED_FILES))
    if (embedded := _embedded_audio(filled[0])) is not None:
        draft = _embedded_draft(survey, columns, embedded)
    else:
        anchor, audio = _audio_beside(survey, columns, common_folder(paths))
        draft = draft_columns(survey, columns, anchor, audio) if audio or not survey.clips else None
        rows = min(survey.clips, round(rows * audio.share)) if audio else 0
    if not draft:
        return None
    draft.keys = {"task": draft.keys["task"]} | _layout(survey, paths) | draft.keys
    draft.files, draft.clips = paths, rows
    _add_path_columns(draft, paths)
    return draft


def _sample(survey: Survey, files: list[Parquet]) -> Columns:
    """Of every column that is not bytes, so that no audio is unpacked."""
    names = [name for name, it in files[0].columns.items() if not is_file(it.kind) and not is_binary(it.kind)]
    if not names:
        return {}
    schema = load_schema(_KEYS | {"columns": {f"c{at}": {"source_column": name} for at, name in enumerate(names)}})
    pooled: Columns = {name: [] for name in names}
    for file in files:
        columns, _, _ = sample_rows(Parquet(schema, survey.tree, file.origin), max_batches=4)
        for name, cells in columns.items():
            pooled[name] += spread(cells, SAMPLE_ROWS // len(files))
    return pooled


def _embedded_audio(file: Parquet) -> FieldName | None:
    for name, column in file.columns.items():
        if is_file(column.kind) or is_binary(column.kind):
            for given, content in islice(file.embedded_files(column), 20):
                if content and (audio_suffix(content) or suffix_of(given or "") in AUDIO_SUFFIXES):
                    return name
    return None


def _embedded_draft(survey: Survey, columns: Columns, name: FieldName) -> Draft | None:
    """Each row holds a clip that is already cut. Any times are its place in a recording that is not here."""
    rows = len(next(iter(columns.values()), []))
    audio = Naming({"source_column": name, "dtype": "file_path"}, [], 1.0, [None] * rows)
    draft = draft_columns(survey, columns, "", audio)
    if draft and draft.keys["roles"].keys() & {"start", "end", "duration"}:
        roles = {role: it for role, it in draft.keys["roles"].items() if role not in ("end", "duration")}
        draft.keys["roles"] = roles | {"start": None}
        draft.keys.pop("time_unit", None)
        draft.doubts.append(f"each row's {quoted(name)} is taken whole; if its times cut it, give them `roles`")
    return draft


def _audio_beside(survey: Survey, columns: Columns, folder: str) -> tuple[str, Naming | None]:
    for anchor in folders_above(folder):
        if survey.clips_under(anchor) and (audio := AudioFinder(survey, columns, anchor).find()):
            return anchor, audio
    return "", None


def _layout(survey: Survey, paths: list[str]) -> dict[str, Any]:
    """The simplest patterns that match these files and no others. A damaged shard beside them is matched too."""
    homes = sorted({posixpath.dirname(path) for path in paths})
    others = set(survey.transcripts) - set(paths)
    by_folder = [posixpath.join(glob.escape(home), "*.parquet") for home in homes]
    for patterns in (["**/*.parquet"], by_folder):
        matched = {path for it in patterns for path in match_files(survey.tree, Pattern(it, False), "").paths()}
        if matched.isdisjoint(others):
            return {"index_files": patterns[0] if len(patterns) == 1 else patterns}
    return {"index_files": list(map(glob.escape, paths))}


def _shard_of(path: str) -> str:
    return re.sub(_SHARD_NAME, r"\1", stem_of(posixpath.basename(path)))


def _folder_of(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))


def _has_split(names: Iterable[str]) -> bool:
    return any(word in SPLIT_NAMES for name in names for word in re.split(r"[\W_]", name.lower()))


def _without_copies(files: list[Parquet]) -> list[Parquet]:
    """A file that has as many rows as the splits beside it have together is all of them over again."""
    in_splits = sum(file.row_count for file in files if _has_split([file.origin]))
    return [file for file in files if _has_split([file.origin]) or not in_splits or file.row_count != in_splits]


def _add_path_columns(draft: Draft, paths: list[str]) -> None:
    """The split, from the files' names or their folders', and the folder above that where it varies."""
    columns, roles = draft.keys["columns"], draft.keys["roles"]
    if _has_split(map(_shard_of, paths)):
        split, subset, homes = {"source_column": "stem", "extract": _SHARD_NAME}, "parent", paths
    elif _has_split(map(_folder_of, paths)):
        split, subset, homes = {"source_column": "parent"}, "parents[1]", list(map(posixpath.dirname, paths))
    else:
        split, subset, homes = {}, "parent", paths
    if split:
        if "split" in columns:
            columns["source_split"] = columns.pop("split")
        columns["split"] = split
    if "split" in columns:
        roles["split"] = "split"
    names = set(map(_folder_of, homes))
    if len(names) > 1 and not _has_split(names) and "subset" not in columns:
        columns["subset"] = {"source_column": subset, "dtype": "category"}
