"""WebDataset shards: `<split>-000000.tar`, in which each row is `<key>.<audio>` and `<key>.json`."""

import io
import json
import tarfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from pipeline.export.destinations import Destination
from pipeline.export.embedding import SHARD_BYTES, with_clips
from pipeline.export.plan import Plan
from pipeline.storage.disk_directory import write_back
from pipeline.support.filenames import suffix_of

SHARD_ROWS = 10_000
_BUFFER_BYTES = 2 << 20
_encode = json.JSONEncoder(ensure_ascii=False).encode

Sample = dict[str, bytes]
"""The content of each of a row's files, by name."""


def write_webdataset(plan: Plan, destination: Destination, split: str) -> list[str]:
    names: list[str] = []
    samples = _samples(plan, split)
    for first in samples:
        names.append(f"{split}-{len(names):06}.tar")
        _write_shard(destination.staging / names[-1], chain([first], islice(samples, SHARD_ROWS - 1)))
        destination.hand_over(names[-1])
    return names


def _write_shard(path: Path, samples: Iterator[Sample]) -> None:
    with open(path, "wb", _BUFFER_BYTES) as file, tarfile.open(fileobj=file, mode="w", encoding="utf-8") as shard:
        written_back = 0
        for sample in samples:
            for name, content in sample.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
            if shard.offset - written_back >= _BUFFER_BYTES:
                write_back(file.fileno())
                written_back = shard.offset
            if shard.offset >= SHARD_BYTES:
                return


def _samples(plan: Plan, split: str) -> Iterator[Sample]:
    """A key is never made of a file's name: the reader ends it at the first dot, and joins neighbours of one key."""
    audio_column = plan.partition.version.roles.audio
    number = 0
    for table, clips in with_clips(plan):
        for columns, (name, content) in zip(table.to_pylist(), clips, strict=True):
            key = f"{split}-{number:08}"
            columns[audio_column] = name
            yield {f"{key}{suffix_of(name)}": content, f"{key}.json": _encode(columns).encode()}
            number += 1
