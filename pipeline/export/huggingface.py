"""A folder that `datasets.load_dataset` opens: `data/<split>-00000-of-00001.parquet`, with the audio inside."""

import json
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.export.rows import Rows
from pipeline.export.segments import cut_segment

SHARD_BYTES = 500_000_000
ROW_GROUP_BYTES = 16_000_000
_AUDIO = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_FEATURES = {"huggingface": json.dumps({"info": {"features": {"audio": {"_type": "Audio"}}}})}


def write_huggingface(rows: Rows, folder: Path, split: str) -> None:
    (folder / "data").mkdir(exist_ok=True)
    shards: list[Path] = []
    groups = _row_groups(rows)
    for first in groups:
        shards.append(folder / "data" / f"{split}.{len(shards)}")
        # Audio is compressed already.
        codecs = {name: "snappy" for name in first.column_names if name != "audio"}
        with pq.ParquetWriter(
            shards[-1], first.schema, compression=codecs, use_dictionary=list(codecs), write_statistics=False
        ) as writer:
            size = 0
            for group in chain([first], groups):
                writer.write_table(group)
                if (size := size + group.nbytes) >= SHARD_BYTES:
                    break
    for number, shard in enumerate(shards):
        shard.rename(shard.with_name(f"{split}-{number:05}-of-{len(shards):05}.parquet"))


def _row_groups(rows: Rows) -> Iterator[pa.Table]:
    audio: list[dict[str, bytes | str]] = []
    parts: list[pa.Table] = []
    size = 0
    for table, utterances in rows.slices():
        start = 0
        for stop, row in enumerate(utterances, 1):
            name = os.path.basename(row.path)
            if row.is_segment:  # The feature has no offsets, and the audio must be what the text says.
                content, name = cut_segment(row), f"{os.path.splitext(name)[0]}-{row.start or 0:.3f}.wav"
            else:
                content = Path(row.path).read_bytes()
            audio.append({"bytes": content, "path": name})
            if (size := size + len(content)) >= ROW_GROUP_BYTES:
                yield _with_audio([*parts, table[start:stop]], audio, rows)
                audio, parts, size, start = [], [], 0, stop
        parts.append(table[start:])
    if audio:
        yield _with_audio(parts, audio, rows)


def _with_audio(parts: list[pa.Table], audio: list[dict[str, bytes | str]], rows: Rows) -> pa.Table:
    table = pa.concat_tables(parts).drop_columns(rows.partition.version.roles.audio)
    columns = {
        "source_audio" if name == "audio" else name: values.cast(pa.string())
        if pa.types.is_dictionary(values.type)
        else values
        for name, values in zip(table.column_names, table.columns, strict=True)
    }
    return pa.table({"audio": pa.array(audio, _AUDIO)} | columns, metadata=_FEATURES)
