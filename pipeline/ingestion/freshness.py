"""Change detection. A fingerprint covers the schema's meaning, the reader's version and all that a source looked at."""

from collections.abc import Iterable, Sequence

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.inputs import latest_fingerprints, read_inputs
from pipeline.catalog.lineage import current_set_fingerprint
from pipeline.catalog.manifest import Partition, Version
from pipeline.readers.base import Source
from pipeline.readers.strategies import find_sources
from pipeline.schema import Schema
from pipeline.storage.archives.roots import NotUnpackedError, Roots
from pipeline.storage.archives.urls import pins_in
from pipeline.storage.buckets.connection import BucketError
from pipeline.support.errors import CatalogError
from pipeline.support.fingerprints import Stamped, digest, digest_stamps
from pipeline.support.places import Place

MAPPING_VERSION = 2
"""Raise it when the same cells come to give another table. Each reader has a `version` of its own."""


def fingerprint(source: Source, stamps: Iterable[Stamped]) -> str:
    place = source.tree.root.address, source.origin, source.anchors, source.partition
    versions = MAPPING_VERSION, source.version, *source.inner_versions()
    return digest(*versions, source.schema.digest, place, digest_stamps(stamps))


def partitions_from(source: Source, version: Version | None) -> list[Partition]:
    if version is None:
        return []
    return [partition for partition in version.partitions if source.partition in (None, partition.name)]


def up_to_date(sources: Sequence[Source], dataset: Dataset, version: Version | None) -> list[Source]:
    """The sources whose rows the version holds as they are now. It lists no folder and reads no corpus."""
    if version is None:
        return []
    fingerprints = latest_fingerprints(dataset, version)
    return [it for it in sources if _is_up_to_date(it, dataset, partitions_from(it, version), fingerprints)]


def is_made_from(expected: str, dataset: Dataset, version: Version) -> bool:
    """Whether all of the version is there, and came from what has this fingerprint."""
    recorded = set(latest_fingerprints(dataset, version).values())
    return recorded == {expected} and all(map(dataset.holds, version.partitions))


def was_read_in_place(version: Version | None) -> bool:
    return bool(version and pins_in(version.readable))


def stale_partitions(schema: Schema, data: Place, dataset: Dataset) -> set[str] | None:
    """The partitions that an ingest would read again; None for all. It unpacks nothing."""
    newest = dataset.newest()
    in_place = was_read_in_place(newest)
    try:
        if schema.is_set:
            return set() if newest and is_made_from(current_set_fingerprint(schema, dataset), dataset, newest) else None
        roots = Roots(dataset.unpacked, lambda message: None, look_only=True, in_place=in_place, out=dataset.out)
        sources = find_sources(schema, roots.tree(schema, data, dataset.out.resolve()))
    except BucketError:
        raise
    except (CatalogError, NotUnpackedError):
        return None
    if not (unchanged := up_to_date(sources, dataset, newest)):
        return None
    return {it.name for source in sources if source not in unchanged for it in partitions_from(source, newest)}


def _is_up_to_date(source: Source, dataset: Dataset, partitions: list[Partition], fingerprints: dict[str, str]) -> bool:
    recorded = {fingerprints[partition.key] for partition in partitions}
    if len(recorded) != 1 or not all(map(dataset.holds, partitions)):
        return False
    (expected,) = recorded
    stamps_now = (source.tree.stamps_now(paths) for paths in read_inputs(dataset, expected))
    return expected == fingerprint(source, stamps_now)
