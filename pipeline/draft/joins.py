"""Joins the tables that say more of each clip or speaker, such as durations or ages, to the chosen draft."""

import posixpath
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pipeline.draft.columns import NO_TRANSCRIPT, dtype_of, find_text, name_for, text_score
from pipeline.draft.copies import is_backup
from pipeline.draft.encoding import UTF8, guess_encoding
from pipeline.draft.survey import Columns, Draft, Survey, Table, sample_rows
from pipeline.mapping.roles import USUAL_NAMES
from pipeline.readers.recognising import HEAD_BYTES
from pipeline.readers.strategies import find_sources
from pipeline.schema import FieldName, load_schema
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, stem_of, suffix_of
from pipeline.support.problems import Kind

_TRIAL_BATCHES = 2
_MAX_UNMATCHED = 0.1
_MAX_FILES = 20
_FREE_COLUMNS = 2


@dataclass
class Offer:
    path: str
    join: dict[str, Any]
    columns: dict[str, dict[str, Any]]
    """By the name that each would like. Their sources lack the join's name."""


def add_joins(survey: Survey, draft: Draft) -> None:
    if not draft.keys.get("columns"):
        return
    keys = _sampled_keys(survey, draft)
    tried = set()
    for offer in [*_table_offers(survey, draft, keys), *_spaced_offers(survey, draft, keys)]:
        if offer.join["file"] in tried:
            continue
        joined = _with_join(draft.keys, offer)
        if _matches(survey, joined):
            tried.add(offer.join["file"])
            draft.keys = joined
            if "transcription" in joined["columns"] and not draft.richness.text:
                _name_text(draft)
            namesakes = survey.others[suffix_of(offer.path)]
            draft.files = draft.files + [path for path in namesakes if posixpath.basename(path) == offer.join["file"]]


def _name_text(draft: Draft) -> None:
    del draft.keys["columns"]["transcription"]["optional"]
    draft.keys["task"], draft.keys["roles"]["text"] = "ASR", "transcription"
    draft.richness = draft.richness._replace(text=True)
    draft.doubts.remove(NO_TRANSCRIPT)


def _sampled_keys(survey: Survey, draft: Draft) -> dict[FieldName, set[str]]:
    """Some values of the source columns that name the clip and the speaker. Any column may lead to a missing text."""
    roles = ("audio_path", "speaker_id") if draft.richness.text else draft.keys["columns"]
    columns = [draft.keys["columns"].get(name, {}) for name in roles]
    names = [column["source_column"] for column in columns if "source_column" in column and "extract" not in column]
    keys: dict[FieldName, set[str]] = {name: set() for name in names}
    if keys:
        for source in find_sources(load_schema({"dataset_id": "draft"} | draft.keys), survey.tree):
            sample, _, _ = sample_rows(source, _TRIAL_BATCHES)
            for name in keys.keys() & sample.keys():
                keys[name].update(cell.strip() for cell in sample[name] if cell)
    return keys


def _table_offers(survey: Survey, draft: Draft, keys: dict[FieldName, set[str]]) -> Iterator[Offer]:
    """From tables with a header. Where the rows have their text, a table of text may be another version of them."""
    used, seen = set(draft.files), set()
    for table in survey.tables:
        name = posixpath.basename(table.path)
        if table.path in used or name in seen or is_backup(table.path) or table.keys.get("has_header") is False:
            continue
        seen.add(name)
        for key, values in keys.items():
            if (file_key := _key_column(table, key, values)) is None:
                continue
            rest = {name: cells for name, cells in table.columns.items() if name != file_key and any(cells)}
            columns = _typed(rest)
            is_by_speaker = key == draft.keys["columns"].get("speaker_id", {}).get("source_column")
            if not is_by_speaker and (text := _transcript(rest)) is not None:
                if NO_TRANSCRIPT not in draft.doubts:
                    continue
                del columns[str(text)]
                columns = {"transcription": {"source_column": text}} | columns
            join = {"file": name, "key": key, "file_key": file_key} | table.keys
            if columns:
                yield Offer(table.path, join | _encoding(survey, table), columns)


def _transcript(columns: Columns) -> FieldName | None:
    return find_text({name: cells for name, cells in columns.items() if text_score(name, cells) > 0.5}, [])


def _encoding(survey: Survey, table: Table) -> dict[str, str]:
    encoding = guess_encoding(survey.tree, [table.path]) if table.is_text else UTF8
    return {} if encoding == UTF8 else {"encoding": encoding}


def _key_column(table: Table, key: FieldName, values: set[str]) -> FieldName | None:
    """Samples of two long files may share no value, so one name, or audio files in both, will do as well."""
    suffixes = {suffix_of(value) for value in values} & AUDIO_SUFFIXES
    for name, cells in table.columns.items():
        own = {cell.strip() for cell in cells if cell}
        is_namesake = name_for(name, []) == name_for(key, [])
        if all(map(str.isdigit, own)):  # Numbers agree by chance.
            is_own_table = name_for(key, []).partition("_")[0] in table.path.lower()
            is_like = is_namesake or (is_own_table and name == next(iter(table.columns)))
        else:
            is_like = is_namesake or not own.isdisjoint(values) or any(suffix_of(cell) in suffixes for cell in own)
        if is_like and len(own) > len(cells) / 2:
            return name
    return None


def _typed(columns: Columns) -> dict[str, dict[str, Any]]:
    return {str(name): {"source_column": name, "dtype": dtype_of(cells)} for name, cells in columns.items()}


def _spaced_offers(survey: Survey, draft: Draft, keys: dict[FieldName, set[str]]) -> Iterator[Offer]:
    """From speaker tables that are laid out with spaces."""
    key = draft.keys["columns"].get("speaker_id", {}).get("source_column")
    used = set(draft.files)
    for path in islice((path for path in survey.others[".txt"] if path not in used), _MAX_FILES):
        head = survey.head(path)
        text = head.decode("utf-8-sig", errors="replace")
        lines = [line.split() for line in text.splitlines() if line.strip()]
        if len(head) == HEAD_BYTES:
            del lines[-1:]
        if len(lines) < 2 or "\t" in text.partition("\n")[0] or not all(map(str.isidentifier, lines[0])):
            continue
        header, *rows = lines
        if key in keys and not keys[key].isdisjoint(row[0] for row in rows) and header[0] not in keys[key]:
            join = {"file": posixpath.basename(path), "key": key, "file_key": "id", "format": "kaldi"}
            yield Offer(path, join, _spaced_columns(header[1:], [row[1:] for row in rows]))


def _spaced_columns(labels: list[str], rows: list[list[str]]) -> dict[str, dict[str, Any]]:
    """A word to each column. In ragged rows, the last columns may be empty or of several words, and stay together."""
    single = len(labels)
    if any(len(row) != len(labels) for row in rows):
        single = max(0, min(len(labels) - _FREE_COLUMNS, *map(len, rows)))
    columns = {}
    for at, label in enumerate(labels[:single]):
        dtype = dtype_of([row[at] for row in rows])
        columns[label] = {"source_column": "text", "extract": rf"^(?:\S+\s+){{{at}}}(\S+)", "dtype": dtype}
    if single < len(labels):
        columns[" ".join(labels[single:])] = {"source_column": "text", "extract": rf"^(?:\S+\s*){{{single}}}(.*)"}
    return columns


def _with_join(keys: dict[str, Any], offer: Offer) -> dict[str, Any]:
    label = name_for(stem_of(offer.join["file"]), [])
    columns = dict(keys["columns"])
    # A joined time describes the clip's origin, and must not cut the clip.
    reserved = {*USUAL_NAMES["start"], *USUAL_NAMES["end"]}
    if "start_time" in columns:
        reserved.update(USUAL_NAMES["duration"])
    for wish, column in offer.columns.items():
        name = name_for(wish, [])
        if name in columns or name in reserved:
            name = name_for(f"{label} {wish}", columns)
        columns[name] = column | {"source_column": f"{label}.{column['source_column']}", "optional": True}
        if columns[name].get("dtype") == "string":
            del columns[name]["dtype"]
    return keys | {"join": [*keys.get("join", []), offer.join | {"name": label}], "columns": columns}


def _matches(survey: Survey, keys: dict[str, Any]) -> bool:
    """Whether nearly all of the first rows find their one partner."""
    rows = unmatched = 0
    try:
        for source in find_sources(load_schema({"dataset_id": "draft"} | keys), survey.tree):
            with closing(source.batches()) as batches:
                for batch in islice(batches, _TRIAL_BATCHES):
                    rows += len(batch)
                    unmatched += sum(problem.kind == Kind.UNMATCHED_KEY for problem in batch.problems)
    except CatalogError:
        return False
    return unmatched <= _MAX_UNMATCHED * rows
