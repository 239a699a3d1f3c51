"""The `kaldi` strategy: which folders are data folders, and which source columns their files give."""

import re
from functools import cached_property

import pyarrow as pa

from pipeline.readers.base import Batch, Batches, Source
from pipeline.readers.blocks import TextFile
from pipeline.readers.kaldi_utterances import RECORDINGS, Utterances
from pipeline.readers.wav_commands import are_commands
from pipeline.schema import FieldName, Schema
from pipeline.storage.tree import Tree, folders_above
from pipeline.support.filenames import AUDIO_SUFFIXES, is_text, suffix_of

_EXTRA = re.compile(r"(utt2|reco2|spk2(?!utt$))\w+")
_COMMANDS = (
    "some commands in wav.scp do more than convert a file. No command is ever run, so their rows are unresolved. "
    "Write their output to files, and name those in wav.scp"
)


def data_folders(tree: Tree) -> list[str]:
    """Only the shallowest. Kaldi keeps its working copies deeper, or in `local`."""
    for level in tree.levels():
        shown = [folder for folder in level if is_text(folder) and "/." not in f"/{folder}"]
        if found := [folder for folder in shown if _is_data_folder(files_in(tree, folder))]:
            return [folder for folder in found if _name_of(folder) != "local"] or found
    return []


def _is_data_folder(files: dict[str, str]) -> bool:
    """A corpus is often passed on without its wav.scp, whose paths fit only one machine."""
    return RECORDINGS in files or ("text" in files and ("utt2spk" in files or "segments" in files))


def files_in(tree: Tree, folder: str) -> dict[str, str]:
    """The paths of the files that Kaldi knows, by their names in lower case."""
    paths: dict[str, str] = {}
    for name in tree.folder(folder).files:
        known = name.lower()
        is_known = known in ("text", "segments", RECORDINGS) or _EXTRA.fullmatch(known)
        if is_known and (name == known or known not in paths):
            paths[known] = folder + name
    return paths


def column_names(files: dict[str, str]) -> list[str]:
    names = ["id", "audio"]
    if "text" in files:
        names.append("text")
    if "segments" in files:
        names += ["recording_id", "start", "end"]
    extras = sorted(filter(_EXTRA.fullmatch, files))
    return names + [name for name in extras if "utt2spk" in files or not name.startswith("spk2")]


class KaldiFolders(Source):
    """One data folder; or, where the schema declares no splits, several, whose names are the source column `split`."""

    def __init__(self, schema: Schema, tree: Tree, folders: list[str], partition: str | None = None) -> None:
        # Kaldi's paths start from the recipe's folder, somewhere above. A search starts from the first anchor.
        shared = [above for above in folders_above(folders[0]) if all(it.startswith(above) for it in folders)]
        super().__init__(schema, tree, folders[0], partition, ["", *shared[:-1]])
        self._folders = folders
        self.has_anchors_by_row = len(folders) > 1 and any(map(self._holds_audio, folders))

    def _holds_audio(self, start: str) -> bool:
        return any(suffix_of(name) in AUDIO_SUFFIXES for _, folder in self.tree.walk(start) for name in folder.files)

    @cached_property
    def _names(self) -> dict[FieldName, str]:
        names = list(dict.fromkeys(name for it in self._folders for name in column_names(files_in(self.tree, it))))
        if len(self._folders) > 1:
            names.append("split")
        return {field: names[at] for field, at in self.bind(names).items()}

    def fields(self) -> list[FieldName]:
        return list(self._names)

    def batches(self) -> Batches:
        if not self.partition:
            data_folders(self.tree)  # Stamps the folders above, so that a new data folder is noticed.
        for folder in self._folders:
            paths = files_in(self.tree, folder)
            files = {name: TextFile(self.tree, path, self.schema.encoding) for name, path in paths.items()}
            extras = [name for name in column_names(paths) if _EXTRA.fullmatch(name) and name in self._names.values()]
            utterances = Utterances(files, extras)
            for batch in utterances.batches():
                yield self._with_fields(batch, folder) if len(batch) else batch
            self.warnings += utterances.warnings

    def _with_fields(self, batch: Batch, folder: str) -> Batch:
        if are_commands(batch.cells["audio"]).true_count and _COMMANDS not in self.warnings:
            self.warnings.append(_COMMANDS)
        if "split" in self._names.values():
            batch.cells["split"] = pa.repeat(_name_of(folder), len(batch))
        nulls = pa.nulls(len(batch), pa.string())
        cells = {field: batch.cells.get(name, nulls) for field, name in self._names.items()}
        return Batch(cells, batch.files, batch.lines, batch.problems)


def _name_of(folder: str) -> str:
    return folder.rstrip("/").rpartition("/")[2]
