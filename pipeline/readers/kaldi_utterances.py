"""Joins the files of one Kaldi data folder into rows.

text         utterance -> its words
segments     utterance -> recording, start, end      without it, each utterance is a recording
wav.scp      recording -> a file or a command        and any reco2*; without it, a recording's id names its file
utt2spk      utterance -> speaker                    and any utt2*
spk2gender   speaker -> m or f                       and any spk2*
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import Batch, Batches
from pipeline.readers.blocks import TextFile
from pipeline.readers.kaldi_table import ABSENT, CONFLICTING, KaldiTable, entries_of, take
from pipeline.readers.line_source import are_times
from pipeline.readers.stm import one_channel
from pipeline.readers.wav_commands import audio_of
from pipeline.schema import FieldName
from pipeline.support.arrays import Flags, Ints, flags
from pipeline.support.filenames import stem_of
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import counted

RECORDINGS = "wav.scp"
_WIDTHS = {"text": 0, "segments": 4}  # A segment has a recording, a start, an end and perhaps a channel.
_BAD_SEGMENT = "expected an utterance, a recording, a start and an end, so the row has no audio"


class Link(NamedTuple):
    table: KaldiTable
    keys: pa.ChunkedArray
    """What each utterance looks up."""
    rows: Ints
    """What each utterance finds."""

    def first_column(self) -> pa.ChunkedArray:
        """For each utterance. Usually the files agree line for line, and nothing is copied."""
        if np.array_equal(self.rows, np.arange(len(self.table))):
            return self.table.columns[0]
        return pa.chunked_array([take(self.table.columns[0], self.rows)])


class Utterances:
    """The other files are held in memory, and the transcripts are streamed past them."""

    def __init__(self, files: dict[str, TextFile], extras: Collection[str]) -> None:
        """`files` are the folder's, by name. `extras` are the names of those that give a column each."""
        self._files, self._extras = files, extras
        self._main_name = next(name for name in ("text", "segments", RECORDINGS) if name in files)
        self._main = KaldiTable(files[self._main_name], _WIDTHS.get(self._main_name, 1))
        self._links: dict[str, Link] = {}
        self.warnings: list[str] = []

    def batches(self) -> Batches:
        first = 0
        for ids, values, lines in entries_of(self._main.file):
            yield self._batch(np.arange(first, first + len(ids)), ids, values, lines)
            first += len(ids)
        yield Batch({}, [], None, list(self._unused_lines()))

    def _batch(self, utterances: Ints, ids: pa.Array, values: pa.Array, lines: Ints) -> Batch:
        is_kept = ~(self._main.is_repeat[utterances] | self._main.is_conflicting[utterances])
        if not is_kept.all():
            utterances, lines = utterances[is_kept], lines[is_kept]
            ids, values = ids.filter(is_kept), values.filter(is_kept)
        batch = Batch({"id": ids}, [self._main.path] * len(ids), lines.tolist())
        if self._main_name == "text":
            batch.cells["text"] = values
        batch.cells |= self._audio_cells(utterances, batch)
        for name in self._extras:
            link = self._link(name)
            batch.cells[name] = take(link.table.columns[0], _rows_for(link, utterances, batch))
        return batch

    def _audio_cells(self, utterances: Ints, batch: Batch) -> dict[FieldName, pa.Array]:
        if RECORDINGS in self._files:
            audio = take(self._audio, _rows_for(self._link(RECORDINGS), utterances, batch))
        else:
            audio = take(self._recording_ids, utterances)
        if "segments" not in self._files:
            return {"audio": audio}
        link = self._link("segments")
        rows = _rows_for(link, utterances, batch)
        recordings, starts, ends, channels = (take(column, rows) for column in link.table.columns)
        # With no times the row would get the whole recording.
        is_timed = are_times(starts) & are_times(ends)
        for row in np.flatnonzero(~is_timed & (rows >= 0)).tolist():
            line, value = int(link.table.lines[rows[row]]), link.table.ids[rows[row]].as_py()
            batch.problems.append(Problem(Kind.SHORT_ROW, None, row, link.table.path, line, value, _BAD_SEGMENT))
        if channels.null_count < len(channels):
            stems = pa.array([path and stem_of(path) for path in audio.to_pylist()], pa.string())
            audio = pc.coalesce(one_channel(stems, channels), audio)
        if not is_timed.all():
            audio = pc.if_else(is_timed, audio, None)
        return {"audio": audio, "recording_id": recordings, "start": starts, "end": ends}

    @cached_property
    def _audio(self) -> pa.ChunkedArray:
        return pa.chunked_array(map(audio_of, self._link(RECORDINGS).table.columns[0].chunks), pa.string())

    def _link(self, name: str) -> Link:
        if name not in self._links:
            table = self._main
            if name != self._main_name:
                table = KaldiTable(self._files[name], _WIDTHS.get(name, 1), self._main.ids)
            keys = self._keys_for(name)
            self._links[name] = Link(table, keys, table.rows_of(keys))
        return self._links[name]

    def _keys_for(self, name: str) -> pa.ChunkedArray:
        if name.startswith("spk2"):
            return self._link("utt2spk").first_column()
        return self._recording_ids if name == RECORDINGS or name.startswith("reco2") else self._main.ids

    @cached_property
    def _recording_ids(self) -> pa.ChunkedArray:
        if "segments" not in self._files:
            return self._main.ids
        return self._link("segments").first_column()

    def _unused_lines(self) -> Iterator[Problem]:
        """An id is reported once, however many files have it."""
        yield from _repeats(self._main)
        message = f"no line of {self._main_name} leads to this id"
        reported = set()
        for name, link in self._links.items():
            if link.table is self._main:
                continue
            yield from _repeats(link.table)
            is_unused = ~(link.table.is_repeat | link.table.is_conflicting)
            is_unused[link.rows[link.rows >= 0]] = False
            if name == RECORDINGS and "segments" in self._files and is_unused.any():
                # A recording whose segments have no text is reported through those.
                is_unused &= ~flags(pc.is_in(link.table.ids, self._link("segments").table.columns[0]))
            if name.startswith("spk2"):  # A speaker is no row, so none is left out.
                if is_unused.any():
                    self.warnings.append(
                        f"{link.table.path} lists {counted(int(is_unused.sum()), 'speaker')} of no row"
                    )
                continue
            for problem in _left_out(link.table, is_unused, Kind.UNMATCHED_KEY, message):
                if problem.value not in reported:
                    reported.add(problem.value)
                    yield problem


def _rows_for(link: Link, utterances: Ints, batch: Batch) -> Ints:
    """Each utterance's row in the linked file. The batch gains a problem for each id that has none."""
    rows: Ints = link.rows[utterances]
    failed = np.flatnonzero(rows < 0)
    keys = take(link.keys, utterances[failed])
    faults = {ABSENT: "has no line for this id", CONFLICTING: "gives this id several values"}
    is_known = flags(keys.is_valid())  # Otherwise the file that should have given the id was reported.
    for row, key in zip(failed[is_known].tolist(), keys.drop_null().to_pylist(), strict=True):
        line = batch.lines[row] if batch.lines else None
        message = f"{link.table.path.rpartition('/')[2]} {faults[int(rows[row])]}"
        batch.problems.append(Problem(Kind.UNMATCHED_KEY, None, row, batch.files[row], line, key, message))
    return rows


def _repeats(table: KaldiTable) -> Iterator[Problem]:
    is_copy = table.is_repeat & ~table.is_conflicting
    yield from _left_out(table, is_copy, Kind.MALFORMED_ROW, "it repeats an earlier line")
    yield from _left_out(table, table.is_conflicting, Kind.MALFORMED_ROW, "another line gives this id another value")


def _left_out(table: KaldiTable, is_chosen: Flags, kind: Kind, message: str) -> Iterator[Problem]:
    rows = np.flatnonzero(is_chosen)
    for line, key in zip(table.lines[rows].tolist(), take(table.ids, rows).to_pylist(), strict=True):
        yield Problem(kind, None, None, table.path, line, key, message)
