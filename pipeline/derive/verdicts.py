"""Decides for each row of a set's query whether it stays, and in which partition."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from pipeline.audit.splits import purpose_of
from pipeline.catalog.names import MAX_SPLITS, UNSPLIT
from pipeline.derive.hold_out import HeldOut, Shared
from pipeline.derive.likeness import at_time, floats, sentence_hashes, speaker_hashes
from pipeline.derive.origins import Found, Origins
from pipeline.derive.selection import Selection
from pipeline.mapping.roles import Roles
from pipeline.mapping.times import segments_of
from pipeline.schema import Schema
from pipeline.support.errors import CatalogError
from pipeline.support.hashes import NO_VALUE, Hashes, column_hashes, is_first, mixed


class Fate(IntEnum):
    KEPT = 0
    DUPLICATE = 1
    HELD_OUT = 2
    UNREADABLE_TIME = 3
    UNKNOWN_CLIP = 4


_VERDICT = np.dtype(
    [
        ("fate", np.uint8),
        ("shared", np.uint8),
        ("came_from", np.int16),  # The partition that the query gave it, by its number.
        ("goes_to", np.int16),
        ("group", np.int32),
        ("seconds", np.float64),
        ("utterance", np.uint64),
    ]
)
_MAX_SOURCE_PARTITIONS = np.iinfo(np.int16).max


@dataclass(frozen=True)
class Verdicts:
    rows: np.ndarray
    """Of `_VERDICT`, in the query's order."""
    came_from: list[str]
    partitions: list[str]
    """The names behind the numbers in `came_from` and `goes_to`."""


class Judge:
    def __init__(self, schema: Schema, roles: Roles, origins: Origins, held_out: HeldOut) -> None:
        self._schema, self._roles, self._origins, self._held_out = schema, roles, origins, held_out
        self._came_from: dict[str, int] = {}

    def judge(self, selection: Selection, partition_column: str | None) -> Verdicts:
        roles = self._roles
        columns = [roles.audio, roles.text, roles.speaker, partition_column, *roles.units_per_second]
        tables = selection.tables(list(filter(None, columns)))
        rows = np.concatenate([np.empty(0, _VERDICT), *(self._judge(table, partition_column) for table in tables)])
        came_from = list(self._came_from)
        if roles.audio:
            _mark_duplicates(rows, came_from)
        if self._schema.split:
            return Verdicts(rows, came_from, list(self._schema.split))
        if len(np.unique(rows["goes_to"][rows["fate"] == Fate.KEPT])) > MAX_SPLITS:
            raise self._too_many_partitions()
        return Verdicts(rows, came_from, came_from)

    def _judge(self, table: pa.Table, partition_column: str | None) -> np.ndarray:
        roles, verdicts = self._roles, np.zeros(len(table), _VERDICT)
        speakers = speaker_hashes(table[roles.speaker]) if roles.speaker else np.zeros(len(table), np.uint64)
        verdicts["shared"] = self._held_out.shares_speaker(speakers)
        found = None
        if roles.audio:
            found = self._judge_audio(table, verdicts)
            speakers = np.where(speakers == NO_VALUE, found.origins["speaker"], speakers)
        verdicts["shared"] |= self._shares_sentence(table, found)
        verdicts["fate"][(verdicts["fate"] == Fate.KEPT) & (verdicts["shared"] != 0)] = Fate.HELD_OUT
        verdicts["came_from"] = verdicts["goes_to"] = self._source_partitions(table, partition_column, found)
        if shares := self._schema.split:
            others = found.origins["audio"] if found else self._text_hashes(table)
            verdicts["goes_to"] = _sides(np.where(speakers == NO_VALUE, others, speakers), list(shares.values()))
        return verdicts

    def _judge_audio(self, table: pa.Table, verdicts: np.ndarray) -> Found:
        roles = self._roles
        segments = segments_of(table, roles)
        start, end = np.nan_to_num(floats(segments.start)), floats(segments.end)
        found = self._origins.find(column_hashes(table[roles.audio]), start)
        origins = found.origins
        has_times = roles.start and (roles.end or roles.duration)
        if not has_times and origins["is_timed"][found.is_known].any():
            fault = "the query takes segments of recordings and leaves out their times"
            raise CatalogError(self._schema.file, fault, "Select start_time and end_time too, or declare `roles`.")
        # A segment whose times the query has made null would pass for its whole recording.
        has_lost_times = origins["is_timed"] & segments.start.is_null().to_numpy(zero_copy_only=False)
        verdicts["fate"][segments.is_unreadable | has_lost_times] = Fate.UNREADABLE_TIME
        verdicts["fate"][~found.is_known] = Fate.UNKNOWN_CLIP
        verdicts["shared"] |= found.shared
        verdicts["group"] = origins["group"]
        is_measured = ~np.isnan(origins["seconds"])
        verdicts["seconds"] = np.where(np.isnan(end) | ~is_measured, origins["seconds"], end - start)
        # A stretch that the query cuts from a whole clip ends with that clip at the latest.
        is_cut = ~origins["is_timed"]
        verdicts["seconds"][is_cut] = np.minimum(verdicts["seconds"], origins["seconds"] - start)[is_cut]
        verdicts["utterance"] = at_time(origins["audio"], start, start + verdicts["seconds"])
        return found

    def _shares_sentence(self, table: pa.Table, found: Found | None) -> Shared:
        """Only texts that the query has changed or made, since an utterance's own is judged already."""
        shared = np.zeros(len(table), np.uint8)
        if self._roles.text and "sentence" in self._held_out.hashes:
            texts = table[self._roles.text].cast(pa.string())
            is_new = column_hashes(texts) != found.origins["text"] if found else np.ones(len(table), bool)
            shared[is_new] = self._held_out.shares_sentence(texts.filter(is_new))
        return shared

    def _text_hashes(self, table: pa.Table) -> Hashes:
        if not self._roles.text:
            fault = "`split` needs a speaker, audio or a text to go by, and the query gives none"
            raise CatalogError(self._schema.file, fault, "Select one, or name it under `roles`.")
        return sentence_hashes(table[self._roles.text])

    def _source_partitions(self, table: pa.Table, column: str | None, found: Found | None) -> np.ndarray:
        if column:
            encoded = table[column].combine_chunks().cast(pa.string()).fill_null("").dictionary_encode()
            names, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        elif found and self._origins.groups:
            names, codes = [group.partition for group in self._origins.groups], found.origins["group"]
        else:
            names, codes = [UNSPLIT], np.zeros(len(table), np.int32)
        numbers = [self._came_from.setdefault(name or UNSPLIT, len(self._came_from)) for name in names]
        if len(self._came_from) > _MAX_SOURCE_PARTITIONS:
            raise self._too_many_partitions()
        of_row: np.ndarray = np.array(numbers, np.int16)[codes]
        return of_row

    def _too_many_partitions(self) -> CatalogError:
        fault = f"the rows are in more than {MAX_SPLITS} partitions"
        return CatalogError(self._schema.file, fault, "Declare `split`, or give fewer values as `partition`.")


def _mark_duplicates(rows: np.ndarray, came_from: list[str]) -> None:
    """Of the rows of one utterance, that from test stays, or else that from dev, or from train, or the first."""
    ranks = np.array([-purpose_of(name) for name in came_from], np.int8)
    kept = np.flatnonzero(rows["fate"] == Fate.KEPT)
    kept = kept[np.argsort(ranks[rows["came_from"][kept]], kind="stable")]
    rows["fate"][kept[~is_first(rows["utterance"][kept])]] = Fate.DUPLICATE


def _sides(keys: Hashes, shares: list[float]) -> np.ndarray:
    """A key's side depends on nothing but the key and the shares, so more data moves no speaker."""
    places = (mixed(keys) >> np.uint64(11)) / 2.0**53
    return np.searchsorted(np.cumsum(shares)[:-1], places, side="right")
