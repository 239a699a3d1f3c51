"""The drafts of last resort: audio that nothing describes, and a table with no text."""

import posixpath
import re

from pipeline.draft.anchors import common_folder
from pipeline.draft.encoding import declare_encoding, guess_encoding
from pipeline.draft.lines import is_paperwork
from pipeline.draft.survey import SPLIT_NAMES, Draft, Survey, spread
from pipeline.readers.recognising import recognise
from pipeline.schema.formats import format_of_suffix
from pipeline.support.filenames import stem_of, suffix_of

_SAMPLE_FILES = 20
_FORMATS_OF_SPEECH = frozenset({"textgrid", "eaf", "vtt", "srt", "festival", "stm"})
# A corpus often comes with a paper or a consent form, so a PDF or a DOCX alone says nothing.
_FORMATS_OF_ROWS = _FORMATS_OF_SPEECH | {"xlsx", "parquet", "tmx", "kaldi"}


def describing_files(survey: Survey) -> list[str]:
    """Files that seem to say something of the audio, which a draft of bare files would drop in silence."""
    stems = {stem_of(name) for names in survey.audio.values() for name in names}
    found = []
    for suffix, paths in list(survey.others.items()):
        paths = [path for path in paths if not is_paperwork(path)]
        is_one_to_a_clip = len(paths) > max(3, survey.clips / 10)
        for path in spread(paths, _SAMPLE_FILES):
            head = survey.head(path)
            form = recognise(head, path)
            is_named_like_a_clip = path.rpartition("/")[2].partition(".")[0] in stems
            is_likely_text = is_named_like_a_clip or is_one_to_a_clip or _is_about_text(path)
            has_rows = form in _FORMATS_OF_ROWS or format_of_suffix(suffix) in _FORMATS_OF_ROWS
            if has_rows or _names_a_clip(head, stems) or (stems and is_likely_text and _may_be_text(head, form)):
                found.append(path)
    return found


def transcripts_among(survey: Survey, paths: list[str]) -> list[str]:
    """Those that say by their name or format that they hold what was said."""
    found = []
    for path in spread(paths, _SAMPLE_FILES**2):
        form = None if is_paperwork(path) else recognise(survey.head(path), path)
        if form in _FORMATS_OF_SPEECH or (form and _is_about_text(path)):
            found.append(path)
    return found


def _may_be_text(head: bytes, form: str | None) -> bool:
    return form is not None or head.lstrip().startswith(b"<")


def _names_a_clip(head: bytes, stems: set[str]) -> bool:
    text = head.replace(b"\0", b"").decode(errors="replace")  # UTF-16 too.
    keys = [word for word in re.findall(r"[\w-]{4,}", text) if not word.isalpha()]
    return not stems.isdisjoint(keys + re.findall(r"([\w-]+)\.[a-z]\w+", text))


def _is_about_text(path: str) -> bool:
    return bool(re.search(r"transcri|prompt|sentence|(^|[^a-z])text|utterance", path.rpartition("/")[2], re.IGNORECASE))


def bare_audio_draft(survey: Survey) -> Draft:
    suffix, count = survey.audio_suffixes.most_common(1)[0]
    draft = Draft({"task": "OTH", "root_strategy": "glob", "file_pattern": f"**/*{suffix}"}, ["found no transcripts"])
    # A folder that holds every clip is the release's, and tells no speaker from another.
    wrapper = common_folder(survey.audio)
    depth = min(folder.removeprefix(wrapper).count("/") for folder in survey.audio)
    if depth >= 2:
        draft.doubts.append("the two folders above each clip are taken for its speaker and language")
    else:
        draft.keys["columns"] = {"audio_path": {"source_column": "path"}}
    if depth == 1:
        are_splits = all(folder.split("/")[-2].lower() in SPLIT_NAMES for folder in survey.audio)
        name = "split" if are_splits else "speaker_id"
        draft.keys["columns"][name] = {"source_column": "parent", "dtype": "category"}
        draft.doubts.append(f"each clip's folder is taken for its {name}")
    if count < survey.clips:
        draft.doubts.append(f"{survey.clips - count:,} clips that are not {suffix} are left out")
    return draft


def bare_table_draft(survey: Survey) -> Draft | None:
    """For a dataset that is one table with a header, though no column looks like text."""
    tables = [table for table in survey.tables if suffix_of(table.path) in (".csv", ".tsv")]
    if len(tables) != 1 or not tables[0].rows or tables[0].keys.get("has_header") is False:
        return None
    (table,) = tables
    keys = {"task": "OTH", "root_strategy": "index", "index_file": posixpath.basename(table.path)} | table.keys
    draft = Draft(
        keys, ["found no audio and no column of text, so the table is published as it is"], files=[table.path]
    )
    declare_encoding(draft, guess_encoding(survey.tree, [table.path]))
    return draft
