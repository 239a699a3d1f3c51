"""Drafts for datasets with a JSON file to each recording."""

import os
from collections import Counter
from contextlib import suppress
from typing import Any

from pipeline.draft.anchors import common_folder
from pipeline.draft.columns import draft_columns, text_score
from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.naming import AudioFinder, Naming
from pipeline.draft.survey import SAMPLE_ROWS, Columns, Draft, Survey, spread
from pipeline.readers.json_records import Record, as_text, flatten, parse_json
from pipeline.support.filenames import stem_of
from pipeline.support.text import quoted

_SAMPLE_FILES = 60
_SIDECAR = "\0sidecar"  # Holds the path of each sampled record's file, under a key that no record has.


def _partners(survey: Survey, paths: list[str], ending_length: int | None = None) -> Counter[str]:
    """The extensions of the audio beside `paths`, whose stems are their names less that many letters."""
    extensions = [*survey.audio_suffixes, *map(str.upper, survey.audio_suffixes)]
    found: Counter[str] = Counter()
    for path in paths:
        folder, slash, name = path.rpartition("/")
        stem = name[:-ending_length] if ending_length else stem_of(name)
        files = survey.tree.folder(folder + slash).files
        found.update(extension for extension in extensions if stem + extension in files)
    return found


def _find_from_root(survey: Survey, columns: Columns, paths: list[str], doubts: list[str]) -> Naming | None:
    """With no index, base paths start at the root. A search takes the place of one that names the release's folder."""
    finder = AudioFinder(survey, columns, "")
    audio, wrapper = finder.find(), common_folder([*paths, *survey.audio])
    if not (audio and wrapper and any(base.startswith(wrapper) for base in audio.bases)):
        return audio
    search = finder.try_out(Naming({"path_match_strategy": "exact"} | audio.column, []))
    if search.clips != audio.clips and len(audio.bases) == 1:
        template = audio.bases[0].removeprefix(wrapper) + audio.column.get("path_template", "${value}")
        search = finder.try_out(Naming(search.column | {"path_template": template}, []))
    if search.clips == audio.clips:
        return search
    doubts.append(f"base_audio_path names the folder {quoted(wrapper)}, which another release may not have")
    return audio


def json_sidecar_drafts(survey: Survey) -> list[Draft]:
    paths = spread(survey.others[".json"], _SAMPLE_FILES)
    documents, encoding = {}, guess_encoding(survey.tree, paths)
    for path, text in zip(paths, survey.tree.read_texts(paths, encoding), strict=True):
        with suppress(ValueError):
            documents[path] = parse_json(text) if isinstance(text, str) else None
    found = []
    for path, document in documents.items():
        if isinstance(document, list):
            found += [(path, item) for item in document]
        else:
            found.append((path, document))
    items = [flatten(item)[0] | {_SIDECAR: path} for path, item in spread(found, SAMPLE_ROWS) if isinstance(item, dict)]
    if not items or not survey.clips:
        return []
    lists = {key for item in items for key, value in item.items() if isinstance(value, list)}
    samples = {key: _columns(items, key) for key in (None, *sorted(lists))}
    sidecars = {key: sample.pop(_SIDECAR, []) for key, sample in samples.items()}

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
    if record_path:
        keys["record_path"] = record_path
    doubts: list[str] = []
    audio = _find_from_root(survey, columns, paths, doubts) if columns else None
    if not audio:
        beside = _partners(survey, paths, len(ending)) or _partners(survey, paths)
        if not beside:
            return []
        keys["audio_extension"], count = beside.most_common(1)[0]
        audio = Naming({"source_column": "audio_path", "dtype": "file_path"}, [], count / len(paths))
        audio.clips = [
            _clip_beside(survey, path or "", ending, keys["audio_extension"]) for path in sidecars[record_path]
        ]
    if not (draft := draft_columns(survey, columns, "", audio)):
        return []
    draft.keys = {"task": draft.keys["task"]} | keys | draft.keys
    draft.clips = round(len(survey.others[".json"]) * audio.share)
    draft.files = [path for path in survey.others[".json"] if path.endswith(ending)]
    draft.doubts += doubts
    declare_encoding(draft, encoding)
    return [draft]


def _clip_beside(survey: Survey, sidecar: str, ending: str, extension: str) -> str | None:
    for stem in (stem_of(sidecar), sidecar.removesuffix(ending)):
        folder, slash, name = stem.rpartition("/")
        if name + extension in survey.tree.folder(folder + slash).files:
            return stem + extension
    return None


def _columns(items: list[Record], record_path: str | None) -> Columns:
    records = items
    if record_path:
        lists = [(item, value) for item in items if isinstance(value := item.get(record_path), list)]
        records = [item | flatten(record)[0] for item, value in lists for record in value if isinstance(record, dict)]
    records = spread(records, SAMPLE_ROWS)
    names = dict.fromkeys(key for record in records for key, value in record.items() if not isinstance(value, list))
    return {name: [as_text(record.get(name)) for record in records] for name in names}
