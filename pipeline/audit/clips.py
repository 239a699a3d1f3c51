"""What is known of each clip. It is measured on all cores, and again only when its bytes have changed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.audio.clip import METHOD, Clip, noted_clip
from pipeline.audit.examine import SMALL_FILE_BYTES, examine_each, identify_each
from pipeline.audit.summary import CLIPS, EARLIER_CLIPS
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.storage.addresses import UnreadableAddressError, for_each_address, state_of
from pipeline.storage.archives.in_place import notes_of, require_archives
from pipeline.storage.archives.urls import pins_in
from pipeline.support.arrays import Flags
from pipeline.support.hashes import NO_VALUE, NOWHERE, Hashes, HashIndex, Positions, text_hashes

_METHOD = {b"dataset_catalog_measurements": b"%d" % METHOD}
_MEASURED = pa.schema(
    {
        "bytes": pa.int64(),
        "stamp": pa.int64(),
        "digest": pa.uint64(),
        "audio_digest": pa.uint64(),
        "container": pa.uint32(),
        "decoded": pa.bool_(),
        "samples": pa.int64(),
        "sample_rate": pa.int64(),
        "channels": pa.int64(),
        "is_plain": pa.bool_(),
        "error": pa.string(),
        "is_silent": pa.bool_(),
        "is_finite": pa.bool_(),
    }
)
_REMEMBERED = _MEASURED.append(pa.field("path_hash", pa.uint64()))
CLIP_SCHEMA = pa.schema([("path", pa.string()), ("seconds", pa.float64()), *_REMEMBERED], _METHOD)
_BATCH_CLIPS = 1 << 16
_CLIPS_A_REPORT = 100
# Fewer clips than these take less time than starting the workers does.
_WORTH_WORKERS, _WORTH_WORKERS_TO_DECODE = 1_500, 50


class Measurements:
    """Reads what earlier audits stored once, however often it is asked."""

    def __init__(self, dataset: Dataset, version: Version, decode: bool = False) -> None:
        require_archives(tuple(version.readable), dataset.out)
        self._dataset, self._readable, self._decode = dataset, tuple(version.readable), decode
        self._stored = pa.concat_tables([_read(dataset, CLIPS), _read(dataset, EARLIER_CLIPS)])
        self._by_path = HashIndex(_hashes(self._stored["path_hash"]))
        self._is_superseded = np.zeros(len(self._stored), bool)

    def of(self, paths: pa.Array, progress: Callable[[int], None] = lambda count: None) -> pa.Table:
        """A row of `CLIP_SCHEMA` for each path, in order. A clip with an `error` has no `seconds` or `samples`.

        `progress` is told how many files have been read so far.
        """
        distinct = pc.unique(paths).drop_null()
        return self._of_distinct(distinct, progress).take(pc.index_in(paths, distinct))

    @contextmanager
    def writing(self, file: Path) -> Iterator[pq.ParquetWriter]:
        """Yields a writer for the rows of `of`, into a file that is to replace the stored table.

        Clips that were not asked for are kept beside it, since another version may still hold them.
        """
        with pq.ParquetWriter(file, CLIP_SCHEMA, use_dictionary=["sample_rate", "channels", "error"]) as writer:
            yield writer
        self._store_earlier_clips()

    def _store_earlier_clips(self) -> None:
        schema = _REMEMBERED.with_metadata(_METHOD)
        with self._dataset.files.replacing(EARLIER_CLIPS) as draft, pq.ParquetWriter(draft, schema) as writer:
            for start in range(0, len(self._stored), _BATCH_CLIPS):
                clips = self._stored.slice(start, _BATCH_CLIPS)
                clips = clips.filter(~self._is_superseded[start : start + _BATCH_CLIPS])
                writer.write_table(clips.filter(clips["digest"].is_valid()))

    def _of_distinct(self, paths: pa.Array, progress: Callable[[int], None]) -> pa.Table:
        addresses: list[str] = paths.to_pylist()
        path_hashes = text_hashes(addresses)
        sources, stamps = self._recognise(addresses, path_hashes)
        is_known = self._is_enough(sources)
        self._is_superseded[sources[sources != NOWHERE]] = True

        known_rows, new_rows = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        known = _take(self._stored, sources[known_rows]).select(_MEASURED.names)
        known = known.set_column(_MEASURED.get_field_index("stamp"), "stamp", pa.array(stamps[known_rows]))
        new = self._examine([addresses[row] for row in new_rows.tolist()], progress)
        clips = pa.concat_tables([known, new]).take(np.argsort(np.concatenate([known_rows, new_rows])))
        seconds = pc.divide(clips["samples"].cast(pa.float64()), clips["sample_rate"])
        return pa.table([paths, seconds, *clips.columns, path_hashes], schema=CLIP_SCHEMA)

    def _recognise(self, paths: list[str], path_hashes: Hashes) -> tuple[Positions, Any]:
        """For each file, the stored row that is of the same bytes, and the file's stamp where there is such a row."""
        sources, stamps = self._by_path.find(path_hashes), np.zeros(len(paths), np.int64)
        seen_rows = np.flatnonzero(sources != NOWHERE)
        stored_stamps = _take(self._stored.select(["stamp"]), sources[seen_rows])["stamp"].to_pylist()
        for row, stamp in zip(seen_rows.tolist(), stored_stamps, strict=True):
            if stamp is not None and stamp == self._stamp_now(paths[row]):
                stamps[row] = stamp
            else:
                sources[row] = NOWHERE

        other_rows = np.flatnonzero(sources == NOWHERE)
        if len(other_rows) and self._digested_sizes:
            other_rows = other_rows[[not clip for clip in self._noted([paths[row] for row in other_rows.tolist()])]]
            others = [paths[row] for row in other_rows.tolist()]
            found = list(
                for_each_address(identify_each, others, self._readable, self._digested_sizes, worth=_WORTH_WORKERS)
            )
            stamps[other_rows] = [stamp or 0 for stamp, _ in found]
            sources[other_rows] = self._by_digest.find(np.array([digest or NO_VALUE for _, digest in found], np.uint64))
        return sources, stamps

    def _is_enough(self, sources: Positions) -> Flags:
        is_enough: Flags = sources != NOWHERE
        if self._decode:
            is_enough[is_enough] = _take(self._stored.select(["decoded"]), sources[is_enough])["decoded"].to_numpy()
        return is_enough

    def _stamp_now(self, path: str) -> int | None:
        try:
            return state_of(path, self._readable).stamp
        except UnreadableAddressError:
            return None

    @cached_property
    def _by_digest(self) -> HashIndex:
        return HashIndex(_hashes(self._stored["digest"]))

    @cached_property
    def _digested_sizes(self) -> set[int]:
        """Only a file of one of these sizes can be a stored clip under a new path or time."""
        sizes: set[int] = set()
        for clips in self._stored.select(["bytes", "decoded", "is_plain"]).to_batches():
            is_small = pc.less_equal(clips["bytes"], SMALL_FILE_BYTES)
            was_read_whole = pc.or_(pc.or_(is_small, clips["decoded"]), pc.invert(clips["is_plain"]))
            sizes.update(pc.unique(clips["bytes"].filter(was_read_whole)).to_pylist())
        return sizes

    def _noted(self, paths: list[str]) -> list[Clip | None]:
        """The clips that were measured by the pass that indexed their archive."""
        if self._decode or not pins_in(self._readable):
            return [None] * len(paths)
        return [noted_clip(*noted) if noted else None for noted in notes_of(paths)]

    def _examine(self, paths: list[str], progress: Callable[[int], None]) -> pa.Table:
        if not paths:
            return _MEASURED.empty_table()
        worth = _WORTH_WORKERS_TO_DECODE if self._decode else _WORTH_WORKERS
        noted = self._noted(paths)
        unread = [path for path, clip in zip(paths, noted, strict=True) if not clip]
        examined = []
        for facts in for_each_address(examine_each, unread, self._readable, self._decode, worth=worth):
            examined.append(facts)
            if len(examined) % _CLIPS_A_REPORT == 0:
                progress(len(examined))
        read = iter(examined)
        clips = [clip or next(read) for clip in noted]
        return pa.table(dict(zip(Clip._fields, zip(*clips, strict=True), strict=True)), _MEASURED)


def _read(dataset: Dataset, name: str) -> pa.Table:
    """Nothing where the file is absent, damaged, or was measured by another method."""
    try:
        with dataset.files.open(name) as stored, pq.ParquetFile(stored, pre_buffer=False) as file:
            if file.schema_arrow.metadata == _METHOD:
                batches = file.iter_batches(_BATCH_CLIPS, columns=_REMEMBERED.names, use_threads=False)
                return pa.Table.from_batches(batches, _REMEMBERED)
    except (OSError, pa.ArrowException):
        pass
    return _REMEMBERED.empty_table()


def _hashes(column: pa.ChunkedArray) -> Hashes:
    return np.concatenate([np.empty(0, np.uint64), *(part.fill_null(NO_VALUE).to_numpy() for part in column.chunks)])


def _take(table: pa.Table, rows: Positions) -> pa.Table:
    """As `Table.take`, which would first copy all of a table's batches into one."""
    order = np.argsort(rows)
    sorted_rows, parts, first = rows[order], [], 0
    for batch in table.to_batches():
        low, high = np.searchsorted(sorted_rows, [first, first + len(batch)])
        parts.append(batch.take(sorted_rows[low:high] - first))
        first += len(batch)
    return pa.Table.from_batches(parts, table.schema).take(np.argsort(order))
