"""Tells the tiers of what was said from those that describe it: words, phones, translations, comments and ids."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from statistics import fmean

_SAID = re.compile(r"transcri\w*|utt(erance)?s?|sentences?|phrases?|ort\w*|te?xt?|trs|speech|ipu")
_DESCRIBING = re.compile(
    r"transl\w*|tradu\w*|übersetzung|ft[en]?|tf|lit|title|gl(os)?s\w*|g[en]|comm?ent\w*|kommentar|notes?|nt|remarks?"
    r"|pos|ps|morph\w*|mb|ref|id|segnum|marker|gestures?|gaze|noises?|tones?|tobi|breaks?|misc"
)
_PHONES = re.compile(r"phon(e|eme|em)?s?|phn|mau|syll?(able)?s?")
_WORDS = re.compile(r"words?|wrd|wd|mots?|tokens?")
_SAME_TIME = 0.02
_SHORTEST_PHRASE_SECONDS = 0.9
_LONGEST_PHONE_SECONDS = 0.16


class Grain(IntEnum):
    """How much speech one interval holds."""

    PHONE = 0
    WORD = 1
    UTTERANCE = 2


@dataclass
class Tier:
    name: str
    kind: str | None = None
    """ELAN's linguistic type."""
    parent: str | None = None
    speaker: str | None = None
    intervals: list[tuple[float, float, str]] = field(default_factory=list)

    def is_called(self, pattern: re.Pattern[str]) -> bool:
        """By a word of its name or type. What follows an @ is a participant."""
        parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{self.name.partition('@')[0]} {self.kind or ''}")
        return any(map(pattern.fullmatch, re.findall(r"[^\W\d_]+", parted.lower())))

    @property
    def names_its_content(self) -> bool:
        return any(map(self.is_called, (_SAID, _DESCRIBING, _PHONES, _WORDS)))

    @property
    def grain(self) -> Grain:
        if self.is_called(_PHONES):
            return Grain.PHONE
        if self.is_called(_WORDS):
            return Grain.WORD
        seconds = fmean(end - start for start, end, _ in self.intervals)
        if seconds > _SHORTEST_PHRASE_SECONDS or fmean(len(text.split()) for _, _, text in self.intervals) > 1.3:
            return Grain.UTTERANCE
        return Grain.PHONE if seconds < _LONGEST_PHONE_SECONDS else Grain.WORD

    @property
    def holds_ids(self) -> bool:
        return all(re.fullmatch(r"\S*\d", text) for _, _, text in self.intervals)


def utterance_tiers(tiers: Sequence[Tier]) -> list[Tier]:
    """Of one file's tiers, the coarsest that hold speech, and of these one for each speaker."""
    spoken = [tier for tier in tiers if not tier.is_called(_DESCRIBING) and not tier.holds_ids]
    spoken = spoken or [tier for tier in tiers if not tier.is_called(_DESCRIBING)]
    chosen: list[Tier] = []
    # The sort is stable: of two tiers that look alike, the transcription usually stands above its translation.
    for tier in sorted(spoken, key=lambda it: (-it.grain, not it.is_called(_SAID))):
        if not any(_is_layer_of(tier, other, tiers) for other in chosen):
            chosen.append(tier)
    return chosen


def _is_layer_of(tier: Tier, other: Tier, tiers: Sequence[Tier]) -> bool:
    """Whether it says more about the other's speech, and is not a second speaker."""
    if _top(tier, tiers) == _top(other, tiers):
        return True
    if tier.speaker and other.speaker and tier.speaker != other.speaker:
        return False
    is_finer = tier.grain < other.grain
    if is_finer and (tier.grain == Grain.PHONE or tier.is_called(_WORDS)):
        return True
    outer = sorted(other.intervals)
    starts = [start for start, _, _ in outer]
    inside = quoting = aligned = 0
    for start, end, text in tier.intervals:
        outer_start, outer_end, outer_text = outer[max(0, bisect_right(starts, start + _SAME_TIME) - 1)]
        if outer_start - _SAME_TIME <= start and end <= outer_end + _SAME_TIME:
            inside += 1
            quoting += text.strip().lower() in outer_text.lower()
            aligned += abs(start - outer_start) <= _SAME_TIME
    count = len(tier.intervals)
    return inside > 0.8 * count and (quoting > 0.6 * count or aligned > 0.6 * min(count, len(outer)))


def _top(tier: Tier, tiers: Sequence[Tier]) -> str:
    """The name of the independent tier that it hangs from."""
    parents = {it.name: it.parent for it in tiers}
    name = tier.name
    for _ in tiers:
        name = parents.get(name) or name
    return name
