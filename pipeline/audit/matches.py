"""Compares rows with each other, by hashes: repeats inside a partition, and leaks between splits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audit.inventory import Inventory, batches_of
from pipeline.audit.spelling import plain_name, plain_sentence
from pipeline.audit.splits import HELD_OUT, Purpose, split_of
from pipeline.catalog.reading import OpenVersion
from pipeline.catalog.scanning import spans_of
from pipeline.support.arrays import Flags
from pipeline.support.hashes import (
    NO_VALUE,
    NOWHERE,
    Hashes,
    HashIndex,
    Positions,
    column_hashes,
    first_equal,
    is_first,
    mixed,
    plain_hashes,
    text_hashes,
)

LEAK_CHECKS = ("shared_clips", "shared_speakers", "shared_sentences")


@dataclass(frozen=True)
class Matches:
    """The rows that a check found, in order, each with a row that it matches."""

    rows: Positions
    others: Positions
    is_counted: Flags
    """A speaker who is in many rows is one finding, which is counted at one of them."""

    @classmethod
    def of(cls, other_of_row: Positions, is_counted: Flags) -> "Matches":
        rows = np.flatnonzero(other_of_row != NOWHERE).astype(np.int32)
        return cls(rows, other_of_row[rows], is_counted[rows])

    def within(self, span: slice) -> "Matches":
        low, high = np.searchsorted(self.rows, np.array([span.start, span.stop], np.int32))
        return Matches(self.rows[low:high], self.others[low:high], self.is_counted[low:high])


@dataclass(frozen=True)
class Splits:
    names: list[str]
    purposes: list[Purpose]
    of_row: Positions

    def rows_for(self, *purposes: Purpose) -> Flags:
        is_wanted = np.array([it in purposes for it in self.purposes], bool)
        return is_wanted[self.of_row]


def read_splits(opened: OpenVersion) -> Splits:
    numbers: dict[tuple[str, Purpose], int] = {}
    of_row = np.empty(opened.version.counts.rows, np.int32)
    for batch in batches_of(opened):
        cells = pc.dictionary_encode(batch.utterances["split"].fill_null("").combine_chunks())
        splits = [split_of(batch.partition, cell) for cell in cells.dictionary.to_pylist()]
        split_numbers = np.array([numbers.setdefault(split, len(numbers)) for split in splits], np.int32)
        of_row[batch.span] = split_numbers[cells.indices.to_numpy()]
    return Splits([name for name, _ in numbers], [purpose for _, purpose in numbers], of_row)


def find_leaks(opened: OpenVersion, inventory: Inventory, splits: Splits) -> dict[str, Matches]:
    """A check is left out where one side has nothing to compare."""
    train_and_held_out = [(splits.rows_for(Purpose.TRAIN), splits.rows_for(*HELD_OUT))]
    dev_and_test = [(splits.rows_for(Purpose.DEV), splits.rows_for(Purpose.TEST))]
    found = {"shared_clips": _shared(inventory.audio_of(slice(None)), splits, train_and_held_out + dev_and_test)}
    if all(side.any() for side in train_and_held_out[0]):
        is_compared = splits.rows_for(Purpose.TRAIN, *HELD_OUT)
        for check, role, plain in (
            ("shared_speakers", "speaker", plain_name),
            ("shared_sentences", "text", plain_sentence),
        ):
            found[check] = _shared(_role_hashes(opened, role, plain, is_compared), splits, train_and_held_out)
    return {check: matches for check, matches in found.items() if matches is not None}


def _role_hashes(opened: OpenVersion, role: str, plain: Callable[[str], str], is_compared: Flags) -> Hashes:
    hashes = np.full(len(is_compared), NO_VALUE, np.uint64)
    for batch in batches_of(opened):
        is_wanted = is_compared[batch.span]
        hashes[batch.span][is_wanted] = plain_hashes(batch.utterances[role].filter(is_wanted), plain)
    return hashes


def _shared(values: Hashes, splits: Splits, sides: list[tuple[Flags, Flags]]) -> Matches | None:
    """Marks the rows of both sides. A value is counted once for each split of the second side that has it."""
    other_of_row, is_counted = np.full(len(values), NOWHERE, np.int32), np.zeros(len(values), bool)
    has_value, was_compared = values != NO_VALUE, False
    for is_seen, is_held_out in sides:
        seen, held_out = _positions(is_seen & has_value), _positions(is_held_out & has_value)
        if not len(seen) or not len(held_out):
            continue
        was_compared = True
        leaked = _match(values, held_out, seen, other_of_row)
        is_counted[leaked] = is_first(mixed(values[leaked], splits.of_row[leaked]))
        _match(values, seen, held_out, other_of_row)
    return Matches.of(other_of_row, is_counted) if was_compared else None


def _match(values: Hashes, rows: Positions, others: Positions, other_of_row: Positions) -> Positions:
    """Gives each of `rows` that has no match yet the first of `others` with its value. Returns those that got one."""
    rows = rows[other_of_row[rows] == NOWHERE]
    found = HashIndex(values[others]).find(values[rows])
    matched: Positions = rows[found != NOWHERE]
    other_of_row[matched] = others[found[found != NOWHERE]]
    return matched


def _positions(flags: Flags) -> Positions:
    return np.flatnonzero(flags).astype(np.int32)


def find_repeats(opened: OpenVersion, inventory: Inventory) -> dict[str, Matches]:
    """Rows with the partition, clip and segment of an earlier row: with the same text, and with another."""
    shares_clip = np.zeros(len(inventory.clip_of_row), bool)
    for span in spans_of(opened.version).values():
        clips = inventory.clip_of_row[span] + 1
        shares_clip[span] = (clips > 0) & (np.bincount(clips)[clips] > 1)

    # Few rows share a clip, and only those can repeat.
    places, texts = np.full(len(shares_clip), NO_VALUE, np.uint64), np.zeros(len(shares_clip), np.uint64)
    if shares_clip.any():
        for batch in batches_of(opened):
            is_wanted = shares_clip[batch.span] & ~batch.utterances["unreadable_time"].to_numpy()
            rows, clips = batch.utterances.filter(is_wanted), inventory.clip_of_row[batch.span][is_wanted]
            partition = text_hashes([batch.partition]).repeat(len(rows))
            places[batch.span][is_wanted] = mixed(partition, clips, _bits(rows["start"], 0), _bits(rows["end"], np.inf))
            texts[batch.span][is_wanted] = column_hashes(rows["text"])

    candidates = _positions(places != NO_VALUE)
    places, texts = places[candidates], texts[candidates]
    same_row, same_place = candidates[first_equal(mixed(places, texts))], candidates[first_equal(places)]
    is_repeat = same_row != candidates
    is_conflict = ~is_repeat & (same_place != candidates)
    return {
        "duplicate_row": _each_counted(candidates[is_repeat], same_row[is_repeat]),
        "conflicting_text": _each_counted(candidates[is_conflict], same_place[is_conflict]),
    }


def _bits(times: pa.ChunkedArray, for_null: float) -> npt.NDArray[np.uint64]:
    bits: Hashes = times.fill_null(for_null).to_numpy().view(np.uint64)
    return bits


def _each_counted(rows: Positions, others: Positions) -> Matches:
    return Matches(rows, others, np.ones(len(rows), bool))


def find_copies(inventory: Inventory) -> Matches:
    """The rows of each clip that has the audio of an earlier clip."""
    rows = _positions(inventory.clip_of_row != NOWHERE)
    clips = inventory.clip_of_row[rows]
    is_copy = inventory.original_of_clip[clips] != clips
    rows, clips = rows[is_copy], clips[is_copy]
    first_rows = inventory.first_row_of_clip
    return Matches(rows, first_rows[inventory.original_of_clip[clips]], first_rows[clips] == rows)
