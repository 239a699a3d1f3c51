"""The result of an audit, which is kept in the footer of `<out>/<id>/_audit/findings.parquet`."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.storage.addresses import UnreadableAddressError, state_of
from pipeline.storage.buckets.listing import listing_once
from pipeline.support.fingerprints import digest

FOLDER = "_audit"
CLIPS, EARLIER_CLIPS = f"{FOLDER}/clips.parquet", f"{FOLDER}/earlier-clips.parquet"
FINDINGS = f"{FOLDER}/findings.parquet"
AUDIT_KEY = b"dataset_catalog_audit"
EXAMPLES = 10
_BAR_WIDTH = 30
_WATCHED_CLIPS = 5_000


@dataclass
class Finding:
    count: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Amount:
    rows: int
    clips: int
    seconds: float
    contains: list[str]
    """The partitions whose clips are all in this one too."""


@dataclass(frozen=True)
class Audit:
    dataset_id: str
    version: int
    clips: int
    seconds: float
    bad_audio: int
    partitions: dict[str, Amount]
    findings: dict[str, Finding]
    histogram: dict[str, int]
    """Clips by duration."""
    not_checked: dict[str, str]
    """Why, for each check that could not be made."""
    warnings: list[str]

    def histogram_lines(self) -> list[str]:
        most = max(self.histogram.values(), default=1)
        lines = []
        for span, count in self.histogram.items():
            bar = "█" * math.ceil(_BAR_WIDTH * count / most)
            lines.append(f"{span:>9} {count:>9,} {bar}".rstrip())
        return lines


def footer_of(audit: Audit, version: Version, watched_stamps: list[int]) -> dict[bytes, str]:
    shortened = {check: Finding(it.count, it.examples[:EXAMPLES]) for check, it in audit.findings.items()}
    stored = vars(audit) | {"findings": shortened, "rows_digest": rows_digest(version)}
    stored["stamps_digest"] = digest(watched_stamps)
    return {AUDIT_KEY: json.dumps(stored, default=asdict)}


@listing_once()
def stored_audit(dataset: Dataset, version: Version) -> Audit | None:
    """The last audit, if it was of this version's rows and no watched clip has changed. No clip is opened."""
    return _read_audit(dataset, version, watch_clips=True)


def last_audit(dataset: Dataset, version: Version) -> Audit | None:
    """As `stored_audit`, with no look at the clips."""
    return _read_audit(dataset, version, watch_clips=False)


def total_hours(version: Version, audit: Audit | None) -> float | None:
    """A set counts its own rows, since it may hold only some segments of a recording."""
    if version.hours_by:
        return sum(version.hours_by["dataset"].values())
    return audit.seconds / 3600 if audit else None


def _read_audit(dataset: Dataset, version: Version, watch_clips: bool) -> Audit | None:
    try:
        with dataset.files.open(FINDINGS) as file:
            stored = json.loads(pq.read_metadata(file).metadata[AUDIT_KEY])
        if stored.pop("rows_digest") != rows_digest(version):
            return None
        stamps_digest = stored.pop("stamps_digest")
        if watch_clips:
            with dataset.files.open(CLIPS) as file:
                stamps_now = [state_of(path, tuple(version.readable)).stamp for path, _ in watched_clips(file)]
            if stamps_digest != digest(stamps_now):
                return None
        stored["partitions"] = {name: Amount(**it) for name, it in stored["partitions"].items()}
        stored["findings"] = {check: Finding(**it) for check, it in stored["findings"].items()}
        return Audit(**stored)
    except (OSError, KeyError, TypeError, ValueError, pa.ArrowException, UnreadableAddressError):
        return None


def watched_clips(table: Path | pa.NativeFile) -> list[tuple[str, int]]:
    """The path and stamp of each measured clip. Of a large dataset, only of the first clips in each row group."""
    clips = []
    with pq.ParquetFile(table, pre_buffer=False, buffer_size=1 << 16) as file:
        for group in range(file.num_row_groups):
            share = math.ceil(_WATCHED_CLIPS / file.num_row_groups)
            if first := next(file.iter_batches(share, [group], ["path", "stamp"], use_threads=False), None):
                measured = first.drop_null()
                clips += list(zip(measured["path"].to_pylist(), measured["stamp"].to_pylist(), strict=True))
    return clips


def rows_digest(version: Version) -> str:
    partitions = [(it.name, it.fingerprint, it.table.name) for it in version.partitions]
    return digest(partitions, version.root, json.dumps(asdict(version.roles), sort_keys=True))
