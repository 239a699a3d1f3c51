"""The audio, speakers and sentences that must not be in a set."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.derive.ancestry import COMPARED, earlier_utterances, places_of
from pipeline.derive.inputs import OpenInput
from pipeline.derive.likeness import (
    Column,
    at_time,
    audio_hashes,
    floats,
    sentence_hashes,
    sentence_sums,
    speaker_hashes,
)
from pipeline.support.errors import CatalogError
from pipeline.support.hashes import NO_VALUE, NOWHERE, Hashes, HashIndex, column_hashes
from pipeline.support.text import listed, quoted

Shared = np.ndarray
"""For each row, the bits of what it shares with a held-out row."""
SHARES = {"audio": 1, "speaker": 2, "sentence": 4}


@dataclass(frozen=True)
class HeldOut:
    hashes: dict[str, HashIndex]
    """By what is compared. One that no held-out row has is left out."""
    sentence_sums: HashIndex

    def shares_audio(self, audio: Hashes) -> Shared:
        return self._shares("audio", audio)

    def shares_speaker(self, speakers: Hashes) -> Shared:
        return self._shares("speaker", speakers)

    def shares_sentence(self, texts: Column) -> Shared:
        """Reducing a sentence is costly, so only those are reduced that have a held-out one's letters."""
        shared = np.zeros(len(texts), np.uint8)
        if "sentence" in self.hashes:
            rows = np.flatnonzero(self.sentence_sums.find(sentence_sums(texts)) != NOWHERE)
            shared[rows] = self._shares("sentence", sentence_hashes(texts.take(rows)))
        return shared

    def _shares(self, what: str, hashes: Hashes) -> Shared:
        if what not in self.hashes:
            return np.zeros(len(hashes), np.uint8)
        return np.where(self.hashes[what].find(hashes) == NOWHERE, 0, SHARES[what]).astype(np.uint8)


def read_held_out(parts: Sequence[tuple[OpenInput, str | None]], by: Collection[str], schema_file: str) -> HeldOut:
    """Each part is a dataset with one of its partitions, or with None for all."""
    found: dict[str, list[Hashes]] = {what: [np.empty(0, np.uint64)] for what in SHARES}
    places, sums = [np.empty(0, np.uint64)], [np.empty(0, np.uint64)]
    for source, wanted in parts:
        for partition in _partitions(source, wanted, schema_file):
            digests, first = source.facts_of(partition)["audio"], 0
            for rows in source.member.utterances(COMPARED, [partition]):
                paths = column_hashes(rows["audio_path"])
                found["audio"].append(audio_hashes(digests[first : first + len(rows)], paths))
                found["speaker"].append(speaker_hashes(rows["speaker_id"]))
                found["sentence"].append(sentence_hashes(rows["transcription"]))
                sums.append(sentence_sums(rows["transcription"]))
                if source.member.version.made_from:
                    places += [paths, at_time(paths, floats(rows["start_time"].fill_null(0.0)))]
                first += len(rows)
    in_held_sets = HashIndex(np.concatenate(places))
    for rows in earlier_utterances([source.member for source, _ in parts]):
        behind = rows.filter(in_held_sets.find(places_of(rows)) != NOWHERE)
        found["speaker"].append(speaker_hashes(behind["speaker_id"]))
        found["sentence"].append(sentence_hashes(behind["transcription"]))
        sums.append(sentence_sums(behind["transcription"]))
    distinct = {what: np.unique(np.concatenate(found[what])) for what in by}
    indexes = {what: HashIndex(hashes) for what, hashes in distinct.items() if (hashes != NO_VALUE).any()}
    return HeldOut(indexes, HashIndex(np.unique(np.concatenate(sums))))


def _partitions(source: OpenInput, wanted: str | None, schema_file: str) -> list[str]:
    version = source.member.version
    chosen = [it.name for it in version.partitions if wanted in (None, it.name, it.key)]
    if not chosen or (wanted is None and version.unpublished):
        fault = (
            f"hold_out names {quoted(wanted or version.unpublished[0])}, which {version.dataset_id} has not published"
        )
        raise CatalogError(schema_file, fault, f"Its partitions: {listed(it.name for it in version.partitions)}.")
    return chosen


def describe_shared(bits: int) -> str:
    words = {"audio": "audio", "speaker": "a speaker", "sentence": "a sentence"}
    return f"shares {' and '.join(words[what] for what, bit in SHARES.items() if bits & bit)} with a held-out row"
