"""A folder that `datasets.load_dataset` opens: `data/<split>-00000-of-00001.parquet`, with any audio inside."""

import json
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.catalog.manifest import Version
from pipeline.export.destinations import Destination
from pipeline.export.embedding import SHARD_BYTES, Clip, with_clips
from pipeline.export.plan import Plan
from pipeline.storage.disk_directory import write_back
from pipeline.support.threads import ahead

AUDIO = "audio"
ROW_GROUP_BYTES = 4_000_000
_FEATURES = {"huggingface": json.dumps({"info": {"features": {AUDIO: {"_type": "Audio"}}}})}


def column_names(version: Version) -> dict[str, str]:
    """For each column but that of the audio, its name in the export."""
    names = {name: name for name in version.dtypes if name != version.roles.audio}
    if version.roles.audio and AUDIO in names:
        names[AUDIO] = f"source_{AUDIO}"
        while names[AUDIO] in version.dtypes:
            names[AUDIO] += "_"
    return names


def write_speech(plan: Plan, destination: Destination, split: str) -> list[str]:
    with closing(ahead(_groups_with_audio(plan))) as groups:
        return _write_shards(groups, destination, split)


def write_text(tables: Iterable[pa.Table], destination: Destination, split: str) -> list[str]:
    return _write_shards(_groups_of_text(tables), destination, split)


def _write_shards(groups: Iterator[pa.Table], destination: Destination, split: str) -> list[str]:
    (destination.staging / "data").mkdir(exist_ok=True)
    shards: list[str] = []
    for first in groups:
        shards.append(f"data/{split}.{len(shards)}")
        _write_shard(destination.staging / shards[-1], first, groups)
        destination.hand_over(shards[-1])
    names = [f"data/{split}-{number:05}-of-{len(shards):05}.parquet" for number in range(len(shards))]
    for shard, name in zip(shards, names, strict=True):
        destination.rename_staged(shard, name)
    return names


def _write_shard(path: Path, first: pa.Table, more: Iterator[pa.Table]) -> None:
    # Audio is compressed already.
    codecs = {field.name: "snappy" for field in first.schema if not pa.types.is_struct(field.type)}
    options = {"compression": codecs, "use_dictionary": list(codecs), "write_statistics": False}
    with pa.OSFile(str(path), "wb") as file, pq.ParquetWriter(file, first.schema, **options) as writer:
        size = 0
        for group in chain([first], more):
            writer.write_table(group)
            write_back(file.fileno())
            size += group.nbytes
            if size >= SHARD_BYTES:
                return


def _groups_of_text(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        plain = pa.table(dict(zip(table.column_names, map(_plain, table.columns), strict=True)))
        rows = max(1, ROW_GROUP_BYTES * len(plain) // max(1, plain.nbytes))
        for start in range(0, len(plain), rows):
            yield plain[start : start + rows]


def _groups_with_audio(plan: Plan) -> Generator[pa.Table, None, None]:
    columns = column_names(plan.partition.version)
    for table, clips in with_clips(plan):
        start = 0
        while len(audio := _next_audio(clips)):
            rows = table.slice(start, len(audio))
            others = {exported: _plain(rows[column]) for column, exported in columns.items()}
            yield pa.table({AUDIO: audio} | others, metadata=_FEATURES)
            start += len(audio)


def _next_audio(clips: Iterator[Clip]) -> pa.StructArray:
    """Enough for a row group. Each clip is copied out at once, so that the next is read into the same warm memory."""
    names, ends, contents = [], [0], pa.BufferOutputStream()
    for name, content in clips:
        names.append(name)
        ends.append(ends[-1] + contents.write(content))
        if ends[-1] >= ROW_GROUP_BYTES:
            break
    offsets = pa.array(ends, pa.int32()).buffers()[1]
    sounds = pa.Array.from_buffers(pa.binary(), len(names), [None, offsets, contents.getvalue()])
    return pa.StructArray.from_arrays([sounds, pa.array(names, pa.string())], ["bytes", "path"])


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.cast(pa.string()) if pa.types.is_dictionary(values.type) else values
