"""Which column is the transcript, and what the others are called and typed."""

import re
import unicodedata
from statistics import fmean
from typing import Any

from pipeline.draft.naming import AudioFinder, Naming
from pipeline.draft.survey import Columns, Draft, Survey
from pipeline.mapping.numbers import TypeGuess
from pipeline.readers.base import text_array
from pipeline.schema import FieldName
from pipeline.support.filenames import AUDIO_SUFFIXES, suffix_of
from pipeline.support.text import quoted

_TEXT_WORDS = re.compile(r"transcri|sentence|text|utterance|word|caption", re.IGNORECASE)
_ROLE_WORDS = {
    "speaker_id": r"(speaker|spk|client)(_?(id|name))?",
    "start_time": r"(start|begin)(_?(time|s|sec|seconds))?",
    "end_time": r"(end|stop)(_?(time|s|sec|seconds))?",
}
_MIN_TEXT_SCORE = 0.3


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
    if not filled or is_constant or _name_for(name, {}) == "speaker_id":
        return 0.0
    variety = (len(set(filled)) / len(cells)) ** 0.5
    wordy = fmean(" " in cell.strip() or not cell.isascii() for cell in filled)
    hint = 0.6 * bool(_TEXT_WORDS.search(str(name))) + 0.2 * ("transcri" in str(name).lower())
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
    for name, cells in columns.items():
        if name not in used and (any(cells) or isinstance(name, str)):
            target = _name_for(name, mapped)
            dtype = "category" if target == "speaker_id" else _dtype(cells)
            mapped[target] = {
                "source_column": name,
                **({} if dtype == "string" else {"dtype": dtype}),
                "optional": True,
            }
    task = "LLM" if not audio else "ASR" if "transcription" in mapped else "OTH"
    if task == "OTH":
        doubts.append("no column looks like a transcript")
    if audio and audio.column.get("path_match_strategy") == "contains":
        doubts.append("the audio is found by a part of its name; check some of the pairs")
    bases = audio.bases if audio else []
    base = {"base_audio_path": bases[0] if len(bases) == 1 else bases} if bases else {}
    return Draft({"task": task, **base, "columns": mapped}, doubts)


def _transcript_files(survey: Survey, columns: Columns, anchor: str, audio: Naming) -> dict[str, Any] | None:
    """A column whose values name text files."""
    finder = AudioFinder(survey, columns, anchor)
    for name in reversed(columns) if survey.others[".txt"] else ():
        for search in ({}, {"path_match_strategy": "exact"}):
            column = {"source_column": name, "dtype": "file_content", "file_extension": ".txt"} | search
            names_audio = suffix_of(next(filter(None, columns[name]), "")) in AUDIO_SUFFIXES
            if not names_audio and finder.share(Naming(column, audio.bases)) > 0.5:
                return column
    return None


def _name_for(source: FieldName, taken: dict[str, Any]) -> str:
    name = f"column_{source}" if isinstance(source, int) else re.sub(r"\W+", "_", source).strip("_").lower() or "column"
    name = next((role for role, words in _ROLE_WORDS.items() if re.fullmatch(words, name) and role not in taken), name)
    while name in taken:
        name += "_"
    return name


def _dtype(cells: list[str | None]) -> str:
    guess = TypeGuess("machine")
    guess.see(text_array(cells))
    is_few = not guess.is_empty and len(set(cells)) <= min(50, len(cells) / 3)
    return "category" if guess.dtype == "string" and is_few else guess.dtype
