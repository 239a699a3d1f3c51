"""Which draft wins, what it leaves unexplained, and what is said when there is none."""

from collections import defaultdict
from pathlib import Path

from pipeline.draft.bare import bare_audio_draft, describing_files
from pipeline.draft.survey import Draft, Survey
from pipeline.readers.recognising import UNMISTAKABLE, recognise
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import suffix_of
from pipeline.support.text import counted, listed, quoted

_NEARLY_ALL = 0.9
_MAX_NAMED = 8


def choose(survey: Survey, drafts: list[Draft], source: Path) -> Draft:
    if not drafts:
        return _audio_alone(survey, source)
    best = _richest(drafts)
    if not best.richness.text:
        used = set(best.files)
        if transcripts := [path for path in survey.transcripts if path not in used]:
            best.doubts.append(f"these may hold the text, and could not be paired: {listed(transcripts, 5)}")
    if best.clips < _NEARLY_ALL * survey.clips and "record_path" not in best.keys:
        best.doubts.append(f"this explains about {best.clips:,} of the {survey.clips:,} audio files")
    return best


def _richest(drafts: list[Draft]) -> Draft:
    """Text counts most. Then come the drafts that explain nearly as much audio as any, and of those the richest."""
    drafts = [draft for draft in drafts if draft.richness.text] or drafts
    most = max(draft.clips for draft in drafts)
    drafts = [draft for draft in drafts if draft.clips >= _NEARLY_ALL * most]
    return max(drafts, key=lambda draft: (draft.richness, _extent(draft)))


def _extent(draft: Draft) -> int:
    if draft.clips:
        return draft.clips - draft.misses
    return max(draft.rows, len(draft.files))


def _audio_alone(survey: Survey, source: Path) -> Draft:
    """Only if nothing seems to describe the audio."""
    unexplained = list(dict.fromkeys(survey.transcripts + describing_files(survey)))
    if survey.clips and not unexplained and not survey.notes:
        return bare_audio_draft(survey)
    fault = f"cannot explain this data: found {counted(survey.clips, 'audio file')}, and "
    if unexplained:
        fault += "no way to pair them with " if survey.clips else "no rows in "
        fault += ", ".join(_with_format(survey, path) for path in unexplained[:5])
        if len(unexplained) > 5:
            fault += f" and {len(unexplained) - 5:,} more"
    elif others := list(survey.other_files()):
        fault += f"could make no rows of {_summary(others)}"
    else:
        fault += "nothing else"
    notes = list(survey.notes)
    if survey.archives:
        archives = listed(survey.archives, 3)
        notes.insert(0, f"It holds the archives {archives}: unpack them, or name them under `extract_files`.")
    remedy = "Check the path, and that no id lost its leading zeros; or write the schema by hand, from docs/schema.md."
    raise CatalogError(source, fault, " ".join([*notes[:2], remedy]))


def _with_format(survey: Survey, path: str) -> str:
    name = recognise(survey.head(path), path)
    if name is None:
        return quoted(path)
    return f"{quoted(path)} ({'is' if name in UNMISTAKABLE else 'looks like'} `format: {name}`)"


def name_the_unexplained(survey: Survey, draft: Draft) -> None:
    explained = set(draft.files)
    draft.doubts += survey.notes
    if unexplained := [path for path in survey.other_files() if path not in explained]:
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
