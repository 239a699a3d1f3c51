"""The record of what each partition was made from, by which an unchanged dataset is known without reading it.

<out>/<id>/_inputs/<fingerprint>     the paths that a fingerprint covers, each ended by a NUL
<out>/<id>/_versions/<number>.seen   later fingerprints that gave the very rows of that version, as after a `touch`
"""

import json
import os
from collections.abc import Iterator
from itertools import chain

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.names import inputs_name, version_name

_PIECE_BYTES = 1 << 20


def read_inputs(dataset: Dataset, fingerprint: str) -> Iterator[list[str]]:
    """Some paths at a time. There are none if the record is gone."""
    content, start = dataset.files.read(inputs_name(fingerprint)) or b"", 0
    while start < len(content):
        stop = content.find(0, start + _PIECE_BYTES) + 1 or len(content)
        yield os.fsdecode(content[start:stop]).split("\0")[:-1]
        start = stop


def input_paths(dataset: Dataset, version: Version) -> Iterator[str]:
    """All that the version was made from, or found unchanged by."""
    for fingerprint in all_fingerprints(dataset, version):
        yield from chain.from_iterable(read_inputs(dataset, fingerprint))


def latest_fingerprints(dataset: Dataset, version: Version) -> dict[str, str]:
    """By partition key."""
    if seen := dataset.files.read(version_name(version.number, ".seen")):
        return dict(json.loads(seen))
    return {partition.key: partition.fingerprint for partition in version.partitions}


def record_fingerprints(dataset: Dataset, version: Version, fingerprints: dict[str, str]) -> None:
    dataset.files.replace(version_name(version.number, ".seen"), json.dumps(fingerprints).encode())


def all_fingerprints(dataset: Dataset, version: Version) -> set[str]:
    return {partition.fingerprint for partition in version.partitions} | {
        *latest_fingerprints(dataset, version).values()
    }
