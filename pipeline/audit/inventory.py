"""The distinct clips of a version: which rows name each, and what was measured of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.audit.clips import Measurements
from pipeline.audit.copies import originals_in
from pipeline.audit.summary import CLIPS, watched_clips
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.reading import OpenVersion
from pipeline.support.arrays import Flags
from pipeline.support.hashes import NO_VALUE, NOWHERE, Hashes, Positions, column_hashes, first_equal

_CLIPS_AT_ONCE = 100_000
_FACTS = {
    "seconds": pa.float64(),
    "audio_digest": pa.uint64(),
    "sample_rate": pa.uint32(),
    "channels": pa.uint16(),
    "error": pa.dictionary(pa.int32(), pa.string()),
    "is_silent": pa.bool_(),
    "is_finite": pa.bool_(),
}


class Batch(NamedTuple):
    partition: str
    span: slice
    """Its place among all the version's rows, which are numbered through the partitions in order."""
    utterances: pa.Table


def batches_of(opened: OpenVersion) -> Iterator[Batch]:
    first = 0
    for partition in opened.partitions:
        for rows in partition.rows(only_roles=True):
            yield Batch(partition.name, slice(first, first + len(rows.utterances)), rows.utterances)
            first += len(rows.utterances)


@dataclass(frozen=True)
class Inventory:
    clip_of_row: Positions
    """Clips are numbered as they first appear. A row that names none has `NOWHERE`."""
    first_row_of_clip: Positions
    original_of_clip: Positions
    """The first clip with the same audio, which is mostly the clip itself."""
    clips: pa.Table
    watched_stamps: list[int]

    def audio_of(self, rows: slice) -> Hashes:
        """A number for each row, which is the same for the same audio under any name."""
        clips = self.clip_of_row[rows]
        audio = np.full(len(clips), NO_VALUE, np.uint64)
        audio[clips != NOWHERE] = self.original_of_clip[clips[clips != NOWHERE]] + 1
        return audio


def take_inventory(dataset: Dataset, opened: OpenVersion, decode: bool, progress: Callable[[str], None]) -> Inventory:
    """Measures each clip and stores the table of them. The caller holds the audit's lock."""
    clip_of_row, is_new_clip = _number_clips(opened)
    # It is read back before it is stored, since another machine's audit may then replace it.
    with dataset.files.replacing(CLIPS) as draft:
        _measure_into(draft, Measurements(dataset, opened.version, decode), opened, is_new_clip, progress)
        pa.default_memory_pool().release_unused()
        with pq.ParquetFile(draft, pre_buffer=False, read_dictionary=["error"]) as file:
            originals = originals_in(file)
            clips = pa.table({name: _column(file, name, kind) for name, kind in _FACTS.items()})
        stamps = [stamp for _, stamp in watched_clips(draft)]
    return Inventory(clip_of_row, np.flatnonzero(is_new_clip).astype(np.int32), originals, clips, stamps)


def _column(file: pq.ParquetFile, name: str, kind: pa.DataType) -> pa.Array:
    return file.read([name], use_threads=False)[name].cast(kind).combine_chunks()


def _number_clips(opened: OpenVersion) -> tuple[Positions, Flags]:
    paths = np.empty(opened.version.counts.rows, np.uint64)
    for batch in batches_of(opened):
        paths[batch.span] = column_hashes(batch.utterances["path"])
    first_rows = first_equal(paths)
    is_new_clip = first_rows == np.arange(len(paths), dtype=np.int32)
    numbers = np.cumsum(is_new_clip, dtype=np.int32) - 1
    return np.where(first_rows == NOWHERE, NOWHERE, numbers[first_rows]), is_new_clip


def _measure_into(
    file: Path, measurements: Measurements, opened: OpenVersion, is_new_clip: Flags, progress: Callable[[str], None]
) -> None:
    done, total = 0, np.count_nonzero(is_new_clip)

    def report(read: int) -> None:
        progress(f"{done + read:,} of {total:,} clips")

    with measurements.writing(file) as writer:
        for paths in _new_paths(opened, is_new_clip):
            report(0)
            writer.write_table(measurements.of(paths, report))
            done += len(paths)


def _new_paths(opened: OpenVersion, is_new_clip: Flags) -> Iterator[pa.Array]:
    """In large portions, since each starts the workers anew."""
    waiting: list[pa.Array] = []
    for batch in batches_of(opened):
        waiting += batch.utterances["path"].filter(is_new_clip[batch.span]).chunks
        if sum(map(len, waiting)) >= _CLIPS_AT_ONCE:
            yield pa.concat_arrays(waiting)
            waiting = []
    if waiting:
        yield pa.concat_arrays(waiting)
