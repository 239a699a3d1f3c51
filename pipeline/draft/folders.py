"""What the folders above a corpus's files say of its rows: the split, the speaker or the language."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from pipeline.draft.survey import SPLIT_NAMES, Draft
from pipeline.support.filenames import stem_of

_QUALIFIERS = frozenset({"clean", "other", "set"})
# Four small letters are a word, as in `by_book`, unless they are a usual script.
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}([-_]([A-Za-z0-9]{2,3}|[A-Z][a-z]{3}|han[st]|latn|cyrl|arab)){0,2}")
_LEADING_PART = r"(?:^|/|\\)([^_/\\-]+)[_-][^/\\]*$"
"""Of a file's name, as `p12` is of `wav/p12_007.wav`. Python and RE2 read it alike."""


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower())


def are_split_names(names: Collection[str]) -> bool:
    """`train-clean-100` is one. A lone name must say nothing else, as `test-corpus-2` may be a release."""
    if not all(SPLIT_NAMES.intersection(words_of(name)) for name in names):
        return False
    words = {word for name in names for word in words_of(name)}
    return len(set(names)) > 1 or words <= SPLIT_NAMES | _QUALIFIERS


def are_language_tags(names: Collection[str]) -> bool:
    """Three letters alone are as likely a person's name."""
    distinct = set(names)
    are_tags = all(_LANGUAGE_TAG.fullmatch(name) and not SPLIT_NAMES.intersection(words_of(name)) for name in distinct)
    return are_tags and sum(len(name) == 3 for name in distinct) <= len(distinct) / 2


def folder_source(levels_up: int) -> str:
    return f"parents[{levels_up}]" if levels_up else "parent"


def folder_levels(paths: Sequence[str]) -> list[tuple[str, ...]]:
    """Each path's parent, then each one's grandparent, as far up as all the paths go."""
    return list(zip(*(reversed(path.split("/")[:-1]) for path in paths), strict=False))


def add_folder_columns(draft: Draft, paths: Sequence[str]) -> None:
    """Gives a column to each level of folders that tells apart the files which the rows come from."""
    columns: dict[str, Any] = draft.keys["columns"]
    is_lowest = True
    for levels_up, names in enumerate(folder_levels(paths)):
        name = _column_named_by(names, paths, is_lowest)
        if name is None:
            continue
        is_lowest = False
        if name in columns:
            if len(set(names)) == 1:
                continue
            name = "folder"
        while name in columns:
            name += "_above"
        columns[name] = {"source_column": folder_source(levels_up)}
        if not name.startswith("folder") or len(set(names)) < len(names):
            columns[name]["dtype"] = "category"
        if name in ("speaker_id", "language"):
            draft.doubts.append(f"folders such as {names[0]} are taken for the {name}")
        if name == "speaker_id":
            name_speaker(draft)


def _column_named_by(names: Sequence[str], paths: Sequence[str], is_lowest: bool) -> str | None:
    if are_split_names(names):
        return "split"
    if _are_speakers([_leading_part(path) for path in paths], [[name] for name in names]):
        return "speaker_id"
    if len(set(names)) == 1:
        return None
    stems = {stem_of(path.rpartition("/")[2]) for path in paths}
    if not SPLIT_NAMES.isdisjoint(stems) or not is_lowest:
        return "language" if are_language_tags(names) else "folder"
    # Folders that each hold several files, some of one name, are people who read the same prompts.
    if len(stems) < len(paths) and len(set(names)) < len(paths):
        return "speaker_id"
    return "folder"


def add_speaker_from_names(draft: Draft, clips: Sequence[str | None], cells: Sequence[str | None]) -> None:
    """Where the `cells` that name clips start with the name of a folder above the clip, that is the speaker."""
    columns = draft.keys["columns"]
    found = [
        (_leading_part(cell), clip.split("/")[:-1]) for cell, clip in zip(cells, clips, strict=True) if cell and clip
    ]
    if "speaker_id" in columns or not found:
        return
    if _are_speakers([part for part, _ in found], [folders for _, folders in found]):
        source = columns["audio_path"]["source_column"]
        columns["speaker_id"] = {"source_column": source, "extract": _LEADING_PART, "dtype": "category"}
        draft.doubts.append(f"the start of each clip's name, such as {found[0][0]}, is taken for the speaker_id")
        name_speaker(draft)


def name_speaker(draft: Draft) -> None:
    if "roles" in draft.keys:
        draft.keys["roles"]["speaker"] = "speaker_id"
    draft.richness = draft.richness._replace(speakers=True)


def _leading_part(path: str) -> str:
    match = re.search(_LEADING_PART, path)
    return match[1] if match else ""


def _are_speakers(parts: list[str], folders: list[list[str]]) -> bool:
    """Whether each name's leading part is one of its folders. In `clips/clips_1.wav` that is nobody."""
    if not all(part in above for part, above in zip(parts, folders, strict=True)) or are_split_names(parts):
        return False
    return len(set(parts)) > 1 or any(map(str.isdigit, parts[0]))
