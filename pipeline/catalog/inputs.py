"""The record of what each partition was made from, by which an unchanged dataset is known without reading it.

<out>/<id>/_inputs/<fingerprint>     the paths that a fingerprint covers, each ended by a NUL
<out>/<id>/_versions/<number>.seen   later fingerprints that gave the very rows of that version, as after a `touch`
"""

import json
import os
from collections.abc import Iterable

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.names import inputs_name, version_name


def encode_inputs(paths: Iterable[str]) -> bytes:
    return os.fsencode("\0".join([*paths, ""]))


def read_inputs(dataset: Dataset, fingerprint: str) -> list[str] | None:
    content = dataset.files.read(inputs_name(fingerprint))
    return None if content is None else os.fsdecode(content).split("\0")[:-1]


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
