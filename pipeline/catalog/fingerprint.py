"""Change detection: a fingerprint covers the schema's meaning, the engine's code and all that a source looked at."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.footer import Footer
from pipeline.catalog.names import file_stems
from pipeline.readers.base import Source
from pipeline.support.stamps import Stamp, digest, digest_stamps, stamp

_ENGINE = ("schema/*.py", "readers/*.py", "storage/**/*.py", "mapping/*.py", "catalog/*.py", "ingestion/*.py")


@cache
def _engine() -> str:
    package = Path(__file__).parents[1]
    code = b"".join(path.read_bytes() for pattern in _ENGINE for path in sorted(package.glob(pattern)))
    return hashlib.sha256(code).hexdigest()


def fingerprint(source: Source, stamps: Mapping[str, Stamp]) -> str:
    place = source.tree.prefix, source.origin, source.anchors, source.partition
    return digest(_engine(), source.schema.meaning, place, digest_stamps(stamps))


def encode_inputs(stamps: Mapping[str, Stamp]) -> bytes:
    return os.fsencode("\0".join([*stamps, ""]))


def stems_of(source: Source, footers: Mapping[str, Footer]) -> list[str]:
    """The published files that came from this source."""
    return [stem for stem, footer in footers.items() if source.partition in (None, footer.partition)]


def is_current(source: Source, dataset: Dataset, footers: Mapping[str, Footer]) -> bool:
    """Whether all that this source would write is published already. Lists no folder and reads no corpus."""
    stems = stems_of(source, footers)
    if not stems or len({footers[stem].fingerprint for stem in stems}) > 1:
        return False
    footer = footers[stems[0]]
    expected = file_stems(footer.partitions)
    if sorted(stems) != sorted([expected[source.partition]] if source.partition else expected.values()):
        return False
    if not all(dataset.problems_path(stem).exists() for stem in stems):
        return False
    try:
        paths: Sequence[str] = os.fsdecode(dataset.inputs_path(footer.fingerprint).read_bytes()).split("\0")[:-1]
    except OSError:
        return False
    prefix = source.tree.prefix
    return footer.fingerprint == fingerprint(source, {path: stamp(prefix + path) for path in paths})
