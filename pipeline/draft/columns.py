"""Which column is the transcript, and what the others are called and typed."""

import re
import unicodedata
from collections.abc import Collection
from statistics import fmean
from typing import Any

from pipeline.draft.naming import AudioFinder, Naming
from pipeline.draft.roles import Times, find_times
from pipeline.draft.survey import Columns, Draft, Richness, Survey
from pipeline.mapping.numbers import TypeGuess
from pipeline.mapping.roles import USUAL_NAMES
from pipeline.readers.base import text_array
from pipeline.schema import FieldName
from pipeline.support.filenames import AUDIO_SUFFIXES, suffix_of
from pipeline.support.text import quoted

_TEXT_WORDS = re.compile(r"transcri|sentence|text|utterance|word|^wrd$|caption", re.IGNORECASE)
_SPEAKER_WORDS = re.compile(r"(speaker|spk|client)(_?(id|name))?")
_TIME_NAMES = {"start": "start_time", "end": "end_time", "duration": "duration"}
_MIN_TEXT_SCORE = 0.3
NO_TRANSCRIPT = "no column looks like a transcript"


def _is_language(cell: str) -> bool:
    """Mostly letters, and no key or file name."""
    letters = sum(unicodedata.category(letter)[0] in "LM" for letter in cell[:200])
    is_key = " " not in cell and cell.isascii() and bool(re.search(r"[\d_/]|\.\w", cell))
    is_json = cell.startswith(("[{", '["'))
    return (
        letters >= 0.4 * len(cell[:200])
        and not is_key
        and not is_json
        and suffix_of(cell) not in (*AUDIO_SUFFIXES, ".txt")
    )


def text_score(name: FieldName, cells: list[str | None]) -> float:
    """Transcripts are language, vary from row to row and have several words. A telling name helps."""
    filled = [cell for cell in cells if cell]
    is_constant = len(set(filled)) == 1 and len(filled) > 2 and not _TEXT_WORDS.search(str(name))
    if not filled or is_constant or name_for(name, {}) == "speaker_id":
        return 0.0
    variety = (len(set(filled)) / len(cells)) ** 0.5
    wordy = fmean(" " in cell.strip() or not cell.isascii() for cell in filled)
    hint = 0.0
    if _TEXT_WORDS.search(str(name)):
        hint = 0.8 if "transcri" in str(name).lower() else 0.6
    return float(fmean(map(_is_language, filled)) * (variety * (0.25 + 0.75 * wordy) + hint))


def find_text(columns: Columns, doubts: list[str]) -> FieldName | None:
    """The first of the columns that look about equally like a transcript."""
    scores = {name: text_score(name, cells) for name, cells in columns.items()}
    best = max(scores.values(), default=0)
    likely = [name for name, score in scores.items() if score >= max(_MIN_TEXT_SCORE, 0.6 * best)]
    chosen = next((name for name in likely if scores[name] >= 0.93 * best), None)
    doubts += [f"{quoted(name)} could be the text in place of {quoted(chosen)}" for name in likely if name != chosen]
    return chosen


def draft_columns(survey: Survey, columns: Columns, anchor: str, audio: Naming | None) -> Draft | None:
    """The task, base path and columns for sampled rows. Without `audio` they are taken for a text corpus."""
    doubts: list[str] = []
    rest = {name: cells for name, cells in columns.items() if not audio or name != audio.column["source_column"]}
    mapped: dict[str, dict[str, Any]] = {"audio_path": audio.column} if audio else {}
    if (text := find_text(rest, doubts)) is not None:
        mapped["transcription" if audio else "text"] = {"source_column": text}
    elif audio and (content := _transcript_files(survey, columns, anchor, audio)):
        mapped["transcription"] = content
    elif not audio:
        return None
    used = {column["source_column"] for column in mapped.values()}
    unused = {name: cells for name, cells in columns.items() if name not in used}
    times = find_times(survey, unused, audio.clips) if audio else Times()
    doubts += times.doubts
    mapped |= _other_columns(unused, mapped, times)
    task = "ASR" if audio else "LLM"
    if audio and "transcription" not in mapped:
        task = "OTH"
        doubts.append(NO_TRANSCRIPT)
    if audio and audio.column.get("path_match_strategy") == "contains":
        doubts.append("the audio is found by a part of its name; check some of the pairs")
    keys: dict[str, Any] = {"task": task}
    if audio and audio.bases:
        keys["base_audio_path"] = audio.bases[0] if len(audio.bases) == 1 else audio.bases
    keys |= {"columns": mapped, "roles": _roles(mapped, times, has_audio=bool(audio))}
    if times.unit != "s":
        keys["time_unit"] = times.unit
    has_text = "transcription" in mapped or not audio
    richness = Richness(text=has_text, times=bool(times.columns), speakers="speaker_id" in mapped)
    return Draft(keys, doubts, richness=richness)


def _other_columns(columns: Columns, taken: Collection[str], times: Times) -> dict[str, dict[str, Any]]:
    time_names = {source: _TIME_NAMES[role] for role, source in times.columns.items()}
    mapped: dict[str, dict[str, Any]] = {}
    for source, cells in columns.items():
        if source in time_names:
            # Required, or a release that renamed the column would give each row its whole recording.
            mapped[time_names[source]] = {"source_column": source, "dtype": "float"}
            if not all(cells):
                mapped[time_names[source]]["optional"] = True
        elif any(cells) or isinstance(source, str):
            # By its name alone, `audio_path` would be taken for the audio.
            wish = "audio_name" if name_for(source, []) == "audio_path" else source
            name = name_for(wish, [*taken, *mapped, *time_names.values()])
            dtype = "category" if name == "speaker_id" else dtype_of(cells)
            typed = {} if dtype == "string" else {"dtype": dtype}
            mapped[name] = {"source_column": source, **typed, "optional": True}
    return mapped


def _roles(mapped: Collection[str], times: Times, has_audio: bool) -> dict[str, str | None]:
    usual = {"audio": "audio_path", "text": "transcription" if has_audio else "text", "speaker": "speaker_id"}
    roles: dict[str, str | None] = {role: name for role, name in usual.items() if name in mapped}
    roles |= {role: _TIME_NAMES[role] for role in times.columns}
    # A column that only has a time's name, such as a date under `start`, would get the role by that name.
    if not times.columns and any(name in mapped for name in (*USUAL_NAMES["start"], *USUAL_NAMES["end"])):
        roles["start"] = None
    elif list(times.columns) == ["start"]:
        roles |= {role: None for role in ("end", "duration") if any(name in mapped for name in USUAL_NAMES[role])}
    return roles


def _transcript_files(survey: Survey, columns: Columns, anchor: str, audio: Naming) -> dict[str, Any] | None:
    """A column whose values name text files."""
    if not survey.others[".txt"]:
        return None
    finder = AudioFinder(survey, columns, anchor)
    for name in reversed(columns):
        for search in ({}, {"path_match_strategy": "exact"}):
            column = {"source_column": name, "dtype": "file_content", "file_extension": ".txt"} | search
            names_audio = suffix_of(next(filter(None, columns[name]), "")) in AUDIO_SUFFIXES
            if not names_audio and finder.try_out(Naming(column, audio.bases)).share > 0.5:
                return column
    return None


def name_for(source: FieldName, taken: Collection[str]) -> str:
    name = f"column_{source}" if isinstance(source, int) else re.sub(r"\W+", "_", source).strip("_").lower() or "column"
    if _SPEAKER_WORDS.fullmatch(name) and "speaker_id" not in taken:
        return "speaker_id"
    while name in taken:
        name += "_"
    return name


def dtype_of(cells: list[str | None]) -> str:
    guess = TypeGuess("machine")
    guess.see(text_array(cells))
    is_few = not guess.is_empty and len(set(cells)) <= min(50, len(cells) / 3)
    return "category" if guess.dtype == "string" and is_few else guess.dtype
