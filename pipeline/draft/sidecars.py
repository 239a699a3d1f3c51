"""Drafts for a text file to each clip: beside it or in a tree of its own, and perhaps shared by two microphones."""

import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from pipeline.draft.anchors import common_folder
from pipeline.draft.copies import is_backup
from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.folders import add_folder_columns, are_split_names, folder_levels, folder_source
from pipeline.draft.lines import is_paperwork
from pipeline.draft.patterns import kind_of, matching, narrowest_pattern
from pipeline.draft.survey import SAMPLE_ROWS, Draft, Richness, Survey, spread
from pipeline.draft.tiers import Grain, Tier
from pipeline.readers.recognising import HEAD_BYTES
from pipeline.support.filenames import stem_of, suffix_of

_SUFFIXES = (".txt", ".lab", ".trn")
_MAX_ENDINGS = 4
_NEARLY_ALL = 0.9
# Any other last part, such as `_2` or `_answer`, may mean other words.
_VARIANT = r"(?i)[_.-](mic[a-z0-9]*|[a-z]*mic|headset|lapel|near|far|clean|noisy|[0-9]+k(?:hz)?)$"
_LAST_PART = r"[_.-]([^_.-]+)$"
_BEFORE_LAST_PART = r"^(.+)[_.-][^_.-]+$"
_MIN_SAMPLES = 2000
_SAMPLE_NUMBERS = re.compile(r"(\d{1,12})[ \t]+(\d{1,12})[ \t]+[^\n]+")
_TIMED_LINE = re.compile(r"(\d+[.,]\d+)\t(\d+[.,]\d+)\t(.*)")
_AFTER_SAMPLE_NUMBERS = {
    "transcription": {"source_column": "content", "extract": r"^\d+\s+\d+\s+(.*)"},
    "start_sample": {"source_column": "content", "extract": r"^(\d+)", "dtype": "int"},
    "end_sample": {"source_column": "content", "extract": r"^\d+\s+(\d+)", "dtype": "int"},
}


@dataclass
class Pairing:
    """Text files that end alike, and the clips that they describe."""

    ending: str
    texts: dict[str, str]
    """The text file of each clip that has one."""
    wrapper: str
    """The folder that holds all the audio and all such text files, whether or not they pair."""
    has_variants: bool = False
    """Whether a clip's name goes on after its text's, as `1_mic2.wav` does after `1.txt`."""
    clip_name: str | None = None
    """What every clip is called, where each has a folder to itself."""


def text_sidecar_drafts(survey: Survey) -> list[Draft]:
    drafts = []
    for suffix in _SUFFIXES:
        if not (survey.clips and survey.others[suffix]):
            continue
        originals = [path for path in survey.others[suffix] if not is_backup(common_folder([path]))]
        paths = _without_pointers(survey, originals or survey.others[suffix])
        if not paths:
            continue
        for pairing in _pairings(survey, paths):
            if pairing.texts:
                drafts.append(_draft(survey, pairing))
    return drafts


def _without_pointers(survey: Survey, paths: list[str]) -> list[str]:
    """Less the folders whose files only hold the path of the real one, as THCHS-30's `../data/A2_0.wav.trn`."""
    one_by_folder = {posixpath.dirname(path): path for path in paths}
    if len(one_by_folder) > SAMPLE_ROWS:
        return paths
    pointing = set()
    for folder, path in one_by_folder.items():
        if survey.head(path).rstrip().endswith(f"/{posixpath.basename(path)}".encode()):
            pointing.add(folder)
    return [path for path in paths if posixpath.dirname(path) not in pointing]


def _pairings(survey: Survey, paths: list[str]) -> list[Pairing]:
    """For the suffix alone, and for longer endings such as `.normalized.txt`."""
    endings = Counter(path[path.rindex(".") :] for path in paths)
    longer = Counter(match[0] for path in paths if (match := re.search(r"\.[^\W\d_]+\.\w+$", path)))
    pairings = []
    for ending in [endings.most_common(1)[0][0], *(ending for ending, _ in longer.most_common(_MAX_ENDINGS))]:
        by_stem: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            folder, slash, name = path.rpartition("/")
            if name.lower().endswith(ending.lower()) and (folder + slash in survey.audio or not is_paperwork(path)):
                by_stem[name[: -len(ending)]][folder + slash] = path
        alike = [path for folders in by_stem.values() for path in folders.values()]
        wrapper = common_folder([*alike, *survey.audio])
        for has_variants in (False, True):
            pairings.append(Pairing(ending, _texts_by_clip(survey, by_stem, has_variants), wrapper, has_variants))
    return [*pairings, *_folder_pairings(survey, paths)]


def _texts_by_clip(survey: Survey, by_stem: dict[str, dict[str, str]], has_variants: bool) -> dict[str, str]:
    """Of the text files with a clip's stem: the one beside it, the only one, or the one in the likest folder."""
    texts = {}
    mirrors = {stem: _by_tail(folders) for stem, folders in by_stem.items() if len(folders) > 1}
    for folder, names in survey.audio.items():
        for name in names:
            stem = re.sub(_VARIANT, "", stem_of(name)) if has_variants else stem_of(name)
            if (has_variants and stem == stem_of(name)) or not (folders := by_stem.get(stem)):
                continue
            if folder in folders:
                texts[folder + name] = folders[folder]
            elif len(folders) == 1:
                texts[folder + name] = next(iter(folders.values()))
            elif found := next((mirrors[stem][tail] for tail in _tails(folder) if tail in mirrors[stem]), None):
                texts[folder + name] = found
    return texts


def _tails(folder: str) -> list[str]:
    """What a folder may share with its mirror, the most telling first: its last folders, then the folder above it."""
    parts = folder.split("/")[:-1]
    tails = ["/".join(parts[at:]) for at in range(len(parts))]
    return [*tails, "/".join([*parts[:-1], ""])] if len(parts) > 1 else tails


def _by_tail(files: dict[str, str]) -> dict[str, str | None]:
    """The file that alone has each tail."""
    found: dict[str, str | None] = {}
    for folder, path in files.items():
        for tail in _tails(folder):
            found[tail] = None if tail in found else path
    return found


def _folder_pairings(survey: Survey, paths: list[str]) -> list[Pairing]:
    """A folder to each clip, as in `0001/audio.wav` and `0001/text.txt`."""
    lone_clips = {folder: names[0] for folder, names in survey.audio.items() if len(names) == 1}
    if len(lone_clips) < 2:
        return []
    clip_name = Counter(lone_clips.values()).most_common(1)[0][0]
    by_name: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        folder, slash, name = path.rpartition("/")
        if lone_clips.get(folder + slash) == clip_name and stem_of(name) != stem_of(clip_name):
            by_name[name][folder + slash + clip_name] = path
    names = sorted(by_name, key=lambda name: (not re.search("trans|text|sent", name.lower()), name))
    wrapper = common_folder([*paths, *survey.audio])
    return [Pairing(name, by_name[name], wrapper, clip_name=clip_name) for name in names if len(by_name[name]) > 1]


def _draft(survey: Survey, pairing: Pairing) -> Draft:
    files = sorted(set(pairing.texts.values()))
    sample = spread(files, SAMPLE_ROWS)
    encoding = guess_encoding(survey.tree, sample)
    extension = Counter(clip[clip.rindex(".") :] for clip in pairing.texts).most_common(1)[0][0]
    clips = [clip for clip in pairing.texts if suffix_of(clip) == extension.lower()]
    has_one_extension = len(clips) >= len(files)
    draft = Draft({"task": "ASR"}, clips=len(files), files=files, richness=Richness(text=True))
    texts = [text for text in survey.tree.read_texts(sample, encoding, tidy=True) if isinstance(text, str)]
    has_numbers = _start_with_sample_numbers(texts)
    folders = {posixpath.dirname(path) for path in files}
    are_splits = len(folders) == 1 or are_split_names([posixpath.basename(folder) for folder in folders])
    is_uneven = len({path.count("/") for path in files}) > 1
    is_beside = all(stem_of(clip) == stem_of(text) for clip, text in pairing.texts.items())
    if pairing.has_variants:
        _row_for_each_clip(survey, draft, pairing, clips, extension)
    elif sum(bool(_TIMED_LINE.match(text)) for text in texts) > len(texts) / 2:
        _row_for_each_text(survey, draft, pairing, extension if has_one_extension else "")
        _row_for_each_label(draft, texts)
    elif is_beside and has_one_extension and not has_numbers and (are_splits or is_uneven):
        pattern = f"**/*{pairing.ending}"
        draft.keys |= {"root_strategy": "paired_glob", "file_pattern": pattern, "audio_extension": extension}
        if not are_splits:  # This strategy takes each folder for one.
            draft.keys["roles"] = {"split": None}
    else:
        _row_for_each_text(survey, draft, pairing, extension if has_one_extension else "")
        if has_numbers:
            draft.keys["columns"] |= _AFTER_SAMPLE_NUMBERS
            draft.doubts.append("the two numbers that start each text are taken for sample numbers")
        _add_companions(survey, draft, pairing)
    declare_encoding(draft, encoding)
    return draft


def _start_with_sample_numbers(texts: list[str]) -> bool:
    """Digits that are read aloud, or two years, lie too close together to be a clip's first and last sample."""
    matches = filter(None, map(_SAMPLE_NUMBERS.fullmatch, texts))
    return sum(int(match[2]) - int(match[1]) > _MIN_SAMPLES for match in matches) > _NEARLY_ALL * len(texts)


def _row_for_each_text(survey: Survey, draft: Draft, pairing: Pairing, extension: str) -> None:
    """Files that are named like the transcripts are rows too, so that a missing clip is reported."""
    candidates = survey.others[suffix_of(pairing.ending)]
    kinds = set(map(kind_of, draft.files))
    top, slash, _ = common_folder(draft.files).removeprefix(pairing.wrapper).partition("/")
    home = pairing.wrapper + top + slash
    alike = [path for path in candidates if path.startswith(home) and kind_of(path) in kinds]
    pattern = narrowest_pattern(pairing.ending if pairing.clip_name else f"*{pairing.ending}", alike, candidates)
    audio = _file_column(pairing, "file_path", pairing.clip_name or f"${{value}}{extension}")
    columns = {"audio_path": audio, "transcription": {"source_column": "content"}}
    draft.keys |= {"root_strategy": "glob", "file_pattern": pattern, "columns": columns}
    add_folder_columns(draft, alike)
    draft.files = sorted(matching(pattern, candidates))


def _row_for_each_label(draft: Draft, texts: list[str]) -> None:
    """Audacity's label tracks have a start, an end and a text on each line, so each file is read as a table."""
    columns = draft.keys["columns"] | {
        "transcription": {"source_column": 2},
        "start_time": {"source_column": 0, "dtype": "float"},
        "end_time": {"source_column": 1, "dtype": "float"},
    }
    layout = {"index_files": draft.keys["file_pattern"], "separator": "\t", "has_header": False, "quoting": "none"}
    draft.keys = {"task": "ASR"} | layout | {"base_audio_path": ".", "columns": columns}
    labels = Tier("labels")
    for start, end, label in _TIMED_LINE.findall("\n".join(texts)):
        labels.intervals.append((float(start.replace(",", ".")), float(end.replace(",", ".")), label))
    draft.richness = draft.richness._replace(utterances=labels.grain == Grain.UTTERANCE, times=True)


def _row_for_each_clip(survey: Survey, draft: Draft, pairing: Pairing, clips: list[str], extension: str) -> None:
    columns = {
        "audio_path": {"source_column": "path"},
        "transcription": _file_column(pairing, "file_content", f"${{value}}{pairing.ending}"),
        "variant": {"source_column": "stem", "extract": _LAST_PART, "dtype": "category"},
    }
    draft.keys |= {"root_strategy": "glob", "file_pattern": f"**/*{extension}", "columns": columns}
    draft.clips = len(clips)
    draft.doubts.append("clips whose names differ only in their last part, the column variant, share a text")
    add_folder_columns(draft, clips)


def _file_column(pairing: Pairing, dtype: str, name: str) -> dict[str, Any]:
    """Seeks a file by its name and by the folders that clip and text share, so a namesake elsewhere is not taken."""
    column: dict[str, Any] = {"source_column": "stem"}
    if pairing.has_variants:
        column["extract"] = _BEFORE_LAST_PART
    elif not pairing.clip_name and pairing.ending.count(".") > 1:
        column["extract"] = r"^(.+)\.[^.]+$"
    template = "/".join([*_shared_folders(pairing, seeks_text=dtype == "file_content"), name])
    return column | {"dtype": dtype, "path_template": template, "path_match_strategy": "exact"}


def _shared_folders(pairing: Pairing, seeks_text: bool) -> list[str]:
    """The last folders of the sought file, from the highest that clip and text have in common."""
    clips, texts = list(pairing.texts), list(pairing.texts.values())
    below_wrapper = min(path.count("/") for path in texts) - pairing.wrapper.count("/")
    levels = list(zip(folder_levels(clips), folder_levels(texts), strict=False))[:below_wrapper]
    folders: list[str] = []
    shared = 0
    for levels_up, (of_clips, of_texts) in enumerate(levels):
        agreeing = {text for text, mine, its in zip(texts, of_clips, of_texts, strict=True) if mine == its}
        sought = set(of_texts if seeks_text else of_clips)
        if len(agreeing) > len(set(texts)) / 2:
            folders.append(f"${{{folder_source(levels_up)}}}")
            shared = len(folders)
        elif len(sought) == 1:
            folders.append(sought.pop())
        else:
            break
    return list(reversed(folders[:shared]))


def _add_companions(survey: Survey, draft: Draft, pairing: Pairing) -> None:
    """Further text files that nearly every clip has, such as its phones, become columns."""
    if pairing.clip_name:
        return
    stems = {path[: -len(pairing.ending)] for path in draft.files}
    own = set(draft.files)
    by_ending: dict[str, list[str]] = defaultdict(list)
    for path in survey.other_files():
        stem = stem_of(path)
        if stem not in stems:  # Its ending may have two parts, as `.phones.txt` has.
            stem = stem_of(stem)
        if stem in stems and path not in own:
            by_ending[path.removeprefix(stem)].append(path)
    for ending, paths in sorted(by_ending.items()):
        if len(paths) >= _NEARLY_ALL * len(stems) and _is_short_text(survey, paths[0]):
            column = _file_column(pairing, "file_content", f"${{value}}{ending}") | {"optional": True}
            draft.keys["columns"].setdefault(ending.lower().split(".")[1], column)
            draft.files = draft.files + paths


def _is_short_text(survey: Survey, path: str) -> bool:
    head = survey.head(path)
    return len(head) < HEAD_BYTES and b"\0" not in head
