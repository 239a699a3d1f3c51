"""Finds the utterance behind each row of a query, by its clip and start.

A query may drop or rewrite a row's speaker and text. What is held out, and which side a row goes to, must not depend on
that. So each row is judged by the utterance that it came from too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.splits import purpose_of
from pipeline.derive.ancestry import earlier_utterances, places_of
from pipeline.derive.hold_out import HeldOut, Shared
from pipeline.derive.inputs import OpenInput
from pipeline.derive.likeness import at_time, audio_hashes, floats, speaker_hashes
from pipeline.sql.members import UTTERANCE
from pipeline.support.hashes import NOWHERE, Hashes, HashIndex, Positions, column_hashes

_ORIGIN = np.dtype(
    [
        ("audio", np.uint64),
        ("speaker", np.uint64),
        ("text", np.uint64),  # As it was written, which tells whether the query has changed it.
        ("seconds", np.float64),
        ("group", np.int32),
        ("is_timed", bool),
    ]
)
_GROUPED_BY = ["dataset_id", "partition", "language", "license"]
_READ = [*_GROUPED_BY, "audio_path", "start_time", "speaker_id"]


@dataclass(frozen=True)
class Group:
    dataset_id: str
    partition: str
    language: str | None
    license: str | None


@dataclass(frozen=True)
class Found:
    is_known: np.ndarray
    """False for a clip that none of the datasets has."""
    origins: np.ndarray
    """Of `_ORIGIN`. Where no utterance of the clip has the row's start, this is another of the clip's."""
    shared: Shared


class _Lookup:
    """Rows by a hash. A hash shares with the held-out rows whatever any of its rows does."""

    def __init__(self, hashes: Hashes, shared: Shared) -> None:
        self.index = HashIndex(hashes)
        self.shared = np.zeros(len(hashes), np.uint8)
        rows = np.flatnonzero(shared)
        np.bitwise_or.at(self.shared, self.index.find(hashes[rows]), shared[rows])

    def shared_by(self, hashes: Hashes) -> Shared:
        positions, shared = self.index.find(hashes), np.zeros(len(hashes), np.uint8)
        shared[positions != NOWHERE] = self.shared[positions[positions != NOWHERE]]
        return shared


def _shared_earlier(inputs: Sequence[OpenInput], held_out: HeldOut) -> _Lookup:
    """The utterances behind those inputs that are sets, as far as they share a speaker or a sentence."""
    places, shared = [np.empty(0, np.uint64)], [np.empty(0, np.uint8)]
    if held_out.hashes.keys() & {"speaker", "sentence"}:
        for rows in earlier_utterances([it.member for it in inputs]):
            bits = held_out.shares_speaker(speaker_hashes(rows["speaker_id"]))
            bits |= held_out.shares_sentence(rows["transcription"])
            is_shared = (bits != 0) & rows["audio_path"].is_valid().to_numpy(zero_copy_only=False)
            places.append(places_of(rows.filter(is_shared)))
            shared.append(bits[is_shared])
    return _Lookup(np.concatenate(places), np.concatenate(shared))


class Origins:
    def __init__(self, inputs: Sequence[OpenInput], held_out: HeldOut) -> None:
        self.groups: list[Group] = []
        self._numbers: dict[Group, int] = {}
        self._held_out = held_out
        with_audio = [it for it in inputs if it.member.version.roles.audio]
        count = sum(it.member.version.counts.rows for it in with_audio)
        self._origins = np.zeros(count, _ORIGIN)
        paths, starts, shared = np.zeros(count, np.uint64), np.zeros(count, np.uint64), np.zeros(count, np.uint8)
        # Test comes first, then dev, then train, as a look-up finds the first.
        parts = [(source, it.name) for source in with_audio for it in source.member.version.partitions]
        first, earlier = 0, _shared_earlier(with_audio, held_out)
        for source, partition in sorted(parts, key=lambda part: -purpose_of(part[1])):
            facts = source.facts_of(partition)
            for rows in source.member.utterances(self._schema, [partition]):
                span = slice(first, first + len(rows))
                paths[span] = column_hashes(rows["audio_path"])
                starts[span] = at_time(paths[span], floats(rows["start_time"].fill_null(0.0)))
                shared[span] = self._fill(self._origins[span], rows, facts[: len(rows)], paths[span])
                shared[span] |= earlier.shared_by(paths[span]) | earlier.shared_by(starts[span])
                facts, first = facts[len(rows) :], span.stop
        has_clip = paths != 0
        self._by_clip = _Lookup(paths, shared * has_clip)
        self._by_start = _Lookup(starts, shared * has_clip) if self._origins["is_timed"].any() else self._by_clip

    @property
    def _schema(self) -> pa.Schema:
        names = [*_READ, "transcription"] if "sentence" in self._held_out.hashes else _READ
        return pa.schema([UTTERANCE.field(name) for name in names])

    def _fill(self, origins: np.ndarray, rows: pa.RecordBatch, facts: pa.Table, paths: Hashes) -> Shared:
        origins["audio"] = audio_hashes(facts["audio"], paths)
        origins["speaker"] = speaker_hashes(rows["speaker_id"])
        origins["seconds"] = floats(facts["seconds"])
        origins["group"] = self._group_numbers(rows)
        origins["is_timed"] = rows["start_time"].is_valid().to_numpy(zero_copy_only=False)
        shared: Shared = self._held_out.shares_audio(origins["audio"]) | self._held_out.shares_speaker(
            origins["speaker"]
        )
        if "transcription" in rows.schema.names:
            origins["text"] = column_hashes(rows["transcription"])
            shared |= self._held_out.shares_sentence(rows["transcription"])
        return shared

    def _group_numbers(self, rows: pa.RecordBatch) -> Positions:
        terms = pc.binary_join_element_wise(rows["language"], rows["license"], "\0", null_handling="replace")
        codes = terms.dictionary_encode().indices.to_numpy()
        numbers = []
        for row in rows.select(_GROUPED_BY).take(np.unique(codes, return_index=True)[1]).to_pylist():
            group = Group(**row)
            if group not in self._numbers:
                self._numbers[group] = len(self.groups)
                self.groups.append(group)
            numbers.append(self._numbers[group])
        of_row: Positions = np.array(numbers, np.int32)[codes]
        return of_row

    def has_any_clip(self, paths: Hashes) -> bool:
        return bool((self._by_clip.index.find(paths) != NOWHERE).any())

    def find(self, paths: Hashes, starts: np.ndarray) -> Found:
        by_clip = self._by_clip.index.find(paths)
        is_known = by_clip != NOWHERE
        if not is_known.any():
            return Found(is_known, np.zeros(len(paths), _ORIGIN), np.zeros(len(paths), np.uint8))
        by_start = by_clip if self._by_start is self._by_clip else self._by_start.index.find(at_time(paths, starts))
        is_exact = by_start != NOWHERE
        shared = np.where(is_exact, self._by_start.shared[by_start], self._by_clip.shared[by_clip])
        return Found(is_known, self._origins[np.where(is_exact, by_start, by_clip)], shared)
