"""Counts what an export could not write just as it was, so that nothing changes in silence."""

from collections import Counter

from pipeline.audio.conversion import Change
from pipeline.support.text import counted, quoted

_EXPLANATIONS = {
    Change.TURNED_DOWN: ("clip", "had to be turned down so as not to clip"),
    Change.ONE_CHANNEL_KEPT: ("clip", "kept only the loudest channel, as the channels cancel each other"),
    Change.FEWER_BITS: ("clip", "got fewer bits than the source has"),
    "mixed_to_mono": ("row", "had to be mixed to one channel for Kaldi"),
    "text_respaced": ("row", "got single spaces between the words, as Kaldi's `text` needs"),
    "speaker_escaped": ("row", "got escapes in the speaker's name, as Kaldi's ids need"),
    "speaker_prefixed": ("row", "got the dataset's id before the speaker's name, which another dataset has too"),
}


class Alterations:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, kind: str, example: str, count: int = 1) -> None:
        self.counts[kind] += count
        self._examples.setdefault(kind, example)

    def warnings(self) -> list[str]:
        warnings = []
        for kind, count in self.counts.items():
            unit, explanation = _EXPLANATIONS[kind]
            warnings.append(f"{counted(count, unit)} {explanation}; the first is {quoted(self._examples[kind])}")
        return warnings
