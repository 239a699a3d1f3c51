"""Decides for each row whether it is exported, and from which audio. The decisions wait on disk for the writer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.audio.conversion import resampled_length
from pipeline.catalog.reading import OpenPartition
from pipeline.export.cuts import Cuts
from pipeline.export.formats import Needs
from pipeline.export.job import Job
from pipeline.export.measuring import MeasuredRows
from pipeline.export.namesakes import count_prefixed
from pipeline.storage.archives.urls import file_name_of
from pipeline.support.arrays import Flags, flags
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of
from pipeline.support.fingerprints import digest
from pipeline.support.places import Place

_MAX_EMBEDDED_BYTES = 2**31 - 2**26  # What a Parquet value holds, less the rest of its row group.
_MAX_FLAC_CHANNELS = 8
_CLIP_COLUMNS = ["path", "digest", "samples", "sample_rate", "channels", "is_plain", "first"]


class Utterance(NamedTuple):
    path: str
    """The clip in the dataset."""
    made: str | None
    """The name of the file that was made or copied to take its place."""
    is_cut: bool
    """That file holds this row's stretch alone."""
    text: str | None
    speaker: str | None
    start: float | None
    """In the dataset's clip. None for a row with no times."""
    duration: float
    samples: int
    """Of the whole file that the export names."""
    sample_rate: int
    channels: int

    @property
    def offset(self) -> float | None:
        """Where it starts in the file that the export names."""
        return None if self.is_cut else self.start

    @property
    def recording_id(self) -> str:
        """The same for the rows that share a file. Names alone repeat across folders."""
        if self.is_cut and self.made:
            return stem_of(self.made)
        return f"{stem_of(file_name_of(self.path))}-{digest(self.path)[:20]}"

    def path_in(self, audio: Place) -> str:
        """Of the file that the export names, given its folder of audio."""
        return f"{audio}/{self.made}" if self.made else self.path


_PLANNED = pa.schema(
    {
        "path": pa.string(),
        "made": pa.string(),
        "is_cut": pa.bool_(),
        "text": pa.string(),
        "speaker": pa.string(),
        "start": pa.float64(),
        "duration": pa.float64(),
        "samples": pa.int64(),
        "sample_rate": pa.int64(),
        "channels": pa.int64(),
        "row": pa.int64(),
    }
)


@dataclass(frozen=True)
class Plan:
    job: Job
    partition: OpenPartition
    file: Path
    cuts: Cuts
    unusable: Counter[str]

    def left_out(self) -> Counter[str]:
        """By reason. Once the cuts are made, this includes the rows of recordings that failed."""
        if not self.cuts.failures:
            return self.unusable
        kept = sum(len(batch) for batch in self.batches())
        failed = self.partition.partition.counts.rows - self.unusable.total() - kept
        return self.unusable + Counter(bad_audio=failed)

    def utterances(self) -> Iterator[Utterance]:
        for batch in self._with_progress():
            yield from utterances_in(batch)

    def tables(self) -> Iterator[tuple[pa.Table, pa.Table]]:
        """The rows to export, a batch at a time: with their published columns, and as they were planned."""
        for rows, planned in zip(self.job.namesakes.rows(self.partition), self._with_progress(), strict=True):
            yield rows.table.take(planned["row"]), planned

    def _with_progress(self) -> Iterator[pa.Table]:
        count = 0
        for batch in self.batches():
            self.job.progress(f"{self.partition.name}: writing, {count:,} rows done")
            yield batch
            count += len(batch)

    def batches(self) -> Iterator[pa.Table]:
        """One table for each that `partition.rows()` gives, with `row` counted within that."""
        with open(self.file, "rb") as file:
            for batch in pa.ipc.open_stream(file):
                replacements = self.cuts.replacements(batch["path"])
                at = pc.index_in(batch["path"], pa.array(list(replacements), pa.string()))
                names = pa.array(list(replacements.values()), pa.string()).take(at)
                made = pc.coalesce(names, batch["made"])
                rows = pa.Table.from_batches([batch]).set_column(_PLANNED.get_field_index("made"), "made", made)
                yield rows.filter(pc.or_(at.is_null(), names.is_valid()))


def utterances_in(batch: pa.Table) -> Iterator[Utterance]:
    return map(Utterance._make, zip(*batch.select(Utterance._fields).to_pydict().values(), strict=True))


class Planner:
    def __init__(self, job: Job, needs: Needs, cuts: Cuts, stands_alone: bool) -> None:
        """With `stands_alone`, the export names no audio outside its folder."""
        self._job, self._measured, self._needs, self._cuts = job, MeasuredRows(job), needs, cuts
        self._stands_alone = stands_alone
        self.sample_rates: set[int] = set()
        """Of the files that the plans name."""

    def plan(self, partition: OpenPartition, file: Path) -> Plan:
        unusable: Counter[str] = Counter()
        with open(file, "wb") as sink, pa.ipc.new_stream(sink, _PLANNED) as writer:
            for rows in map(_with_sample_numbers, self._measured.batches(partition)):
                is_usable = np.ones(len(rows), bool)
                for reason, is_faulty in self._faults(rows, bool(partition.version.roles.text)).items():
                    unusable += Counter({reason: int((is_usable & is_faulty).sum())})
                    is_usable &= ~is_faulty
                writer.write_batch(self._planned(rows.filter(is_usable), np.flatnonzero(is_usable)))
        return Plan(self._job, partition, file, self._cuts, unusable)

    def _faults(self, rows: pa.Table, has_text: bool) -> dict[str, Flags]:
        """A row is counted under the first that applies."""
        faults = {
            "bad_audio": flags(rows["seconds"].is_null()) | flags(pc.invert(rows["is_finite"])),
            "bad_segment": flags(rows["bad_segment"]) | flags(pc.less_equal(rows["stop"], rows["first"])),
        }
        if has_text:
            faults["empty_transcript"] = flags(rows["no_text"])
        if self._needs.embeds_audio:
            rate = self._needs.conversion.sample_rate or rows["sample_rate"]
            channels = 1 if self._needs.conversion.mono else rows["channels"]
            widest_cut = pc.multiply(pc.multiply(rows["duration"], rate), pc.multiply(channels, 4))
            size = pc.if_else(self._is_cut(rows) | self._is_misread(rows), widest_cut, rows["bytes"])
            faults["too_large"] = flags(pc.greater(size, _MAX_EMBEDDED_BYTES))
        return faults

    def _planned(self, rows: pa.Table, positions: NDArray[np.int64]) -> pa.RecordBatch:
        is_cut = self._is_cut(rows)
        first = np.where(is_cut, rows["first"].to_numpy(), 0)
        stop = np.where(is_cut, rows["stop"].to_numpy(), rows["samples"].to_numpy())
        is_made = is_cut | self._is_misread(rows)
        made: list[str | None] = [None] * len(rows)
        for at, clip in zip(np.flatnonzero(is_made), _clips_of(rows, is_made), strict=True):
            made[at] = self._cuts.add(clip, int(first[at]), int(stop[at]))
        is_copied = ~is_made & self._is_out_of_reach(rows)
        for at, clip in zip(np.flatnonzero(is_copied), _clips_of(rows, is_copied), strict=True):
            made[at] = self._cuts.add_copy(clip)
        # Only opening a file tells how many bits it has, or whether a seek lands.
        needs_trial = flags(pc.greater(rows["first"], 0)) | self._needs.conversion.only_16_bits
        for clip in _clips_of(rows, ~is_made & needs_trial):
            self._cuts.add_trial(clip, clip["first"])
        count_prefixed(rows, self._job.alterations)

        columns = {name: rows[name].combine_chunks() for name in ("path", "text", "speaker")}
        has_times = pc.or_(rows["start"].is_valid(), rows["end"].is_valid())
        columns["start"] = pc.if_else(has_times, rows["start"].fill_null(0.0), None).combine_chunks()
        columns |= self._lengths(rows, stop - first) | {"channels": self._channels(rows)}
        return pa.record_batch(columns | {"made": made, "is_cut": is_cut, "row": positions}, _PLANNED)

    def _lengths(self, rows: pa.Table, samples: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        rates, durations = rows["sample_rate"].to_numpy(), rows["duration"].to_numpy()
        if new_rate := self._needs.conversion.sample_rate:
            lengths = zip(samples.tolist(), rates.tolist(), strict=True)
            samples = np.array([resampled_length(count, rate, new_rate) for count, rate in lengths], np.int64)
            rates = np.full(len(rows), new_rate)
        if self._needs.converts_all:
            durations = samples / rates
        self.sample_rates.update(np.unique(rates).tolist())
        return {"samples": samples, "sample_rate": rates, "duration": durations}

    def _channels(self, rows: pa.Table) -> NDArray[np.int64]:
        channels: NDArray[np.int64] = rows["channels"].to_numpy()
        if self._needs.conversion.mono:
            if not self._job.request.mono and len(mixed := rows["path"].filter(channels > 1)):
                self._job.alterations.add("mixed_to_mono", mixed[0].as_py(), len(mixed))
            return np.ones_like(channels)
        if self._needs.conversion.container == "flac" and channels.max(initial=0) > _MAX_FLAC_CHANNELS:
            fault = f"it has {channels.max()} channels, and FLAC holds {_MAX_FLAC_CHANNELS}"
            raise CatalogError(rows["path"][channels.argmax()].as_py(), fault, "Give --audio wav, or --mono.")
        return channels

    def _is_cut(self, rows: pa.Table) -> Flags:
        return (flags(rows["is_part"]) & self._needs.cuts_segments) | self._needs.converts_all

    def _is_out_of_reach(self, rows: pa.Table) -> Flags:
        """A trainer opens plain files, and no address in a bucket or an archive."""
        if self._needs.embeds_audio:
            return np.zeros(len(rows), bool)
        return ~flags(pc.starts_with(rows["path"], "/")) | self._stands_alone

    def _is_misread(self, rows: pa.Table) -> Flags:
        if self._needs.reads_any_audio:
            return np.zeros(len(rows), bool)
        is_misread = ~flags(rows["is_plain"])
        if self._needs.misread_paths:
            is_misread |= flags(pc.match_substring_regex(rows["path"], self._needs.misread_paths))
        if self._needs.readable_paths:
            is_misread |= ~flags(pc.match_substring_regex(rows["path"], self._needs.readable_paths))
        if self._needs.conversion.mono:
            is_misread |= flags(pc.greater(rows["channels"], 1))
        return is_misread


def _with_sample_numbers(rows: pa.Table) -> pa.Table:
    """Adds each row's `first` sample, the one at which to `stop`, and whether it `is_part` of its clip only."""
    start = pc.if_else(rows["bad_segment"], None, rows["start"].fill_null(0.0))
    first = pc.round(pc.multiply(start, rows["sample_rate"])).cast(pa.int64(), safe=False)
    length = pc.round(pc.multiply(rows["duration"], rows["sample_rate"])).cast(pa.int64(), safe=False)
    stop = pc.min_element_wise(pc.add(first, length), rows["samples"], skip_nulls=False)
    is_part = pc.less(pc.subtract(stop, first), rows["samples"])
    return rows.append_column("first", first).append_column("stop", stop).append_column("is_part", is_part)


def _clips_of(rows: pa.Table, is_wanted: Flags) -> list[dict[str, Any]]:
    clips: list[dict[str, Any]] = rows.select(_CLIP_COLUMNS).filter(is_wanted).to_pylist()
    return clips
