"""Drafts for timed annotation: TextGrid, EAF, SRT and WebVTT."""

from collections import Counter, defaultdict
from typing import Any

from pipeline.draft.documents import matched_files_keys, reader_of
from pipeline.draft.encoding import UTF8, declare_encoding, guess_encoding
from pipeline.draft.survey import SPLIT_NAMES, Draft, Richness, Survey, spread
from pipeline.draft.tiers import Grain, Tier, utterance_tiers
from pipeline.readers.record_source import Part
from pipeline.readers.recordings import Media, split_language
from pipeline.readers.subtitles import NO_LANGUAGE
from pipeline.readers.timed import TimedSource
from pipeline.readers.whole_files import marked_encoding
from pipeline.schema.formats import TIMED_COLUMNS
from pipeline.support.errors import CatalogError
from pipeline.support.problems import place
from pipeline.support.text import listed, quoted

_SAMPLE_FILES = 1_000
_SAMPLE_INTERVALS = 200


class _Findings:
    """What a sample of files holds."""

    def __init__(self) -> None:
        self.files = self.paired = 0
        self.recordings: set[str] = set()
        self.rows: Counter[str] = Counter()
        """By tier, as are the next three."""
        self.seen: Counter[str] = Counter()
        self.chosen: Counter[str] = Counter()
        self.tiers: dict[str, Tier] = {}
        self.first_problem: str | None = None


def annotation_drafts(survey: Survey) -> list[Draft]:
    drafts = (_draft(survey, name) for name in ("textgrid", "eaf", "vtt", "srt") if survey.others[f".{name}"])
    return [draft for draft in drafts if draft]


def _draft(survey: Survey, name: str) -> Draft | None:
    paths = survey.others[f".{name}"]
    sample = spread(paths, _SAMPLE_FILES)
    survey.transcripts += paths
    draft = Draft({"task": "ASR", "root_strategy": "paired_glob"} | matched_files_keys(name, paths), files=paths)
    if name != "eaf":
        declare_encoding(draft, _encoding(survey, sample))
    found = _look_at(survey, draft.keys, sample)
    if not found.files:
        survey.notes.append(f"{found.first_problem or f'{quoted(paths[0])} has no text'}.")
        return None
    columns: dict[str, Any] = {column: dict(keys) for column, keys in TIMED_COLUMNS.items()}
    draft.keys["columns"] = columns
    draft.clips = round(len(found.recordings) * len(paths) / len(sample))
    if name in ("srt", "vtt"):
        tiers = _choose_language(draft, paths, found)
    else:
        tiers = _choose_tiers(draft, found, is_sampled=len(sample) < len(paths))
    _settle_speakers(draft, tiers, is_by_tier=name in ("textgrid", "eaf"))
    _settle_audio(draft, found)
    _settle_splits(draft, paths)
    draft.keys["columns"] = draft.keys.pop("columns")
    are_utterances = any(tier.grain == Grain.UTTERANCE for tier in tiers)
    draft.richness = Richness(text=True, utterances=are_utterances, times=True, speakers="speaker_id" in columns)
    draft.rows = round(sum(found.rows[tier.name] for tier in tiers) * len(paths) / len(sample))
    if found.paired or not survey.clips:
        return draft
    # Audio that no file here belongs to is more likely explained by another draft.
    draft.richness = Richness(text=True)
    return draft


def _encoding(survey: Survey, paths: list[str]) -> str:
    """Files with a byte-order mark tell their own. If any other is UTF-8 beyond ASCII, no guess may garble it."""
    others = []
    for path in paths:
        try:
            with survey.open(path) as file:
                content = file.read(1 << 20)
        except CatalogError:
            continue
        if marked_encoding(content) or (content.isascii() and b"\0" not in content):
            continue
        if not content.decode(UTF8, "ignore").isascii() and "\ufffd" not in content.decode(UTF8, "replace")[:-1]:
            return UTF8
        others.append(path)
    return guess_encoding(survey.tree, others)


def _look_at(survey: Survey, keys: dict[str, Any], paths: list[str]) -> _Findings:
    source = reader_of(survey, keys, paths)
    assert isinstance(source, TimedSource)
    found = _Findings()
    tiers: dict[str, Tier] = {}
    last = None
    try:
        for part in source.parts():
            if part.problems and not found.first_problem:
                found.first_problem = f"{place(part.problems[0])}: {part.problems[0].message}"
            if not part.lines:
                continue
            if part.path != last:
                _vote(tiers, found)
                tiers, last = {}, part.path
                found.files += 1
                if isinstance(recording := source.recording_of(part), Media):
                    found.paired += 1
                    found.recordings.add(recording.path)
            _gather(part, tiers, found, split_language(part.path)[1] or NO_LANGUAGE)
    except CatalogError as error:
        found.first_problem = str(error)
    _vote(tiers, found)
    return found


def _gather(part: Part, tiers: dict[str, Tier], found: _Findings, language: str) -> None:
    """Counts each tier's rows, and keeps its first intervals."""
    nothing = [None] * len(part.lines)
    names = ("tier", "tier_type", "parent_tier", "speaker_id", "start_time", "end_time", "transcription")
    for name, kind, parent, speaker, start, end, text in zip(
        *(part.columns.get(name, nothing) for name in names), strict=True
    ):
        name = language if name is None else name
        if name not in tiers:
            tiers[name] = Tier(name, kind, parent)
        tier = tiers[name]
        tier.speaker = tier.speaker or speaker
        found.rows[name] += 1
        if len(tier.intervals) < _SAMPLE_INTERVALS:
            tier.intervals.append((float(start or 0), float(end or 0), text or ""))


def _vote(tiers: dict[str, Tier], found: _Findings) -> None:
    found.seen.update(tiers.keys())
    found.chosen.update(tier.name for tier in utterance_tiers(list(tiers.values())))
    for name, tier in tiers.items():
        if name not in found.tiers or tier.speaker:
            found.tiers[name] = tier


def _choose_tiers(draft: Draft, found: _Findings, is_sampled: bool) -> list[Tier]:
    names = [name for name, files in found.seen.items() if 2 * found.chosen[name] > files] or list(found.seen)
    left_out = [name for name in found.seen if name not in names]
    # An ELAN tier that has no times gave no rows here, and must be kept out as well.
    if (left_out or found.first_problem) and all(names):
        draft.keys["tiers"] = names
    if left_out:
        draft.doubts.append(f"the utterances seem to be in {listed(names, 8)}, so left out: {listed(left_out, 8)}")
        if is_sampled:
            draft.doubts.append("the tiers were taken from a sample of the files, and others may have more")
    return [found.tiers[name] for name in names]


def _choose_language(draft: Draft, paths: list[str], found: _Findings) -> list[Tier]:
    """Subtitles in several languages for one recording are translations, all but one."""
    languages_of = defaultdict(set)
    for path in paths:
        stem, language = split_language(path)
        languages_of[path.rpartition("/")[0], stem].add(language or NO_LANGUAGE)
    files = Counter(language for languages in languages_of.values() for language in languages)
    if files.keys() == {NO_LANGUAGE}:
        del draft.keys["columns"]["tier"]
    elif found.paired and any(len(languages) > 1 for languages in languages_of.values()):
        spoken = max(sorted(files), key=lambda it: (it.endswith("-orig"), files[it], it == NO_LANGUAGE, it == "en"))
        draft.keys["tiers"] = [spoken]
        others = listed(sorted(files.keys() - {spoken}), 8)
        draft.doubts.append(f"{quoted(spoken)} is a guess at the spoken language; left out are {others}")
        return [tier for tier in found.tiers.values() if tier.name == spoken]
    return list(found.tiers.values())


def _settle_speakers(draft: Draft, tiers: list[Tier], is_by_tier: bool) -> None:
    columns = draft.keys["columns"]
    if any(tier.speaker for tier in tiers):
        return
    if is_by_tier and len(tiers) > 1 and not any(tier.names_its_content for tier in tiers):
        columns["speaker_id"] = {"source_column": "tier"}
        draft.doubts.append("each tier's name is taken for a speaker, the same one in every file")
    else:
        del columns["speaker_id"]


def _settle_audio(draft: Draft, found: _Findings) -> None:
    columns = draft.keys["columns"]
    if not found.paired:
        draft.keys["task"] = "OTH"
        del columns["audio_path"]
        columns["file"] = {"source_column": "stem"}
        draft.doubts.append("found no recording for these files, so their text and times are published alone")
    elif 2 * found.paired > found.files:
        del columns["audio_path"]["optional"]
    if 0 < found.paired < found.files:
        draft.doubts.append(f"found no recording for {found.files - found.paired:,} of {found.files:,} sampled files")


def _settle_splits(draft: Draft, paths: list[str]) -> None:
    """A folder at one height above every file may be its split."""
    folders = {tuple(path.lower().split("/")[:-1]) for path in paths}
    for height in range(min(map(len, folders))):
        if {folder[-1 - height] for folder in folders} <= SPLIT_NAMES:
            draft.keys["columns"]["split"] = {"source_column": f"parents[{height}]", "dtype": "category"}
            return
