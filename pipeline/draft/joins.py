"""Joins the tables that say more of each clip or speaker, such as durations or ages, to the chosen draft."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pipeline.draft.columns import NO_TRANSCRIPT, dtype_of, find_text, name_for, text_score
from pipeline.draft.copies import is_backup
from pipeline.draft.encoding import UTF8, guess_encoding
from pipeline.draft.speaker_lists import speaker_list
from pipeline.draft.survey import Columns, Draft, Survey, Table, sample_rows
from pipeline.mapping.roles import USUAL_NAMES
from pipeline.readers.base import text_array
from pipeline.readers.cell_parts import matched_parts
from pipeline.readers.strategies import find_sources
from pipeline.schema import FieldName, load_schema
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, stem_of, suffix_of
from pipeline.support.problems import Kind

_TRIAL_BATCHES = 2
_MAX_UNMATCHED = 0.1
_MAX_FILES = 20
_TRAITS = frozenset({"gender", "sex", "age", "accent", "dialect"})
_ABOUT_SPEAKERS = re.compile(r"speaker|spk|reader", re.IGNORECASE)
_AFTER_FIRST_LETTER = "^[A-Za-z](.+)"
"""TIMIT's folder FCJF0 is its speaker CJF0, and VCTK 0.80's p225 is its 225."""


@dataclass
class Key:
    """A column of the draft that may be looked up, with some of its values."""

    name: str
    source: FieldName
    extract: str | None
    values: set[str]

    @property
    def is_speaker(self) -> bool:
        return self.name == "speaker_id"

    def join_to(self, path: str, file_key: FieldName) -> dict[str, Any]:
        extract = {"extract": self.extract} if self.extract else {}
        return {"file": posixpath.basename(path), "key": self.source, **extract, "file_key": file_key}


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
    for offer in [*_table_offers(survey, draft, keys), *_list_offers(survey, draft, keys)]:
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


def _sampled_keys(survey: Survey, draft: Draft) -> list[Key]:
    """The columns that name the clip and the speaker. Any column may lead to a missing text."""
    roles = ("audio_path", "speaker_id") if draft.richness.text else draft.keys["columns"]
    keys = []
    for name in roles:
        column = draft.keys["columns"].get(name, {})
        if "source_column" in column:
            keys.append(Key(name, column["source_column"], column.get("extract"), set()))
            if name == "speaker_id" and "extract" not in column:
                keys.append(Key(name, column["source_column"], _AFTER_FIRST_LETTER, set()))
    if not keys:
        return []
    for source in find_sources(load_schema({"dataset_id": "draft"} | draft.keys), survey.tree):
        sample, _, _ = sample_rows(source, _TRIAL_BATCHES)
        for key in keys:
            cells = sample.get(key.source, [])
            if key.extract:
                cells = matched_parts(text_array(cells), key.extract).to_pylist()
            key.values.update(cell.strip() for cell in cells if cell)
    return keys


def _table_offers(survey: Survey, draft: Draft, keys: list[Key]) -> Iterator[Offer]:
    """From tables with a header. Where the rows have their text, a table of text may be another version of them."""
    used, seen = set(draft.files), set()
    for table in survey.tables:
        name = posixpath.basename(table.path)
        if table.path in used or name in seen or is_backup(table.path) or table.keys.get("has_header") is False:
            continue
        seen.add(name)
        for key in keys:
            if (file_key := _key_column(table, key)) is None:
                continue
            rest = {name: cells for name, cells in table.columns.items() if name != file_key and any(cells)}
            join = key.join_to(table.path, file_key) | table.keys
            if key.is_speaker and _has_repeats(table.columns[file_key]):
                # A row for each chapter or session, of which only the speaker's own traits can be joined.
                rest = {name: cells for name, cells in rest.items() if name_for(name, []) in _TRAITS}
                join["distinct"] = list(rest)
            columns = _typed(rest)
            if not key.is_speaker and (text := _transcript(rest)) is not None:
                if NO_TRANSCRIPT not in draft.doubts:
                    continue
                del columns[str(text)]
                columns = {"transcription": {"source_column": text}} | columns
            if columns:
                yield Offer(table.path, join | _encoding(survey, table), columns)


def _has_repeats(cells: list[str | None]) -> bool:
    """More than a slip would explain."""
    return len(set(cells)) < (1 - _MAX_UNMATCHED) * len(cells)


def _transcript(columns: Columns) -> FieldName | None:
    return find_text({name: cells for name, cells in columns.items() if text_score(name, cells) > 0.5}, [])


def _encoding(survey: Survey, table: Table) -> dict[str, str]:
    encoding = guess_encoding(survey.tree, [table.path]) if table.is_text else UTF8
    return {} if encoding == UTF8 else {"encoding": encoding}


def _key_column(table: Table, key: Key) -> FieldName | None:
    """Samples of two long files may share no value, so one name, or audio files in both, will do as well."""
    suffixes = {suffix_of(value) for value in key.values} & AUDIO_SUFFIXES
    wanted = key.name if key.is_speaker else name_for(key.source, [])
    for name, cells in table.columns.items():
        own = {cell.strip() for cell in cells if cell}
        is_namesake = name_for(name, []) in (wanted, name_for(key.source, []))
        if all(map(str.isdigit, own)):  # Numbers agree by chance.
            is_own_table = wanted.partition("_")[0] in table.path.lower()
            is_like = is_namesake or (is_own_table and name == next(iter(table.columns)))
        else:
            has_clips = any(suffix_of(cell) in suffixes for cell in own)
            is_like = is_namesake or has_clips or not own.isdisjoint(key.values)
        if is_like and (len(own) > len(cells) / 2 or (key.is_speaker and is_namesake)):
            return name
    return None


def _typed(columns: Columns) -> dict[str, dict[str, Any]]:
    return {str(name): {"source_column": name, "dtype": dtype_of(cells)} for name, cells in columns.items()}


def _list_offers(survey: Survey, draft: Draft, keys: list[Key]) -> Iterator[Offer]:
    """From speaker tables that are laid out for the eye."""
    used = set(draft.files)
    for path in islice((path for path in survey.others[".txt"] if path not in used), _MAX_FILES):
        if not (speakers := speaker_list(survey.head(path))):
            continue
        is_named = bool(_ABOUT_SPEAKERS.search(posixpath.basename(path)))
        are_numbers = all(map(str.isdigit, speakers.ids))  # They agree by chance, with those of chapters too.
        for key in keys:
            if key.is_speaker and (is_named or not (are_numbers or key.values.isdisjoint(speakers.ids))):
                yield Offer(path, key.join_to(path, "id") | {"format": "kaldi"}, speakers.columns)


def _with_join(keys: dict[str, Any], offer: Offer) -> dict[str, Any]:
    label = name_for(stem_of(offer.join["file"]), [])
    columns = dict(keys["columns"])
    # A joined time describes the clip's origin, and must not cut the clip.
    reserved = {*USUAL_NAMES["start"], *USUAL_NAMES["end"]}
    if "start_time" in columns:
        reserved.update(USUAL_NAMES["duration"])
    for wish, column in offer.columns.items():
        name = "gender" if wish.lower() == "sex" else name_for(wish, [])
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
