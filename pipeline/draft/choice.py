"""Which draft wins, and what is said when there is none."""

from pathlib import Path

from pipeline.draft.files import bare_files_draft, describing_files
from pipeline.draft.survey import Draft, Survey
from pipeline.storage.archives.roots import ARCHIVE_SUFFIXES
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import suffix_of
from pipeline.support.text import counted, listed

_NEARLY_ALL = 0.9
_MAX_NAMED = 5


def choose(survey: Survey, drafts: list[Draft], source: Path) -> Draft:
    best = _richest(drafts) if drafts else _bare(survey, source)
    best.doubts += survey.notes
    if drafts and best.clips < _NEARLY_ALL * survey.clips and "record_path" not in best.keys:
        best.doubts.append(f"this explains about {best.clips:,} of the {survey.clips:,} audio files")
    explained = set(best.files)
    if unexplained := [path for paths in survey.others.values() for path in paths if path not in explained]:
        best.doubts.append(f"not used: {_summary(unexplained)}")
    return best


def _richest(drafts: list[Draft]) -> Draft:
    """Text counts most. Then come the drafts that explain nearly as much audio as any, and of those the richest."""
    drafts = [draft for draft in drafts if draft.richness.text] or drafts
    most = max(draft.clips for draft in drafts)
    drafts = [draft for draft in drafts if draft.clips >= _NEARLY_ALL * most]
    return max(drafts, key=lambda draft: (draft.richness, draft.clips))


def _bare(survey: Survey, source: Path) -> Draft:
    unexplained = survey.transcripts + describing_files(survey)
    if not unexplained and not survey.notes and (bare := bare_files_draft(survey)):
        return bare
    fault = f"cannot explain this data: found {counted(survey.clips, 'audio file')}, and "
    fault += f"no way to pair them with {listed(dict.fromkeys(unexplained), 5)}" if unexplained else "no transcripts"
    notes = list(survey.notes)
    if inner := [path for paths in survey.others.values() for path in paths if path.lower().endswith(ARCHIVE_SUFFIXES)]:
        notes.insert(0, f"It holds the archives {listed(inner, 3)}: unpack them, or name them under `extract_files`.")
    remedy = "Check the path, and that no id lost its leading zeros; or write the schema by hand, from docs/schema.md."
    raise CatalogError(source, fault, " ".join([*notes[:2], remedy]))


def _summary(paths: list[str]) -> str:
    """Each file by name, but for a suffix that many have."""
    by_suffix: dict[str, list[str]] = {}
    for path in paths:
        by_suffix.setdefault(suffix_of(path), []).append(path)
    kinds = []
    for suffix, group in by_suffix.items():
        if len(group) > _MAX_NAMED:
            kinds.append(f"{len(group):,} {suffix or 'suffixless'} files, such as {listed(group[:2], 2)}")
        else:
            kinds.append(listed(group, _MAX_NAMED))
    return "; ".join(kinds)
