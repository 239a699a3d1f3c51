"""Drafts for lists of ids and texts: LibriSpeech's, Festival's and other such lists, and STM files."""

import glob
import posixpath
import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.kaldi import accept_missing_audio
from pipeline.draft.survey import SPLIT_NAMES, Draft, Richness, Survey, sample_rows, spread
from pipeline.readers.blocks import TextFile
from pipeline.readers.kaldi_folder import data_folders
from pipeline.readers.speech_lists import FESTIVAL_ENTRY
from pipeline.readers.strategies import table_source
from pipeline.schema import load_schema
from pipeline.schema.formats import FORMATS
from pipeline.storage.tree import folders_above
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of
from pipeline.support.text import listed

_SAMPLE_FILES = 30
_MAX_NAMES = 20
_LIST_SUFFIXES = (".data", "", ".txt", ".utf8", ".trans", ".text")
_KALDI_ENTRY = r"[^\s,;|]*\d[^\s,;|]* +[^\t]+$"
_SUBSET = re.compile(rf"({'|'.join(SPLIT_NAMES)})([-_].*)?", re.IGNORECASE)

Places = Counter[tuple[str, str]]
"""A count of clips for each folder and extension. A folder starts beside its list, or above."""


class Mention(NamedTuple):
    """A sampled row's name for its audio."""

    file: str
    name: str


def speech_list_drafts(survey: Survey) -> list[Draft]:
    drafts = [_librispeech(survey), _stm(survey), *_named_lists(survey)]
    return [draft for draft in drafts if draft]


def _librispeech(survey: Survey) -> Draft | None:
    """<subset>/<speaker>/<chapter>/<speaker>-<chapter>.trans.txt"""
    paths = [path for path in survey.others[".txt"] if path.lower().endswith(".trans.txt")]
    if not (draft := _draft(survey, "kaldi", paths, "**/*.trans.txt")):
        return None
    columns = draft.keys["columns"]
    if not all(re.match(r"\d+-\d+\.", posixpath.basename(path)) for path in paths):
        return draft
    columns["speaker_id"] = {"source_column": "id", "extract": r"^(\d+)-", "dtype": "category"}
    columns["chapter_id"] = {"source_column": "id", "extract": r"^\d+-(\d+)", "dtype": "category"}
    draft.richness = Richness(text=True, speakers=True)
    if not all(posixpath.basename(path).startswith(f"{_parent(path, 1)}-{_parent(path, 0)}.") for path in paths):
        return draft
    if all(_SUBSET.fullmatch(_parent(path, 2)) for path in paths):
        columns["split"] = {"source_column": "parents[2]"}
    return draft


def _stm(survey: Survey) -> Draft | None:
    paths = survey.others[".stm"]
    pattern: str | list[str] = "**/*.stm"
    if legacy := [path for path in paths if _parent(path, 2) == "legacy"]:
        # TED-LIUM 3's usual division. Its `train` is a link, which only a pattern with folders follows.
        paths, pattern = legacy, "legacy/*/stm/*.stm"
    elif len(originals := _without_copies(survey, paths)) < len(paths):
        paths, pattern = originals, sorted({f"{glob.escape(folders_above(path)[0])}*.stm" for path in originals})
    if not (draft := _draft(survey, "stm", paths, pattern)):
        return None
    draft.richness = Richness(text=True, times=True, speakers=True)
    _add_split(draft, paths)
    return draft


def _without_copies(survey: Survey, paths: list[str]) -> list[str]:
    """Less the folders whose files are all in shallower folders too, by name and content."""
    counts = Counter(map(posixpath.basename, paths))
    repeated = [path for path in paths if counts[posixpath.basename(path)] > 1]
    seen, copies = set(), set()
    for path, text in zip(repeated, survey.tree.read_texts(repeated, "latin-1"), strict=True):
        key = posixpath.basename(path), hash(text)
        if key in seen:
            copies.add(path)
        seen.add(key)
    folders = {posixpath.dirname(path) for path in paths if path not in copies}
    return [path for path in paths if posixpath.dirname(path) in folders]


def _named_lists(survey: Survey) -> list[Draft | None]:
    """Lists known by their content. Those of one name, such as each voice's txt.done.data, are read together."""
    by_name: dict[str, list[str]] = defaultdict(list)
    in_data_folders = tuple(data_folders(survey.tree))
    for suffix in _LIST_SUFFIXES:
        for path in survey.others[suffix]:
            is_kaldis_own = not suffix and path.startswith(in_data_folders)
            if not is_kaldis_own and not path.lower().endswith(".trans.txt"):
                by_name[posixpath.basename(path)].append(path)
    # A Festival voice's other lists hold prompts that may not have been recorded.
    names = ["txt.done.data"] if "txt.done.data" in by_name else list(by_name)[:_MAX_NAMES]
    return [_named_list(survey, name, by_name[name]) for name in names]


def _named_list(survey: Survey, name: str, paths: list[str]) -> Draft | None:
    form = _format_of(survey, paths[0])
    if not (form and (draft := _draft(survey, form, paths, f"**/{glob.escape(name)}"))):
        return None
    if form == "kaldi" and not draft.clips and name != "text":
        return None  # Any text may start its lines with a number.
    if all(_parent(path, 0) == "etc" and _parent(path, 1) for path in paths) and len(paths) > 1:
        draft.keys["columns"]["speaker_id"] = {"source_column": "parents[1]", "dtype": "category"}
        draft.richness = Richness(text=True, speakers=True)
    _add_split(draft, paths)
    return draft


def _format_of(survey: Survey, path: str) -> str | None:
    try:
        head = next(TextFile(survey.tree.fork(), path, guess_encoding(survey.tree, [path])).chunks(16 << 10), b"")
    except CatalogError:
        return None
    lines = [line for line in head.decode("utf-8-sig", "replace").splitlines()[:50] if line.strip()]
    for form, entry in (("festival", FESTIVAL_ENTRY), ("kaldi", _KALDI_ENTRY)):
        if sum(bool(re.match(entry, line)) for line in lines) > len(lines) / 2:
            return form
    return None


def _add_split(draft: Draft, paths: list[str]) -> None:
    for levels_up in range(3):
        if all(_SUBSET.fullmatch(_parent(path, levels_up)) for path in paths):
            draft.keys["columns"]["split"] = {"source_column": f"parents[{levels_up}]"}
            return


def _parent(path: str, levels_up: int) -> str:
    folders = path.split("/")[:-1]
    return folders[-1 - levels_up] if levels_up < len(folders) else ""


def _draft(survey: Survey, form: str, paths: list[str], pattern: str | list[str]) -> Draft | None:
    sample = spread(paths, _SAMPLE_FILES)
    encoding = guess_encoding(survey.tree, sample)
    mentions, clips = _mentions(survey, form, sample, encoding)
    if not mentions:
        return None
    columns: dict[str, Any] = {name: dict(column) for name, column in (FORMATS[form].columns or {}).items()}
    draft = Draft({"task": "ASR", "format": form, "index_files": pattern}, files=paths, richness=Richness(text=True))
    places, namesakes = _places(survey, mentions, paths)
    share = places.total() / len(mentions)
    draft.rows = round(clips * len(paths) / len(sample))
    # Copies of a clip, as in a Festival voice's wav/ and orig/, are explained too.
    draft.clips = min(survey.clips, round(draft.rows * namesakes / len(mentions)))
    _say_where_audio_is(draft, columns["audio_path"], places)
    splits = SPLIT_NAMES.intersection(part for folder, _ in places for part in folder.split("/"))
    if len(splits) > 1:
        draft.doubts.append(f"one list serves the folders {listed(sorted(splits))}, so its rows are not split")
    draft.keys["columns"] = columns
    if share < 0.5:
        accept_missing_audio(draft)
    declare_encoding(draft, encoding)
    return draft


def _mentions(survey: Survey, form: str, paths: list[str], encoding: str) -> tuple[list[Mention], int]:
    """Some from each file, and about how many clips the files name in all."""
    schema = load_schema({"dataset_id": "draft", "index_file": "sample", "format": form, "encoding": encoding})
    field = schema.columns["audio_path"].source_column or ""
    mentions, clips = [], 0
    for path in paths:
        try:
            columns, rows, _ = sample_rows(table_source(schema, survey.tree, path, None, [""]))
        except CatalogError as error:
            survey.notes.append(str(error))
            continue
        names = dict.fromkeys(filter(None, columns[field]))
        mentions += [Mention(path, name) for name in names]
        clips += len(names) if form == "stm" else rows
    return mentions, clips


def _places(survey: Survey, mentions: list[Mention], lists: list[str]) -> tuple[Places, int]:
    """Where the mentions' audio is, and how many files near their lists have their names."""
    wanted = {mention.name for mention in mentions}
    files: dict[str, list[str]] = defaultdict(list)
    for folder, names in survey.audio.items():
        for name in names:
            for key in wanted.intersection((name, stem_of(name))):
                files[key].append(folder + name)
    # Above a folder that holds another list of this name, the audio may be the other list's.
    lists_below = Counter((above, posixpath.basename(path)) for path in lists for above in folders_above(path))
    places: Places = Counter()
    namesakes = 0
    for file, name in mentions:
        for above in folders_above(file):
            below = [path.removeprefix(above) for path in files[name] if path.startswith(above)]
            if lists_below[above, posixpath.basename(file)] > 1:
                below = [path for path in below if len(files[name]) == 1 and _is_shared(path, above, lists)]
            if below:
                best = min(below, key=lambda path: (not path.startswith("wav/"), path.count("/"), path))
                places[posixpath.dirname(best), posixpath.basename(best).removeprefix(name)] += 1
                namesakes += len(below)
                break
    return places, namesakes


def _is_shared(audio: str, above: str, lists: list[str]) -> bool:
    """Whether the audio lies in a folder of its own, beside those of the lists."""
    top = above + audio.partition("/")[0] + "/"
    return not any(path.startswith(top) for path in lists)


def _say_where_audio_is(draft: Draft, column: dict[str, Any], places: Places) -> None:
    folders = {folder for folder, _ in places}
    if len(places) == 1:
        ((folder, extension),) = places
        del column["path_match_strategy"]
        if extension:
            column["file_extension"] = extension
        if folder:
            draft.keys["base_audio_path"] = folder
    elif len(folders) == 1 and "" not in folders:
        draft.keys["base_audio_path"] = folders.pop()
    elif folders != {""}:
        draft.keys["base_audio_path"] = "."  # The search then goes on above the list's own folder.
