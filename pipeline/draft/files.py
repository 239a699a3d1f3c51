"""Drafts for datasets with no index: text sidecars, JSON sidecars, or bare files."""

import os
import posixpath
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from pipeline.draft.columns import draft_columns, text_score
from pipeline.draft.naming import AudioFinder, Naming
from pipeline.draft.survey import SAMPLE_ROWS, Columns, Draft, Survey, spread
from pipeline.readers.blocks import HEAD_BYTES
from pipeline.readers.documents import Record, as_text, flatten, parse_json
from pipeline.readers.separators import SPREADSHEETS
from pipeline.support.filenames import stem_of

_SAMPLE_FILES = 60
_MIN_TEXT_FILES = 10
_UNREAD_TABLES = (*SPREADSHEETS, ".parquet")


def _partners(survey: Survey, paths: list[str], stem_length: int | None = None) -> Counter[str]:
    """The extensions of the audio beside `paths`, whose stems are their names less that many letters."""
    extensions = [*survey.audio_suffixes, *map(str.upper, survey.audio_suffixes)]
    found: Counter[str] = Counter()
    for path in paths:
        folder, slash, name = path.rpartition("/")
        stem, files = name[:-stem_length] if stem_length else stem_of(name), survey.tree.folder(folder + slash).files
        found.update(extension for extension in extensions if stem + extension in files)
    return found


def text_sidecar_drafts(survey: Survey) -> list[Draft]:
    drafts = []
    for suffix in (".txt", ".lab", ".trn"):
        sample = spread(survey.others[suffix], SAMPLE_ROWS)
        for extension, count in _partners(survey, sample).most_common(1):
            keys = {"task": "ASR", "root_strategy": "paired_glob", "file_pattern": f"**/*{suffix}"}
            draft = Draft(
                keys | {"audio_extension": extension}, clips=len(survey.others[suffix]) * count // len(sample)
            )
            faults = [text for text in survey.tree.read_texts(sample, "utf-8") if not isinstance(text, str)]
            if sum("`encoding`" in fault.message for fault in faults) > len(sample) / 10:
                is_cp1252 = all(isinstance(text, str) for text in survey.tree.read_texts(sample, "cp1252"))
                draft.keys["encoding"] = encoding = "cp1252" if is_cp1252 else "utf-16"
                draft.doubts.append(f"the transcripts are not UTF-8, and {encoding} is a guess")
            drafts.append(draft)
    return drafts


def text_tree_drafts(survey: Survey) -> list[Draft]:
    """Transcripts in a tree of their own, named as their audio is."""
    paths = spread(survey.others[".txt"], SAMPLE_ROWS)
    columns: Columns = {"stem": [stem_of(posixpath.basename(path)) for path in paths]}
    if not (paths and survey.clips and (audio := AudioFinder(survey, columns, "").find())):
        return []
    keys: dict[str, Any] = {"task": "ASR", "root_strategy": "glob", "file_pattern": "**/*.txt"}
    if folder := Counter(path.partition("/")[0] for path in paths if "/" in path).most_common(1):
        name, count = folder[0]
        keys["file_pattern"] = f"{name}/**/*.txt" if count > 0.7 * len(paths) else "**/*.txt"
    keys |= {"base_audio_path": audio.bases} if audio.bases else {}
    keys["columns"] = {"audio_path": audio.column, "transcription": {"source_column": "content"}}
    return [Draft(keys, clips=round(len(survey.others[".txt"]) * audio.share))]


def json_sidecar_drafts(survey: Survey) -> list[Draft]:
    paths = spread(survey.others[".json"], _SAMPLE_FILES)
    documents = {}
    for path, text in zip(paths, survey.tree.read_texts(paths, "utf-8"), strict=True):
        with suppress(ValueError):
            documents[path] = parse_json(text) if isinstance(text, str) else None
    found = [
        item for document in documents.values() for item in (document if isinstance(document, list) else [document])
    ]
    items = [flatten(item)[0] for item in spread(found, SAMPLE_ROWS) if isinstance(item, dict)]
    if not items or not survey.clips:
        return []
    lists = {key for item in items for key, value in item.items() if isinstance(value, list)}
    samples = {key: _columns(items, key) for key in (None, *sorted(lists))}

    def merit(key: str | None) -> float:
        """A list of records is worth it for text of its own."""
        own = {name: cells for name, cells in samples[key].items() if not key or name not in samples[None]}
        return max((text_score(name, cells) for name, cells in own.items()), default=0) * (1.1 if key else 1)

    record_path = max(samples, key=merit)
    columns = samples[record_path]
    # What the names share at their end, from a dot on: `.json`, or `.merged.json`.
    shared = os.path.commonprefix([path.rpartition("/")[2][::-1] for path in paths])[::-1]
    ending = shared[shared.index(".") :] if "." in shared else ".json"
    keys: dict[str, Any] = {"root_strategy": "paired_glob", "format": "json", "file_pattern": f"**/*{ending}"}
    keys |= {"record_path": record_path} if record_path else {}
    audio = AudioFinder(survey, columns, "").find() if columns else None
    if not audio:
        beside = _partners(survey, paths, len(ending)) or _partners(survey, paths)
        if not beside:
            return []
        keys["audio_extension"], count = beside.most_common(1)[0]
        audio = Naming({"source_column": "audio_path", "dtype": "file_path"}, [], count / len(paths))
    if not (draft := draft_columns(survey, columns, "", audio)):
        return []
    draft.keys = {"task": draft.keys["task"]} | keys | draft.keys
    draft.clips = round(len(survey.others[".json"]) * audio.share)
    return [draft]


def _columns(items: list[Record], record_path: str | None) -> Columns:
    records = items
    if record_path:
        lists = [(item, value) for item in items if isinstance(value := item.get(record_path), list)]
        records = [item | flatten(record)[0] for item, value in lists for record in value if isinstance(record, dict)]
    records = spread(records, SAMPLE_ROWS)
    names = dict.fromkeys(key for record in records for key, value in record.items() if not isinstance(value, list))
    return {name: [as_text(record.get(name)) for record in records] for name in names}


def describing_files(survey: Survey) -> list[str]:
    """Files that seem to say something of the audio, which a draft of bare files would drop in silence."""
    stems = {stem_of(name) for names in survey.audio.values() for name in names}
    found = [path for suffix in _UNREAD_TABLES for path in survey.others[suffix]]
    for path in (path for paths in survey.others.values() for path in spread(paths, 20)):
        if survey.tree.may_read(path):
            with open(survey.tree.prefix + path, "rb") as stream:
                head = stream.read(HEAD_BYTES).replace(b"\0", b"").decode(errors="replace")  # UTF-16 too.
            keys = [word for word in re.findall(r"[\w-]{4,}", head) if not word.isalpha()]
            found += [path] * (not stems.isdisjoint(keys + re.findall(r"([\w-]+)\.[a-z]\w+", head)))
    is_a_text_each = len(survey.others[".txt"]) > max(3, survey.clips / 10)
    return found + survey.others[".txt"] * bool(is_a_text_each and stems)


def bare_files_draft(survey: Survey) -> Draft | None:
    """Audio with nothing that describes it, or a folder that is nearly all text files."""
    if survey.clips:
        suffix, count = survey.audio_suffixes.most_common(1)[0]
        doubts = ["found no transcripts; the two folders above each clip are taken for its speaker and language"]
        doubts += [f"{survey.clips - count:,} clips that are not {suffix} are left out"] * (count < survey.clips)
        return Draft({"task": "OTH", "root_strategy": "glob", "file_pattern": f"**/*{suffix}"}, doubts)
    if len(survey.others[".txt"]) >= max(_MIN_TEXT_FILES, 0.8 * sum(map(len, survey.others.values()))):
        columns = {"text": {"source_column": "content"}, "id": {"source_column": "stem"}}
        keys = {"task": "LLM", "root_strategy": "glob", "file_pattern": "**/*.txt", "columns": columns}
        return Draft(keys, ["found no audio, so each text file is taken for one document"])
    return None
