"""What each Parquet file says about itself. The footers are the catalog's only state."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.support.errors import CatalogError
from pipeline.support.problems import PATH_KINDS, Kind

FORMAT_VERSION = 1
FOOTER_KEY = b"dataset_catalog"


@dataclass
class Counts:
    rows: int = 0
    left_out: int = 0
    problems: Counter[str] = field(default_factory=Counter)
    faults_by_column: Counter[str] = field(default_factory=Counter)

    @property
    def unresolved_paths(self) -> int:
        return sum(self.problems[kind] for kind in PATH_KINDS)

    def add(self, rows: int, problems: pa.Table) -> None:
        self.rows += rows
        if len(problems):
            kinds = _tally(problems["kind"])
            self.left_out += problems["row"].null_count - kinds[Kind.MISSING_SPLIT]
            self.problems += kinds
            self.faults_by_column += _tally(problems["column"].drop_null())


def _tally(values: pa.ChunkedArray) -> Counter[str]:
    return Counter({entry["values"]: entry["counts"] for entry in values.value_counts().to_pylist()})


@dataclass
class Footer:
    dataset_id: str
    task: str | None
    partition: str
    partitions: list[str]
    """Every partition of the dataset, in source order."""
    dtypes: dict[str, str]
    audio_column: str | None
    counts: Counts
    source: str
    """The folder or archive that was given."""
    root: str
    readable: list[str]
    """The folders that content may be read from: the root and, for archives, those that it links to."""
    schema_digest: str
    schema_commit: str | None
    fingerprint: str
    published_at: str
    format_version: int = FORMAT_VERSION

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"counts": vars(self.counts)})


def total(parts: Iterable[Counts]) -> Counts:
    counts = Counts()
    for part in parts:
        counts.rows += part.rows
        counts.left_out += part.left_out
        counts.problems += part.problems
        counts.faults_by_column += part.faults_by_column
    return counts


def in_source_order(footers: dict[str, Footer]) -> dict[str, Footer]:
    return dict(sorted(footers.items(), key=lambda item: item[1].partitions.index(item[1].partition)))


def read_footer(path: Path) -> Footer | None:
    """None for a file that is damaged or not ours."""
    try:
        fields = json.loads((pq.read_metadata(path).metadata or {})[FOOTER_KEY])
    except (OSError, KeyError, ValueError, pa.ArrowException):
        return None
    if fields["format_version"] > FORMAT_VERSION:
        fault = f"expected format version {FORMAT_VERSION}, found {fields['format_version']}"
        raise CatalogError(path, fault, "Upgrade dataset-catalog.")
    counts = fields.pop("counts")
    tallies = Counter(counts["problems"]), Counter(counts["faults_by_column"])
    return Footer(**fields, counts=Counts(counts["rows"], counts["left_out"], *tallies))
