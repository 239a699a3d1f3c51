"""Drafts for a text file to each clip: beside it or in a tree of its own, and perhaps shared by two microphones."""

import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from pipeline.draft.anchors import common_folder
from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.folders import add_folder_columns, are_split_names, folder_levels, folder_source
from pipeline.draft.patterns import narrowest_pattern
from pipeline.draft.survey import SAMPLE_ROWS, Draft, Richness, Survey, spread
from pipeline.readers.recognising import HEAD_BYTES
from pipeline.support.filenames import stem_of, suffix_of

_SUFFIXES = (".txt", ".lab", ".trn")
_MAX_ENDINGS = 4
_NEARLY_ALL = 0.9
_VARIANT = r"[_.-]([^_.-]+)$"
_BEFORE_VARIANT = r"^(.+)[_.-][^_.-]+$"
_SAMPLE_NUMBERS = re.compile(r"(\d+)[ \t]+(\d+)[ \t]+[^\n]+")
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
    has_variants: bool = False
    """Whether a clip's name goes on after its text's, as `1_mic2.wav` does after `1.txt`."""
    clip_name: str | None = None
    """What every clip is called, where each has a folder to itself."""


def text_sidecar_drafts(survey: Survey) -> list[Draft]:
    drafts = []
    for suffix in _SUFFIXES:
        if not (survey.clips and survey.others[suffix]):
            continue
        for pairing in _pairings(survey, survey.others[suffix]):
            if pairing.texts:
                drafts.append(_draft(survey, pairing))
    return drafts


def _pairings(survey: Survey, paths: list[str]) -> list[Pairing]:
    """For the suffix alone, and for longer endings such as `.normalized.txt`."""
    endings = Counter(path[path.rindex(".") :] for path in paths)
    longer = Counter(match[0] for path in paths if (match := re.search(r"\.[^\W\d_]+\.\w+$", path)))
    pairings = []
    for ending in [endings.most_common(1)[0][0], *(ending for ending, _ in longer.most_common(_MAX_ENDINGS))]:
        by_stem: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            folder, slash, name = path.rpartition("/")
            if name.lower().endswith(ending.lower()):
                by_stem[name[: -len(ending)]][folder + slash] = path
        pairings.append(Pairing(ending, _texts_by_clip(survey, by_stem, has_variants=False)))
        pairings.append(Pairing(ending, _texts_by_clip(survey, by_stem, has_variants=True), has_variants=True))
    return [*filter(_is_sound, pairings), *_folder_pairings(survey, paths)]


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
    """`a/b/`, then `b/`."""
    parts = folder.split("/")[:-1]
    return ["/".join(parts[at:]) for at in range(len(parts))]


def _by_tail(files: dict[str, str]) -> dict[str, str | None]:
    """The file that alone has each run of last folders."""
    found: dict[str, str | None] = {}
    for folder, path in files.items():
        for tail in _tails(folder):
            found[tail] = None if tail in found else path
    return found


def _is_sound(pairing: Pairing) -> bool:
    """Variants are a few words that recur. Numbered parts of a recording do not each say its whole text."""
    if not pairing.has_variants:
        return True
    variants = {re.split(r"[_.-]", stem_of(clip))[-1] for clip in pairing.texts}
    are_words = all(re.match(r"(mic|ch|channel|cam)\d$|\D+$", variant, re.IGNORECASE) for variant in variants)
    return are_words and len(variants) <= _MAX_ENDINGS and len(set(pairing.texts.values())) > 1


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
    return [Pairing(name, by_name[name], clip_name=clip_name) for name in names if len(by_name[name]) > 1]


def _draft(survey: Survey, pairing: Pairing) -> Draft:
    files = sorted(set(pairing.texts.values()))
    sample = spread(files, SAMPLE_ROWS)
    encoding = guess_encoding(survey.tree, sample)
    extension = Counter(clip[clip.rindex(".") :] for clip in pairing.texts).most_common(1)[0][0]
    clips = [clip for clip in pairing.texts if suffix_of(clip) == extension.lower()]
    draft = Draft({"task": "ASR"}, clips=len(clips), files=files, richness=Richness(text=True))
    has_numbers = _start_with_sample_numbers(survey, sample, encoding)
    if pairing.has_variants:
        _row_for_each_clip(survey, draft, pairing, clips, extension)
    elif _is_plain(pairing, files) and not has_numbers:
        pattern = f"**/*{pairing.ending}"
        draft.keys |= {"root_strategy": "paired_glob", "file_pattern": pattern, "audio_extension": extension}
    else:
        _row_for_each_text(survey, draft, pairing, extension)
        if has_numbers:
            draft.keys["columns"] |= _AFTER_SAMPLE_NUMBERS
            draft.doubts.append("the two numbers that start each text are taken for sample numbers")
        _add_companions(survey, draft, pairing)
        add_folder_columns(draft, files)
    declare_encoding(draft, encoding)
    return draft


def _is_plain(pairing: Pairing, files: list[str]) -> bool:
    """Whether `paired_glob` will do. It takes each folder for a split, which a speaker's or a chapter's is not."""
    if not all(stem_of(clip) == stem_of(text) for clip, text in pairing.texts.items()):
        return False
    folders = {posixpath.dirname(path) for path in files}
    return len(folders) == 1 or are_split_names([posixpath.basename(folder) for folder in folders])


def _start_with_sample_numbers(survey: Survey, paths: list[str], encoding: str) -> bool:
    texts = [text for text in survey.tree.read_texts(paths, encoding, tidy=True) if isinstance(text, str)]
    spans = [match for text in texts if (match := _SAMPLE_NUMBERS.fullmatch(text)) and int(match[1]) < int(match[2])]
    return len(spans) > _NEARLY_ALL * len(texts)


def _row_for_each_text(survey: Survey, draft: Draft, pairing: Pairing, extension: str) -> None:
    name = pairing.ending if pairing.clip_name else f"*{pairing.ending}"
    pattern = narrowest_pattern(name, draft.files, survey.others[suffix_of(pairing.ending)])
    audio = _file_column(pairing, "file_path", pairing.clip_name or f"${{value}}{extension}")
    columns = {"audio_path": audio, "transcription": {"source_column": "content"}}
    draft.keys |= {"root_strategy": "glob", "file_pattern": pattern, "columns": columns}


def _row_for_each_clip(survey: Survey, draft: Draft, pairing: Pairing, clips: list[str], extension: str) -> None:
    columns = {
        "audio_path": {"source_column": "path"},
        "transcription": _file_column(pairing, "file_content", f"${{value}}{pairing.ending}"),
        "variant": {"source_column": "stem", "extract": _VARIANT, "dtype": "category"},
    }
    draft.keys |= {"root_strategy": "glob", "file_pattern": f"**/*{extension}", "columns": columns}
    draft.doubts.append("clips whose names differ only in their last part, the column variant, share a text")
    add_folder_columns(draft, clips)


def _file_column(pairing: Pairing, dtype: str, name: str) -> dict[str, Any]:
    """Seeks a file by its name and by the folders that clip and text share, so a namesake elsewhere is not taken."""
    column: dict[str, Any] = {"source_column": "stem"}
    if pairing.has_variants:
        column["extract"] = _BEFORE_VARIANT
    elif not pairing.clip_name and pairing.ending.count(".") > 1:
        column["extract"] = r"^(.+)\.[^.]+$"
    folders = [f"${{{folder_source(levels_up)}}}" for levels_up in reversed(range(_shared_levels(pairing)))]
    return column | {"dtype": dtype, "path_template": "/".join([*folders, name]), "path_match_strategy": "exact"}


def _shared_levels(pairing: Pairing) -> int:
    """How many folders, going up, nearly all clips have in common with their texts."""
    clips, texts = list(pairing.texts), list(pairing.texts.values())
    below_wrapper = min(path.count("/") for path in texts) - common_folder([*clips, *texts]).count("/")
    shared = 0
    for of_clips, of_texts in zip(folder_levels(clips), folder_levels(texts), strict=False):
        if sum(mine == its for mine, its in zip(of_clips, of_texts, strict=True)) <= len(clips) / 2:
            break
        shared += 1
    return min(shared, below_wrapper)


def _add_companions(survey: Survey, draft: Draft, pairing: Pairing) -> None:
    """Further text files that nearly every clip has, such as its phones, become columns."""
    if pairing.clip_name:
        return
    stems = {path[: -len(pairing.ending)] for path in draft.files}
    own = set(draft.files)
    by_ending: dict[str, list[str]] = defaultdict(list)
    for path in survey.other_files():
        if path not in own and (
            stem := next((it for it in (stem_of(path), stem_of(stem_of(path))) if it in stems), "")
        ):
            by_ending[path.removeprefix(stem)].append(path)
    for ending, paths in sorted(by_ending.items()):
        if len(paths) >= _NEARLY_ALL * len(stems) and _is_short_text(survey, paths[0]):
            column = _file_column(pairing, "file_content", f"${{value}}{ending}") | {"optional": True}
            draft.keys["columns"].setdefault(ending.lower().split(".")[1], column)
            draft.files = draft.files + paths


def _is_short_text(survey: Survey, path: str) -> bool:
    head = survey.head(path)
    return len(head) < HEAD_BYTES and b"\0" not in head
