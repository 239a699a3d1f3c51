"""Which draft wins, what it leaves unexplained, and what is said when there is none."""

from collections import defaultdict

from pipeline.draft.bare import bare_audio_draft, bare_table_draft, describing_files, transcripts_among
from pipeline.draft.survey import Draft, Survey
from pipeline.readers.recognising import UNMISTAKABLE, recognise
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import suffix_of
from pipeline.support.places import Place
from pipeline.support.text import counted, listed, quoted

_NEARLY_ALL = 0.9
_MAX_NAMED = 8


def choose(survey: Survey, drafts: list[Draft], source: Place) -> Draft:
    if not drafts:
        return _last_resort(survey, source)
    best = _richest(drafts)
    if best.clips < _NEARLY_ALL * survey.clips and "record_path" not in best.keys:
        best.doubts.append(f"this explains about {best.clips:,} of the {survey.clips:,} audio files")
    return best


def _richest(drafts: list[Draft]) -> Draft:
    """Text counts most. Then come the drafts that explain nearly as much audio as any, and of those the richest."""
    drafts = [draft for draft in drafts if draft.richness.text] or drafts
    most = max(draft.clips for draft in drafts)
    drafts = [draft for draft in drafts if draft.clips >= _NEARLY_ALL * most]
    if most:
        return max(drafts, key=lambda draft: (draft.richness, draft.clips - draft.misses))
    # With no audio, the files of the largest draft are what must be explained.
    files = set(max(drafts, key=_weight).files)
    drafts = [draft for draft in drafts if len(files.intersection(draft.files)) >= len(files) / 2]
    return max(drafts, key=lambda draft: draft.richness)


def _weight(draft: Draft) -> tuple[bool, bool, int]:
    """Transcripts outweigh the lists of books or speakers that come with them, however long."""
    return draft.richness.times, draft.keys["task"] == "ASR", max(draft.rows, len(draft.files))


def _last_resort(survey: Survey, source: Place) -> Draft:
    """A lone table, or the audio alone if nothing seems to describe it."""
    if not (survey.clips or survey.archives or survey.notes) and (draft := bare_table_draft(survey)):
        return draft
    unexplained = list(dict.fromkeys(survey.transcripts + describing_files(survey)))
    if survey.clips and not unexplained and not survey.notes:
        return bare_audio_draft(survey)
    raise _refusal(survey, unexplained, source)


def _refusal(survey: Survey, unexplained: list[str], source: Place) -> CatalogError:
    fault = f"cannot explain this data: found {counted(survey.clips, 'audio file')}, and "
    if unexplained:
        fault += "no way to pair them with " if survey.clips else "no rows in "
        fault += ", ".join(_with_format(survey, path) for path in unexplained[:5])
        if len(unexplained) > 5:
            fault += f" and {len(unexplained) - 5:,} more"
    elif len(others := list(survey.other_files())) > _MAX_NAMED:
        fault += f"no rows in {_summary(others)}"
    elif others:
        fault += f"no rows in {', '.join(_with_format(survey, path) for path in others)}"
    else:
        fault += "nothing else"
    notes = list(survey.notes)
    if survey.archives:
        archives = listed(survey.archives, 3)
        notes.insert(0, f"It holds the archives {archives}: unpack them, or name them under `extract_files`.")
    remedy = "Check the path, and that no id lost its leading zeros; or write the schema by hand, from docs/schema.md."
    return CatalogError(source, fault, " ".join([*notes[:2], remedy]))


def _with_format(survey: Survey, path: str) -> str:
    name = recognise(survey.head(path), path)
    if name is None:
        return quoted(path)
    return f"{quoted(path)} ({'is' if name in UNMISTAKABLE else 'looks like'} `format: {name}`)"


def name_the_unexplained(survey: Survey, draft: Draft, source: Place) -> None:
    """Refuses a draft with no text if transcripts are among them."""
    explained = set(draft.files)
    unexplained = [path for path in survey.other_files() if path not in explained]
    if not draft.richness.text and (transcripts := transcripts_among(survey, unexplained)):
        raise _refusal(survey, transcripts, source)
    draft.doubts += survey.notes
    if unexplained:
        draft.doubts.append(f"not used: {_summary(unexplained)}")


def _summary(paths: list[str]) -> str:
    """Each file by its path, but for a name or else a suffix that many have."""
    by_suffix: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        by_suffix[suffix_of(path)][path.rpartition("/")[2]].append(path)
    said = []
    for suffix, by_name in by_suffix.items():
        if len(by_name) > _MAX_NAMED:
            group = [path for namesakes in by_name.values() for path in namesakes]
            said.append(f"{len(group):,} {suffix or 'other'} files such as {quoted(group[0])}")
            continue
        for name, group in by_name.items():
            said.append(listed(group) if len(group) < 3 else f"{len(group):,} files named {quoted(name)}")
    return ", ".join(said)
