"""The result of an audit, which is kept in the footer of `<out>/<id>/_audit/clips.parquet`."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.footer import Footer

AUDIT_KEY = b"dataset_catalog_audit"
CHECKS = {
    "bad_audio": "Clips that are missing, empty or unreadable",
    "odd_format": "Clips with an unusual sample rate or channel count",
    "empty_transcript": "Rows with no text",
    "speech_rate": "Rows with an implausible number of characters a second",
    "bad_segment": "Segments that do not lie inside their recording",
    "duplicate_row": "Rows that repeat another of their partition",
    "shared_clips": "Clips in train and also in dev or test",
    "shared_speakers": "Speakers in train and also in dev or test",
    "shared_sentences": "Sentences in train and also in dev or test",
}


class Finding(BaseModel):
    count: int = 0
    examples: list[str] = []


class Amount(BaseModel):
    rows: int
    clips: int
    seconds: float
    contains: list[str] = []
    """The partitions whose clips are all in this one too."""


class Audit(BaseModel):
    dataset_id: str
    clips: int
    seconds: float
    bad_audio: int
    partitions: dict[str, Amount]
    findings: dict[str, Finding]
    histogram: dict[str, int]
    """Clips by duration."""
    fingerprints: list[str]
    """Of the partitions that were audited."""

    def histogram_lines(self) -> list[str]:
        most = max(self.histogram.values(), default=0) or 1
        return [
            f"{span:>9} {count:>9,} {'█' * -(-30 * count // most)}".rstrip() for span, count in self.histogram.items()
        ]


def clips_path(dataset: Dataset) -> Path:
    return dataset.folder / "_audit" / "clips.parquet"


def current_audit(dataset: Dataset, footers: Mapping[str, Footer]) -> Audit | None:
    """The stored audit, if it is of what is published now."""
    try:
        audit = Audit.model_validate_json(pq.read_metadata(clips_path(dataset)).metadata[AUDIT_KEY])
    except (OSError, KeyError, ValueError, pa.ArrowException):
        return None
    same = list(audit.partitions) == [footer.partition for footer in footers.values()]
    return audit if same and audit.fingerprints == [footer.fingerprint for footer in footers.values()] else None
