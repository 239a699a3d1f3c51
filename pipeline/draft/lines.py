"""Drafts for text with no audio: a row for each line, and files in several languages joined line by line."""

import posixpath
import re
from collections import defaultdict
from itertools import islice
from typing import Any

from pipeline.draft.columns import text_score
from pipeline.draft.copies import without_copies
from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.folders import add_folder_columns, are_language_tags, are_split_names, words_of
from pipeline.draft.patterns import matching, narrowest_pattern, patterns_for
from pipeline.draft.survey import SAMPLE_ROWS, SPLIT_NAMES, Draft, Richness, Survey, Table, spread
from pipeline.readers.blocks import TextFile
from pipeline.readers.recognising import recognise
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of, suffix_of
from pipeline.support.text import listed

_MIN_DOCUMENTS = 10
_MAX_SETS = 40
_TAG = r"[a-z]{2,3}(?:[-_][A-Z][A-Za-z]{1,3})?|source|target"
# `train.en`, `train.en.txt`, `train_en.txt` or `en.txt`.
_TAGGED_NAMES = (re.compile(rf"(.+\.)({_TAG})()"), re.compile(rf"(.+[._-]|)({_TAG})(\.txt)"))
_NO_LANGUAGES = SPLIT_NAMES | {"txt", "md", "rst", "tsv", "csv", "log", "bak", "old", "all", "ids", "xml", "srt", "vtt"}
_PAPERWORK = re.compile(
    r"read_?me|licen[cs]e|copying|changelog|citation|requirements|checksum|(md5|sha\d+)sum|^notes\."
)


def is_paperwork(path: str) -> bool:
    return bool(_PAPERWORK.search(posixpath.basename(path).lower()))


def line_drafts(survey: Survey) -> list[Draft]:
    if survey.clips:
        return []
    sets = _tagged_sets(survey)
    draft = _parallel_draft(survey, sets) if sets else None
    # Files that seem parallel and cannot be paired are not poured into one column.
    if not draft and (not sets or len(survey.others[".txt"]) >= _MIN_DOCUMENTS):
        draft = _plain_draft(survey)
    return [draft] if draft else []


def _plain_draft(survey: Survey) -> Draft | None:
    """A few text files give a row a line, and many give a row each."""
    candidates = survey.others[".txt"]
    tables = {table.path for table in survey.tables if table.keys.get("separator") in ("\t", "|")}
    paths = [path for path in candidates if not is_paperwork(path) and path not in tables]
    stems = {stem_of(posixpath.basename(path)) for path in paths}
    if len(paths) >= _MIN_DOCUMENTS and not are_split_names(stems):
        return _documents_draft(survey, paths)
    prose = [
        Table(path, {"format": "lines"}, {}, _count_lines(survey, path)) for path in paths if _is_prose(survey, path)
    ]
    originals = without_copies(survey, prose, ["text"])
    paths, rows = [table.path for table in originals], sum(table.rows for table in originals)
    if rows < 2 or not (patterns := patterns_for(paths, candidates)):
        return None
    columns = {"text": {"source_column": "text"}}
    draft = Draft({"task": "LLM", "index_files": patterns, "format": "lines", "columns": columns})
    draft.doubts.append("found no audio, so each line is taken for one text")
    _describe(survey, draft, paths, paths, rows)
    return draft


def _documents_draft(survey: Survey, paths: list[str]) -> Draft:
    pattern = narrowest_pattern("*.txt", paths, survey.others[".txt"])
    columns = {"text": {"source_column": "content"}, "id": {"source_column": "stem"}}
    keys = {"task": "LLM", "root_strategy": "glob", "file_pattern": pattern, "columns": columns}
    draft = Draft(keys, ["found no audio, so each text file is taken for one document"], richness=Richness(text=True))
    draft.files = sorted(matching(pattern, survey.others[".txt"]))
    declare_encoding(draft, guess_encoding(survey.tree, spread(paths, SAMPLE_ROWS)))
    return draft


def _parallel_draft(survey: Survey, sets: list[dict[str, str]]) -> Draft | None:
    languages = max((sorted(files) for files in sets), key=len)
    first = "en" if "en" in languages else languages[0]
    sets = [files for files in sets if sorted(files) == languages]
    lengths = {path: _count_lines(survey, path) for files in spread(sets, _MAX_SETS) for path in files.values()}
    for files in sets:
        if len({lengths.get(path) for path in files.values()}) > 1:
            counts = ", ".join(f"{lengths[path]:,}" for path in files.values())
            survey.notes.append(f"{listed(files.values())} seem parallel, but have {counts} lines.")
            return None
    mains = [files[first] for files in sets]
    joins = {language: _partner_name(sets, first, language) for language in languages if language != first}
    if not all(joins.values()) or not (patterns := patterns_for(mains, survey.others[suffix_of(mains[0])])):
        survey.notes.append(f"To pair {listed(sets[0].values())} and the like, name them as train.en and train.tw.")
        return None
    keys: dict[str, Any] = {"task": "MT", "index_files": patterns, "format": "lines"}
    keys["join"] = [{"file": file, "format": "lines", "name": language} for language, file in joins.items()]
    keys["columns"] = {first: {"source_column": "text"}} | {name: {"source_column": f"{name}.text"} for name in joins}
    keys["roles"] = {"text": first}
    draft = Draft(keys)
    paths = [path for files in sets for path in files.values()]
    _describe(survey, draft, mains, paths, sum(lengths.get(path, 1) for path in mains))
    if "encoding" in keys:
        keys["join"] = [join | {"encoding": keys["encoding"]} for join in keys["join"]]
    return draft


def _tagged_sets(survey: Survey) -> list[dict[str, str]]:
    """Files of prose whose names differ only in a language, by that language."""
    sets: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for path in survey.other_files():
        folder, name = posixpath.split(path)
        for form in _TAGGED_NAMES:
            if (match := form.fullmatch(name)) and match[2] not in _NO_LANGUAGES and not is_paperwork(path):
                sets[folder, match[1], match[3]][match[2]] = path
    found = [files for files in sets.values() if len(files) > 1 and _are_languages(files)]
    prose = {path: _is_prose(survey, path) for files in spread(found, _MAX_SETS) for path in files.values()}
    languages = {tag for files in found for tag, path in files.items() if prose.get(path)}
    found = [{tag: path for tag, path in files.items() if tag in languages} for files in found]
    return [files for files in found if len(files) > 1]


def _are_languages(files: dict[str, str]) -> bool:
    """`ann.txt` and `bob.txt` are not."""
    are_suffixes = all(suffix_of(path) != ".txt" for path in files.values())
    return are_suffixes or are_language_tags(files) or not {"eng", "src", "source"}.isdisjoint(files)


def _partner_name(sets: list[dict[str, str]], first: str, language: str) -> str | None:
    """One spelling of the joined file that fits every set."""
    pairs = [(posixpath.basename(files[first]), posixpath.basename(files[language])) for files in sets]
    if all(partner == f"{stem_of(main)}.{language}" for main, partner in pairs):
        return f"${{stem}}.{language}"
    if len(set(pairs)) == 1:
        return pairs[0][1]
    if all(partner == main.removesuffix(f"{first}.txt") + f"{language}.txt" for main, partner in pairs):
        return f"${{stem%{first}}}{language}.txt"
    return None


def _describe(survey: Survey, draft: Draft, mains: list[str], files: list[str], rows: int) -> None:
    """Adds what the files' names and folders say of their rows."""
    stems = {stem_of(posixpath.basename(path)) for path in mains}
    if all(stem.lower() in SPLIT_NAMES for stem in stems):
        draft.keys["columns"]["split"] = {"source_column": "stem"}
    elif len(stems) > 1 and are_split_names(stems):
        words = [SPLIT_NAMES.intersection(words_of(stem)) for stem in stems]
        draft.keys["columns"]["split"] = {"source_column": "stem"}
        if all(len(own) == 1 for own in words):
            longest_first = sorted(frozenset().union(*words), key=lambda word: (-len(word), word))
            draft.keys["columns"]["split"]["extract"] = f"(?i)(?:^|[^a-z])({'|'.join(longest_first)})(?:[^a-z]|$)"
    elif len(stems) > 1:
        draft.keys["columns"]["source_file"] = {"source_column": "stem", "dtype": "category"}
    add_folder_columns(draft, mains)
    draft.files, draft.rows, draft.richness = files, rows, Richness(text=True)
    declare_encoding(draft, guess_encoding(survey.tree, spread(files, SAMPLE_ROWS)))


def _text_file(survey: Survey, path: str) -> TextFile:
    return TextFile(survey.tree.fork(), path, guess_encoding(survey.tree, [path]))


def _is_prose(survey: Survey, path: str) -> bool:
    if recognise(survey.head(path), path) not in ("lines", "csv", "kaldi"):
        return False
    try:
        head = b"".join(islice(_text_file(survey, path).chunks(), 1)).decode(errors="replace")
    except CatalogError as error:
        survey.notes.append(str(error))
        return False
    lines: list[str | None] = [line for line in head.splitlines()[:SAMPLE_ROWS] if line.strip()]
    return text_score("", lines) > 0.2


def _count_lines(survey: Survey, path: str) -> int:
    """Up to the last that is not blank."""
    file = _text_file(survey, path)
    newline = file.newline()
    breaks = lines = 0
    for chunk in file.chunks():
        if filled := chunk.rstrip():
            lines = breaks + filled.count(newline) + 1
        breaks += chunk.count(newline)
    return lines
