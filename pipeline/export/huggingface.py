"""A folder that `datasets.load_dataset` opens: `data/<split>-00000-of-00001.parquet`, with the audio inside."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.export.destinations import Destination
from pipeline.export.plan import Plan, Utterance, utterances_in
from pipeline.storage.addresses import open_address
from pipeline.storage.archives.spool import read_members
from pipeline.storage.archives.urls import MEMBER_SCHEMES, file_name_of
from pipeline.support.filenames import stem_of
from pipeline.support.places import is_in_bucket
from pipeline.support.threads import in_threads

SHARD_BYTES = 500_000_000
ROW_GROUP_BYTES = 16_000_000
_PREFETCHED_SAMPLES = 50_000_000
_AUDIO = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_FEATURES = {"huggingface": json.dumps({"info": {"features": {"audio": {"_type": "Audio"}}}})}


def write_huggingface(plan: Plan, destination: Destination, split: str) -> list[str]:
    (destination.staging / "data").mkdir(exist_ok=True)
    shards: list[str] = []
    groups = _row_groups(plan)
    for first in groups:
        shards.append(f"data/{split}.{len(shards)}")
        _write_shard(destination.staging / shards[-1], first, groups)
        destination.hand_over(shards[-1])
    names = [f"data/{split}-{number:05}-of-{len(shards):05}.parquet" for number in range(len(shards))]
    for shard, name in zip(shards, names, strict=True):
        destination.rename_staged(shard, name)
    return names


def _write_shard(path: Path, first: pa.Table, more: Iterator[pa.Table]) -> None:
    codecs = {name: "snappy" for name in first.column_names if name != "audio"}  # Audio is compressed already.
    with pq.ParquetWriter(
        path, first.schema, compression=codecs, use_dictionary=list(codecs), write_statistics=False
    ) as writer:
        size = 0
        for group in chain([first], more):
            writer.write_table(group)
            size += group.nbytes
            if size >= SHARD_BYTES:
                return


def _row_groups(plan: Plan) -> Iterator[pa.Table]:
    audio_column = plan.partition.version.roles.audio
    in_archives = (row.path for row in plan.utterances() if _is_whole_member(row))
    members = read_members(in_archives, plan.cuts.folder.parent)
    for rows, planned in zip(plan.partition.rows(), plan.batches(), strict=True):
        table = rows.table.take(planned["row"]).drop_columns(audio_column)
        audio = []
        size = 0
        for stop, (row, content) in enumerate(_with_contents(planned, plan.cuts.folder, members), 1):
            audio.append({"bytes": content, "path": _file_name(row)})
            size += len(content)
            if size >= ROW_GROUP_BYTES or stop == len(planned):
                yield _with_audio(table[stop - len(audio) : stop], pa.array(audio, _AUDIO))
                audio, size = [], 0


def _with_contents(planned: pa.Table, cuts: Path, members: Iterator[bytes]) -> Iterator[tuple[Utterance, bytes]]:
    """Clips in a bucket are fetched many at a time, unless they are long enough for that to fill the memory."""

    def with_content(pair: tuple[Utterance, bytes | None]) -> tuple[Utterance, bytes]:
        row, member = pair
        return row, _content(row, cuts) if member is None else member

    rows = ((row, next(members) if _is_whole_member(row) else None) for row in utterances_in(planned))
    if len(planned) and is_in_bucket(planned["path"][0].as_py()):
        longest = pc.max(pc.multiply(planned["samples"], planned["channels"])).as_py()
        return in_threads(with_content, rows, threads=min(32, _PREFETCHED_SAMPLES // longest + 1))
    return map(with_content, rows)


def _is_whole_member(row: Utterance) -> bool:
    return not row.made and row.path.startswith(MEMBER_SCHEMES)


def _content(row: Utterance, cuts: Path) -> bytes:
    if row.made:
        return (cuts / row.made).read_bytes()
    with open_address(row.path) as file:
        return file.read()


def _file_name(row: Utterance) -> str:
    name = file_name_of(row.path)
    return f"{stem_of(name)}-{row.start or 0:.3f}.wav" if row.made else name


def _with_audio(table: pa.Table, audio: pa.Array) -> pa.Table:
    columns = {"audio": audio}
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name == "audio":
            name = "source_audio"
            while name in table.column_names:
                name += "_"
        columns[name] = values.cast(pa.string()) if pa.types.is_dictionary(values.type) else values
    return pa.table(columns, metadata=_FEATURES)
