"""Drafts for Kaldi data folders."""

import posixpath
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.survey import SPLIT_NAMES, Draft, Richness, Survey
from pipeline.readers.kaldi_folder import KaldiFolders, column_names, data_folders, files_in
from pipeline.schema import load_schema
from pipeline.schema.speech_columns import KALDI_FOLDER
from pipeline.storage.names import NameHashes, hashes_of
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import fold, stem_of
from pipeline.support.text import listed

_SHARED_ROWS = 0.2  # A speed-perturbed copy shares a third of its rows.


class DataFolder(NamedTuple):
    path: str
    files: dict[str, str]
    rows: NameHashes
    """Of each row's id, audio and text."""
    audio_names: set[str]
    """Folded, and without their folders."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.path.rstrip("/"))


def kaldi_drafts(survey: Survey) -> list[Draft]:
    files = {path: files_in(survey.tree, path) for path in data_folders(survey.tree)}
    transcribed = [own["text"] for own in files.values() if "text" in own]
    encoding = guess_encoding(survey.tree, transcribed)
    folders = []
    for path, own in files.items():
        try:
            folders.append(_read(survey, path, own, encoding))
        except CatalogError as error:
            survey.notes.append(str(error))
    kept = _without_copies([folder for folder in folders if len(folder.rows)])
    if not kept:
        return []

    names = {name for folder in kept for name in column_names(folder.files)}
    columns = _columns(names, set.intersection(*(set(column_names(folder.files)) for folder in kept)))
    keys: dict[str, Any] = {"task": "ASR" if "text" in names else "OTH", "root_strategy": "kaldi"}
    if len(files) > 1 or kept[0].name.lower() in SPLIT_NAMES:
        keys["splits"] = _split_names(kept, list(files))
    draft = Draft(keys | {"columns": columns}, richness=Richness("text" in names, "start" in names, "utt2spk" in names))
    draft.files = [path for folder in kept for path in folder.files.values()]
    draft.rows = sum(len(folder.rows) for folder in kept)
    if copies := [folder.path for folder in folders if folder.path not in {it.path for it in kept}]:
        draft.doubts.append(f"left out {listed(copies)}, which repeat rows of other data folders or have none")

    wanted = set().union(*(folder.audio_names for folder in kept))
    found = [fold(name) for names in survey.audio.values() for name in names]
    draft.clips = sum(name in wanted or stem_of(name) in wanted for name in found)
    if not wanted or draft.clips < len(wanted) / 2:
        accept_missing_audio(draft)
    declare_encoding(draft, encoding)
    return [draft]


def accept_missing_audio(draft: Draft) -> None:
    draft.keys["columns"]["audio_path"]["optional"] = True
    draft.doubts.append("most rows have no audio here, so audio_path is optional; each such row is still reported")


def _read(survey: Survey, path: str, files: dict[str, str], encoding: str) -> DataFolder:
    columns = {name: {"source_column": name, "optional": True} for name in ("id", "audio", "text")}
    schema = load_schema({"dataset_id": "draft", "root_strategy": "kaldi", "encoding": encoding, "columns": columns})
    rows, audio_names = [np.empty(0, np.int64)], set()
    for batch in KaldiFolders(schema, survey.tree, [path]).batches():
        if len(batch):
            whole = pc.binary_join_element_wise(*batch.cells.values(), "\n", null_handling="replace")
            rows.append(hashes_of(whole.to_pylist()))
            for audio in pc.unique(batch.cells["audio"]).drop_null().to_pylist():
                audio_names.add(fold(audio.replace("\\", "/").rpartition("/")[2]))
    return DataFolder(path, files, np.concatenate(rows), audio_names)


def _without_copies(folders: list[DataFolder]) -> list[DataFolder]:
    """Recipes leave subsets, unions and perturbed copies beside the splits: train_10k, all, train_sp."""
    kept: list[DataFolder] = []
    for folder in sorted(folders, key=lambda it: (it.name.lower() not in SPLIT_NAMES, len(it.name), it.path)):
        is_copy = any(np.isin(folder.rows, other.rows).mean() > _SHARED_ROWS for other in kept)
        if folder.name.lower() in SPLIT_NAMES or not is_copy:
            kept.append(folder)
    return sorted(kept, key=lambda it: it.path)


def _split_names(kept: list[DataFolder], paths: list[str]) -> list[str]:
    """The folders' names, with as many of the folders above as it takes to tell them from all the others."""
    depth = 1
    while len({_tail(path, depth) for path in paths}) < len(paths):
        depth += 1
    return [_tail(folder.path, depth) for folder in kept]


def _tail(folder: str, depth: int) -> str:
    return "/".join(folder.rstrip("/").split("/")[-depth:])


def _columns(in_any: set[str], in_all: set[str]) -> dict[str, dict[str, Any]]:
    columns = {name: dict(column) for name, column in KALDI_FOLDER.items() if column["source_column"] in in_any}
    if "start" in in_any:
        columns.pop("duration", None)
    for column in columns.values():
        if column["source_column"] in in_all:
            column.pop("optional", None)
    return columns
