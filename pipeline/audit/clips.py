"""The table of distinct clips: measured on all cores, and again only when a file has changed."""

import os
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.audit.probe import Clip, probe_each
from pipeline.support.stamps import stamp_of
from pipeline.support.workers import on_all_cores

CLIP_SCHEMA = pa.schema(
    {
        "path": pa.string(),
        "bytes": pa.int64(),
        "changed_ns": pa.int64(),
        "decoded": pa.bool_(),
        "seconds": pa.float64(),
        "sample_rate": pa.int64(),
        "channels": pa.int64(),
        "error": pa.string(),
    }
)
_SLICE_CLIPS = 50_000


def known_clips(file: Path, paths: pa.Array) -> pa.Table:
    """What an earlier audit measured of each of `paths`, or nulls."""
    try:
        known = pq.read_table(file, filters=pc.field("path").isin(paths), schema=CLIP_SCHEMA, pre_buffer=False)
    except (OSError, pa.ArrowException):
        known = CLIP_SCHEMA.empty_table()
    return known.take(pc.index_in(paths, known["path"])).set_column(0, "path", paths)


def measure(known: pa.Table, readable: Sequence[str], decode: bool, progress: Callable[[str], None]) -> pa.Table:
    """Brings the rows of `known_clips` up to date."""
    parts = [CLIP_SCHEMA.empty_table()]
    for start in range(0, len(known), _SLICE_CLIPS):
        progress(f"{start:,} of {len(known):,} clips")
        parts.append(_measure_slice(known.slice(start, _SLICE_CLIPS), tuple(readable), decode))
    return pa.concat_tables(parts)


def _measure_slice(known: pa.Table, readable: tuple[str, ...], decode: bool) -> pa.Table:
    columns = known.to_pydict()
    sizes, times, decoded = columns["bytes"], columns["changed_ns"], columns["decoded"]
    results: dict[int, Clip] = {}
    changed = []
    for row, path in enumerate(columns["path"]):
        size, changed_ns, error = _look_at(path, readable)
        if error or (size, changed_ns) != (sizes[row], times[row]) or (decode and not decoded[row]):
            sizes[row], times[row], decoded[row] = size, changed_ns, decode
            if error:
                results[row] = Clip(error=error)
            else:
                changed.append(row)
    results.update(zip(changed, _probe_all([columns["path"][row] for row in changed], decode), strict=True))
    for at, name in enumerate(Clip._fields):
        for row, clip in results.items():
            columns[name][row] = clip[at]
    return pa.table(columns, CLIP_SCHEMA)


def _look_at(path: str, readable: tuple[str, ...]) -> tuple[int | None, int | None, str | None]:
    """A file's size and time of change, and why it is not worth opening."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            # A linked folder of audio belongs to the dataset. A single link to somewhere else does not.
            if not os.path.realpath(path).startswith((*readable, os.path.realpath(os.path.dirname(path)) + "/")):
                return None, None, "a link leads outside the dataset"
            status = os.stat(path)
    except (OSError, ValueError) as error:
        return None, None, "missing" if isinstance(error, FileNotFoundError) else str(error)
    size, _, changed_ns = stamp_of(status)
    return size, changed_ns, "not a file" if not stat.S_ISREG(status.st_mode) else None if size else "empty file"


def _probe_all(paths: list[str], decode: bool) -> list[Clip]:
    return list(map(Clip._make, on_all_cores(probe_each, paths, decode, worth=50 if decode else 1_500)))
